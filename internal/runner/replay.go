package runner

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
)

// Recorded opens a run to replay. It returns the experiment and the choice to load: those given, and where none is
// given those that the run was made with.
func Recorded(dir, out, file string, c experiment.Choice) (*evidence.Run, string, experiment.Choice, error) {
	run, err := evidence.Open(dir)
	if err == nil {
		err = run.Own("replayed")
	}
	if err != nil {
		return nil, "", c, err
	}
	here, _ := os.Stat(run.Dir) // it was just read
	if there, err := os.Stat(out); err == nil && os.SameFile(here, there) {
		return nil, "", c, hint.With(errors.New("a replay would replace its own recording"), "give --out another folder, or leave it out")
	}
	was := choiceOf(run)
	repeats := run.Plan.Repeats
	if run.Plan.StopEarly {
		c.StopEarly, repeats = true, repeats*5/8 // from which the same cap follows
	}
	c.Agent, c.Model, c.Repeats = cmp.Or(c.Agent, was.Agent), cmp.Or(c.Model, was.Model), cmp.Or(c.Repeats, repeats)
	c.Suite, c.Fixture = cmp.Or(c.Suite, was.Suite), cmp.Or(c.Fixture, was.Fixture)
	c.Stack = cmp.Or(c.Stack, was.Stack)
	c.Against, c.Each = cmp.Or(c.Against, was.Against), c.Each || was.Each
	if c.Tasks == nil && c.Tags == nil {
		c.Tasks, c.Tags = was.Tasks, was.Tags
	}
	if c.Arms == nil {
		c.Arms = was.Arms
	}
	if c.MCP == nil {
		c.MCP = was.MCP
	}
	if recorded := filepath.Join(run.Dir, run.Experiment); file == "" && run.Experiment != "" {
		if _, err := os.Stat(recorded); err == nil {
			file = recorded
		} else {
			file = "." // the run has been moved
		}
	}
	return run, file, c, nil
}

// choiceOf returns the choice that a run was made with, as it would be given here.
func choiceOf(run *evidence.Run) experiment.Choice {
	c := run.Choice
	if c.Fixture != "" {
		c.Fixture = filepath.Join(run.Dir, c.Fixture)
	}
	if c.Stack != "" && !slices.Contains(experiment.Stacks(), c.Stack) {
		c.Stack = filepath.Join(run.Dir, c.Stack)
	}
	return c
}

// recording returns the recorded trial of a slot, or nil.
func (r *runner) recording(slot evidence.Slot) (*evidence.Trial, error) {
	p := r.Replay.Plan.At(slot)
	if p == nil {
		return nil, nil
	}
	t, err := r.Replay.Trial(*p)
	if t != nil {
		err = t.Verify()
	}
	return t, err
}
