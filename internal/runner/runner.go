// Package runner executes an experiment: it works out which trials a run folder still lacks, runs them in the
// scheduled order within the budget, and commits them. A first run is a resume of an empty folder.
package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/gateway"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/runner/plan"
	"github.com/ablate/ablate/internal/trial"
)

// Options say how to run, and never what: nothing here changes a result.
type Options struct {
	Out          string // the run folder; by default one named after the plan
	Jobs         int
	WaitForQuota bool
	Sandbox      string // over the experiment's own choice
	// Trusted lets the run go on, with a warning, where the machine offers no isolation.
	Trusted  bool
	Version  string // of ablate
	Getenv   func(string) string
	Progress Progress
}

// Progress is told what happens. Its methods may be called from several goroutines.
type Progress interface {
	// Note tells of something that the user should know.
	Note(text string)
	// Begin says where the run is, how many trials it has and how many of them are done. status may be called until the run returns.
	Begin(dir string, total, done int, status func() Status)
	Started(slot evidence.Slot)
	// Finished follows each Started. Unless final, the trial will be started again.
	Finished(row evidence.Row, final bool)
}

// Status is a run's state at one moment.
type Status struct {
	Spend evidence.Spend
	// WaitingUntil is when the present wait on a rate limit or quota ends, or the zero time.
	WaitingUntil time.Time
}

// Run runs an experiment, or as much of it as is still to do. It returns the run, unlocked, if it got as far as to
// start or resume one; the error then says why that run is not finished.
func Run(ctx context.Context, e *experiment.Experiment, o Options) (*evidence.Run, error) {
	draft, err := plan.Build(ctx, e, o.Getenv)
	if err != nil {
		return nil, err
	}
	defer draft.Close()
	r := &runner{Options: o, exp: e, draft: draft}
	r.Out = cmp.Or(o.Out, defaultDir(e, &draft.Plan))
	defer r.close()
	if err := r.open(ctx); err != nil {
		return nil, err
	}
	if err := r.begin(); err != nil {
		return nil, err
	}
	s, err := newScheduler(r)
	if err != nil {
		return nil, err
	}
	cause := s.drain(ctx)
	return r.run, errors.Join(cause, r.finish(s.stop))
}

type runner struct {
	Options
	exp   *experiment.Experiment
	draft *plan.Draft
	run   *evidence.Run
	host  *trial.Host
	work  work

	conditions map[string]evidence.Conditions
	starts     map[startKey]start
}

func (r *runner) close() {
	if r.host != nil {
		if err := r.host.Backend.Close(); err != nil {
			r.Progress.Note("cleaning up: " + err.Error())
		}
	}
	if r.run != nil {
		r.run.Close()
	}
}

// defaultDir names a run after its arms and its choice of tasks. So the same command resumes, an edited task is an
// amendment, and an edited arm, which is a new question, starts a run of its own.
func defaultDir(e *experiment.Experiment, p *evidence.Plan) string {
	identity := []string{filepath.Base(e.Path)}
	for _, arm := range p.Arms {
		identity = append(identity, arm.ID, arm.Hash)
	}
	if p.Subset {
		for _, task := range p.Tasks {
			identity = append(identity, task.ID)
		}
	}
	name := strings.Map(func(c rune) rune {
		if unicode.IsLetter(c) || unicode.IsDigit(c) || c == '_' {
			return c
		}
		return '-'
	}, p.Name)
	return filepath.Join(filepath.Dir(e.Doc.File), plan.StateDir, "runs", fmt.Sprintf("%.60s-%.8s", name, evidence.Hash(identity)))
}

