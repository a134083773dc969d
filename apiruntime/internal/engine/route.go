package engine

import (
	"cmp"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/ablate/ablate/apiruntime/internal/definition"
	"github.com/ablate/ablate/apiruntime/internal/fault"
	"github.com/ablate/ablate/apiruntime/internal/format"
	"github.com/ablate/ablate/apiruntime/internal/openapi"
)

func (c *call) accept() string { return strings.Join(c.r.Header.Values("Accept"), ",") }

// match returns what stands in a path for a route's id.
func match(route, path string) (id string, ok bool) {
	before, after, item := strings.Cut(route, definition.IDSegment)
	if !item {
		return "", route == path
	}
	id, starts := strings.CutPrefix(path, before)
	id, ends := strings.CutSuffix(id, after)
	return id, starts && ends && id != "" && !strings.Contains(id, "/")
}

// route finds the operation, or answers for one of the runtime's own paths.
func (c *call) route() (id string, _ *reply, _ error) {
	wanted, method := c.r.URL.EscapedPath(), c.r.Method
	if method == http.MethodHead {
		method = http.MethodGet
	}
	found, id := c.operationsAt(wanted)
	if suffix := path.Ext(wanted); found == nil && format.MediaTypes[strings.TrimPrefix(suffix, ".")] != "" {
		found, _ = c.operationsAt(strings.TrimSuffix(wanted, suffix))
		if found = slices.DeleteFunc(found, func(op *definition.Operation) bool { return op.Name != definition.List }); len(found) > 0 {
			c.format = suffix[1:]
		}
	}
	allowed := []string{http.MethodGet}
	if len(found) > 0 {
		if i := slices.IndexFunc(found, func(op *definition.Operation) bool { return op.Method == method }); i >= 0 {
			c.op = found[i]
			return id, nil, nil
		}
		allowed = nil
		for _, op := range found {
			allowed = append(allowed, op.Method)
		}
	} else if own, err := c.own(wanted); err != nil || method == http.MethodGet {
		return "", own, err
	}
	c.w.Header().Set("Allow", strings.Join(allowed, ", "))
	f := fault.NoMethod.New("this path does not take %.20s", c.r.Method)
	if len(found) > 0 {
		f.At(found[0].Of.At + "/operations")
	}
	return "", nil, f
}

// operationsAt prefers a path that is spelled out to one that has an id.
func (c *call) operationsAt(path string) (found []*definition.Operation, id string) {
	var items []*definition.Operation
	for _, r := range c.api.Resources {
		if !strings.HasPrefix(path, r.Path) {
			continue
		}
		// A broken resource keeps its path from being taken for another's id.
		if r.Faults != nil {
			if len(path) == len(r.Path) {
				return nil, ""
			}
			continue
		}
		for _, op := range r.Operations {
			if text, ok := match(op.Route, path); ok && text == "" {
				found = append(found, op)
			} else if ok && (items == nil || items[0].Route == op.Route) {
				items, id = append(items, op), text
			}
		}
	}
	if found != nil {
		return found, ""
	}
	id, _ = url.PathUnescape(id) // the URL has escaped it
	return items, id
}

func (c *call) own(wanted string) (*reply, error) {
	linked := slices.ContainsFunc(c.api.Sound(), func(r *definition.Resource) bool {
		return slices.ContainsFunc(r.Operations, func(op *definition.Operation) bool { return slices.Contains(op.Formats, definition.JSONLD) })
	})
	switch name, isContext := strings.CutPrefix(wanted, definition.ContextsPath); {
	case wanted == "/" || wanted == "":
		offered := format.ForErrors(&c.api.Settings, nil)
		name := cmp.Or(format.Negotiate(c.accept(), offered), offered[0])
		if asked := c.r.URL.Query().Get(definition.FormatOption); slices.Contains(offered, asked) {
			name = asked
		}
		return c.document(http.StatusOK, name, format.ByName[name].Entry(c.api, c.base)), nil
	case wanted == definition.OpenAPIPath:
		return c.document(http.StatusOK, definition.JSON, openapi.Document(c.api, c.base)), nil
	case linked && wanted == definition.HydraPath:
		return c.document(http.StatusOK, definition.JSONLD, format.Documentation(c.api, c.base)), nil
	case linked && isContext && format.Context(c.api, c.base, name) != nil:
		return c.document(http.StatusOK, definition.JSONLD, format.Context(c.api, c.base, name)), nil
	}
	var routes []string
	for _, r := range c.api.Resources {
		if rest, ok := strings.CutPrefix(wanted, r.Path); ok && r.Faults != nil && (rest == "" || rest[0] == '/' || rest[0] == '.') {
			return nil, diagnosis(r.Faults)
		}
		routes = append(routes, r.Path)
	}
	return nil, fault.NoRoute.New("no resource has this path").Mend("define one in a file of its own").Choose(wanted, routes)
}
