package gateway

import (
	"errors"
	"io"
	"net/http"
	"net/url"
	"testing"
)

func TestAServerIsFoundByTokenAndName(t *testing.T) {
	echo := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.Method) })
	r := newRig(t, Config{Routes: []Route{}, Servers: map[string]http.Handler{"graph": echo}}, fine)
	self, _ := url.Parse(r.url)
	for _, r.client = range []*http.Client{r.client, {Transport: &http.Transport{Proxy: http.ProxyURL(self)}}} {
		for _, method := range []string{http.MethodPost, http.MethodGet, http.MethodDelete} {
			for path, want := range map[string]int{r.Token() + "/graph": 200, r.Token() + "/other": 404, r.Token(): 404, "stale/graph": 404} {
				req, _ := http.NewRequest(method, r.url+"/mcp/"+path, nil)
				if a := r.do(req); a.status != want || want == 200 && a.body != method {
					t.Errorf("%s %s gives %+v", method, path, a)
				}
			}
		}
	}
	if r.wantEnd("", "", 0); len(r.exchanges)+len(r.proxied) > 0 {
		t.Errorf("recorded %v and %v", r.exchanges, r.proxied)
	}
}

func TestACallToAServerIsActivityAndListeningIsNot(t *testing.T) {
	stream := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		emit(w, []byte(": open\n\n"))
		hanging(w, r)
	})
	r := newRig(t, Config{Servers: map[string]http.Handler{"graph": stream}}, fine)
	for _, method := range []string{http.MethodGet, http.MethodPost} {
		req, _ := http.NewRequest(method, r.url+"/mcp/"+r.Token()+"/graph", nil)
		response, err := r.client.Do(req)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		if busy := r.Idle() == 0; busy != (method == http.MethodPost) {
			t.Errorf("with a %s open, busy is %t", method, busy)
		}
	}
	r.wantEnd("", "", 0) // and neither holds up the end
}

func TestATrialCanBeHaltedFromOutside(t *testing.T) {
	r := newRig(t, Config{}, fine)
	r.Halt(&Stop{Kind: Fault, Reason: "server", Err: errors.New("the server graph died")})
	r.awaitStop()
	r.want(402, messages, question)
	r.wantEnd(Fault, "server", 0)
}
