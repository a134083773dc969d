package gateway

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"sync"
)

// A ProxyRequest is one attempt of the agent to reach a host.
type ProxyRequest struct {
	Host    string
	Port    int
	Allowed bool
}

// A destination is a host that the agent may reach.
type destination struct {
	host  string
	port  int
	addrs []netip.Addr // the ones that were vetted, so that a second look-up cannot give others
	via   *url.URL     // the host's own proxy, if it has one for this destination
}

func portOf(u *url.URL) int {
	switch {
	case u.Port() != "":
		return parsePort(u.Port())
	case u.Scheme == "http":
		return 80
	}
	return 443
}

func (d *destination) address() string { return net.JoinHostPort(d.host, strconv.Itoa(d.port)) }

func (g *Gateway) serveProxy(w http.ResponseWriter, r *http.Request) {
	select {
	case g.proxied <- struct{}{}:
		defer func() { <-g.proxied }()
	default:
		g.unreached.Store(true)
		http.Error(w, "ablate: too many connections at once", http.StatusServiceUnavailable)
		return
	}
	d := &destination{host: canonical(r.URL.Hostname()), port: portOf(r.URL)}
	refusal := g.vet(r.Context(), d)
	if g.config.OnProxy != nil {
		g.reporting.Lock()
		g.config.OnProxy(ProxyRequest{Host: d.host, Port: d.port, Allowed: refusal == ""})
		g.reporting.Unlock()
	}
	if refusal != "" {
		http.Error(w, fmt.Sprintf("ablate: %s %s", d.address(), refusal), http.StatusForbidden)
		return
	}
	target := &url.URL{Scheme: "https", Host: d.address()}
	if r.URL.Scheme == "http" {
		target.Scheme = "http"
	}
	var err error
	if d.via, err = g.around.parent(&http.Request{URL: target}); err != nil {
		// The error quotes the setting, which may hold a password.
		g.unreachable(w, d, errors.New("the host's proxy setting is not a URL"))
	} else if r.Method == http.MethodConnect {
		g.tunnel(w, r, d)
	} else {
		g.forward(w, r, d)
	}
}

// Unreached reports whether the proxy has failed to reach a host that is allowed.
func (g *Gateway) Unreached() bool { return g.unreached.Load() }

func (g *Gateway) unreachable(w http.ResponseWriter, d *destination, err error) {
	g.unreached.Store(true)
	http.Error(w, fmt.Sprintf("ablate: cannot reach %s: %v", d.address(), err), http.StatusBadGateway)
}

// vet finds a destination's addresses, or says why it is refused. A name that is not allowed is never looked up:
// the look-up itself would carry it out of the sandbox.
func (g *Gateway) vet(ctx context.Context, d *destination) (refusal string) {
	const secondDoor = "is the model's provider, which is reached only through the gateway's own API"
	allowed, named := g.config.Allow.match(d.host, d.port)
	if !allowed {
		return "is not among the hosts that the experiment allows"
	}
	var upstreams []string
	for _, r := range g.routes {
		if r.base != nil && (portOf(r.base) == d.port || isWebPort(portOf(r.base)) && isWebPort(d.port)) {
			upstreams = append(upstreams, canonical(r.base.Hostname()))
		}
	}
	if slices.Contains(upstreams, d.host) {
		return secondDoor
	}
	d.addrs = g.lookUp(ctx, d.host)
	if !named && slices.ContainsFunc(d.addrs, isGuarded) {
		return "is a local address, which a wildcard does not open"
	}
	for _, upstream := range upstreams {
		for _, u := range g.lookUp(ctx, upstream) {
			if slices.ContainsFunc(d.addrs, func(a netip.Addr) bool { return a == u || isSelf(a) && isSelf(u) }) {
				return secondDoor
			}
		}
	}
	return ""
}

// lookUp gives nothing for a name that does not resolve. Behind a proxy, often none does.
func (g *Gateway) lookUp(ctx context.Context, host string) []netip.Addr {
	if addr, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{addr}
	}
	addrs, _ := g.around.resolve(ctx, "ip", host)
	for i := range addrs {
		addrs[i] = addrs[i].Unmap()
	}
	return addrs
}

// forward serves a request with an absolute URI.
func (g *Gateway) forward(w http.ResponseWriter, r *http.Request, d *destination) {
	transport := &http.Transport{DisableKeepAlives: true, DisableCompression: true, TLSHandshakeTimeout: dialTimeout}
	if d.via != nil {
		transport.Proxy = http.ProxyURL(d.via)
	} else {
		transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) { return d.dialDirect(ctx) }
	}
	proxy := httputil.ReverseProxy{
		Rewrite:       func(p *httputil.ProxyRequest) { p.Out.URL.RawQuery = r.URL.RawQuery },
		Transport:     transport,
		FlushInterval: -1,
		ErrorLog:      g.server.ErrorLog,
		ErrorHandler:  func(w http.ResponseWriter, _ *http.Request, err error) { g.unreachable(w, d, err) },
	}
	proxy.ServeHTTP(w, r)
}

// tunnel serves a CONNECT. An open tunnel is not activity, since clients keep them; its traffic is.
func (g *Gateway) tunnel(w http.ResponseWriter, r *http.Request, d *destination) {
	done := g.beBusy()
	far, err := d.dial(r.Context())
	done()
	if err != nil {
		g.unreachable(w, d, err)
		return
	}
	defer far.Close()
	near, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		g.unreachable(w, d, err)
		return
	}
	defer near.Close()
	hangUp := func() {
		near.Close()
		far.Close()
	}
	defer context.AfterFunc(g.open, hangUp)()
	if _, err := io.WriteString(near, "HTTP/1.1 200 Connection established\r\n\r\n"); err != nil {
		return
	}
	carry := func(to net.Conn, from io.Reader) {
		_, err := io.Copy(to, touching{from, g})
		// One side may finish sending, and still wait for the answer.
		if half, ok := to.(interface{ CloseWrite() error }); err != nil || !ok || half.CloseWrite() != nil {
			hangUp()
		}
	}
	var both sync.WaitGroup
	both.Go(func() { carry(near, far) })
	carry(far, io.MultiReader(io.LimitReader(buffered, int64(buffered.Reader.Buffered())), near))
	both.Wait()
}

type touching struct {
	io.Reader
	g *Gateway
}

func (t touching) Read(p []byte) (int, error) {
	n, err := t.Reader.Read(p)
	if n > 0 {
		t.g.touch()
	}
	return n, err
}
