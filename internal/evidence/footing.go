package evidence

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/experiment"
)

// A Footing is all that an arm's trials were run and judged under.
type Footing struct {
	run        *Run
	arm        *Arm
	conditions map[string][]string
	exposure   *Exposure
}

// Hash returns that of the arm's set-up and of its stack's checks, or "" if f is nil.
func (f *Footing) Hash() string {
	if f == nil {
		return ""
	}
	return Hash(f.arm.Hash, f.arm.StackGrading)
}

// Place returns the run and the arm, which a table of two runs may call by another name.
func (f *Footing) Place() (*Run, *Arm) { return f.run, f.arm }

// A Term is one of the things, besides its set-up, on which an arm's results depend.
type Term struct{ Name, Value string }

// The terms that say who was tested. The others say how.
const (
	TermAgent    = "agent"
	TermVersion  = agentVersion
	TermModel    = "model"
	TermUpstream = upstream
	TermStack    = "stack"
	TermGoal     = "goal"
)

// Terms lists them in a fixed order. A value that is not a name is a hash. There are none if f is nil.
func (f *Footing) Terms() []Term {
	if f == nil {
		return nil
	}
	plan, a := &f.run.Plan, f.arm
	tasks, checks, cases := map[string]string{}, map[string]string{}, map[string]*experiment.Case{}
	for _, task := range plan.Tasks {
		if tasks[task.ID], checks[task.ID] = task.Hash, task.ChecksHash; task.Case != nil {
			cases[task.ID] = task.Case
		}
		tasks[task.ID] += task.ImageDigest
	}
	seen := func(name string) string { return strings.Join(slices.Sorted(slices.Values(f.conditions[name])), ", ") }
	model := strings.Join(slices.Compact(append([]string{string(a.Model)}, f.exposure.served()...)), " ")
	if a.Script != nil {
		model = Hash(a.Script)
	}
	return []Term{
		{TermAgent, a.Agent.Name}, {TermVersion, seen(agentVersion)}, {TermModel, strings.TrimSpace(model)}, {TermUpstream, seen(upstream)},
		{TermStack, Hash(a.Stack.unpinned(), a.StackGrading)}, {TermGoal, Hash(plan.Goal)},
		{"tasks", Hash(tasks)}, {"checks", Hash(checks)}, {"contract", Hash(plan.Contract, cases)}, {"limits", Hash(a.Limits)},
		{sandbox, strings.TrimSpace(seen(sandbox) + " " + f.run.Image())}, {"sandbox access", Hash(a.Allow, a.ProviderTools)},
	}
}

// Reversed reports whether this arm, taken for the candidate, is not the change that was proposed: it is what its
// experiment calls the baseline, and is set against a candidate, or has a git ref's set-up and not the working tree's.
func (f *Footing) Reversed(baseline *Footing) bool {
	against := f.run.Choice.Against != "" || f.run.Source != nil && f.run.Source.Base != ""
	return !f.arm.Candidate && (baseline.arm.Candidate || against)
}

// Unmatched says how a candidate differs from a baseline in another run, besides its set-up, of which a command is part. Within one experiment such
// a difference is the question. Between two runs nothing says that it was meant.
func (f *Footing) Unmatched(baseline *Footing) (differences []string) {
	a, b := f.arm, baseline.arm
	if f.run.ID == baseline.run.ID && a.ID == b.ID {
		return []string{"they are the same trials"}
	}
	differ := func(what string, ours, theirs any) {
		if Hash(ours) != Hash(theirs) {
			differences = append(differences, fmt.Sprintf("they differ in %s", what))
		}
	}
	ids := func(p *Plan) (ids []string, cases map[string]*experiment.Case) {
		cases = map[string]*experiment.Case{}
		for _, task := range p.Tasks {
			ids, cases[task.ID] = append(ids, task.ID), task.Case
		}
		return slices.Sorted(slices.Values(ids)), cases
	}
	ourTasks, ourCases := ids(&f.run.Plan)
	theirTasks, theirCases := ids(&baseline.run.Plan)
	if differ("their tasks", ourTasks, theirTasks); differences == nil {
		differ("their contracts", []any{f.run.Plan.Contract, ourCases}, []any{baseline.run.Plan.Contract, theirCases})
	}
	differ("their images", []any{f.run.Image(), f.run.Plan.Images()}, []any{baseline.run.Image(), baseline.run.Plan.Images()})
	differ("their goals", f.run.Plan.Goal, baseline.run.Plan.Goal)
	differ("their limits", a.Limits, b.Limits)
	differ("what the sandbox allows", []any{a.Allow, a.ProviderTools}, []any{b.Allow, b.ProviderTools})
	// A commit of the framework is a change to be judged. Another stack is another test.
	differ("their stacks", a.Stack.unpinned(), b.Stack.unpinned())
	differences = append(differences, f.GradedApart(baseline)...)
	differ("their agents", a.Agent.Name, b.Agent.Name)
	names := []string{agentVersion, sandbox}
	if !slices.Contains(slices.Concat(a.Differs, b.Differs), experiment.DiffersInModel) {
		differ("their models", []any{a.Model, a.Provider}, []any{b.Model, b.Provider})
		names = conditionNames
	}
	if Hash(f.run.Plan.Prices) != Hash(baseline.run.Plan.Prices) && len(f.run.Plan.Prices) > 0 && len(baseline.run.Plan.Prices) > 0 {
		differences = append(differences, "they differ in their prices")
	}
	for _, name := range names {
		if ours, theirs := f.conditions[name], baseline.conditions[name]; len(ours) > 0 && len(theirs) > 0 {
			differ("the "+name, slices.Sorted(slices.Values(ours)), slices.Sorted(slices.Values(theirs)))
		}
	}
	if text := Undeclared(a, b, f.exposure, baseline.exposure); text != "" {
		differences = append(differences, text)
	}
	return differences
}

// GradedApart says so if two arms have the same stack, and were graded by different versions of its checks.
func (f *Footing) GradedApart(baseline *Footing) []string {
	a, b := f.arm, baseline.arm
	if a.Stack != nil && b.Stack != nil && a.Stack.Name == b.Stack.Name && Hash(a.StackGrading) != Hash(b.StackGrading) {
		return []string{"they differ in the checks of the stack " + a.Stack.Name}
	}
	return nil
}

func (s *Stack) unpinned() *Stack {
	if s == nil {
		return nil
	}
	release := *s
	release.Label, release.Framework = "", nil
	return &release
}