// open does all that can fail before anything is spent, the cheapest first.
func (r *runner) open(ctx context.Context) (err error) {
	existing, err := evidence.Peek(r.Out)
	if err == nil && existing != nil {
		r.run, err = evidence.Lock(r.Out)
	}
	if err != nil {
		return err
	}
	if r.work, err = survey(r.run, &r.draft.Plan); err != nil {
		return err
	}
	arms := r.work.arms()
	if err := errors.Join(obstacles(r.exp, r.draft, arms, r.Getenv)...); err != nil {
		return err
	}
	if len(r.work.todo) == 0 {
		return r.run.Inputs().Import(r.draft.Store, r.draft.Layers()...)
	}

	// The folder has to be there for the sandbox to cover it, but it is no run until all else is in order.
	if err := makeOut(r.Out); err != nil {
		return err
	}
	defer os.Remove(r.Out) // which succeeds only if it is still empty
	backend, err := openBackend(ctx, r.exp, r.Out, r.Options)
	if err != nil {
		return err
	}
	r.host = &trial.Host{Backend: backend, Getenv: r.Getenv, Secrets: r.draft.Secrets, Throttle: gateway.NewThrottle()}
	r.conditions = map[string]evidence.Conditions{}
	for _, arm := range arms {
		if r.conditions[arm.ID], err = r.host.Conditions(ctx, arm); err != nil {
			return err
		}
	}
	if r.run == nil {
		if r.run, err = evidence.Create(r.Out, r.draft.Plan); err != nil {
			return err
		}
	}
	r.host.Inputs, r.host.Staging = r.run.Inputs(), r.run.Staging()
	if err := r.run.Inputs().Import(r.draft.Store, r.draft.Layers()...); err != nil {
		return err
	}
	return r.prepare(ctx)
}

// makeOut makes the run folder, and keeps the default place for runs out of version control.
func makeOut(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return hint.With(err, "choose another folder with --out")
	}
	if state := filepath.Dir(filepath.Dir(dir)); filepath.Base(state) == plan.StateDir {
		_ = os.WriteFile(filepath.Join(state, ".gitignore"), []byte("*\n"), 0o644) // a courtesy
	}
	return nil
}

// begin records this start, and any change of plan, before a trial runs under it.
func (r *runner) begin() error {
	m := &r.run.Manifest
	if r.work.kept == 0 {
		m.Judged, m.Extended = false, false // no trial that was looked at will count
	}
	changes := m.Amend(r.draft.Plan, r.work.lost)
	if len(m.Starts) == 0 {
		m.Amendments = nil // the earlier plan never got as far as a trial
	} else if len(changes) > 0 {
		r.Progress.Note("the plan is amended: " + strings.Join(changes[:min(len(changes), 8)], "; "))
	}
	if rel, err := relative(r.Out, r.exp.Path); err == nil {
		m.Experiment = rel
	}
	if len(r.work.todo) == 0 {
		return nil
	}
	warnings := r.draft.Warnings
	if len(m.Starts) > 0 && len(r.starts) < len(m.Plan.Tasks)*len(m.Plan.Arms) {
		warnings = slices.Concat(m.Starts[len(m.Starts)-1].Warnings, warnings) // of the tasks not looked at again
		warnings = slices.Compact(slices.Sorted(slices.Values(warnings)))
	}
	m.Starts = append(m.Starts, evidence.Start{Time: time.Now().UTC(), Ablate: r.Version, Jobs: r.Jobs, Conditions: r.conditions, Warnings: warnings})
	spent, err := r.run.Spent()
	if err != nil {
		return err
	}
	// To go on after a budget cut is to look at a verdict, and then to add trials.
	m.Extended = m.Extended || m.Judged && m.State == evidence.BudgetCut && !exhausted(m.Plan.Budget, spent)
	m.State, m.Stop = evidence.Unfinished, ""
	return r.run.Save()
}

func relative(dir, file string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	return filepath.Rel(dir, file)
}

// finish records how the run ended. stop is the reason for the trials that were not run, if there are any.
func (r *runner) finish(stop string) error {
	m := &r.run.Manifest
	switch m.Stop = stop; stop {
	case "":
		m.State, m.Judged = evidence.Finished, true
	case evidence.ReasonBudget:
		m.State, m.Judged = evidence.BudgetCut, true
	default:
		m.State = evidence.Unfinished
	}
	return r.run.Save()
}
