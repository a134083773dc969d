package audit

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/report/prose"
)

// Tasks that the weakest arm passes so often can no longer show a gain.
const saturated, fewestTrials = 0.95, 30

// tellRuns adds the checks of governance that take evidence. Only live trials of the tasks as they are now count,
// with an agent and a model of the experiment's. Arms of one set-up count together, whatever they are called.
func (r *Report) tellRuns(c Charter, p *evidence.Plan, tables []*evidence.Table) {
	domains := c.Domains
	var faults []string
	var rows []evidence.Row
	for _, t := range tables {
		r.note("%s", prose.Caution(t.Origin))
		if why := irreproducible(t); why != "" {
			faults = append(faults, fmt.Sprintf("%s (%s)", t.Folder.Dir, why))
		}
		arms := map[string]*evidence.Arm{}
		for i, arm := range t.Folder.Plan.Arms {
			arms[arm.ID] = &t.Folder.Plan.Arms[i]
		}
		for _, row := range t.Rows {
			task := p.Task(row.Task)
			if task == nil || t.Tasks[row.Task] != evidence.Hash(task.Hash, task.ChecksHash) {
				r.note("Trials do not count where their task has since been changed or removed.")
			} else if arm := arms[row.Arm]; arm != nil && !c.tests(arm) {
				r.note("Trials do not count where their agent or model is not the experiment's.")
			} else if arm != nil && t.Origin == evidence.Live && row.Status.Graded() {
				row.Arm = arm.Hash
				rows = append(rows, row)
			}
		}
	}
	if tables == nil {
		r.add("reproducibility", Open, "No run is named: give one with --run")
	} else {
		r.none("reproducibility", faults, Failed, "Each run is whole and finished, with its inputs stored, and was made in a sandbox", "These cannot be made again as they were")
	}
	tagged := func(tag string) func(evidence.Task) bool {
		return func(t evidence.Task) bool { return slices.Contains(t.Tags, tag) }
	}
	groups := []group{newGroup("all", p, rows, func(evidence.Task) bool { return true })}
	for _, split := range taskSplits {
		if g := newGroup(split, p, rows, tagged(split)); g.tasks != nil {
			groups = append(groups, g)
		}
	}
	for _, task := range p.Tasks {
		for _, tag := range task.Tags {
			if name, ok := strings.CutPrefix(tag, domainTag); ok {
				domains = append(slices.Clip(domains), name)
			}
		}
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(domains))) {
		g := newGroup(domainTag+name, p, rows, tagged(domainTag+name))
		g.tellDomain(r)
		groups = append(groups, g)
	}
	r.tellSaturation(groups)
}

func irreproducible(t *evidence.Table) string {
	run := t.Folder
	switch {
	case t.Origin == evidence.Imported:
		return "it was imported"
	case t.State != evidence.Finished:
		return "it is unfinished"
	case run.Inputs().Verify(run.Plan.Layers()...) != nil:
		return "its inputs are missing or altered"
	}
	for _, start := range run.Starts {
		for _, c := range start.Conditions {
			if !c.Sandbox.Isolated {
				return "it had no sandbox"
			}
		}
	}
	return ""
}

// A group is a split or a domain.
type group struct {
	name            string
	tasks           []string
	unsolved, unrun []string
	weakest         Figure // the pass rate of that arm
	passes          int    // in any arm
}

func newGroup(name string, p *evidence.Plan, rows []evidence.Row, has func(evidence.Task) bool) group {
	g, member, run := group{name: name}, map[string]bool{}, map[string]bool{}
	for _, task := range p.Tasks {
		member[task.ID] = has(task)
	}
	trials, passed := tally{}, tally{}
	for _, row := range rows {
		if !member[row.Task] {
			continue
		}
		if run[row.Task], trials[row.Arm] = true, trials[row.Arm]+1; row.Status == evidence.Passed {
			passed[row.Arm]++
			g.passes++
		}
	}
	for _, arm := range slices.Sorted(maps.Keys(trials)) {
		if f := share("", passed[arm], trials[arm]); f.Of >= fewestTrials && (g.weakest.Value == nil || *f.Value < *g.weakest.Value) {
			g.weakest = f
		}
	}
	for _, task := range p.Tasks {
		if !member[task.ID] {
			continue
		}
		if g.tasks = append(g.tasks, task.ID); !task.HasReference() && task.Solutions == nil {
			g.unsolved = append(g.unsolved, task.ID)
		}
		if !run[task.ID] {
			g.unrun = append(g.unrun, task.ID)
		}
	}
	return g
}

func (g group) tellDomain(r *Report) {
	switch {
	case g.tasks == nil:
		r.add(g.name, Failed, "No task has the tag %s", g.name)
	case g.unsolved != nil:
		r.none(g.name, g.unsolved, Failed, "", "These tasks of "+g.name+" have no reference solution")
	default:
		r.none(g.name, g.unrun, Open, "Each of its tasks has a reference solution and live trials", "These tasks of "+g.name+" have no live trial")
	}
}

func (r *Report) tellSaturation(groups []group) {
	var full, few []string
	var rows [][]string
	for _, g := range groups {
		if g.weakest.Value == nil {
			few = append(few, g.name)
		} else if *g.weakest.Value >= saturated {
			full = append(full, g.name)
		}
		rows = append(rows, []string{g.name, fmt.Sprint(len(g.tasks)), fmt.Sprint(len(g.tasks) - len(g.unsolved)), fmt.Sprint(len(g.tasks) - len(g.unrun)), g.weakest.text()})
	}
	switch {
	case full != nil:
		r.none("saturation", full, Failed, "", "Every arm passes at least 95% of the time, so add harder tasks to")
	case groups[0].weakest.Value != nil && groups[0].passes == 0:
		r.add("saturation", Failed, "No trial has passed, so the tasks cannot show a decline: see that they can be solved, or add easier ones")
	default:
		r.none("saturation", few, Open, "In each split and domain, some arm still fails often enough for a gain to show",
			fmt.Sprintf("To tell whether they are too easy, it takes %d live trials of one arm in each of", fewestTrials))
	}
	r.table("Splits and domains", "Tasks|Count|With a reference|With live trials|Pass rate of the weakest arm", rows)
}
