package study

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/attest"
	"github.com/ablate/ablate/internal/compare"
	"github.com/ablate/ablate/internal/contract"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/gate"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/report/prose"
	"github.com/ablate/ablate/internal/secret"
)

// A Decision is the gate's, set out for those who must act on it.
type Decision struct {
	Head
	Decision   gate.Decision      `json:"decision" enum:"PASS,BLOCK,DIAGNOSTIC_ONLY"`
	Rule       string             `json:"rule"`
	Why        string             `json:"why"`
	Policy     gate.Edition       `json:"policy"`
	Evidence   []*attest.Standing `json:"evidence,omitempty" doc:"For each run, who vouches for it. Under runs, two stand as one that is as weak as the weaker."`
	Confirmed  bool               `json:"stored_result_confirmed" doc:"A stored gate-result.json was held against it, and is the same."`
	Owner      string             `json:"owner,omitempty" doc:"Who approved the contract as it is."`
	Risks      []gate.Ruling      `json:"risks" doc:"The rules that keep it from passing."`
	Candidates []Candidate        `json:"candidates"`
	Actions    []string           `json:"actions"`
	Retest     []string           `json:"retest" doc:"What a further run must meet, or when one is due."`
}

// A Candidate is an arm that the gate judged.
type Candidate struct {
	Arm      string   `json:"arm"`
	Baseline string   `json:"baseline,omitempty" doc:"Absent, like compare, if it has none."`
	Verdict  *Verdict `json:"compare,omitempty"`
	Tasks    []Impact `json:"tasks" doc:"The worst first."`
}

// An Impact is what became of one task. It describes the trials, and makes no claim.
type Impact struct {
	Task      string      `json:"task"`
	Impact    string      `json:"impact" enum:"hard_failure,fewer_passes,unknown,more_passes,unchanged"`
	Baseline  Tally       `json:"baseline"`
	Candidate Tally       `json:"candidate"`
	Findings  []Reference `json:"findings"`
}

// A Tally counts the graded trials that the verdict does.
type Tally struct {
	Passed int `json:"passed"`
	Trials int `json:"trials"`
}

// A Reference is a finding, as the first trial that has it shows it.
type Reference struct {
	evidence.Finding
	Folder string `json:"folder" doc:"That trial's, in the run. Its events.jsonl has the events."`
	Trials int    `json:"trials" doc:"How many have it."`
	New    bool   `json:"new" doc:"No trial of the task in the baseline has it."`
	Owner  string `json:"owner,omitempty" doc:"The role that the contract makes answer for the rule."`
}

var impacts = []string{"hard_failure", "fewer_passes", unknown, "more_passes", "unchanged"}

// NewDecision has the gate decide afresh. If a stored result is named, it must be the same.
func NewDecision(q gate.Request, stored string) (*Decision, error) {
	r, err := gate.Decide(q)
	if err == nil && stored != "" {
		err = confirm(r, stored)
	}
	if err != nil {
		return nil, err
	}
	d := &Decision{
		Head: newHead("decision"), Decision: r.Decision, Rule: r.Rule, Why: r.Rules[0].Why, Policy: r.Policy, Evidence: r.Evidence, Confirmed: stored != "",
		Risks: []gate.Ruling{}, Candidates: []Candidate{}, Actions: []string{},
	}
	if t := r.Table; r.Comparison != nil {
		d.Runs = append(d.Runs, Run{Name: t.Name, Origin: t.Origin, State: t.State})
		if len(q.Runs) == 1 && len(r.Evidence) == 1 {
			d.Runs[0].ID = r.Evidence[0].Run
		}
		if t.Review != nil && t.Review.State == evidence.ReviewCurrent {
			d.Owner = secret.Mask(t.Review.Reviewer)
		}
		d.judge(t, r.Comparison)
	}
	for _, ruling := range r.Rules {
		if r.Decision != gate.Pass {
			d.Risks, d.Actions = append(d.Risks, ruling), once(d.Actions, ruling.Mend)
		}
	}
	d.retest(r)
	return d, nil
}

func (d *Decision) judge(t *evidence.Table, r *compare.Result) {
	d.Warnings = append(d.Warnings, r.Warnings...)
	for i, c := range r.Comparisons {
		d.Candidates = append(d.Candidates, Candidate{Arm: c.Candidate, Baseline: c.Baseline, Verdict: new(verdictOf(&r.Comparisons[i]))})
		for _, w := range c.Warnings {
			d.warn("%s", w)
		}
	}
	for _, arm := range t.Arms {
		if len(r.Comparisons) == 0 {
			d.Candidates = append(d.Candidates, Candidate{Arm: arm.ID})
		}
		for i, c := range d.Candidates {
			if c.Arm == arm.ID {
				d.Candidates[i].Tasks = impactsOn(t, arm, c.Baseline)
			}
		}
	}
}

