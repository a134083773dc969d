package httpcheck

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/ablate/ablate/internal/jsonmatch"
)

// A request is a Request with all that it inherits.
type request struct {
	method, path string
	query        []parameter
	headers      map[string]*string
	body         func(*filler) (string, error) // nil for none
}

type parameter struct {
	name   string
	values []string
}

func (l *loader) overlay(r request, over Request, at string) request {
	if line := strings.TrimSpace(over.Line); strings.HasPrefix(line, "/") || leading(line) != "" {
		over.Path = line
	} else if line != "" {
		over.Method, over.Path, _ = strings.Cut(line, " ")
	}
	r.method, r.path = cmp.Or(strings.ToUpper(over.Method), r.method), cmp.Or(strings.TrimSpace(over.Path), r.path)
	if !httpguts.ValidHeaderFieldName(r.method) || r.path != "" && !strings.HasPrefix(r.path, "/") && leading(r.path) == "" {
		l.refuse(at, "write a method and a path with no host, such as GET /books", "%s %s is not a request", r.method, r.path)
	}
	for _, name := range l.doc.Keys(at + ".query") {
		r.query = slices.DeleteFunc(slices.Clone(r.query), func(p parameter) bool { return p.name == name })
		r.query = append(r.query, parameter{name, over.Query[name]})
	}
	headers := map[string]*string{}
	maps.Copy(headers, r.headers)
	for name, value := range over.Headers {
		if headers[http.CanonicalHeaderKey(name)] = value; !httpguts.ValidHeaderFieldName(name) {
			l.refuse(at+".headers."+name, "write it as in Content-Type", "%q is not a header's name", name)
		}
	}
	r.headers = headers
	switch isJSON, isText := l.doc.Has(at+".json"), l.doc.Has(at+".body"); {
	case isJSON && isText:
		l.refuse(at+".body", "keep one of the two", "the request has both json and a body")
	case isJSON:
		r.body = func(f *filler) (string, error) {
			text, err := json.Marshal(f.value(over.JSON))
			return string(text), err
		}
	case isText:
		r.body = func(f *filler) (string, error) { return f.text(over.Body, verbatim), nil }
	}
	return r
}

// A message is a request that is ready to be sent.
type message struct {
	method string
	url    *url.URL
	header http.Header
	body   string
}

func (m message) String() string { return jsonmatch.Clip(m.method + " " + m.url.RequestURI()) }

func (r request) build(f *filler, host string) (m message, err error) {
	m = message{method: r.method, header: http.Header{"User-Agent": {"ablate"}}}
	if r.body != nil {
		m.header.Set("Content-Type", "application/json")
		if m.body, err = r.body(f); err != nil {
			return m, err
		}
	}
	for name, value := range r.headers {
		if m.header.Del(name); value != nil {
			m.header.Set(name, f.text(*value, verbatim))
		}
	}
	if m.url, err = r.locate(f, host); err != nil {
		return m, err
	}
	for _, p := range r.query {
		for _, value := range p.values {
			m.url.RawQuery += "&" + escape(p.name) + "=" + escape(f.text(value, verbatim))
		}
	}
	m.url.RawQuery = encodeIllegal(strings.TrimPrefix(m.url.RawQuery, "&"))
	return m, nil
}

// locate returns the URL to ask for. A path that starts with a captured value follows that as a link.
func (r request) locate(f *filler, host string) (*url.URL, error) {
	ref := leading(r.path)
	rest := encodeIllegal(f.text(r.path[len(ref):], escape))
	if ref == "" {
		return url.Parse("http://" + host + rest)
	}
	c := f.get(ref)
	link, ok := jsonmatch.Link(c.value)
	if !ok {
		return nil, fmt.Errorf("%s is %s, which is no link", ref, jsonmatch.Show(c.value))
	}
	link = cmp.Or(c.from, &url.URL{Scheme: "http", Host: host}).ResolveReference(link)
	if !sameServer(link, host) {
		return nil, fmt.Errorf("%s leads to %s, and not to http://%s", ref, jsonmatch.Show(link.String()), host)
	}
	return url.Parse("http://" + host + link.RequestURI() + rest)
}

// sameServer allows for the names by which frameworks know their own machine.
func sameServer(link *url.URL, host string) bool {
	ip, own := net.ParseIP(link.Hostname()), url.URL{Host: host}
	return link.Scheme == "http" && cmp.Or(link.Port(), "80") == cmp.Or(own.Port(), "80") &&
		(link.Hostname() == own.Hostname() || link.Hostname() == "localhost" || ip.IsLoopback() || ip.IsUnspecified())
}

// escape encodes a text so that it means the same in a path and in a query.
func escape(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

var illegal = regexp.MustCompile(`[^\w.~!$&'()*+,;=:@/?%-]+`)

func encodeIllegal(text string) string { return illegal.ReplaceAllStringFunc(text, escape) }
