package cli

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/plainjson"
	"github.com/ablate/ablate/internal/tree"
)

// print writes a result: the document under --json, and otherwise the text.
func (a *app) print(document any, text func(io.Writer) error) error {
	if !a.json {
		return text(a.stdout)
	}
	a.printed = true
	return writeJSON(a.stdout, document)
}

func writeJSON(w io.Writer, document any) error {
	return plainjson.NewEncoder(w, "  ").Encode(document)
}

// An output is a report's format and its place.
type output struct {
	*app
	cmd         *cobra.Command
	formats     []string
	format, out string
}

func (a *app) outputFlags(cmd *cobra.Command, formats ...string) *output {
	o := &output{app: a, cmd: cmd, formats: formats}
	cmd.Flags().StringVar(&o.format, "format", "md", "the `format`: "+strings.Join(formats, ", "))
	cmd.Flags().StringVar(&o.out, "out", "", "write to this `file` or folder, and not to standard output")
	return o
}

// settle takes the format from --format, or else from the file's name, or else from --json.
func (o *output) settle() error {
	named := strings.Replace(strings.TrimPrefix(filepath.Ext(o.out), "."), "xml", "junit", 1)
	switch chosen := o.cmd.Flags().Changed("format"); {
	case !slices.Contains(o.formats, o.format):
		return hint.With(fmt.Errorf("there is no format %q", o.format), "%s", hint.Choices(o.format, o.formats))
	case o.json && chosen && o.format != "json" && o.out == "":
		return hint.With(fmt.Errorf("--json and --format %s both want standard output", o.format), "drop one, or add --out")
	case !chosen && slices.Contains(o.formats, named):
		o.format = named
	case !chosen && o.json:
		o.format = "json"
	}
	return nil
}

func (o *output) write(text func(io.Writer) error) error {
	if o.out == "" {
		o.printed = true
		return text(o.stdout)
	}
	if err := save(o.out, o.cmd.Name()+"."+strings.Replace(o.format, "junit", "xml", 1), text); err != nil {
		return err
	}
	return o.print(map[string]string{"out": o.out}, func(io.Writer) error { return nil })
}

// writeDocument writes one whose formats are Markdown and JSON.
func (o *output) writeDocument(d interface{ Markdown() string }) error {
	return o.write(func(w io.Writer) error {
		if o.format == "json" {
			return writeJSON(w, d)
		}
		_, err := io.WriteString(w, d.Markdown())
		return err
	})
}

// outFile returns the file that --out asks for. That names a folder if it is one, or ends in a slash or has no extension;
// the file is then called base.
func outFile(out, base string) string {
	info, err := os.Stat(out)
	if err == nil && info.IsDir() || err != nil && (strings.HasSuffix(out, "/") || filepath.Ext(out) == "") {
		return filepath.Join(out, base)
	}
	return out
}

// save writes that file.
func save(out, base string, write func(io.Writer) error) error {
	if out = outFile(out, base); evidence.Holds(out) {
		return hint.With(fmt.Errorf("%s is part of a run's evidence", out), "give --out another name")
	}
	var content bytes.Buffer
	if err := write(&content); err != nil {
		return err
	}
	return tree.WriteFile(out, content.Bytes())
}