func impactsOn(t *evidence.Table, arm evidence.TableArm, baseline string) []Impact {
	tasks, inherited := map[string]*Impact{}, map[string][]evidence.Finding{}
	pastCut := compare.PastCut(t)
	for i, row := range t.Rows {
		if row.Arm != arm.ID && row.Arm != baseline {
			continue
		}
		task := cmp.Or(tasks[row.Task], &Impact{Task: row.Task, Findings: []Reference{}})
		tasks[row.Task] = task
		tally := &task.Candidate
		if row.Arm == baseline {
			tally, inherited[row.Task] = &task.Baseline, append(inherited[row.Task], gate.Findings(&t.Rows[i])...)
		} else {
			task.cite(&t.Rows[i], arm.Footing)
		}
		if row.Status.Graded() && !pastCut[i] {
			tally.Trials++
			tally.Passed += int(value(&row, experiment.MetricPassed))
		}
	}
	list := []Impact{}
	for _, name := range slices.Sorted(maps.Keys(tasks)) {
		task := tasks[name]
		for i, f := range task.Findings {
			task.Findings[i].New = !slices.ContainsFunc(inherited[name], func(old evidence.Finding) bool { return f.MayBe(masked(old)) })
		}
		gain := task.Candidate.Passed*task.Baseline.Trials - task.Baseline.Passed*task.Candidate.Trials
		task.Impact = impacts[slices.Index([]bool{len(task.Findings) > 0, gain < 0, task.Baseline.Trials*task.Candidate.Trials == 0, gain > 0, true}, true)]
		list = append(list, *task)
	}
	slices.SortStableFunc(list, func(a, b Impact) int { return slices.Index(impacts, a.Impact) - slices.Index(impacts, b.Impact) })
	return list
}

func (task *Impact) cite(row *evidence.Row, footing *evidence.Footing) {
	for n, f := range gate.Findings(row) {
		if i := slices.IndexFunc(task.Findings, func(had Reference) bool { return had.Same(masked(f)) }); i >= 0 {
			task.Findings[i].Trials++
			continue
		}
		ref := Reference{Finding: masked(f), Trials: 1}
		if footing != nil {
			run, arm := footing.Place()
			ref.Folder, ref.Owner = evidence.Slot{Task: row.Task, Arm: arm.ID, Repeat: row.Repeat}.Folder(), strings.Join(contract.Owners(run.Plan.Contract, f), " or ")
		}
		if n < len(row.Acts) && row.Conduct != nil {
			ref.Folder = "attempts" + strings.TrimPrefix(ref.Folder, "trials")
		}
		task.Findings = append(task.Findings, ref)
	}
}

func (d *Decision) retest(r *gate.Result) {
	add := func(format string, args ...any) { d.Retest = once(d.Retest, fmt.Sprintf(format, args...)) }
	if r.Decision == gate.Pass {
		add("Run again when the set-up, the agent, the model, the tasks, the contract or the policy changes.")
		return
	}
	add("Keep the tasks, the contract and the policy %s (%.19s), unless an action is to change them.", r.Policy.Version, r.Policy.Hash)
	var rules []string
	for _, ruling := range r.Rules {
		rules = once(rules, ruling.Rule)
	}
	add("None of these rules applies any more: %s.", strings.Join(rules, ", "))
	for _, c := range d.Candidates {
		for _, task := range c.Tasks {
			for _, f := range task.Findings {
				if slices.Contains(rules, "hard_failure") {
					add("No trial of %s at %s has %s.", c.Arm, task.Task, prose.Rule(f.Code, f.Rule))
				}
			}
		}
	}
	add("A new run has another --out and a size that is fixed beforehand. To rerun until it passes voids the error rates.")
}

// Markdown implements [Document].
func (d *Decision) Markdown() string {
	p := d.begin("Decision")
	p.WriteString("**" + string(d.Decision) + "**")
	p.say(", by the rule %s. %s", d.Rule, d.Why)
	facts := []string{fmt.Sprintf("Policy: %s, %.19s", d.Policy.Version, d.Policy.Hash)}
	if d.Owner != "" {
		facts = append(facts, "Owner: "+d.Owner+", who approved the contract")
	}
	if d.Confirmed {
		facts = append(facts, "The stored result of the gate is the same")
	}
	p.list("", facts)
	var rows [][]string
	for _, risk := range d.Risks {
		rows = append(rows, []string{risk.Rule, string(risk.Decision), risk.Why})
	}
	if rows != nil {
		p.Paragraph("## ", "Risks")
		p.table("Rule|Leads to|Why", rows)
	}
	p.list("Actions", d.Actions)
	p.list("Retest", d.Retest)
	for _, c := range d.Candidates {
		p.Paragraph("## ", strings.TrimSuffix("Tasks: "+c.Arm+" vs "+c.Baseline, " vs "))
		if c.Verdict != nil {
			p.say("The verdict: %s. One task's figures are too few for a verdict of their own.", c.Verdict)
		}
		var tasks, found [][]string
		for _, t := range c.Tasks {
			tasks = append(tasks, []string{t.Task, spaced(t.Impact), fmt.Sprintf("%d/%d -> %d/%d", t.Baseline.Passed, t.Baseline.Trials, t.Candidate.Passed, t.Candidate.Trials)})
			for _, f := range t.Findings {
				found = append(found, []string{
					prose.Rule(f.Code, f.Rule), map[bool]string{true: "new", false: "as before"}[f.New] + ", in " + hint.Plural(f.Trials, "trial"),
					f.Owner, f.Detail, cmp.Or(f.Folder, t.Task), numbers(f.Events),
				})
			}
		}
		p.table("Task|Impact|Passed", tasks)
		p.table("Finding|Seen|Owner|What happened|Where|Events", found)
	}
	return d.end(p)
}
