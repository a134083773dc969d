package command

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ablate/ablate/apiruntime/internal/catalog"
	"github.com/ablate/ablate/apiruntime/internal/db"
	"github.com/ablate/ablate/apiruntime/internal/definition"
	"github.com/ablate/ablate/apiruntime/internal/engine"
	"github.com/ablate/ablate/apiruntime/internal/guide"
	"github.com/ablate/ablate/apiruntime/internal/value"
)

// These start from the database as it is.

func tables(ctx context.Context, pool *db.Pool, names []string) (all []db.Table, _ error) {
	for _, name := range names {
		t, err := (&db.Session{Pool: pool}).Table(ctx, name)
		if err != nil {
			return nil, err
		}
		all = append(all, t)
	}
	return all, nil
}

func (a *app) introspect() *cobra.Command {
	cmd := &cobra.Command{Use: "introspect [TABLE...]", Short: "List the database's tables and views, with their columns"}
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	return a.with(cmd, func(ctx context.Context, e *engine.Engine, args []string) error {
		all, err := tables(ctx, e.Pool, args)
		if len(args) == 0 {
			all, err = (&db.Session{Pool: e.Pool}).Tables(ctx)
		}
		if err != nil {
			return err
		}
		if *asJSON {
			return json.NewEncoder(cmd.OutOrStdout()).Encode(map[string]any{"tables": append([]db.Table{}, all...)})
		}
		for _, t := range all {
			fmt.Fprintln(cmd.OutOrStdout(), t.Name)
			for _, c := range t.Columns {
				line := "  " + c.Name + " " + c.Type
				for _, trait := range []struct {
					has  bool
					text string
				}{{c.Primary, "primary key"}, {c.NotNull && !c.Primary, "not null"}, {c.Default && !c.Generated, "has a default"}, {c.Generated, "generated"}, {c.References != "", "references " + c.References}} {
					if trait.has {
						line += ", " + trait.text
					}
				}
				fmt.Fprintln(cmd.OutOrStdout(), line)
			}
		}
		return nil
	})
}

const caddyfile = `{
	admin off
	persist_config off
}

http://:{$PORT:8080} {
	bind 127.0.0.1
	resource %s
}
`

func (a *app) init() *cobra.Command {
	cmd := &cobra.Command{Use: "init [TABLE...]", Short: "Write a Caddyfile, the settings, and a definition for each TABLE; it overwrites nothing"}
	return a.with(cmd, func(ctx context.Context, e *engine.Engine, args []string) error {
		all, err := tables(ctx, e.Pool, args)
		if err != nil {
			return err
		}
		dir := filepath.ToSlash(a.dir)
		if strings.ContainsAny(dir, " \t") {
			dir = "`" + dir + "`"
		}
		files := [][2]string{
			{"Caddyfile", fmt.Sprintf(caddyfile, dir)},
			{filepath.Join(a.dir, definition.SettingsFile), "{\n  \"title\": \"API\"\n}\n"},
			{filepath.Join(a.dir, "resource.d.ts"), guide.Types},
		}
		for _, t := range all {
			name := regexp.MustCompile(`[^\w-]+`).ReplaceAllString(strings.ReplaceAll(t.Name, `"`, ""), "-")
			files = append(files, [2]string{filepath.Join(a.dir, name+".ts"), draft(t)})
		}
		if err := os.MkdirAll(a.dir, 0o755); err != nil {
			return err
		}
		for _, file := range files {
			done := "kept"
			if _, err := os.Lstat(file[0]); errors.Is(err, fs.ErrNotExist) {
				if done, err = "wrote", os.WriteFile(file[0], []byte(file[1]), 0o644); err != nil {
					return err
				}
			}
			fmt.Fprintln(cmd.OutOrStdout(), done, file[0])
		}
		return nil
	})
}

// draft defines a resource that shows all of a table, and takes no writes until its author says so.
func draft(t db.Table) string {
	var properties strings.Builder
	identifier, operations := "", "{ list: {} }"
	for _, c := range t.Columns {
		name := regexp.MustCompile(`_[a-z]`).ReplaceAllStringFunc(c.Name, func(s string) string { return strings.ToUpper(s[1:]) })
		kind := catalog.TypeOf(c.OID)
		key, spec := name, fmt.Sprintf("%q", kind)
		if !regexp.MustCompile(`^[A-Za-z]\w*$`).MatchString(name) {
			key = string(value.Append(nil, name))
		}
		if definition.Snake(name) != c.Name {
			spec = fmt.Sprintf("{ type: %s, column: %s }", spec, value.Append(nil, c.Name))
		}
		fmt.Fprintf(&properties, "    %s: %s,\n", key, spec)
		if c.Primary && (kind == definition.Integer || kind == definition.String) {
			if operations = "{ list: {}, read: {} }"; name != "id" {
				identifier = fmt.Sprintf("  identifier: %s,\n", value.Append(nil, name))
			}
		}
	}
	return fmt.Sprintf("export default {\n  table: %s,\n%s  properties: {\n%s  },\n  operations: %s,\n} satisfies Resource;\n", value.Append(nil, t.Name), identifier, &properties, operations)
}
