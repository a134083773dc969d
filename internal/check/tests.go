package check

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/check/testreport"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/sandbox"
	"github.com/ablate/ablate/internal/tree"
)

const (
	reportsDir = ".ablate/reports" // in the home folder
	maxReport  = 256 << 20
)

func checkTests(ctx context.Context, g *grader, c experiment.Check) (finding, error) {
	required, err := g.required(c.Tests)
	if err != nil {
		return finding{}, err
	}
	if f, err := g.ready(ctx, c.Tests.Restore); err != nil || f.wrong != "" {
		return f, err
	}
	if list := c.Tests.List(); list != "" { // the code under test has no business with it
		err = g.env.CopyIn(ctx, sandbox.Workspace, tree.Of(tree.Entry{Path: list, Kind: tree.Gone}))
	}
	fresh := tree.Of(tree.Entry{Path: reportsDir, Kind: tree.Gone}, tree.Entry{Path: reportsDir, Kind: tree.Dir, Mode: 0o755})
	if err := errors.Join(err, g.env.CopyIn(ctx, sandbox.Home, fresh)); err != nil {
		return finding{}, err
	}
	results := testreport.Results{}
	// Cargo names a test program on one stream and its tests on the other.
	f, ended, err := g.execute(ctx, c, "exec 2>&1; "+c.Tests.Run, func(w io.Writer) io.WriteCloser {
		return results.Stream(w, g.env.Path(sandbox.Workspace))
	}, "ABLATE_REPORTS="+path.Join(g.env.Path(sandbox.Home), reportsDir))
	if err != nil || !ended {
		return f, err
	}
	unread, err := g.readReports(ctx, results)
	if err != nil {
		return f, err
	}
	if f.tests = results; required == nil {
		required = slices.Sorted(maps.Keys(results))
	} else if len(results) > 0 {
		f.wrong = "" // the exit status speaks of tests that do not count, too
	}
	if failure := g.judge(required, results); failure != "" && (len(results) > 0 || f.wrong == "") {
		f.wrong = failure
	}
	switch {
	case unread != "": // it may have held a failure
		f.wrong = unread
	case f.wrong == "":
		f.notFound = ""
	}
	return f, nil
}

// required returns the tests that must pass, or nil if the check has no list.
func (g *grader) required(c *experiment.TestsCheck) ([]string, error) {
	if c.MustPass == "" {
		return nil, nil
	}
	var text string
	var err error
	if _, isHidden := g.hidden[c.List()]; isHidden {
		_, text, _, err = g.look(c.List(), true)
	}
	names, malformed := testreport.List([]byte(text))
	if err = errors.Join(err, malformed); err == nil && names == nil {
		err = fmt.Errorf("%s names no test", c.MustPass)
	}
	return names, err
}

// judge says which of the required tests did not pass, or returns "".
func (g *grader) judge(required []string, results testreport.Results) string {
	var failed, absent []string
	for _, name := range required {
		if passed, ran := results[name]; !ran {
			absent = append(absent, name)
		} else if !passed {
			failed = append(failed, name)
		}
	}
	var parts []string
	if failed != nil {
		parts = append(parts, fmt.Sprintf("%d failed, first %s", len(failed), g.quote(failed[0])))
	}
	if absent != nil {
		parts = append(parts, fmt.Sprintf("%d did not run, first %s", len(absent), g.quote(absent[0])))
	}
	if parts == nil {
		return ""
	}
	return fmt.Sprintf("of %d tests %s", len(required), strings.Join(parts, ", and "))
}

// readReports adds the files that the command left. It says what is wrong with one that it cannot read.
func (g *grader) readReports(ctx context.Context, results testreport.Results) (unread string, _ error) {
	if err := g.env.Sweep(ctx); err != nil {
		return "", err
	}
	home, err := g.env.Snapshot(ctx, sandbox.Home)
	if err != nil {
		return "", err
	}
	for e, err := range home.Walk(func(name string) bool { return !tree.Within(name, reportsDir) && !tree.Within(reportsDir, name) }) {
		if err == nil && (e.Kind != tree.File || !tree.Within(e.Path, reportsDir)) {
			continue
		}
		if err == nil {
			r, w := io.Pipe()
			go func() { w.CloseWithError(e.WriteTo(w)) }()
			err = results.ReadFile(io.LimitReader(r, maxReport), g.env.Path(sandbox.Workspace))
			r.Close()
		}
		if err != nil {
			return fmt.Sprintf("the report %s cannot be read: %s", g.quote(path.Base(e.Path)), g.quote(err.Error())), nil
		}
	}
	return "", nil
}
