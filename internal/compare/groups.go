package compare

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
)

// A Group describes the trials of one task, agent and model in one stack and context. It makes no claim.
type Group struct {
	Task    string          `json:"task"`
	Agent   string          `json:"agent,omitempty"`
	Model   string          `json:"model,omitempty"`
	Origin  evidence.Origin `json:"origin"`
	Stack   string          `json:"stack,omitempty"`
	Context string          `json:"context" doc:"The arm's name."`
	Runs    []string        `json:"runs" doc:"Those that its trials are from. Runs share a group only if the task and the arm were the same in them."`

	Trials  int                `json:"trials" doc:"Graded trials."`
	LeftOut int                `json:"left_out" doc:"Trials that were lost, invalid, skipped, not run or past a budget's cut."`
	Means   map[string]float64 `json:"means" doc:"Of passed, the score, and each outcome and metric, over the graded trials that have it."`
	Known   map[string]int     `json:"known" doc:"For each mean, how many trials have it."`
}

// Groups describes the tables, which have these names, by stack and context. The groups of one task, agent and model
// stand together, with stacks and contexts in the order in which they first appear.
func Groups(tables []*evidence.Table, names []string) []*Group {
	type key struct{ task, taskHash, agent, model, origin, stack, context, cell, armHash string }
	groups, index := []*Group{}, map[key]*Group{}
	var stacks, contexts []string
	for n, t := range tables {
		arms, hashes, cut := map[string]*evidence.TableArm{}, map[string]string{}, PastCut(t)
		for i, arm := range t.Arms {
			arms[arm.ID], stacks, contexts = &t.Arms[i], append(stacks, arm.Stack), append(contexts, arm.Name)
			hashes[arm.ID] = arm.Footing.Hash()
		}
		for i, row := range t.Rows {
			arm := arms[row.Arm]
			k := key{row.Task, t.Tasks[row.Task], arm.Agent, arm.Model, string(t.Origin), arm.Stack, arm.Name, "", hashes[arm.ID]}
			if t.Tasks == nil { // nothing shows that another file means the same by these names
				k.cell = evidence.ArmID(names[n], arm.Cell)
			}
			g := index[k]
			if g == nil {
				g = &Group{Task: k.task, Agent: k.agent, Model: k.model, Origin: t.Origin, Stack: k.stack, Context: k.context, Means: map[string]float64{}, Known: map[string]int{}}
				index[k], groups = g, append(groups, g)
			}
			if !slices.Contains(g.Runs, names[n]) {
				g.Runs = append(g.Runs, names[n])
			}
			if row.Status.Graded() && !cut[i] {
				g.add(&row)
			} else {
				g.LeftOut++
			}
		}
	}
	for _, g := range groups {
		for name, n := range g.Known {
			g.Means[name] /= float64(n)
		}
	}
	slices.SortStableFunc(groups, func(a, b *Group) int {
		return cmp.Or(a.Subject(b), slices.Index(stacks, a.Stack)-slices.Index(stacks, b.Stack), slices.Index(contexts, a.Context)-slices.Index(contexts, b.Context))
	})
	return groups
}

// Subject orders groups by all but their stacks and contexts. It is 0 for two that can be read side by side.
func (g *Group) Subject(other *Group) int {
	return cmp.Or(strings.Compare(g.Task, other.Task), strings.Compare(g.Model, other.Model), strings.Compare(g.Agent, other.Agent), cmp.Compare(g.Origin, other.Origin))
}

func (g *Group) add(row *evidence.Row) {
	g.Trials++
	add := func(name string, v *float64) {
		if v != nil {
			g.Means[name] += *v
			g.Known[name]++
		}
	}
	add(experiment.MetricPassed, new(asGraded(row, experiment.MetricPassed)))
	add(experiment.MetricScore, row.Score)
	for name, v := range row.Outcomes {
		add(name, v)
	}
	for name, v := range row.Metrics {
		add(name, &v)
	}
}
