package gateway

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/wire"
)

// resolver knows only the names given, so that no test reaches beyond loopback.
func resolver(names map[string]string) func(context.Context, string, string) ([]netip.Addr, error) {
	return func(_ context.Context, _, host string) ([]netip.Addr, error) {
		if addr, ok := names[host]; ok {
			return []netip.Addr{netip.MustParseAddr(addr)}, nil
		}
		return nil, errors.New("no such host")
	}
}

func onLoopback(names ...string) func(*surroundings) {
	known := map[string]string{}
	for _, name := range names {
		known[name] = "127.0.0.1"
	}
	return func(s *surroundings) { s.resolve = resolver(known) }
}

func allowing(t *testing.T, patterns ...string) *Hosts {
	t.Helper()
	h, err := Allowlist(patterns)
	if err != nil {
		t.Fatal(err)
	}
	return h
}

func newSite(t *testing.T, h http.HandlerFunc) (port int) {
	s := httptest.NewServer(h)
	t.Cleanup(s.Close)
	return s.Listener.Addr().(*net.TCPAddr).Port
}

func echoHost(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "site ", r.Host) }

// raw sends text to the gateway, and reads the head of the response.
func (r *rig) raw(text string) (status int, rest *bufio.Reader, conn net.Conn) {
	r.t.Helper()
	conn, err := net.Dial("tcp", strings.TrimPrefix(r.url, "http://"))
	if err != nil {
		r.t.Fatal(err)
	}
	r.t.Cleanup(func() { conn.Close() })
	_, _ = io.WriteString(conn, text)
	rest = bufio.NewReader(conn)
	line, _ := rest.ReadString('\n')
	_, _ = fmt.Sscanf(line, "HTTP/1.1 %d", &status)
	for len(line) > 2 {
		line, _ = rest.ReadString('\n')
	}
	return status, rest, conn
}

func connectTo(address string) string {
	return "CONNECT " + address + " HTTP/1.1\r\nHost: " + address + "\r\n\r\n"
}

// visit asks for a page both ways, and checks that both get the status and, if that is 200, the text.
func (r *rig) visit(address string, status int, text string) {
	r.t.Helper()
	const get = " HTTP/1.1\r\nHost: %s\r\nConnection: close\r\n\r\n"
	for _, request := range []string{
		connectTo(address) + fmt.Sprintf("GET /"+get, address),
		fmt.Sprintf("GET http://%s/"+get, address, "other.example.com"),
	} {
		got, rest, _ := r.raw(request)
		if got != status {
			r.t.Errorf("%q got status %d, want %d", request, got, status)
		} else if status == 200 {
			if body, _ := io.ReadAll(rest); !strings.Contains(string(body), text) {
				r.t.Errorf("%q got %q, want %q", request, body, text)
			}
		}
	}
}

func TestPatternsCoverWhatTheyNameAndNoMore(t *testing.T) {
	h := allowing(t, "Example.com.", "a.example.org:8443", "*.example.net", "https://me:pw@b.example.org:81/simple/", "[::1]:90", "*.0.1")
	for address, want := range map[string]bool{
		"example.com:80": true, "EXAMPLE.com.:443": true, "example.com:22": false, "a.example.com:443": false,
		"a.example.org:8443": true, "a.example.org:443": false, "b.example.org:81": true,
		"a.b.example.net:443": true, "example.net:443": false, "notexample.net:443": false, "a.example.net.example.org:443": false,
		"[0::1]:90": true, "127.0.0.1:80": false,
	} {
		host, port, _ := net.SplitHostPort(address)
		if got := h.Allows(host, parsePort(port)); got != want {
			t.Errorf("%s allowed: %v", address, got)
		}
	}
}

func TestAMalformedPatternIsRefusedWithAHint(t *testing.T) {
	for _, pattern := range []string{"", "*", "a.*.com", "example.com/path", "example.com:0", "example.com:http", "two words", "*.127.0.0.1", "https://me:secret@exa mple.com"} {
		if _, err := Allowlist([]string{pattern}); len(hint.Of(err)) != 1 || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q gives %v", pattern, err)
		}
	}
}

