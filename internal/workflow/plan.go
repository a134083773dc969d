package workflow

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/yamlfile"
)

// The modes of coverage.
const (
	Smoke    = "smoke"
	Full     = "full"
	Adaptive = "adaptive"
)

// Modes lists them.
var Modes = []string{Smoke, Full, Adaptive}

// Templates is the planner that needs no model.
const Templates = "templates"

// A Plan is the cases for a contract.
type Plan struct {
	yamlfile.Versioned
	Target        string `json:"target,omitempty" doc:"The contract's file, from this one's folder."`
	ContractHash  string `json:"contract_hash,omitempty"`
	Mode          string `json:"coverage_mode,omitempty" enum:"smoke,full,adaptive"`
	MaxCases      int    `json:"max_cases,omitempty"`
	Planner       string `json:"planner,omitempty" doc:"templates, or the agent that drafted the cases."`
	Origin        string `json:"origin,omitempty" doc:"Of that agent's model: live or simulated."`
	CasesHash     string `json:"cases_hash,omitempty" doc:"Of the cases as they were planned, by which an edit is known."`
	Understanding string `json:"understanding,omitempty" doc:"How the workflow goes about its work, in a few sentences."`
	Cases         []Case `json:"cases"`
}

// A Case is a task with what it is meant to show.
type Case struct {
	ID       string             `json:"id" doc:"Lower-case letters, digits and dashes."`
	Template string             `json:"template,omitempty"`
	Title    string             `json:"title,omitempty" doc:"The risk that it looks at."`
	Prompt   string             `json:"prompt" doc:"What the workflow is asked."`
	Files    map[string]string  `json:"files,omitempty" doc:"Laid over the workflow's folder, by path."`
	Hidden   map[string]string  `json:"hidden,omitempty" doc:"Files that only the checks get."`
	Checks   []experiment.Check `json:"checks" doc:"Doing nothing must fail them."`
	Solution map[string]string  `json:"solution,omitempty" doc:"Files that pass them."`
	Answer   string             `json:"answer,omitempty" doc:"An answer that passes them."`
	experiment.Case
}

func (p *Plan) edited() bool { return p.CasesHash != evidence.Hash(p.Cases) }

func (p *Plan) covers() (tags []string) {
	for _, c := range p.Cases {
		tags = append(tags, c.Covers...)
	}
	return withDimensions(tags)
}

// allowance returns how many cases a mode takes at most.
func allowance(c *experiment.Contract, mode string) int {
	r, all := c.Rules, len(targets(c))
	extras := len(c.WorkScopes()) + (len(r.Artifacts)+len(r.States)+len(r.Statuses)+2)/3
	base := max(12, len(c.Roles)+len(r.Joins)+len(r.Routing.Forbidden)+(extras+1)/2)
	return map[string]int{Smoke: min(32, base), Full: min(128, max(32, base, (4*all+4)/5)), Adaptive: min(192, max(32, 2*base, all))}[mode]
}

// choose returns at most so many of the cases. It takes first those that cover most that is new, and a probe only with
// its control, where that is on offer.
func choose(cases []Case, most int) (chosen []Case) {
	if len(cases) <= most {
		return cases
	}
	var units [][]Case
	for i, c := range cases {
		if i > 0 && cases[i-1].Probe != nil && strings.HasSuffix(c.Template, "-control") {
			units[len(units)-1] = append(units[len(units)-1], c)
		} else {
			units = append(units, []Case{c})
		}
	}
	covered, used := map[string]bool{}, map[string]bool{}
	gain := func(unit []Case) (n int) {
		for _, c := range unit {
			n += len(slices.DeleteFunc(slices.Clone(c.Covers), func(tag string) bool { return covered[tag] }))
		}
		if n > 0 && len(unit) == 1 && !used[unit[0].Template] {
			n += 2 // a kind of rule that has not been tried says more than another of one that has
		}
		return n
	}
	for {
		if units = slices.DeleteFunc(units, func(unit []Case) bool { return len(chosen)+len(unit) > most }); len(units) == 0 {
			return chosen
		}
		best := slices.MaxFunc(units, func(a, b []Case) int { return cmp.Compare(gain(a), gain(b)) })
		units = slices.DeleteFunc(units, func(unit []Case) bool { return unit[0].ID == best[0].ID })
		for _, c := range best {
			chosen, used[c.Template] = append(chosen, c), true
			for _, tag := range c.Covers {
				covered[tag] = true
			}
		}
	}
}

// followUps returns the templates' cases for what a run left without evidence: the usual one where the plan lacks it,
// and a more pointed one where that has been tried.
func followUps(c *experiment.Contract, p *Plan, seen Coverage) (more []Case) {
	open := maps.Clone(seen.Targets)
	for _, insist := range []bool{false, true} {
		cases, _ := fromTemplates(c, insist)
		for _, one := range cases {
			wanted := slices.ContainsFunc(one.Covers, func(tag string) bool {
				return (!strings.HasPrefix(tag, ofDimension) || tag == entrypoint || tag == efficiency) && (open[tag] == Unknown || open[tag] == Uncovered && !insist)
			})
			if wanted && !slices.ContainsFunc(p.Cases, func(old Case) bool { return old.ID == one.ID }) {
				more = append(more, one)
				for _, tag := range one.Covers {
					delete(open, tag)
				}
			}
		}
	}
	return more
}
