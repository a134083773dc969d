package trial

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/ablate/ablate/internal/gateway"
	"github.com/ablate/ablate/internal/sandbox"
)

// A door is the gateway as a sandbox sees it.
type door struct {
	url string
	env []string // that sends programs through its proxy
}

// serve puts a gateway on a sandbox's loopback.
func serve(ctx context.Context, env sandbox.Env, g *gateway.Gateway, allow []string) (door, error) {
	listener, err := env.Listen(ctx, 0)
	if err != nil {
		return door{}, err
	}
	g.Serve(listener)
	// Loopback is the sandbox's own, but a name for it that is allowed means the host's, and goes to the proxy.
	direct := slices.DeleteFunc([]string{"127.0.0.1", "localhost"}, func(name string) bool {
		return slices.ContainsFunc(allow, func(pattern string) bool { return strings.Contains(pattern+":", name+":") })
	})
	if len(direct) == 0 {
		direct = []string{"localhost"}
	}
	d := door{url: fmt.Sprintf("http://%s:%d", direct[0], listener.Addr().(*net.TCPAddr).Port)}
	for name, value := range map[string]string{"HTTP_PROXY": d.url, "HTTPS_PROXY": d.url, "NO_PROXY": strings.Join(direct, ",")} {
		d.env = append(d.env, name+"="+value, strings.ToLower(name)+"="+value)
	}
	if strings.Join(allow, "") != "" { // otherwise an image's own are the ones that count
		d.env = append(d.env, env.Trust()...)
	}
	slices.Sort(d.env)
	return d, nil
}

// A hatch is a door with no model behind it, for a command that is not the agent.
type hatch struct {
	door
	*gateway.Gateway

	mu      sync.Mutex
	refused []string
}

// openHatch gives a sandbox a proxy to some hosts, and the way to some MCP servers.
func openHatch(ctx context.Context, env sandbox.Env, allow []string, servers map[string]http.Handler) (*hatch, error) {
	allow = slices.DeleteFunc(slices.Clone(allow), func(host string) bool { return host == "" })
	hosts, err := gateway.Allowlist(allow)
	if err != nil {
		return nil, err
	}
	h := &hatch{}
	h.Gateway = gateway.New(gateway.Config{Allow: hosts, Servers: servers, OnProxy: func(r gateway.ProxyRequest) {
		h.mu.Lock()
		defer h.mu.Unlock()
		host := strings.TrimSuffix(net.JoinHostPort(r.Host, strconv.Itoa(r.Port)), ":443")
		if !r.Allowed && len(h.refused) < 10 && !slices.Contains(h.refused, host) {
			h.refused = append(h.refused, host)
		}
	}})
	if h.door, err = serve(ctx, env, h.Gateway, allow); err != nil {
		h.Close()
		return nil, err
	}
	return h, nil
}

// refusals lists the hosts that were asked for in vain.
func (h *hatch) refusals() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return strings.Join(h.refused, ", ")
}
