package gateway

import (
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"

	"github.com/ablate/ablate/internal/hint"
)

// Hosts is an allow-list. The nil list allows nothing.
type Hosts struct{ entries []hostEntry }

type hostEntry struct {
	host     string
	wildcard bool // the names below host, and not host itself
	port     int  // zero is 80 and 443
}

// Allowlist reads patterns of the forms host, host:port, *.domain and *.domain:port. Of a URL it takes the host and
// the port. Without a port, a pattern opens 80 and 443.
func Allowlist(patterns []string) (*Hosts, error) {
	h := &Hosts{}
	for _, pattern := range patterns {
		e, ok := parseHostEntry(strings.TrimSpace(pattern))
		if !ok {
			shown := pattern[strings.LastIndex(pattern, "@")+1:] // a URL may hold a password
			return nil, hint.With(fmt.Errorf("%q is not a host to allow", shown),
				"write example.com, example.com:8443, *.example.com or https://example.com")
		}
		h.entries = append(h.entries, e)
	}
	return h, nil
}

func parseHostEntry(pattern string) (e hostEntry, ok bool) {
	if strings.Contains(pattern, "://") {
		u, err := url.Parse(pattern)
		if err != nil {
			return e, false
		}
		pattern = u.Host
	}
	if host, port, err := net.SplitHostPort(pattern); err == nil {
		if pattern, e.port = host, parsePort(port); e.port == 0 {
			return e, false
		}
	}
	e.host, e.wildcard = strings.CutPrefix(pattern, "*.")
	e.host = canonical(e.host)
	if _, err := netip.ParseAddr(e.host); err == nil {
		return e, !e.wildcard
	}
	return e, isName(e.host)
}

// parsePort gives zero for what is not a port.
func parsePort(s string) int {
	port, err := strconv.ParseUint(s, 10, 16)
	if err != nil {
		return 0
	}
	return int(port)
}

// canonical gives a host's one spelling.
func canonical(host string) string {
	if addr, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil {
		return addr.Unmap().String()
	}
	return strings.TrimSuffix(strings.ToLower(host), ".")
}

func isName(host string) bool {
	for label := range strings.SplitSeq(host, ".") {
		if label == "" || strings.Trim(label, "abcdefghijklmnopqrstuvwxyz0123456789-_") != "" {
			return false
		}
	}
	return true
}

// Allows reports whether some pattern covers the host and the port.
func (h *Hosts) Allows(host string, port int) bool {
	allowed, _ := h.match(canonical(host), port)
	return allowed
}

// match also says whether the user named this very host, and so knows where it leads.
func (h *Hosts) match(host string, port int) (allowed, named bool) {
	if h == nil {
		return false, false
	}
	_, err := netip.ParseAddr(host)
	for _, e := range h.entries {
		switch {
		case e.port != port && (e.port != 0 || !isWebPort(port)):
		case !e.wildcard && e.host == host:
			return true, true
		case e.wildcard && err != nil && isName(host) && strings.HasSuffix(host, "."+e.host):
			allowed = true
		}
	}
	return allowed, false
}

func isWebPort(port int) bool { return port == 80 || port == 443 }

// isSelf reports whether an address leads to this machine, however it is numbered.
func isSelf(a netip.Addr) bool { return a.IsLoopback() || a.Unmap().IsUnspecified() }

// isGuarded reports whether only a pattern that names its host may lead to an address. Anyone who can make a name
// under a wildcard can point it at this machine's own services, or at a cloud's metadata.
func isGuarded(a netip.Addr) bool { return isSelf(a) || a.IsLinkLocalUnicast() || a.IsMulticast() }

func isLocalName(host string) bool {
	addr, err := netip.ParseAddr(host)
	return err == nil && isSelf(addr) || canonical(host) == "localhost"
}
