package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ablate/ablate/internal/agent"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/trial"
	"github.com/ablate/ablate/internal/wire"
)

// probeTime bounds the wait for an agent's first request.
const probeTime = experiment.Duration(3 * time.Minute)

// An ArmPreflight says what reaches the model in one arm.
type ArmPreflight struct {
	ID      string   `json:"-"`
	Agent   string   `json:"agent" doc:"With its version."`
	Skipped []string `json:"skipped,omitempty" doc:"The required variables that are unset."`
	Model   string   `json:"model,omitempty" doc:"As the agent requests it."`
	// Of the first request, on the first task.
	Tools  []string `json:"tools,omitempty"`
	Bytes  int      `json:"bytes,omitempty" doc:"All that the model reads in the first request, on the first task."`
	Tokens int64    `json:"estimated_tokens,omitempty" doc:"A quarter of the bytes."`

	Servers  []ServerPreflight `json:"servers,omitempty"`
	Pieces   []evidence.Piece  `json:"pieces" doc:"Those in which it differs from another arm, at their worst over the tasks, and any of another's that reach it."`
	Problems []Problem         `json:"problems,omitempty" doc:"What stops a live run."`

	exposure evidence.Exposure
}

// A ServerPreflight is an MCP server that started.
type ServerPreflight struct {
	Name      string `json:"name"`
	Version   string `json:"version"`
	Transport string `json:"transport"`
	Tools     int    `json:"tools"`
}

// A Problem is something that would spoil a run, with the ways to mend it.
type Problem struct {
	Problem string   `json:"problem"`
	Hints   []string `json:"hints,omitempty"`
}

func (a *ArmPreflight) problem(text string, hints ...string) {
	if !slices.ContainsFunc(a.Problems, func(p Problem) bool { return p.Problem == text }) {
		a.Problems = append(a.Problems, Problem{text, slices.DeleteFunc(hints, func(h string) bool { return h == "" })})
	}
}

