package mcp

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
	"golang.org/x/net/http/httpguts"
)

// mirrors knows which arguments a server without sessions wants repeated in headers. The SDK repeats them only for
// its own sessions.
type mirrors struct {
	mu     sync.Mutex
	byTool map[string][]mirror
}

type mirror struct{ header, path string }

// mirrored is the key, in a request's context, of its http.Header.
type mirrored struct{}

// learn takes a page of tools.
func (m *mirrors) learn(page json.RawMessage) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.byTool == nil {
		m.byTool = map[string][]mirror{}
	}
	for _, tool := range gjson.GetBytes(page, "tools").Array() {
		if list, name := mirrorsIn(tool.Get("inputSchema"), []string{"arguments"}), tool.Get("name").Str; list != nil {
			m.byTool[strings.Clone(name)] = list
		} else {
			delete(m.byTool, name)
		}
	}
}

func mirrorsIn(schema gjson.Result, path []string) (list []mirror) {
	const deepest = 32
	if len(path) > deepest {
		return nil
	}
	schema.Get("properties").ForEach(func(key, property gjson.Result) bool {
		below := append(slices.Clip(path), gjson.Escape(key.Str))
		if name := property.Get("x-mcp-header").Str; httpguts.ValidHeaderFieldName(name) {
			list = append(list, mirror{"Mcp-Param-" + name, strings.Join(below, ".")})
		}
		list = append(list, mirrorsIn(property, below)...)
		return true
	})
	return list
}

// headers gives those of a call to a tool.
func (m *mirrors) headers(params json.RawMessage) http.Header {
	m.mu.Lock()
	defer m.mu.Unlock()
	h := http.Header{}
	for _, wanted := range m.byTool[gjson.GetBytes(params, "name").Str] {
		switch v := gjson.GetBytes(params, wanted.path); v.Type {
		case gjson.String:
			h.Set(wanted.header, headerValue(v.Str))
		case gjson.Number:
			h.Set(wanted.header, strconv.FormatFloat(v.Num, 'f', -1, 64))
		case gjson.True, gjson.False:
			h.Set(wanted.header, v.Raw)
		default:
		}
	}
	return h
}

// headerValue wraps a text that a header would not carry as it is.
func headerValue(text string) string {
	const opening, closing = "=?base64?", "?="
	if text != strings.TrimSpace(text) || strings.ContainsFunc(text, func(c rune) bool { return c < ' ' || c > '~' }) ||
		strings.HasPrefix(text, opening) && strings.HasSuffix(text, closing) {
		return opening + base64.StdEncoding.EncodeToString([]byte(text)) + closing
	}
	return text
}
