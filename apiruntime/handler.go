// Package apiruntime is the Caddy module http.handlers.resource, which serves a REST API over PostgreSQL from a folder of
// definitions, and the command `caddy resource`.
package apiruntime

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"strings"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/caddyconfig/caddyfile"
	"github.com/caddyserver/caddy/v2/caddyconfig/httpcaddyfile"
	caddycmd "github.com/caddyserver/caddy/v2/cmd"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"github.com/ablate/ablate/apiruntime/internal/catalog"
	"github.com/ablate/ablate/apiruntime/internal/command"
	"github.com/ablate/ablate/apiruntime/internal/db"
	"github.com/ablate/ablate/apiruntime/internal/definition"
	"github.com/ablate/ablate/apiruntime/internal/engine"
	"github.com/ablate/ablate/apiruntime/internal/tools"
)

func init() {
	caddy.RegisterModule(&Handler{})
	httpcaddyfile.RegisterHandlerDirective("resource", func(h httpcaddyfile.Helper) (caddyhttp.MiddlewareHandler, error) {
		handler := &Handler{}
		return handler, handler.UnmarshalCaddyfile(h.Dispenser)
	})
	httpcaddyfile.RegisterDirectiveOrder("resource", httpcaddyfile.After, "respond")
	caddycmd.RegisterCommand(caddycmd.Command{
		Name: "resource", Usage: "COMMAND", Short: command.Signpost,
		CobraFunc: func(cmd *cobra.Command) { command.Add(cmd, os.Getenv) },
	})
	// Whoever has only the program looks at these first.
	caddy.CustomVersion = cmp.Or(caddy.CustomVersion, "resource (see `caddy resource guide`) on Caddy")
	caddy.CustomLongDescription = cmp.Or(caddy.CustomLongDescription, "Caddy, with the module resource.\n"+command.Signpost)
}

// A Handler answers every request that reaches it.
type Handler struct {
	// Dir is the folder of the definitions. By default it is api.
	Dir string `json:"dir,omitempty"`
	// Database is PostgreSQL's URL. By default it is the variable DATABASE_URL.
	Database string `json:"database,omitempty"`
	// MCP is the path at which to serve MCP. By default it is not served.
	MCP string `json:"mcp,omitempty"`

	engine *engine.Engine
	mcp    http.Handler
}

var (
	_ caddy.Provisioner           = (*Handler)(nil)
	_ caddy.CleanerUpper          = (*Handler)(nil)
	_ caddyfile.Unmarshaler       = (*Handler)(nil)
	_ caddyhttp.MiddlewareHandler = (*Handler)(nil)
)

// CaddyModule implements [caddy.Module].
func (*Handler) CaddyModule() caddy.ModuleInfo {
	return caddy.ModuleInfo{ID: "http.handlers.resource", New: func() caddy.Module { return &Handler{} }}
}

// UnmarshalCaddyfile reads:
//
//	resource [DIR] {
//		dir DIR
//		database URL
//		mcp PATH
//	}
func (h *Handler) UnmarshalCaddyfile(d *caddyfile.Dispenser) error {
	d.Next()
	if d.Args(&h.Dir); d.NextArg() {
		return d.ArgErr()
	}
	for d.NextBlock(0) {
		target := map[string]*string{"dir": &h.Dir, "database": &h.Database, "mcp": &h.MCP}[d.Val()]
		if target == nil {
			return d.Errf("resource has no setting %s; see `caddy resource guide commands`", d.Val())
		}
		if !d.AllArgs(target) {
			return d.ArgErr()
		}
	}
	return nil
}

// Provision reads the definitions. Their faults, and a database that is away, are logged, and keep nothing from starting.
func (h *Handler) Provision(ctx caddy.Context) error {
	if h.MCP != "" && !strings.HasPrefix(h.MCP, "/") {
		return fmt.Errorf("mcp takes a path, such as /mcp, and is off if it is left out")
	}
	log, replacer := ctx.Logger(), caddy.NewReplacer()
	h.engine = &engine.Engine{
		Live:   &catalog.Live{Dir: replacer.ReplaceKnown(cmp.Or(h.Dir, command.Dir), ""), Pool: db.Open(cmp.Or(replacer.ReplaceKnown(h.Database, ""), os.Getenv(command.DatabaseVariable)))},
		Getenv: os.Getenv,
		Log: func(failed bool, text string) {
			if failed {
				log.Error(text)
			} else {
				log.Info(text)
			}
		},
	}
	var server *tools.Server
	if h.MCP != "" && !tools.Off(os.Getenv) {
		server = tools.New(h.engine)
		h.mcp = mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server.Server }, &mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true})
		h.mcp = http.NewCrossOriginProtection().Handler(h.mcp)
	}
	h.engine.Loaded = func(api *definition.API) {
		for _, f := range api.All() {
			log.Error(f.Error())
		}
		if log.Info(fmt.Sprintf("serving %d of %d resources", len(api.Sound()), len(api.Resources))); server != nil {
			server.Offer(api)
		}
	}
	h.engine.Refresh(ctx, true)
	go h.engine.Watch(ctx)
	return nil
}

// Cleanup implements [caddy.CleanerUpper].
func (h *Handler) Cleanup() error {
	if h.engine != nil {
		go h.engine.Pool.Close() // once the requests in progress have ended
	}
	return nil
}

// ServeHTTP implements [caddyhttp.MiddlewareHandler].
func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request, _ caddyhttp.Handler) error {
	if h.mcp != nil && r.URL.Path == h.MCP {
		r.Body = http.MaxBytesReader(w, r.Body, 2*int64(h.engine.API().MaxBody))
		h.mcp.ServeHTTP(w, r)
		return nil
	}
	// Links keep a prefix that handle_path has taken off.
	base := ""
	if original, ok := r.Context().Value(caddyhttp.OriginalRequestCtxKey).(http.Request); ok {
		if prefix, ok := strings.CutSuffix(original.URL.EscapedPath(), r.URL.EscapedPath()); ok && !strings.HasPrefix(prefix, "//") {
			base = prefix
		}
	}
	if err := h.engine.Serve(w, r, base); err != nil {
		h.engine.Log(true, r.Method+" "+r.URL.Path+" broke off: "+err.Error())
		panic(http.ErrAbortHandler) // so that the client does not take part of a list for all of it
	}
	return nil
}
