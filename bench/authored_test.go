package bench

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ablate/ablate/internal/check/authored"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/testkit"
	"github.com/ablate/ablate/internal/tree"
)

// BenchmarkAuthored measures the code in a workspace of 50,000 files, from the list of changes that a trial has made already.
func BenchmarkAuthored(b *testing.B) {
	const files = 50_000
	name := func(i int) string { return fmt.Sprintf("p%d/d%d/f%d.ts", i/1000, i/20%50, i%20) }
	code := func(tag string) string {
		var text strings.Builder
		for i := range 40 {
			fmt.Fprintf(&text, "function %s%d(a) {\n  if (a && b) {\n    return q(`SELECT %s FROM t%d`)\n  }\n}\n", tag, i, tag, i)
		}
		return text.String()
	}
	store, start := evidence.Store(b.TempDir()), tree.Index{}
	layer, err := store.Put(func(yield func(tree.Entry, error) bool) {
		for i := range files {
			if !yield(tree.Text(name(i), "import a from 'a'\n"), nil) {
				return
			}
		}
	}, evidence.Plain, nil)
	testkit.Must(b, err)
	result, err := tree.Open(b.TempDir())
	testkit.Must(b, err)
	defer result.Close()
	testkit.Must(b, start.Add(store.Read(layer, nil)))

	var written, edited, installed []tree.Entry
	for i := range 50 {
		written = append(written, tree.Text(fmt.Sprintf("src/f%d.ts", i), code(fmt.Sprint("n", i))))
		edited = append(edited, tree.Text(name(files-1-1000*i), "import a from 'a'\n"+code(fmt.Sprint("e", i))))
	}
	testkit.Must(b, result.Lay(tree.Of(slices.Concat(written, edited)...)))
	for i := range files {
		installed = append(installed, tree.Text("node_modules/"+name(i), "a\n"))
	}
	for _, c := range []struct {
		name    string
		changes []tree.Entry
		lines   float64
	}{{"nothing", nil, 0}, {"installed", installed, 0}, {"written", written, 10_000}, {"edited", edited, 10_000}} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				code, err := authored.Find(b.Context(), authored.Workspace{Start: start, Given: store.Read(layer, nil), Result: result, Changes: c.changes})
				testkit.Must(b, err)
				if got := code.Metrics(); got[experiment.MetricAuthoredLines] != c.lines {
					b.Fatal(got)
				}
			}
		})
	}
}
