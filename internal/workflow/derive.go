package workflow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/ablate/ablate/internal/contract"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/plainjson"
	"github.com/ablate/ablate/internal/runner"
	"github.com/ablate/ablate/internal/runner/plan"
	"github.com/ablate/ablate/internal/tree"
	"github.com/ablate/ablate/internal/yamlfile"
)

// The folder of cases beside a contract, and the plan in it.
const (
	DefaultDir = "workflow-cases"
	PlanFile   = plan.CasesFile
)

// Options say how to plan. What they leave open is as in the folder's plan, if it has one.
type Options struct {
	Budget   experiment.Budget // its tokens bound a planner
	Dir      string            // of the cases
	Mode     string
	MaxCases int
	// PlannerName is Templates or an agent's, and Planner is that agent.
	PlannerName string
	Planner     *experiment.Subject
	// Anew asks for a fresh plan, although the folder's would do.
	Anew   bool
	Last   *evidence.Run // by default the folder's latest
	Runner runner.Options
}

// Planned is a plan with its validation.
type Planned struct {
	File       string      `json:"file"`
	Plan       *Plan       `json:"plan"`
	Validation *Validation `json:"validation"`
	Added      []string    `json:"added" doc:"The cases that were added for what the last run left without evidence."`
}

// Err says why the plan cannot be used, or returns nil.
func (p *Planned) Err() error {
	if p.Validation.Status != Fail {
		return nil
	}
	err := errors.New("the plan does not fit the contract: " + p.Validation.Failures[0])
	if filepath.Base(p.File) != PlanFile {
		return hint.With(err, "plan again, or mend %s and rename it %s", p.File, PlanFile)
	}
	return hint.With(err, "mend %s, or remove it and plan again", p.File)
}

// Plan returns the folder's plan, made or extended as need be, and saves it. One that the user has edited only gains cases.
func (t *Target) Plan(ctx context.Context, o Options) (*Planned, error) {
	if tree.Real(o.Dir) == tree.Real(t.Dir) {
		return nil, hint.With(fmt.Errorf("in %s the workflow could read the cases' solutions", o.Dir), "give them a folder of their own with --out")
	}
	file, old := filepath.Join(o.Dir, PlanFile), &Plan{}
	doc, err := yamlfile.Read(file, old, nil)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if _, err := os.Stat(filepath.Join(o.Dir, experiment.FileName)); err == nil && doc == nil {
		if _, err := os.Stat(filepath.Join(o.Dir, recordFile)); err != nil {
			return nil, hint.With(fmt.Errorf("%s holds an experiment of your own", o.Dir), "give the cases a folder of their own with --out")
		}
	}
	target := tree.Relative(o.Dir, t.File)
	if _, err := os.Stat(filepath.Join(o.Dir, old.Target)); old.Target != "" && old.Target != target && err == nil {
		return nil, hint.With(fmt.Errorf("%s holds the cases of another contract, %s", o.Dir, filepath.Base(old.Target)), "give this one's a folder of their own with --out")
	}
	for _, name := range t.Files() {
		if tree.Within(filepath.Join(tree.Real(t.Dir), name), tree.Real(o.Dir)) {
			return nil, hint.With(fmt.Errorf("%s holds the workflow's own %s, and is left out of each workspace", o.Dir, name), "give the cases a folder of their own with --out")
		}
	}
	for i := range old.Cases {
		if old.Cases[i].When == nil && doc.Has(fmt.Sprintf("cases.%d.when", i)) {
			old.Cases[i].When = []string{}
		}
	}
	p := &Plan{Target: target, ContractHash: t.Hash(), Mode: cmp.Or(o.Mode, old.Mode, Smoke), MaxCases: o.MaxCases, Planner: cmp.Or(o.PlannerName, old.Planner, Templates)}
	if o.Mode == "" || o.Mode == old.Mode {
		p.MaxCases = cmp.Or(o.MaxCases, old.MaxCases)
	}
	edited := doc != nil && old.edited()
	asked := p.Mode != Adaptive && (o.Anew || p.Mode != cmp.Or(old.Mode, Smoke) || p.MaxCases != old.MaxCases || p.Planner != cmp.Or(old.Planner, Templates))
	if asked && edited {
		return nil, hint.With(fmt.Errorf("%s has your edits, and is left as it is", file), "go on with `ablate workflow materialize`, or remove it, or give another --out")
	}
	if o.Planner == nil && p.Planner != Templates && (asked || doc == nil) {
		return nil, hint.With(fmt.Errorf("%s was drafted by %s", file, p.Planner), "say who is to plan anew, with --planner %s or --planner %s", p.Planner, Templates)
	}
	if err := os.MkdirAll(o.Dir, 0o755); err != nil {
		return nil, hint.With(err, "choose another folder with --out")
	}
	result, most := &Planned{File: file, Plan: p, Added: []string{}}, cmp.Or(p.MaxCases, allowance(t.Contract, p.Mode))
	var fresh []Case
	// What an agent drafted was paid for, and stays for as long as it fits the contract.
	if doc == nil || asked || !edited && old.Planner == Templates && old.ContractHash != p.ContractHash {
		if p.Mode == Adaptive {
			most = min(most, allowance(t.Contract, Smoke))
		}
		fresh, err = t.derive(ctx, o, p, nil, most)
	} else {
		p.Cases, p.Understanding, p.Origin, p.Planner = old.Cases, old.Understanding, old.Origin, old.Planner
		if seen := t.lastCoverage(o); p.Mode == Adaptive && seen != nil && len(seen.With(Unknown, Uncovered)) > 0 && len(p.Cases) < most {
			fresh, err = t.derive(ctx, o, p, seen, most-len(p.Cases))
			result.Added = append(result.Added, each("", fresh, func(c Case) string { return c.ID })...)
		}
	}
	if err != nil {
		return nil, err
	}
	if p.Cases, p.CasesHash = append(p.Cases, fresh...), old.CasesHash; !edited {
		p.CasesHash = evidence.Hash(p.Cases)
	}
	if result.Validation, err = t.Validate(p); err == nil && o.Planner != nil && len(fresh) > 0 && result.Validation.Status != Fail {
		err = t.verify(ctx, o, fresh, result.Validation)
	}
	if err != nil || edited && len(fresh) == 0 {
		return result, err
	}
	// A plan that fails must not be taken up by the next command.
	if result.Validation.Status == Fail && len(fresh) > 0 {
		result.File = filepath.Join(o.Dir, "failed-"+PlanFile)
	}
	return result, evidence.WriteFile(result.File, plainjson.Indented(p))
}

