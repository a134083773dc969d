// Package tools offers the runtime over MCP: the guide, validation, and a tool for each operation.
package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ablate/ablate/apiruntime/internal/catalog"
	"github.com/ablate/ablate/apiruntime/internal/definition"
	"github.com/ablate/ablate/apiruntime/internal/engine"
	"github.com/ablate/ablate/apiruntime/internal/format"
	"github.com/ablate/ablate/apiruntime/internal/guide"
	"github.com/ablate/ablate/apiruntime/internal/value"
)

// Switch is the variable that turns MCP off.
const Switch = "RESOURCE_MCP"

// Off reports whether it does.
func Off(getenv func(string) string) bool {
	return slices.Contains([]string{"off", "false", "0", "no"}, strings.ToLower(getenv(Switch)))
}

// A Server has the tools of the definitions that it was last given.
type Server struct {
	*mcp.Server
	engine *engine.Engine

	mu    sync.Mutex
	names []string
}

// New returns one with the tools that need no definition.
func New(e *engine.Engine) *Server {
	s := &Server{engine: e, Server: mcp.NewServer(&mcp.Implementation{Name: "caddy-resource", Version: "1"}, &mcp.ServerOptions{
		Instructions: "Serves a REST API over PostgreSQL from the definitions in a folder. Start with the tool guide.",
	})}
	topic := &definition.Rule{Place: definition.Place{Name: "topic"}, Type: definition.String, Description: "One of " + strings.Join(guide.Topics(true), ", ") + ". By default the core."}
	s.add("guide", "How to define an API with this runtime. Read the core first.", true, definition.ObjectSchema([]*definition.Rule{topic}, true, false),
		func(_ context.Context, args *value.Object) (string, error) {
			return guide.Text(args.Text("topic"), true)
		})
	s.add("validate", "Reads the definitions now, checks them against the database, and lists the routes and every fault.", true, definition.ObjectSchema(nil, true, false),
		func(ctx context.Context, _ *value.Object) (string, error) {
			api := e.Refresh(ctx, true)
			if api.All() != nil {
				return "", errors.New(catalog.Summary(api))
			}
			return catalog.Summary(api), nil
		})
	s.add("list_resources", "Lists the resources, with their properties and their tools.", true, definition.ObjectSchema(nil, true, false),
		func(ctx context.Context, _ *value.Object) (string, error) {
			return describe(e.Refresh(ctx, false)), nil
		})
	return s
}

func (s *Server) add(name, description string, reads bool, schema any, call func(context.Context, *value.Object) (string, error)) {
	tool := &mcp.Tool{Name: name, Description: description, InputSchema: schema, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: reads}}
	s.AddTool(tool, func(ctx context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		args, _ := value.Must(r.Params.Arguments).(*value.Object)
		text, err := call(ctx, args)
		if err != nil {
			text = err.Error()
		}
		return &mcp.CallToolResult{IsError: err != nil, Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil
	})
}

func describe(api *definition.API) string {
	all := []any{}
	for _, r := range api.Resources {
		one, properties, tools := value.Of("name", r.Name, "path", r.Path), value.Of(), []any{}
		if all = append(all, one); r.Faults != nil {
			one.Set("faults", r.Faults)
			continue
		}
		for _, p := range r.Properties {
			properties.Set(p.Name, p.Type)
		}
		for _, relation := range r.Relations {
			properties.Set(relation.Name, relation.Resource)
		}
		for _, op := range r.Operations {
			tools = append(tools, op.ID())
		}
		one.Set("properties", properties).Set("tools", tools)
	}
	return value.Text(all)
}

// Offer replaces the operations' tools.
func (s *Server) Offer(api *definition.API) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var names []string
	for _, r := range api.Sound() {
		for _, op := range r.Operations {
			if name := op.ID(); name != "list_resources" {
				names = append(names, name)
				s.add(name, strings.TrimSpace(op.Method+" "+op.Route+". "+cmp.Or(op.Description, r.Description)), !op.Writes(), schema(api, op),
					func(ctx context.Context, args *value.Object) (string, error) { return s.call(ctx, op, args) })
			}
		}
	}
	s.RemoveTools(slices.DeleteFunc(s.names, func(name string) bool { return slices.Contains(names, name) })...)
	s.names = names
}

// schema keeps the API's own names out of the top level, where some models refuse brackets.
func schema(api *definition.API, op *definition.Operation) any {
	members, required := value.Of(), []any{}
	if op.OnItem() {
		members, required = members.Set("id", definition.TypeSchema(op.Of.ID.Type, false)), append(required, "id")
	}
	for _, group := range []string{"query", "headers"} {
		var rules []*definition.Rule
		for _, p := range slices.Concat(op.Parameters, op.Options) {
			if p.InHeader() == (group == "headers") {
				rules = append(rules, &p.Rule)
			}
		}
		if s := definition.ObjectSchema(rules, false, false); rules != nil {
			if members.Set(group, s); s.Get("required") != nil {
				required = append(required, group)
			}
		}
	}
	if op.TakesBody() {
		members, required = members.Set("body", format.ByName[op.Formats[0]].InputSchema(op, api.Strict())), append(required, "body")
	}
	return value.Of("type", "object", "properties", members, "required", required)
}

const longestResult = 64 << 10

// cut is a result that refuses to grow past that.
type cut struct{ strings.Builder }

func (c *cut) Write(p []byte) (int, error) {
	n, _ := c.Builder.Write(p[:min(len(p), max(0, longestResult-c.Len()))])
	if n < len(p) {
		return n, io.ErrShortWrite
	}
	return n, nil
}

func (s *Server) call(ctx context.Context, op *definition.Operation, args *value.Object) (string, error) {
	for _, key := range args.Keys() {
		if !slices.Contains([]string{"id", "query", "headers", "body"}, key) {
			return "", fmt.Errorf("there is no argument %s: put it inside query, headers or body", key)
		}
	}
	text := func(v any) string {
		list, ok := v.([]any)
		if !ok {
			return value.Text(v)
		}
		items := make([]string, len(list))
		for i, item := range list {
			items[i] = value.Text(item)
		}
		return strings.Join(items, ",")
	}
	query, header := url.Values{}, http.Header{}
	for name, v := range args.Object("query").All() {
		query.Set(name, text(v))
	}
	// Other headers are for whoever stands in front of the server to set.
	for name, v := range args.Object("headers").All() {
		if !slices.ContainsFunc(op.Parameters, func(p *definition.Parameter) bool { return p.InHeader() && strings.EqualFold(p.Name, name) }) {
			return "", fmt.Errorf("the operation has no header %s: declare it under parameters", name)
		}
		header.Set(name, text(v))
	}
	if op.OnItem() && text(args.Get("id")) == "" {
		return "", errors.New("the argument id is missing")
	}
	s.engine.Refresh(ctx, false) // a file may just have changed
	var result cut
	var status int
	path := strings.Replace(op.Route, definition.IDSegment, url.PathEscape(text(args.Get("id"))), 1)
	err := s.engine.Do(ctx, engine.Request{Method: op.Method, Target: path + "?" + query.Encode(), Header: header, Body: value.Text(args.Get("body"))}, func(code int, _ http.Header) io.Writer {
		status = code
		fmt.Fprintln(&result, code, http.StatusText(code))
		return &result
	})
	switch {
	case result.Len() >= longestResult:
		return strings.ToValidUTF8(result.String(), "") + "\n[cut short: ask for a smaller page]", nil
	case err == nil && status >= http.StatusBadRequest:
		err = errors.New(result.String())
	}
	return result.String(), err
}