func TestTheProxyPassesOnlyAllowedHostsAndLogsAll(t *testing.T) {
	port := newSite(t, echoHost)
	good, bad := fmt.Sprint("good.example.com:", port), fmt.Sprint("bad.example.com:", port)
	r := newRig(t, Config{Allow: allowing(t, good)}, fine, func(s *surroundings) {
		s.resolve = func(_ context.Context, _, host string) ([]netip.Addr, error) {
			if host != "good.example.com" {
				t.Errorf("%s was looked up", host)
			}
			return []netip.Addr{netip.MustParseAddr("127.0.0.1")}, nil
		}
	})
	r.visit(good, 200, "site "+good)
	r.visit(bad, 403, "")
	r.Close()
	yes, no := ProxyRequest{"good.example.com", port, true}, ProxyRequest{"bad.example.com", port, false}
	if diff := cmp.Diff([]ProxyRequest{yes, yes, no, no}, r.proxied); diff != "" {
		t.Error(diff)
	}
	newRig(t, Config{}, fine, onLoopback("good.example.com")).visit(good, 403, "")
}

func TestTheProxyIsNoSecondDoorToTheModel(t *testing.T) {
	port := newSite(t, echoHost)
	var doors []string
	for _, host := range []string{"api.example.com", "alias.example.com", "127.0.0.1", "[::1]"} {
		doors = append(doors, fmt.Sprint(host, ":", port))
	}
	r := newRig(t, Config{
		Allow:  allowing(t, append(doors, "*.example.org")...),
		Routes: []Route{{Protocol: wire.OpenAI, URL: "http://" + doors[0]}, {Protocol: wire.Anthropic, URL: "https://api.example.org"}},
	}, fine, onLoopback("api.example.com", "alias.example.com"))
	for _, door := range append(doors, "api.example.org:443", "API.example.org.:80") {
		r.visit(door, 403, "")
	}
}

func TestAWildcardDoesNotReachLocalAddresses(t *testing.T) {
	port := newSite(t, echoHost)
	r := newRig(t, Config{Allow: allowing(t, fmt.Sprint("*.example.com:", port))}, fine, onLoopback("a.example.com"))
	r.visit(fmt.Sprint("a.example.com:", port), 403, "")
	for addr, want := range map[string]bool{"::1": true, "::ffff:127.0.0.2": true, "0.0.0.0": true, "169.254.1.1": true, "fe80::1": true, "192.0.2.1": false} {
		if got := isGuarded(netip.MustParseAddr(addr)); got != want {
			t.Errorf("%s guarded: %v", addr, got)
		}
	}
}

func TestTheHostsOwnProxyIsUsed(t *testing.T) {
	port := newSite(t, func(w http.ResponseWriter, r *http.Request) {
		page := "parent " + r.Host + " " + r.Header.Get("Proxy-Authorization")
		if r.Method != http.MethodConnect {
			fmt.Fprint(w, page)
			return
		}
		conn, rest, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		fmt.Fprint(conn, "HTTP/1.1 200 OK\r\n\r\n", page)
		_, _ = http.ReadRequest(rest.Reader)
	})
	parent := &url.URL{Scheme: "http", Host: fmt.Sprint("127.0.0.1:", port), User: url.UserPassword("me", "pw")}
	r := newRig(t, Config{Allow: allowing(t, "*.example.com")}, fine, func(s *surroundings) { s.parent = http.ProxyURL(parent) })
	r.visit("a.example.com:443", 200, "parent a.example.com:443 Basic bWU6cHc=")
	r.visit("example.org:443", 403, "")
}

func TestAnOpenTunnelIsIdleAndEndsWithTheTrial(t *testing.T) {
	address := fmt.Sprint("127.0.0.1:", newSite(t, echoHost))
	r := newRig(t, Config{Allow: allowing(t, address)}, fine)
	status, rest, conn := r.raw(connectTo(address))
	if status != 200 {
		t.Fatalf("status %d", status)
	}
	eventually(t, func() bool { return r.Idle() > 0 })
	active := func() string {
		r.Gateway.mu.Lock()
		defer r.Gateway.mu.Unlock()
		return r.active.String()
	}
	before := active()
	_, _ = io.WriteString(conn, "G")
	eventually(t, func() bool { return active() != before })
	r.Close()
	if _, err := rest.ReadByte(); err == nil {
		t.Error("the tunnel outlived the trial")
	}
}

func TestAClientThatIgnoresNoProxyStillReachesTheModel(t *testing.T) {
	r := newRig(t, Config{}, fine)
	self, _ := url.Parse(r.url)
	r.client.Transport = &http.Transport{Proxy: http.ProxyURL(self)}
	r.want(200, messages, question)
	r.wantEnd("", "", 1)
}
