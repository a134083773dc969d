// Package runner executes an experiment: it works out which trials a run folder still lacks, runs them in the
// scheduled order within the budget, and commits them. A first run is a resume of an empty folder.
package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/ablate/ablate/internal/agent"
	"github.com/ablate/ablate/internal/attest"
	"github.com/ablate/ablate/internal/compare"
	"github.com/ablate/ablate/internal/contract/review"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/gateway"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/runner/plan"
	"github.com/ablate/ablate/internal/trial"
)

// Options say where and how to run an experiment.
type Options struct {
	Out          string // the run folder; by default one named after the plan
	Jobs         int
	WaitForQuota bool
	Sandbox      string // over the experiment's own choice
	Image        string // likewise
	// Trusted lets the run go on, with a warning, where the machine offers no isolation.
	Trusted bool
	// NoPreflight lets a live run start although a change does not reach the model whole.
	NoPreflight bool
	// NoVerify lets a live run start on tasks that have not been verified.
	NoVerify bool
	// Verifications is how often Verify grades each side of a task. Verified, if set, is told of each task as it is done.
	Verifications int
	Verified      func(Verification)
	// Replay is the run whose recorded replies stand in for the model.
	Replay *evidence.Run
	// Reuse is a run whose baseline trials may stand in this one, if they are no older than ReuseWithin.
	Reuse       *evidence.Run
	ReuseWithin time.Duration
	// Key, if set, signs the run. Qualification may name the file that is to cover it.
	Key           *attest.Key
	Qualification string
	// Fleet, if set, does all that takes a sandbox. A signed run takes work that is signed with WorkerKeys, or with Key.
	Fleet      Fleet
	WorkerKeys []attest.PublicKey
	// Alter, if set, changes the plan once it has been read, and the hashes of what it changes.
	Alter func(*plan.Draft) error
	// Forecast, if set, is told what is about to be spent.
	Forecast func(*Forecast)
	// Size, if set, gives the size of the question that the run is for, where that is not one of its own comparisons.
	Size     func(compare.Size) compare.Size
	Version  string // of ablate
	Getenv   func(string) string
	Progress Progress

	plan *evidence.Plan // once its images are bound
}

func (o Options) replayID() string {
	if o.Replay == nil {
		return ""
	}
	return o.Replay.ID
}

// Progress is told what happens. Its methods may be called from several goroutines.
type Progress interface {
	// Note tells of something that the user should know.
	Note(text string)
	// Begin says how many trials there are and how many of them are done. status may be called until the run returns.
	Begin(total, done int, status func() Status)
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
	r, err := newRunner(ctx, e, o)
	if err != nil {
		return nil, err
	}
	defer r.close()
	r.Out = cmp.Or(o.Out, r.defaultDir())
	var from *evidence.Source
	if o.Key != nil {
		from = source(ctx, e, r.Out) // as the plan was read, and not after its set-up has run
	}
	if err := r.open(ctx); err != nil {
		return nil, err
	}
	if err := errors.Join(r.signing.keep(r.run), r.begin(from)); err != nil {
		return nil, err
	}
	s, err := newScheduler(r)
	if err != nil {
		return nil, err
	}
	defer s.purse.ledger.Close()
	cause := s.drain(ctx)
	return r.run, errors.Join(cause, r.finish(s.stop, r.work.total-len(r.work.todo)+s.done))
}

type runner struct {
	Options
	exp      *experiment.Experiment
	draft    *plan.Draft
	run      *evidence.Run
	host     *trial.Host
	preparer *trial.Preparer
	site     Site
	work     work
	signing  signing

	canaries   []evidence.Canary
	conditions map[string]evidence.Conditions
	starts     map[startKey]start
	warnings   map[string][]string // by task, for those that were looked over
	told       []string
}

