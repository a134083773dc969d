package mcp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/pause"
)

const (
	sessionHeader = "Mcp-Session-Id"
	versionHeader = "Mcp-Protocol-Version"
	eventStream   = "text/event-stream"
	retries       = 3 // of a request that the server asks to have again
)

// retryPause is the first wait before a request is sent again. Tests shorten it.
var retryPause = 500 * time.Millisecond

// A remote lies beneath the SDK's HTTP transports. It keeps credentials to one origin, bounds replies, and makes typed
// errors of bad ones, which the SDK would report as text or take for the end of the connection.
type remote struct {
	peer      *peer
	url       *url.URL
	sse       bool
	transport *http.Transport
	client    *http.Client
	version   atomic.Value // the protocol's, once it is agreed
	mirrors   mirrors
	listened  atomic.Bool // the server has taken a connection
}

// dialRemote gives p its link.
func dialRemote(ctx context.Context, p *peer, transport string) (err error) {
	r := &remote{peer: p, sse: transport == SSE}
	if r.url, err = url.Parse(p.up.URL); err != nil || r.url.Host == "" || r.url.Scheme != "http" && r.url.Scheme != "https" {
		return hint.With(errors.New("its URL is not valid"), "write it as https://HOST/PATH")
	}
	// Servers close an idle connection after as little as two seconds, and a call that met that could not be repeated.
	r.transport = &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, IdleConnTimeout: 1500 * time.Millisecond}
	if p.up.Dial != nil {
		r.transport.DialContext = r.dial
	}
	if p.up.Dial != nil || p.up.direct {
		r.transport.Proxy = nil
	}
	r.client = &http.Client{Transport: r, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if len(via) > 5 || next.Method != via[0].Method {
			return plain{hint.With(errors.New("it redirects in a way that a request cannot follow"), "give the URL that it redirects to")}
		}
		return nil
	}}
	p.remote = r
	var t sdk.Transport = &sdk.StreamableClientTransport{Endpoint: p.up.URL, HTTPClient: r.client, MaxEventSize: maxMessage, MaxRetries: 2}
	if r.sse {
		t = &sdk.SSEClientTransport{Endpoint: p.up.URL, HTTPClient: r.client, MaxEventSize: maxMessage}
	}
	conn, err := t.Connect(ctx)
	if err != nil {
		return p.explain(err)
	}
	p.link = conn
	return nil
}

func (r *remote) dial(ctx context.Context, network, addr string) (net.Conn, error) {
	for {
		conn, err := r.peer.up.Dial(ctx, network, addr)
		if err == nil {
			r.listened.Store(true)
			return conn, nil
		}
		if r.listened.Load() || !pause.For(r.peer.life, 50*time.Millisecond) {
			return nil, plain{errors.New("it no longer listens")}
		}
	}
}

func origin(u *url.URL) string {
	port := u.Port()
	if port == "" {
		port = map[string]string{"http": "80", "https": "443"}[u.Scheme]
	}
	return u.Scheme + "://" + net.JoinHostPort(strings.ToLower(u.Hostname()), port)
}

func (r *remote) RoundTrip(request *http.Request) (*http.Response, error) {
	if there := origin(request.URL); there != origin(r.url) {
		return nil, plain{hint.With(fmt.Errorf("it points to another origin, %s", there), "credentials go only to the URL's own origin; if you trust the other, give its URL")}
	}
	for try := 0; ; try++ {
		response, err := r.transport.RoundTrip(r.prepare(request, try))
		switch {
		case err != nil:
			return nil, err
		case response.StatusCode/100 == 3 && response.Header.Get("Location") != "":
			return response, nil
		case response.StatusCode/100 == 2:
			return r.vet(request, response)
		}
		refusal := readRefusal(request, response)
		// Neither has done the work, so it is safe to ask again. A hosted server may be waking as we start.
		again := refusal.code == http.StatusTooManyRequests || !r.peer.started() && refusal.code >= 502 && refusal.code <= 504
		seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
		if !again || try == retries || seconds > 30 || !pause.For(request.Context(), max(retryPause<<try, time.Duration(seconds)*time.Second)) {
			return nil, refusal
		}
	}
}

func (r *remote) prepare(request *http.Request, try int) *http.Request {
	request = request.Clone(request.Context())
	if try > 0 && request.GetBody != nil {
		request.Body, _ = request.GetBody() // it is in memory
	}
	request.Header.Set("User-Agent", "ablate")
	for name, value := range r.peer.up.Headers {
		request.Header.Set(name, value)
	}
	if h, ok := request.Context().Value(mirrored{}).(http.Header); ok {
		maps.Copy(request.Header, h)
	}
	if version, ok := r.version.Load().(string); ok {
		request.Header.Set(versionHeader, version)
	}
	return request
}

func readRefusal(request *http.Request, response *http.Response) *statusError {
	defer response.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10)) // the status says enough without it
	refusal := &statusError{code: response.StatusCode, session: request.Header.Get(sessionHeader) != ""}
	if e := gjson.GetBytes(body, "error"); gjson.ValidBytes(body) && e.Get("code").Type == gjson.Number {
		refusal.wire = &jsonrpc.Error{Code: e.Get("code").Int(), Message: e.Get("message").String(), Data: []byte(e.Get("data").Raw)}
	}
	return refusal
}

// vet passes on a successful reply if it can be what was asked for. It reads JSON here, where a request that is
// cancelled midway fails alone.
func (r *remote) vet(request *http.Request, response *http.Response) (*http.Response, error) {
	kind, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	if kind == eventStream || request.Method != http.MethodGet && (r.sse || !isCall(request)) {
		return response, nil
	}
	defer response.Body.Close()
	if kind != "application/json" || request.Method == http.MethodGet {
		return nil, nonsense("it answered HTTP %d with the content type %q", response.StatusCode, kind)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxMessage+1))
	if err != nil {
		return nil, err
	}
	if len(body) > maxMessage {
		return nil, errTooLong
	}
	m, _ := decode(body)
	if _, ok := m.(*jsonrpc.Response); !ok {
		return nil, nonsense("it sent %s in place of an answer", excerpt(body, r.peer.up.Redact))
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}

// isCall reports whether an HTTP request wants a JSON-RPC answer.
func isCall(request *http.Request) bool { return request.Context().Value(wantsAnswer{}) != nil }

type wantsAnswer struct{}