// Failure returns the problems of some arms as an error, or nil.
func Failure(arms []*ArmPreflight) error {
	var errs []error
	for _, a := range arms {
		for _, p := range a.Problems {
			err := fmt.Errorf("preflight of arm %s: %s", a.ID, p.Problem)
			for _, h := range p.Hints {
				err = hint.With(err, "%s", h)
			}
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

// Preflight runs each arm's real agent and servers against the scripted model, up to the first request, and says what
// is in that. It needs no key, runs no prepare, and writes nothing but temporary files.
func Preflight(ctx context.Context, e *experiment.Experiment, o Options) ([]*ArmPreflight, error) {
	r, err := newRunner(ctx, e, o)
	if err != nil {
		return nil, err
	}
	defer r.close()
	r.draft.Repeats, r.draft.StopEarly = 1, false
	if err := bindImages(ctx, r.draft, e, nil, &r.Options); err != nil {
		return nil, err
	}
	if r.work, err = survey(nil, &r.draft.Plan); err != nil {
		return nil, err
	}
	if err := errors.Join(obstacles(e, r.draft, r.work.arms(), false)...); err != nil {
		return nil, err
	}
	if err := r.openHost(ctx, trial.ProbeAgent); err != nil {
		return nil, err
	}
	if err := r.setUp(ctx); err != nil {
		return nil, err
	}
	defer r.tellWarnings()
	return r.preflight(ctx, func(*evidence.Arm) trial.Probe { return trial.ProbeAgent })
}

// checkFirst is the preflight of a run. Where trials are free, they will show the same, and only the servers are
// tried. So too for a command agent, which may do more than call the model.
func (r *runner) checkFirst(ctx context.Context) error {
	if r.NoPreflight {
		return nil
	}
	arms, err := r.preflight(ctx, func(arm *evidence.Arm) trial.Probe {
		switch adapter, _ := agent.Lookup(arm.Agent.Name); {
		case !adapter.Opaque && arm.Script == nil && arm.Replay == "":
			r.noteOnce("running the preflight")
			return trial.ProbeAgent
		case len(arm.Servers) > 0:
			return trial.ProbeServers
		}
		return trial.NoProbe
	})
	if err != nil {
		return err
	}
	if err = Failure(arms); err != nil {
		return errors.Join(err, hint.With(errors.New("the preflight failed, and nothing was spent"),
			"`ablate preflight` shows what reaches the model; with --no-preflight the run starts all the same"))
	}
	return nil
}

// preflight probes each arm that has trials to run, once for each shape of start.
func (r *runner) preflight(ctx context.Context, how func(*evidence.Arm) trial.Probe) (arms []*ArmPreflight, _ error) {
	var specs []trial.Spec
	byID, tried := map[string]*ArmPreflight{}, map[[2]string]bool{}
	for i := range r.draft.Arms {
		arm := &r.draft.Arms[i]
		a := &ArmPreflight{ID: arm.ID, Agent: arm.Agent.Name, Skipped: arm.Missing, Pieces: []evidence.Piece{}}
		if version := r.conditions[arm.ID].AgentVersion; version != "" {
			a.Agent += " " + version
		}
		arms, byID[arm.ID] = append(arms, a), a
		if _, runs := r.conditions[arm.ID]; !runs {
			continue
		}
		for _, task := range r.draft.Tasks {
			s, ok := r.starts[startKey{task.ID, arm.ID}]
			spec := trial.Spec{Slot: evidence.Slot{Task: task.ID, Arm: arm.ID, Repeat: 1}, Task: task, Arm: *arm, Start: s.Start, Pieces: s.pieces}
			if key := [2]string{arm.ID, s.shape}; ok && !tried[key] && task.Unfounded(arm.Stack) == nil {
				spec.Arm.Limits.Time, spec.Probe, tried[key] = probeTime, how(arm), true
				specs = append(specs, spec)
			}
		}
	}
	specs = slices.DeleteFunc(specs, func(s trial.Spec) bool { return s.Probe == trial.NoProbe })
	trials := make([]*evidence.Trial, len(specs))
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(r.Jobs)
	for i, spec := range specs {
		group.Go(func() (err error) {
			trials[i], _, err = r.site.Run(running, spec, nil)
			return err
		})
	}
	if err := cmp.Or(group.Wait(), ctx.Err()); err != nil {
		return nil, err
	}
	for i, t := range trials {
		where := ""
		if len(slices.DeleteFunc(slices.Clone(specs), func(s trial.Spec) bool { return s.Slot.Arm != t.Arm })) > 1 {
			where = " (on task " + t.Task + ")"
		}
		if err := byID[t.Arm].take(t, &specs[i], where); err != nil {
			return nil, err
		}
		warnings := slices.Clone(t.Warnings)
		for _, p := range byID[t.Arm].Pieces {
			warnings = append(warnings, p.Warning)
		}
		for _, text := range slices.DeleteFunc(warnings, func(text string) bool { return text == "" }) {
			r.noteOnce(fmt.Sprintf("warning: in arm %s, %s", t.Arm, text))
		}
		os.RemoveAll(t.Dir)
	}
	for _, arm := range r.draft.Arms {
		if baseline := r.draft.Arm(arm.Baseline); baseline != nil {
			if text := evidence.Undeclared(&arm, baseline, &byID[arm.ID].exposure, &byID[baseline.ID].exposure); text != "" {
				byID[arm.ID].problem(text)
			}
		}
	}
	return arms, nil
}

// take adds what a probe shows.
func (a *ArmPreflight) take(t *evidence.Trial, spec *trial.Spec, where string) error {
	a.exposure.Add(&t.Seal)
	adapter, _ := agent.Lookup(spec.Arm.Agent.Name) // the plan has tried it
	switch {
	case !t.Gradable() && (!adapter.Opaque || t.Reason != evidence.ReasonAgent):
		a.problem(t.Detail, t.Hints...)
	case len(t.Models) == 0 && !adapter.Opaque && spec.Probe == trial.ProbeAgent:
		a.problem("the agent never asked the model" + where + ": " + cmp.Or(t.Detail, t.Refused, "it gave no reason"))
	}
	var pieces []evidence.Piece
	if s := t.Search(spec.Arm.RivalsHash); s != nil && spec.Probe == trial.ProbeAgent {
		pieces = s.Pieces
	} else if t.Reason == evidence.ReasonServer {
		for _, p := range spec.Pieces {
			piece := evidence.Piece{Name: p.Name, Kind: string(p.Kind), Arm: p.Arm, Path: p.Path, Delivery: evidence.Unobserved}
			if p.Kind == agent.Server && strings.Contains(t.Detail, "server "+p.Handle+" ") {
				piece.Delivery = evidence.Missing
			}
			if p.Arm == a.ID {
				a.add(piece)
			}
		}
	}
	for _, p := range pieces {
		switch reason, _ := p.Fault(a.ID); {
		case reason == evidence.ReasonLeaked:
			a.problem(fmt.Sprintf("the %s of arm %s reaches the model in this arm too%s", p.Name, p.Arm, where),
				"take it out of the workspace, and of whatever else this arm is given")
		case p.Arm != a.ID:
			continue
		case p.Tolerated:
		case p.Delivery == evidence.Missing && p.Kind == string(agent.Hooks):
			a.problem(fmt.Sprintf("%s will not work%s: %s", p.Name, where, p.Detail), p.Mend)
		case p.Delivery == evidence.Missing:
			a.problem(fmt.Sprintf("%s does not reach the model%s: %s", p.Name, where, p.Detail), p.Mend)
		case p.Delivery == evidence.Partial:
			a.problem(fmt.Sprintf("%s reaches the model only in part%s: %s", p.Name, where, p.Detail), p.Mend)
		}
		p.Used = nil // the model was asked nothing
		a.add(p)
	}
	if a.Bytes > 0 || a.Servers != nil {
		return nil
	}
	return errors.Join(t.Exchanges(a.firstRequest), t.ServerLines(func(line evidence.ServerLine) {
		if line.Method == "" {
			a.Servers = append(a.Servers, ServerPreflight{line.Server, line.Version, line.Transport, len(line.Tools)})
		}
	}))
}

// add keeps the worst that has become of a piece.
func (a *ArmPreflight) add(p evidence.Piece) {
	order := []evidence.Delivery{evidence.Delivered, evidence.OnDemand, evidence.Unobserved, evidence.Partial, evidence.Missing}
	i := slices.IndexFunc(a.Pieces, func(q evidence.Piece) bool { return q.Name == p.Name && q.Arm == p.Arm && q.Path == p.Path })
	if i < 0 {
		a.Pieces = append(a.Pieces, p)
	} else if slices.Index(order, p.Delivery) > slices.Index(order, a.Pieces[i].Delivery) {
		a.Pieces[i] = p
	}
}

func (a *ArmPreflight) firstRequest(x *wire.Exchange) {
	if a.Bytes > 0 || x.Turn == 0 || x.Thread != "" || x.Parsed == nil {
		return
	}
	a.Model, a.Bytes = x.Model, len(x.Parsed.System)
	for _, m := range x.Parsed.Messages {
		a.Bytes += len(m.Text)
	}
	for _, t := range x.Parsed.Tools {
		if !t.Deferred {
			a.Tools, a.Bytes = append(a.Tools, t.Name), a.Bytes+len(t.Name)+len(t.Description)+len(t.Schema)
		}
	}
	a.Tokens = wire.EstimateTokens(a.Bytes)
}
