package mine

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/runner"
)

// try runs the tests of some commits. A first run of each side shows which tests count, and then each task is
// verified as it will be kept, so that a run need not do that again.
func (m *miner) try(ctx context.Context, batch []*candidate) error {
	verifier := &runner.Verifier{}
	defer verifier.Close()
	err := m.verify(ctx, verifier, batch, 1, m.measure)
	// A test that wavers, or whose name does, is left out, and the task gets one more chance.
	for _, last := range []bool{false, true} {
		if err != nil {
			break
		}
		var again []*candidate
		err = m.verify(ctx, verifier, batch, 2, func(c *candidate, v runner.Verification) {
			switch {
			case v.Holds:
			case !last && c.dropUnsteady(v):
				again = append(again, c)
			case v.Reason == runner.SetupFails || v.Reason == runner.CheckBroken:
				c.passOver(v.Reason, v.Detail)
			default:
				c.passOver(runner.Flaky, v.Detail)
			}
		})
		batch = again
	}
	return err
}

// verify gives the runner an experiment of the candidates that are still standing.
func (m *miner) verify(ctx context.Context, verifier *runner.Verifier, batch []*candidate, times int, judge func(*candidate, runner.Verification)) error {
	batch = slices.DeleteFunc(slices.Clone(batch), func(c *candidate) bool { return c.passed != nil })
	if len(batch) == 0 {
		return nil
	}
	e, parent := *m.exp, m.scratch.Next()
	for _, c := range batch {
		dir, err := m.write(ctx, c, parent, m.repo.top)
		if err != nil {
			return err
		}
		task, err := experiment.LoadTask(dir)
		if err != nil {
			return fmt.Errorf("commit %.12s: %w", c.id, err)
		}
		e.Tasks = append(e.Tasks, task)
	}
	o := m.Runner
	o.Verifications = times
	all, err := verifier.Verify(ctx, &e, o)
	for i := 0; err == nil && i < len(all); i++ {
		judge(batch[i], all[i])
	}
	return err
}

// measure finds the tests that a commit mends, and those that it keeps.
func (m *miner) measure(c *candidate, v runner.Verification) {
	if v.Reason == runner.SetupFails || v.Reason == runner.CheckBroken {
		c.passOver(v.Reason, strings.TrimSpace(v.Detail+"\n"+v.Mend))
		return
	}
	if len(v.Nothing) == 0 || len(v.Reference) == 0 { // all that it changes is left out of workspaces, as a task is
		c.passOver(NoSource, "")
		return
	}
	before, after := v.Nothing[0].Checks[0], v.Reference[0].Checks[0]
	var broken, failing []string
	for _, name := range slices.Sorted(maps.Keys(after.Tests)) {
		switch _, ran := before.Tests[name]; {
		case !ran && m.project.InFix(name, c.added):
		case after.Tests[name] && before.Tests[name]:
			c.kept = append(c.kept, name)
		case after.Tests[name]:
			c.fixed = append(c.fixed, name)
		case before.Tests[name]:
			broken = append(broken, name)
		default:
			failing = append(failing, name)
		}
	}
	switch {
	case broken != nil:
		c.passOver(BreaksTests, hint.Plural(len(broken), "test")+", such as "+broken[0])
	case c.fixed != nil && !*before.Passed:
	case v.Holds:
		c.fixed = nil
		c.warn("unnamed_tests", "the test command does not name the tests that fail before, so only its exit status counts")
	case *before.Passed && *after.Passed:
		c.passOver(PassesBefore, "")
	case *before.Passed:
		c.passOver(BreaksTests, after.Detail)
	case c.kept != nil && failing != nil:
		c.passOver(NoTestFixed, fmt.Sprintf("%d pass and %d fail on both sides, such as %s", len(c.kept), len(failing), failing[0]))
	default:
		detail := after.Detail
		if i := slices.IndexFunc(c.harness, func(name string) bool { return !strings.Contains(filepath.Base(name), "config") }); i >= 0 {
			detail += "; it changes " + c.harness[i] + ", and its parent's dependencies are installed"
		}
		c.passOver(FailsAfter, strings.TrimSpace(detail+"\n"+tail(after.Output)))
	}
}

func tail(output string) string {
	lines := strings.Split(strings.TrimSpace(output), "\n")
	return strings.Join(lines[max(0, len(lines)-20):], "\n")
}

// dropUnsteady leaves out the tests that did not pass each time with the commit. It reports whether that may mend the task.
func (c *candidate) dropUnsteady(v runner.Verification) bool {
	unsteady := func(name string) bool {
		return slices.ContainsFunc(v.Reference, func(g evidence.Grade) bool { return !g.Checks[0].Tests[name] })
	}
	had := len(c.fixed) + len(c.kept)
	c.fixed, c.kept = slices.DeleteFunc(c.fixed, unsteady), slices.DeleteFunc(c.kept, unsteady)
	return len(c.fixed) > 0 && len(c.fixed)+len(c.kept) < had
}
