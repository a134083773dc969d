// Package report writes a table of trials and its comparison for people and for other programs. Names, reasons and
// details come from agents and users, so each format keeps them as inert text.
package report

import (
	"fmt"
	"io"

	"github.com/ablate/ablate/internal/compare"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/hint"
)

// A Run is a table with the result of comparing it.
type Run struct {
	Table  *evidence.Table
	Result *compare.Result
}

var formats = []struct {
	name  string
	write func(io.Writer, []Run) error
}{
	{"md", writeMarkdown},
	{"html", writeHTML},
	{"csv", writeCSV},
	{"json", writeJSON},
	{"junit", writeJUnit},
}

// Formats names the formats that [Write] takes.
func Formats() []string {
	names := make([]string, len(formats))
	for i, f := range formats {
		names[i] = f.name
	}
	return names
}

// Write writes the report of one run.
func Write(w io.Writer, format string, t *evidence.Table, r *compare.Result) error {
	return WriteAll(w, format, []Run{{t, r}})
}

// WriteAll writes one document for all the runs. For a single run it is the same as [Write].
func WriteAll(w io.Writer, format string, runs []Run) error {
	for _, f := range formats {
		if f.name == format {
			return f.write(w, runs)
		}
	}
	return hint.With(fmt.Errorf("there is no report format %q", format), "%s", hint.Choices(format, Formats()))
}
