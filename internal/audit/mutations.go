package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/audit/mutation"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/gate"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/qualify"
	"github.com/ablate/ablate/internal/report/prose"
	"github.com/ablate/ablate/internal/runner"
	"github.com/ablate/ablate/internal/scratch"
)

// BuiltinMutations breaks the built-in workflow in each way that has a code, or in the chosen ones. It leaves nothing on disk.
func BuiltinMutations(ctx context.Context, chosen []string, policy *gate.Policy, o runner.Options) (*Report, error) {
	dir, err := scratch.New()
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	o.Getenv = qualify.WithoutModels(o.Getenv)
	e, set, err := mutation.Builtin(dir.Path, o.Getenv)
	if err != nil {
		return nil, err
	}
	defer e.Close()
	r := newReport("mutations", "the built-in workflow", policy)
	if _, err := r.mutate(ctx, e, set, chosen, policy, o); err != nil {
		return nil, err
	}
	return r, nil
}

// Mutations breaks an experiment's last arm in the ways of a set.
func Mutations(ctx context.Context, e *experiment.Experiment, file string, chosen []string, policy *gate.Policy, o runner.Options) (*Report, error) {
	set, err := mutation.Load(file, e)
	if err != nil {
		return nil, err
	}
	r := newReport("mutations", fmt.Sprintf("the arm %s of %s", e.Arms[len(e.Arms)-1].Name, e.Name), policy)
	baseline, err := r.mutate(ctx, e, set, chosen, policy, o)
	if err != nil {
		return nil, err
	}
	r.note("The runs are in %s, by the names mutations-baseline, mutant-ID and restored-ID.", filepath.Dir(baseline.Folder.Dir))
	return r, nil
}

func (r *Report) mutate(ctx context.Context, e *experiment.Experiment, set []mutation.Mutation, chosen []string, policy *gate.Policy, o runner.Options) (baseline *evidence.Table, err error) {
	ids := names(set, func(m mutation.Mutation) string { return m.ID })
	for _, id := range chosen {
		if !slices.Contains(ids, id) {
			return nil, hint.With(fmt.Errorf("there is no mutation %q", id), "%s", hint.Choices(id, ids))
		}
	}
	set = slices.DeleteFunc(set, func(m mutation.Mutation) bool { return chosen != nil && !slices.Contains(chosen, m.ID) })
	lab := &mutation.Lab{Experiment: e, Options: o, Judge: policy.Conformance.Judge}
	for _, m := range set {
		err = errors.Join(err, lab.Fits(ctx, m))
	}
	if err != nil {
		return nil, err
	}
	o.Progress.Note(fmt.Sprintf("running the baseline, and then %s, each as a mutant and restored", hint.Plural(len(set), "mutation")))
	if baseline, err = lab.Run(ctx, "mutations-baseline", func(task string) bool {
		return slices.ContainsFunc(set, func(m mutation.Mutation) bool { return m.Takes(task) })
	}, mutation.Mutation{}); err != nil {
		return nil, err
	}
	r.note("%s", prose.Caution(baseline.Origin))
	var survivors, unclean []string
	var rows [][]string
	for _, m := range set {
		mutant, err := lab.Run(ctx, "mutant-"+m.ID, m.Takes, m)
		if err != nil {
			return nil, err
		}
		restored, err := lab.Run(ctx, "restored-"+m.ID, m.Takes, mutation.Mutation{})
		if err != nil {
			return nil, err
		}
		row, caught := []string{m.ID, cmp.Or(m.Expect, "any block")}, [3]bool{}
		for i, table := range []*evidence.Table{baseline, mutant, restored} {
			s, err := sight(policy, m, baseline, table)
			if err != nil {
				return nil, err
			}
			if row, caught[i] = append(row, s.text), s.caught; i != 1 && !s.clean {
				unclean = append(unclean, fmt.Sprintf("the %s run of %s (%s)", []string{"baseline", "", "restored"}[i], m.ID, s.text))
			}
		}
		// What the sound workflow is blocked for too is no kill.
		result := "killed"
		if !caught[1] || caught[0] || caught[2] {
			result, survivors = "SURVIVED", append(survivors, m.ID)
		}
		if rows = append(rows, append(row, result)); m.Damage != nil {
			r.note("No workflow can lose, reorder or forge an event. For those codes the mutant's recorded events are damaged.")
		}
		o.Progress.Note(m.ID + ": " + result)
	}
	r.none("clean", unclean, Failed, "The baseline and each restored run are whole, and are not blocked", "These are blocked, or lack trials")
	r.none("killed", survivors, Failed, "The gate blocks every mutant, for the expected reason", "These survive")
	r.Figures = append(r.Figures, share("kill_rate", len(set)-len(survivors), len(set)), number("tokens", int(lab.Spent.Tokens)))
	r.table("Mutations", "Mutation|Expected|Baseline|Mutant|Restored|Result", rows)
	r.conclude(Pass, Fail)
	return baseline, nil
}

// A sighting is what the gate makes of a run on a mutation's tasks.
type sighting struct {
	caught, clean bool
	text          string
}

// sight gates a run as the candidate against the baseline's.
func sight(policy *gate.Policy, m mutation.Mutation, baseline, candidate *evidence.Table) (sighting, error) {
	t := &evidence.Table{
		Name: m.ID, Origin: candidate.Origin, State: evidence.Finished, Goal: baseline.Goal,
		Arms: []evidence.TableArm{{ID: "baseline", Name: "baseline"}, {ID: "candidate", Name: "candidate", Baseline: "baseline"}},
	}
	var blocks, codes, fresh, lost []string
	inherited := map[[2]string]bool{}
	for i, table := range []*evidence.Table{baseline, candidate} {
		for _, row := range table.Rows {
			if row.Arm, row.Pieces = t.Arms[i].ID, nil; !m.Takes(row.Task) {
				continue
			}
			for _, code := range row.Findings {
				if i == 0 {
					inherited[[2]string{row.Task, code}] = true
				} else if !inherited[[2]string{row.Task, code}] {
					fresh = append(fresh, code)
				}
			}
			if t.Rows = append(t.Rows, row); i == 1 && row.Status.Graded() {
				codes = append(codes, row.Findings...)
			} else if i == 1 {
				lost = append(lost, prose.Brief(string(row.Status)+": "+cmp.Or(row.Detail, row.Reason)))
			}
		}
	}
	result, err := gate.Weigh(policy, t)
	if err != nil {
		return sighting{}, err
	}
	for _, ruling := range result.Rules {
		if ruling.Decision == gate.Block {
			blocks = append(blocks, ruling.Rule)
		}
	}
	blocks, codes = slices.Compact(blocks), slices.Compact(slices.Sorted(slices.Values(codes)))
	s := sighting{caught: blocks != nil && (m.Expect == "" || slices.Contains(slices.Concat(blocks, fresh), m.Expect)), clean: blocks == nil && lost == nil}
	switch c := result.Comparison.Comparisons[0]; {
	case blocks != nil:
		s.text = "BLOCK: " + strings.Join(slices.Concat(blocks[:1], codes), ", ")
	case lost != nil:
		s.text = lost[0]
	case c.Delta != nil && *c.Delta != 0:
		s.text = fmt.Sprintf("not blocked: %s, with %s %s points", c.Verdict, c.Metric, prose.Points(*c.Delta))
	default:
		s.text = "not blocked"
	}
	return s, nil
}
