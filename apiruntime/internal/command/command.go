// Package command is `caddy resource`. It needs nothing of Caddy's, and no running server.
package command

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"github.com/ablate/ablate/apiruntime/internal/catalog"
	"github.com/ablate/ablate/apiruntime/internal/db"
	"github.com/ablate/ablate/apiruntime/internal/engine"
	"github.com/ablate/ablate/apiruntime/internal/fault"
	"github.com/ablate/ablate/apiruntime/internal/guide"
	"github.com/ablate/ablate/apiruntime/internal/tools"
)

// Signpost is what the program's help and version say of the runtime.
const Signpost = "Serves a REST API over PostgreSQL from definitions. Start with: caddy resource guide"

// The usual places of the definitions and of the database's address.
const (
	Dir              = "api"
	DatabaseVariable = "DATABASE_URL"
)

type app struct {
	getenv        func(string) string
	dir, database string
}

// Add gives the command its sub-commands.
func Add(root *cobra.Command, getenv func(string) string) {
	a := &app{getenv: getenv}
	root.PersistentFlags().StringVar(&a.dir, "dir", Dir, "the `folder` of the definitions")
	root.PersistentFlags().StringVar(&a.database, "database", "", "the database's `URL` (default $"+DatabaseVariable+")")
	root.Args, root.RunE = cobra.NoArgs, func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	root.AddCommand(a.guide(), a.init(), a.validate(), a.introspect(), a.sql(), a.request(), a.eval())
	if !tools.Off(getenv) {
		root.AddCommand(a.mcp())
	}
}

// with gives a command an engine, whose definitions have not been read yet.
func (a *app) with(cmd *cobra.Command, run func(ctx context.Context, e *engine.Engine, args []string) error) *cobra.Command {
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		pool := db.Open(cmp.Or(a.database, a.getenv(DatabaseVariable)))
		defer pool.Close()
		e := &engine.Engine{Live: &catalog.Live{Dir: a.dir, Pool: pool}, Getenv: a.getenv, Log: func(_ bool, text string) { fmt.Fprintln(cmd.ErrOrStderr(), text) }}
		if flag := cmd.Flags().Lookup("commit"); flag != nil {
			e.Rehearse = flag.Value.String() != "true"
		}
		err := run(cmd.Context(), e, args)
		if f := fault.Of(err); f != nil && f.Cause != nil && f.Code != fault.BadSQL.Code {
			return fmt.Errorf("%w\n  cause: %w", err, f.Cause)
		}
		return err
	}
	return cmd
}

func (a *app) guide() *cobra.Command {
	return &cobra.Command{
		Use: "guide [TOPIC...]", Short: "Print the guide's core, or some of its topics",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				args = []string{""}
			}
			for _, topic := range args {
				text, err := guide.Text(topic, !tools.Off(a.getenv))
				if err != nil {
					return err
				}
				fmt.Fprint(cmd.OutOrStdout(), text)
			}
			return nil
		},
	}
}

func (a *app) validate() *cobra.Command {
	cmd := &cobra.Command{Use: "validate", Short: "Check the definitions against the database, and list the routes", Args: cobra.NoArgs}
	asJSON := cmd.Flags().Bool("json", false, "print the faults as JSON")
	return a.with(cmd, func(ctx context.Context, e *engine.Engine, _ []string) (err error) {
		api := e.Refresh(ctx, true)
		if *asJSON {
			err = json.NewEncoder(cmd.OutOrStdout()).Encode(map[string]any{"faults": append([]*fault.Fault{}, api.All()...)})
		} else {
			_, err = io.WriteString(cmd.OutOrStdout(), catalog.Summary(api))
		}
		for _, f := range api.All() {
			if f.Code == fault.Unavailable.Code {
				return f // with its cause, such as a wrong password
			}
		}
		if err == nil && api.All() != nil {
			return errors.New("the definitions have faults")
		}
		return err
	})
}

func (a *app) mcp() *cobra.Command {
	cmd := &cobra.Command{Use: "mcp", Short: "Serve the guide, validation and each operation over MCP, on standard input and output", Args: cobra.NoArgs}
	return a.with(cmd, func(ctx context.Context, e *engine.Engine, _ []string) error {
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		server := tools.New(e)
		e.Loaded = server.Offer
		e.Refresh(ctx, true)
		go e.Watch(ctx)
		return server.Run(ctx, &mcp.IOTransport{Reader: io.NopCloser(cmd.InOrStdin()), Writer: unclosed{cmd.OutOrStdout()}})
	})
}

type unclosed struct{ io.Writer }

func (unclosed) Close() error { return nil }

// text returns an argument, or for - the standard input, or for @FILE that file.
func text(cmd *cobra.Command, arg string) (string, error) {
	data, err := []byte(arg), error(nil)
	if arg == "-" {
		data, err = io.ReadAll(cmd.InOrStdin())
	} else if len(arg) > 1 && arg[0] == '@' {
		data, err = os.ReadFile(arg[1:])
	}
	return string(data), err
}