// derive returns at most so many cases for a plan: for all targets, or for those of which a run has seen nothing.
func (t *Target) derive(ctx context.Context, o Options, p *Plan, seen *Coverage, most int) ([]Case, error) {
	cases, _ := fromTemplates(t.Contract, false)
	wanted := targets(t.Contract)
	if seen != nil {
		cases, wanted = followUps(t.Contract, p, *seen), seen.With(Unknown, Uncovered)
	}
	if o.Planner == nil {
		return choose(cases, most), nil
	}
	drafted, err := t.draft(ctx, o, wanted, most, p.Cases)
	if err != nil {
		return nil, err
	}
	p.Understanding, p.Origin, p.Planner = cmp.Or(p.Understanding, drafted.Understanding), drafted.Origin, o.PlannerName
	return slices.DeleteFunc(drafted.Cases, func(c Case) bool {
		return slices.ContainsFunc(p.Cases, func(old Case) bool { return old.ID == c.ID })
	}), nil
}

// lastCoverage returns that of the last run, or nil if there is none to read.
func (t *Target) lastCoverage(o Options) *Coverage {
	run, runs, latest := o.Last, filepath.Join(o.Dir, plan.StateDir, "runs"), time.Time{}
	entries, _ := os.ReadDir(runs) // at first there are none
	for _, entry := range entries {
		info, err := os.Stat(filepath.Join(runs, entry.Name(), evidence.ManifestFile))
		if o.Last != nil || err != nil || info.ModTime().Before(latest) {
			continue
		}
		if opened, err := evidence.Open(filepath.Join(runs, entry.Name())); err == nil && opened.Import == nil {
			run, latest = opened, info.ModTime()
		}
	}
	if run == nil {
		return nil
	}
	table, err := run.Table(contract.Judge)
	if err != nil {
		o.Runner.Progress.Note(fmt.Sprintf("warning: no cases are added, since %s cannot be read: %v", run.Dir, err))
		return nil
	}
	return new(t.Observe(run, table))
}
