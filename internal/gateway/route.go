package gateway

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/wire"
)

// A Route says where the requests of one protocol go.
type Route struct {
	Protocol string
	URL      string // as in ANTHROPIC_BASE_URL or OPENAI_BASE_URL
	Key      string // empty for a server that wants none
	// Subscription and Bearer send the key as a bearer token. Subscription adds the beta that such a token needs.
	Subscription, Bearer bool
	Handler              http.Handler // if set, the upstream itself, in process
	Name                 string       // what messages call a Handler, if not the scripted model
	Unavailable          error        // if set, a request on this route stops the run with it
}

const oauthBeta = "oauth-2025-04-20"

type route struct {
	Route
	base *url.URL // nil for a Handler, and for a URL that is none
	name string   // for messages and the throttle: without any credentials that the URL holds
}

func newRoute(given Route) *route {
	r := &route{Route: given, name: cmp.Or(given.Name, "the scripted model")}
	r.Key = strings.TrimSpace(r.Key)
	if r.Handler != nil {
		return r
	}
	var err error
	base, _ := url.Parse(strings.TrimSpace(r.URL))
	if base == nil || base.Hostname() == "" || base.Scheme != "http" && base.Scheme != "https" {
		err = hint.With(fmt.Errorf("the URL of the %s provider is not an http or https URL", r.Protocol),
			"write it in full, as in https://api.example.com/v1")
	} else {
		r.base, r.name = base, base.Host
	}
	if strings.ContainsFunc(r.Key, func(c rune) bool { return c < ' ' || c > '~' }) {
		err = hint.With(errors.New("the key holds a line break or another character that no key has"), "copy the key again")
	}
	if r.Unavailable == nil {
		r.Unavailable = err
	}
	return r
}

// sharedTransport serves all trials, so that none pays for a TLS handshake that another has made.
var sharedTransport = sync.OnceValue(func() http.RoundTripper {
	return &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: dialTimeout}).DialContext,
		TLSHandshakeTimeout: dialTimeout,
		ForceAttemptHTTP2:   true,
		HTTP2:               &http.HTTP2Config{SendPingTimeout: time.Minute}, // or one dead connection would stall all trials
		DisableCompression:  true,
		MaxIdleConnsPerHost: 64,
		IdleConnTimeout:     30 * time.Second,
		WriteBufferSize:     64 << 10,
	}
})

const dialTimeout = 15 * time.Second

// request turns the agent's request into the provider's.
func (r *route) request(ctx context.Context, p wire.Protocol, from *http.Request, body []byte) (*http.Request, error) {
	target := url.URL{Scheme: "http", Host: "localhost", Path: from.URL.Path, RawQuery: withoutCredentials(from.URL)}
	if b := r.base; b != nil {
		target.Scheme, target.Host, target.Path = b.Scheme, b.Host, p.Locate(b.Path, from.URL.Path)
		target.RawQuery = strings.Trim(b.RawQuery+"&"+target.RawQuery, "&")
	}
	out, err := http.NewRequestWithContext(ctx, http.MethodPost, target.String(), bytes.NewReader(body))
	if err != nil {
		return nil, errors.Unwrap(err) // without the URL
	}
	out.Header = endToEnd(from.Header, "Content-Length", "Content-Encoding", "Expect")
	for _, name := range credentialHeaders {
		out.Header.Del(name)
	}
	// The reply has to be read here as it passes, and a compressor would hold events back.
	out.Header.Set("Accept-Encoding", "identity")
	if b := r.base; b != nil && b.User != nil {
		password, _ := b.User.Password()
		out.SetBasicAuth(b.User.Username(), password)
	}
	if r.Key != "" && (r.Subscription || r.Bearer) {
		p.Authorize(out.Header, "")
		out.Header.Set("Authorization", "Bearer "+r.Key)
	} else {
		p.Authorize(out.Header, r.Key)
	}
	if betas := listed(out.Header, "Anthropic-Beta"); r.Subscription && !slices.Contains(betas, oauthBeta) {
		out.Header.Set("Anthropic-Beta", strings.Join(append(betas, oauthBeta), ","))
	}
	return out, nil
}