func newRunner(ctx context.Context, e *experiment.Experiment, o Options) (*runner, error) {
	signing, err := newSigning(o)
	if err != nil {
		return nil, err
	}
	draft, err := plan.Build(ctx, e, o.replayID(), o.Getenv)
	if err != nil {
		return nil, err
	}
	if o.Alter != nil {
		if err := o.Alter(draft); err != nil {
			return nil, errors.Join(err, draft.Close())
		}
	}
	o.Getenv = draft.Getenv
	return &runner{Options: o, exp: e, draft: draft, signing: signing, warnings: map[string][]string{"": draft.Warnings}}, nil
}

func (r *runner) noteOnce(text string) {
	if !slices.Contains(r.told, text) {
		r.told = append(r.told, text)
		r.Progress.Note(text)
	}
}

// openHost opens the sandbox, and sees that each arm's agent starts in it.
func (r *runner) openHost(ctx context.Context, probe trial.Probe) error {
	r.host = &trial.Host{
		Inputs: r.draft.Store, Scratch: filepath.Join(string(r.draft.Store), "probes"),
		Getenv: r.Getenv, Secrets: r.draft.Secrets, Throttle: gateway.NewThrottle(), Recording: r.recording, Notary: r.signing.notary,
	}
	r.preparer = &trial.Preparer{Host: r.host, Install: r.draft.Install, Running: func(what string) { r.Progress.Note("running " + what) }}
	if err := r.openSite(ctx); err != nil {
		return err
	}
	r.conditions = map[string]evidence.Conditions{}
	for _, arm := range r.work.arms() {
		c, err := r.site.Conditions(ctx, arm, probe)
		if r.conditions[arm.ID] = c; err != nil {
			return err
		}
		if err := r.keepsProgram(arm); err != nil {
			return err
		}
		r.warnOfPrograms(arm, c.Sandbox.Backend)
		if adapter, _ := agent.Lookup(arm.Agent.Name); adapter.Untested(c.AgentVersion) {
			r.warn("%s %s is newer than %s, the last that ablate was tested with.", arm.Agent.Name, c.AgentVersion, adapter.Tested)
		}
	}
	return nil
}

// warn adds a warning about the plan as a whole.
func (r *runner) warn(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(r.warnings[""], text) {
		r.warnings[""] = append(r.warnings[""], text)
	}
}

func (r *runner) close() {
	if r.site != nil {
		if err := r.site.Close(); err != nil {
			r.Progress.Note("cleaning up: " + err.Error())
		}
	}
	if r.run != nil {
		r.run.Close()
	}
	r.draft.Close()
}

// defaultDir names a run after its arms and its choice of tasks. So the same command resumes, an edited task is an
// amendment, and an edited arm, which is a new question, starts a run of its own.
func (r *runner) defaultDir() string {
	e, p := r.exp, &r.draft.Plan
	identity := []string{filepath.Base(e.Path)}
	if r.Reuse != nil {
		identity = append(identity, r.Reuse.ID)
	}
	if r.Key != nil {
		identity = append(identity, r.signing.observer.Key)
	}
	for _, arm := range p.Arms {
		identity = append(identity, arm.ID, arm.Hash)
	}
	if p.Subset {
		for _, task := range p.Tasks {
			identity = append(identity, task.ID)
		}
	}
	if e.Choice.Suite+e.Choice.Fixture != "" {
		identity = append(identity, e.Choice.Suite, e.Choice.Fixture)
	}
	dir := e.Home()
	if rel, err := relative(".", dir); err == nil && filepath.IsLocal(rel) {
		dir = rel
	}
	name := strings.Map(func(c rune) rune {
		if unicode.IsLetter(c) || unicode.IsDigit(c) || c == '_' {
			return c
		}
		return '-'
	}, p.Name)
	return filepath.Join(dir, plan.StateDir, "runs", fmt.Sprintf("%.60s-%.8s", name, evidence.Hash(identity)))
}

