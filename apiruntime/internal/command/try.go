package command

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ablate/ablate/apiruntime/internal/db"
	"github.com/ablate/ablate/apiruntime/internal/engine"
	"github.com/ablate/ablate/apiruntime/internal/script"
	"github.com/ablate/ablate/apiruntime/internal/value"
)

// These try something, and take it back unless they are told to commit.

const rolledBack = "rolled back; --commit keeps it"

func rehearsed(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().Bool("commit", false, "keep the changes")
	return cmd
}

func (a *app) sql() *cobra.Command {
	cmd := rehearsed(&cobra.Command{Use: "sql STATEMENT [VALUE...]", Short: "Run one statement, with values for $1 and on, and roll it back", Args: cobra.MinimumNArgs(1)})
	most := cmd.Flags().Int("limit", 50, "the most rows to print")
	return a.with(cmd, func(ctx context.Context, e *engine.Engine, args []string) error {
		statement, err := text(cmd, args[0])
		s := db.Session{Pool: e.Pool}
		defer s.Close()
		if err = cmp.Or(err, s.Begin(ctx, true)); err != nil {
			return err
		}
		var values []any
		for _, arg := range args[1:] {
			values = append(values, arg)
		}
		rows, tag, err := s.Records(ctx, statement, values)
		if err != nil {
			return err
		}
		if err := s.Finish(ctx, !e.Rehearse); err != nil {
			return err
		}
		for _, row := range rows[:min(len(rows), max(0, *most))] {
			fmt.Fprintln(cmd.OutOrStdout(), value.Text(row))
		}
		if e.Rehearse && !strings.HasPrefix(strings.ToLower(strings.TrimSpace(statement)), "select") {
			tag += ", " + rolledBack
		}
		fmt.Fprintln(cmd.ErrOrStderr(), tag)
		return nil
	})
}

func (a *app) request() *cobra.Command {
	cmd := rehearsed(&cobra.Command{
		Use: "request [METHOD] PATH [BODY]", Short: "Answer a request with no server, and roll it back", Args: cobra.RangeArgs(1, 3),
		Example: `  caddy resource request '/rooms?page=2'` + "\n" + `  caddy resource request PATCH /rooms/1 '{"name": "Loft"}' -H 'X-Key: 1'`,
	})
	headers := cmd.Flags().StringArrayP("header", "H", nil, "a header, as `NAME:VALUE`; may be repeated")
	data := cmd.Flags().StringP("data", "d", "", "the `body`, in place of the argument")
	return a.with(cmd, func(ctx context.Context, e *engine.Engine, args []string) (err error) {
		if strings.HasPrefix(args[0], "/") || len(args) == 1 {
			args = append([]string{http.MethodGet}, args...)
		}
		q := engine.Request{Method: strings.ToUpper(args[0]), Target: args[1], Header: http.Header{}}
		if q.Body, err = text(cmd, append(args, *data)[2]); err != nil {
			return err
		}
		for _, line := range *headers {
			name, v, ok := strings.Cut(line, ":")
			if q.Header.Add(strings.TrimSpace(name), strings.TrimSpace(v)); !ok {
				return fmt.Errorf("%q is not a header: write it as NAME: VALUE", line)
			}
		}
		e.Refresh(ctx, true)
		out, status := cmd.OutOrStdout(), 0
		if err := e.Do(ctx, q, func(code int, header http.Header) io.Writer {
			status = code
			fmt.Fprintln(out, code, http.StatusText(code))
			for _, name := range []string{"Content-Length", "Vary", "Link"} {
				header.Del(name)
			}
			var lines strings.Builder
			_ = header.Write(&lines) // to memory
			fmt.Fprintln(out, strings.ReplaceAll(lines.String(), "\r", ""))
			return out
		}); err != nil {
			return err
		}
		if status >= http.StatusInternalServerError {
			return fmt.Errorf("the status is %d", status)
		}
		if e.Rehearse && q.Method != http.MethodGet && status < http.StatusBadRequest {
			fmt.Fprintln(cmd.ErrOrStderr(), rolledBack)
		}
		return nil
	})
}

func (a *app) eval() *cobra.Command {
	cmd := rehearsed(&cobra.Command{Use: "eval CODE", Short: "Run an expression or some statements with a ctx, and roll them back", Args: cobra.ExactArgs(1)})
	starlark := cmd.Flags().Bool("starlark", false, "the code is Starlark, and not TypeScript")
	return a.with(cmd, func(ctx context.Context, e *engine.Engine, args []string) error {
		code, err := text(cmd, args[0])
		if err != nil {
			return err
		}
		if api := e.Refresh(ctx, true); api.Faults != nil {
			return api.Faults[0]
		}
		f, err := script.Snippet(ctx, a.dir, map[bool]string{false: ".ts", true: ".star"}[*starlark], code)
		if err != nil {
			return err
		}
		v, err := e.Eval(ctx, f)
		if err == nil {
			fmt.Fprintf(cmd.OutOrStdout(), "%s\n", value.Append(nil, v))
		}
		return err
	})
}
