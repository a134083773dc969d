package study

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/ablate/ablate/internal/compare"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/report/prose"
	"github.com/ablate/ablate/internal/secret"
	"github.com/ablate/ablate/internal/stats"
)

// A member is an arm in a run.
type member struct {
	evidence.TableArm
	source *Source
	rows   []*evidence.Row
	terms  []evidence.Term
}

// gather returns the arms that have trials of their own.
func (d *Ranking) gather(sources []*Source, names []string) (members []member, _ error) {
	var all []string
	seen := map[trialID]bool{}
	for _, s := range sources {
		counted, err := compare.Counted(s.Table)
		if err != nil {
			return nil, err
		}
		for _, arm := range s.Table.Arms {
			if all = once(once(all, arm.Name), arm.ID); names != nil && !slices.Contains(names, arm.Name) && !slices.Contains(names, arm.ID) {
				continue
			}
			if i := slices.IndexFunc(s.Table.Rows, func(row evidence.Row) bool { return row.Arm == arm.ID && row.Status == evidence.Invalid }); i >= 0 {
				d.Reasons.addInvalid(&s.Table.Rows[i])
			}
			if s.Table.State == evidence.Unfinished {
				d.Reasons.add("unfinished", "The run in %s is unfinished", s.Label)
			}
			if rows := s.fresh(counted[arm.ID], seen); len(rows) > 0 {
				members = append(members, member{arm, s, rows, arm.Footing.Terms()})
			} else {
				d.warn("The arm %s of %s is left out, since it has no results, or only reused ones that are counted already.", arm.ID, s.Label)
			}
		}
	}
	for _, name := range names {
		if !slices.Contains(all, name) {
			return nil, hint.With(fmt.Errorf("there is no arm %q", name), "%s", hint.Choices(name, all))
		}
	}
	return members, nil
}

// agent tells one command from another.
func (m member) agent() string {
	if m.Footing != nil {
		if _, arm := m.Footing.Place(); arm.Agent.Command != "" {
			return fmt.Sprintf("%s (%.8s)", prose.Brief(secret.Mask(string(arm.Agent.Command))), evidence.Hash(arm.Agent, arm.AgentFiles))
		}
	}
	return m.Agent
}

// setup names what an arm has besides its agent.
func (m member) setup() string {
	var cell []string
	for i, axis := range m.source.Table.Axes {
		if axis != ByAgent {
			cell = append(cell, m.Cell[i])
		}
	}
	return evidence.ArmID(m.Name, cell)
}

func (d *Ranking) enter(m member, several bool) {
	name := m.ID
	if d.By == ByAgent {
		if name = cmp.Or(m.agent(), unknown); name == unknown {
			d.Reasons.add("agent_unknown", "Nothing says which agent %s had", m.ID)
		}
	} else if several {
		name += " in " + m.source.Label
	}
	i := slices.IndexFunc(d.Entries, func(e *Entry) bool { return e.Name == name })
	if i < 0 {
		i, d.Entries = len(d.Entries), append(d.Entries, &Entry{Name: name, Agent: m.agent(), AheadOf: []string{}})
	}
	e := d.Entries[i]
	if e.members = append(e.members, m); m.Model != "" {
		e.Models = once(e.Models, m.Model)
	}
}

func (e *Entry) setups() (names []string) {
	for _, m := range e.members {
		names = once(names, m.setup())
	}
	return slices.Sorted(slices.Values(names))
}

// pool makes a table with an arm for each entry. Where agents have several set-ups, each task counts once in each, and
// one set-up's trials in a further run are further repeats.
func (d *Ranking) pool(members []member) *evidence.Table {
	t := &evidence.Table{State: evidence.Finished, Extended: slices.ContainsFunc(members, func(m member) bool { return m.source.Table.Anytime() })}
	for _, e := range d.Entries {
		several, repeats := len(e.setups()) > 1, map[string]int{}
		for _, m := range e.members {
			before := repeats[m.setup()]
			for _, own := range m.rows {
				row := *own
				if row.Arm, row.Repeat = e.Name, row.Repeat+before; several {
					if row.Task += " with " + m.setup(); row.From != "" {
						row.From += " with " + m.setup()
					}
				}
				t.Rows, e.rows, repeats[m.setup()] = append(t.Rows, row), append(e.rows, &row), max(repeats[m.setup()], row.Repeat)
			}
		}
		slices.SortFunc(e.rows, compare.BySlot)
		e.describe()
		t.Arms = append(t.Arms, evidence.TableArm{ID: e.Name, Name: e.Name})
	}
	return t
}

func (e *Entry) describe() {
	all := tallyTasks(e.Name, e.rows)
	e.Trials, e.Passed, e.Missing, e.Upper, e.Means = all.Trials, all.Passed, all.Missing, 1, map[string]float64{}
	var tasks, shares, variance float64
	for _, task := range all.Tasks {
		if n := float64(task.Trials); n > 0 {
			tasks, shares, variance = tasks+1, shares+float64(task.Passed)/n, variance+1/n
		}
	}
	if tasks == 0 {
		return
	}
	// With unequal repeats, the mean of the tasks is as precise as that of fewer trials.
	n := math.Round(tasks * tasks / variance)
	e.Rate = new(shares / tasks)
	e.Lower, e.Upper = stats.Wilson(int(math.Round(*e.Rate*n)), int(n), stats.Alpha)
	for _, metric := range []string{experiment.MetricScore, experiment.MetricTokens, experiment.MetricCost, experiment.MetricWallSeconds} {
		var sum float64
		for _, row := range e.rows {
			if row.Status.Graded() {
				sum += value(row, metric)
			}
		}
		if !math.IsNaN(sum) && !math.IsInf(sum, 0) {
			e.Means[metric] = sum / float64(e.Trials)
		}
	}
}