// open does all that can fail before anything is spent, the cheapest first.
func (r *runner) open(ctx context.Context) (err error) {
	if err := r.signing.keepsKey(&r.draft.Plan, r.draft.Store, r.Out, r.draft.Secrets, r.Getenv); err != nil {
		return err
	}
	existing, err := evidence.Peek(r.Out)
	if err == nil && existing != nil {
		if r.run, err = evidence.Lock(r.Out, r.signing.notary); err == nil {
			err = r.redeem(ctx)
		}
	}
	if err != nil {
		return err
	}
	if err := bindImages(ctx, r.draft, r.exp, r.run, &r.Options); err != nil {
		return err
	}
	if r.work, err = survey(r.run, &r.draft.Plan); err != nil {
		return err
	}
	if err := errors.Join(obstacles(r.exp, r.draft, r.work.arms(), r.Fleet == nil)...); err != nil {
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
	if err := r.openHost(ctx, trial.NoProbe); err != nil {
		return err
	}
	reusable, err := r.reusable()
	if err != nil {
		return err
	}
	if r.Forecast != nil {
		r.Forecast(r.forecast(reusable))
	}
	if r.run == nil {
		if r.run, err = evidence.Create(r.Out, r.draft.Plan, r.signing.notary); err != nil {
			return err
		}
	}
	r.host.Inputs, r.host.Staging = r.run.Inputs(), r.run.Staging()
	if err := r.run.Inputs().Import(r.draft.Store, r.draft.Layers()...); err != nil {
		return err
	}
	if err := r.setUp(ctx); err != nil {
		return err
	}
	if err := r.checkFirst(ctx); err != nil {
		return err
	}
	if err := r.verifyFirst(ctx); err != nil {
		return err
	}
	if err := r.reuse(reusable); err != nil {
		return err
	}
	return r.load(ctx)
}

// makeOut makes the run folder, and keeps the default place for runs out of version control.
func makeOut(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return hint.With(err, "choose another folder with --out")
	}
	if state := filepath.Dir(filepath.Dir(dir)); filepath.Base(state) == plan.StateDir {
		ignore(state)
	}
	return nil
}

// ignore keeps a folder out of version control, as a courtesy.
func ignore(dir string) { _ = os.WriteFile(filepath.Join(dir, ".gitignore"), []byte("*\n"), 0o644) }

const extendedWarning = "This run has gained or lost trials after its results could be seen, so a stricter rule judges it. A fresh run, with another --out, would be spared that."

// begin records this start, and any change of plan, before a trial runs under it.
func (r *runner) begin(from *evidence.Source) error {
	m := &r.run.Manifest
	afresh := r.work.kept == 0 && r.work.lost == 0 && !r.hasUnplanned() // no trial that was looked at can count
	if afresh {
		m.Judged, m.Extended = false, false
	}
	changes := m.Amend(r.draft.Plan, r.work.lost)
	for i := range m.Amendments {
		if afresh {
			m.Amendments[i].SetAside = nil
		}
	}
	if review := reviewOf(r.exp); afresh {
		m.Source, m.Review = from, review
	} else if len(changes)+len(r.work.todo) > 0 || evidence.Hash(review) != evidence.Hash(m.Review) {
		m.Source, m.Review = also(m.Source, from), review
	}
	if len(m.Starts) == 0 {
		m.Amendments = nil // the earlier plan never got as far as a trial
	} else if len(changes) > 0 {
		r.Progress.Note("the plan is amended: " + strings.Join(changes[:min(len(changes), 8)], "; "))
	}
	if rel, err := relative(r.Out, r.exp.Path); err == nil && !r.exp.Builtin {
		m.Experiment = rel
	}
	m.Choice = r.exp.Choice
	if fixture, err := filepath.Abs(m.Choice.Fixture); err == nil && m.Choice.Fixture != "" {
		m.Choice.Fixture, _ = relative(r.Out, fixture)
	}
	if stack := experiment.StackNamed(m.Choice.Stack).Name; m.Choice.Stack != "" && !slices.Contains(experiment.Stacks(), stack) {
		if !filepath.IsAbs(stack) {
			stack = filepath.Join(r.exp.Dir(), stack)
		}
		m.Choice.Stack, _ = relative(r.Out, stack)
	}
	m.Choice.MCP = nil
	for _, flag := range r.exp.Choice.MCP {
		m.Choice.MCP = append(m.Choice.MCP, r.draft.Secrets.Text(flag))
	}
	if m.Warnings == nil {
		m.Warnings = map[string][]string{}
	}
	maps.Copy(m.Warnings, r.warnings)
	maps.DeleteFunc(m.Warnings, func(_ string, texts []string) bool { return len(texts) == 0 })
	if len(r.work.todo) == 0 {
		if n := len(m.Starts); n > 0 {
			r.Progress.Note(fmt.Sprintf("nothing is left to run in %s: its trials are from %s or before; for fresh ones, give another --out",
				r.Out, m.Starts[n-1].Time.Format(time.DateOnly)))
		}
		return nil
	}
	m.Starts = append(m.Starts, evidence.Start{
		Time: time.Now().UTC(), Ablate: r.Version, Jobs: r.Jobs, Image: imageOf(r.exp, nil, r.Options), Conditions: r.conditions, Canaries: r.canaries,
	})
	spent, err := r.run.Spent()
	if err != nil {
		return err
	}
	if m.Plan.Budget.USD > 0 && spent.Requests > 0 && spent.USD == nil {
		r.Progress.Note("warning: some earlier requests of this run had no price, and the budget in dollars does not count them")
	}
	// To go on after a budget cut is to look at a verdict, and then to add trials.
	m.Extended = m.Extended || m.Judged && m.State == evidence.BudgetCut && !exhausted(m.Plan.Budget, spent)
	m.State, m.Stop, m.StoppedAfter = evidence.Unfinished, "", r.work.stoppedAfter
	if r.work.kept == 0 {
		r.Progress.Note(fmt.Sprintf("starting %s: 0 of %d trials are done", r.Out, r.work.total))
	} else {
		r.Progress.Note(fmt.Sprintf("resuming %s: %d of %d trials are done", r.Out, r.work.kept, r.work.total))
	}
	if m.Extended {
		r.Progress.Note("warning: " + extendedWarning)
	}
	r.tellWarnings()
	return r.run.Save()
}

// hasUnplanned reports whether the run holds trials outside this plan, which a later one may take up again.
func (r *runner) hasUnplanned() bool {
	planned := map[string]bool{}
	for _, j := range r.work.todo {
		planned[j.Slot.Folder()] = true
	}
	return slices.ContainsFunc(r.run.TrialFolders(), func(folder string) bool { return !planned[folder] })
}

// reviewOf returns nil for an experiment that names no contract.
func reviewOf(e *experiment.Experiment) *evidence.Review {
	if e.ContractPath == "" {
		return nil
	}
	return new(review.Of(e.Contract, e.ContractPath))
}

func (r *runner) tellWarnings() {
	for _, key := range slices.Sorted(maps.Keys(r.warnings)) {
		for _, text := range r.warnings[key] {
			r.noteOnce("warning: " + text)
		}
	}
}

func relative(dir, file string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	return filepath.Rel(dir, file)
}

// finish records how the run ended. stop is the reason for the trials that were not run, if there are any.
func (r *runner) finish(stop string, done int) error {
	m := &r.run.Manifest
	switch m.Stop, m.StoppedAfter = stop, r.work.stoppedAfter; stop {
	case "":
		m.State, m.Judged = evidence.Finished, true
	case evidence.ReasonBudget:
		m.State, m.Judged = evidence.BudgetCut, m.Judged || done >= 2 // less than a pair shows nothing
	default:
		m.State = evidence.Unfinished
	}
	return r.run.Finish()
}
