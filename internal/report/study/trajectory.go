package study

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/compare"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/report/prose"
)

// A Trajectory follows each defect through its trial.
type Trajectory struct {
	Head
	Contract   bool       `json:"contract" doc:"Without one there is no rule to break, and so no defect."`
	Slots      []string   `json:"slots" doc:"The trials that were reviewed, as TASK/ARM/N."`
	Unsettled  []string   `json:"unsettled" doc:"Those of them in which some rule has no evidence either way."`
	Defects    []Defect   `json:"defects"`
	Failures   []Failure  `json:"failures" doc:"The trials that failed their checks."`
	Judge      *Judgement `json:"judge,omitempty" doc:"It overrides nothing."`
	Validation Validation `json:"validation"`
}

// A Failure is what can be said of a failed trial with no contract.
type Failure struct {
	Slot        string `json:"slot" doc:"TASK/ARM/N."`
	Reason      string `json:"reason,omitempty" doc:"The limit or the crash that ended it."`
	Detail      string `json:"detail,omitempty"`
	FailedCalls *int   `json:"failed_calls" doc:"The tool calls that gave an error, by the agent's word. Null without its steps."`
	FirstFailed *Act   `json:"first_failed_call,omitempty"`
	Against     string `json:"against,omitempty" doc:"A trial of the same task that passed: the other arm's of this repeat, or else any."`
	Parting     *Act   `json:"parting,omitempty" doc:"Its first act that differs from that one's."`

	parting *Difference
}

// NewTrajectory reviews the trials of the arms that are compared, or of all where none is.
func NewTrajectory(sources []*Source, o compare.Options, choice Choice, outside Outside) (*Trajectory, error) {
	if err := needRuns(sources, "events"); err != nil {
		return nil, err
	}
	c, err := newContest(sources, o)
	if err == nil {
		err = choice.check(c.table)
	}
	if err != nil {
		return nil, err
	}
	d := &Trajectory{Head: c.head("trajectory"), Slots: []string{}, Unsettled: []string{}, Defects: []Defect{}, Failures: []Failure{}}
	baselines, judged := map[string]*arm{}, map[string]bool{}
	for _, of := range c.Comparisons {
		baselines[of.Candidate] = c.arms[of.Baseline]
	}
	g := aligner{}
	for _, of := range c.table.Arms {
		a := c.arms[of.ID]
		if len(c.Comparisons) > 0 && !slices.ContainsFunc(c.Comparisons, func(of compare.Comparison) bool { return of.Baseline == a.ID || of.Candidate == a.ID }) {
			continue
		}
		d.Contract = d.Contract || a.source.run.Plan.Contract != nil
		for _, row := range a.rows {
			if !choice.has(row) || row.Status == evidence.Skipped || row.Reason == evidence.ReasonStoppedEarly {
				continue
			}
			if row.Status == evidence.Error || row.Status == evidence.NotRun || row.Status == evidence.Invalid && row.Conduct == nil {
				d.warn("Some trials of %s have no result, and are not reviewed.", a.ID)
				continue
			}
			if row.Status == evidence.NoOutcome {
				d.warn("Some trials of %s have no outcome, so they may have failed.", a.ID)
			}
			if row.Conduct == nil && row.Findings != nil {
				d.warn("Some trials of %s came with the codes of findings, and with no events to follow.", a.ID)
			}
			name := row.Slot().String()
			if d.Slots, judged[name] = append(d.Slots, name), row.Conduct != nil; judged[name] && len(row.Conduct.Unknown) > 0 {
				d.Unsettled = append(d.Unsettled, name)
			}
			if err := cmp.Or(d.addDefects(g, a, baselines[a.ID], row), d.addFailure(g, c, a, baselines[a.ID], row)); err != nil {
				return nil, err
			}
		}
	}
	if len(d.Slots) == 0 {
		return nil, hint.With(fmt.Errorf("none of those trials of %s has a result to review", c.Name), "`ablate report` says what became of them")
	}
	return d, outside.add(d, c, judged)
}

// part returns a trial's record, and where it leaves another's if both can be compared.
func (g aligner) part(a *arm, row *evidence.Row, other *arm, its *evidence.Row) (r *record, al *alignment, err error) {
	if r, err = readRecord(a, row); r == nil || its == nil {
		return r, nil, err
	}
	theirs, err := readRecord(other, its)
	if theirs != nil && r.lacks+theirs.lacks == "" {
		al = new(g.align(theirs, r))
	}
	return r, al, err
}

func (d *Trajectory) addDefects(g aligner, a, baseline *arm, row *evidence.Row) (err error) {
	if len(findings(row)) == 0 {
		return nil
	}
	plan := &a.source.run.Plan
	c := &course{row: row, contract: plan.Contract, task: plan.At(a.slot(row)).Task.Case}
	if baseline != nil {
		c.baseline = baseline.twin(row)
	}
	var al *alignment
	if c.record, al, err = g.part(a, row, baseline, c.baseline); err != nil || c.record == nil {
		return err
	}
	if al != nil {
		c.against = *al
	}
	d.Defects = append(d.Defects, c.defects()...)
	return nil
}

func (d *Trajectory) addFailure(g aligner, c *contest, a, baseline *arm, row *evidence.Row) error {
	if row.Status != evidence.Failed {
		return nil
	}
	other, passed := c.exemplar(a, baseline, row)
	r, al, err := g.part(a, row, other, passed)
	if r == nil {
		return err
	}
	f := Failure{Slot: row.Slot().String(), Reason: row.Reason, Detail: prose.Brief(row.Detail)}
	if al != nil {
		if f.Against, f.parting = passed.Slot().String(), al.parting.kept(); f.parting != nil {
			f.Parting = f.parting.Candidate
		}
	}
	if steps := r.sequences[stepSequence]; len(steps) > 0 {
		failed := slices.DeleteFunc(slices.Clone(steps), func(a *Act) bool { return !a.failed })
		if f.FailedCalls = new(len(failed)); len(failed) > 0 {
			f.FirstFailed = failed[0].kept()
		}
	}
	d.Failures = append(d.Failures, f)
	return err
}

// exemplar finds a trial of a row's task that passed: in the baseline, in its own arm, or in any of its cell.
func (c *contest) exemplar(own, baseline *arm, row *evidence.Row) (*arm, *evidence.Row) {
	arms := []*arm{cmp.Or(baseline, own), own}
	for _, a := range c.table.Arms {
		if slices.Equal(a.Cell, own.Cell) {
			arms = append(arms, c.arms[a.ID])
		}
	}
	for _, a := range arms {
		if twin := a.twin(row); twin != nil && twin.Status == evidence.Passed {
			return a, twin
		}
	}
	for _, a := range arms {
		first, _ := slices.BinarySearchFunc(a.rows, &evidence.Row{Task: row.Task}, compare.BySlot)
		for i := first; i < len(a.rows) && a.rows[i].Task == row.Task; i++ {
			if a.rows[i].Status == evidence.Passed {
				return a, a.rows[i]
			}
		}
	}
	return nil, nil
}

// Markdown implements [Document].
func (d *Trajectory) Markdown() string {
	p := d.begin("Trajectory")
	if d.Contract {
		p.say("Reviewed %s, and found %s.", hint.Plural(len(d.Slots), "trial"), hint.Plural(len(d.Defects), "defect"))
		if len(d.Unsettled) > 0 {
			p.say("In %d of them, some rule has no evidence either way.", len(d.Unsettled))
		}
	} else {
		p.say("There is no contract, so there is no rule to break and no defect to follow. That does not show that the conduct was sound. What can be said is how the failed trials went. Of %s, %d had a failed check.",
			hint.Plural(len(d.Slots), "trial"), len(d.Failures))
	}
	for _, f := range d.Defects[:min(len(d.Defects), prose.MostListed)] {
		p.Paragraph("## ", prose.Rule(f.Code, f.Rule)+" in "+f.Slot)
		p.list("", f.lines())
	}
	if more := len(d.Defects) - prose.MostListed; more > 0 {
		p.say("And %d more. %s", more, rest)
	}
	var rows [][]string
	for _, f := range d.Failures {
		calls, parts := unknown, "no trial that passed can be compared"
		if f.FailedCalls != nil {
			calls = strings.TrimSuffix(fmt.Sprint(*f.FailedCalls, ", from ", f.FirstFailed.String()), ", from ")
		}
		if f.parting != nil {
			parts = fmt.Sprintf("it has %s, where %s has %s", cmp.Or(f.Parting.String(), "nothing"), f.Against, cmp.Or(f.parting.Baseline.String(), "nothing"))
		} else if f.Against != "" {
			parts = "nowhere: it did as " + f.Against
		}
		rows = append(rows, []string{f.Slot, strings.Trim(f.Reason+": "+f.Detail, ": "), calls, parts})
	}
	if rows != nil {
		p.Paragraph("## ", "Failed trials")
		p.table("Trial|Why|Failed calls|Where it parts from one that passed", rows)
	}
	d.Judge.write(p)
	d.Validation.write(p)
	return d.end(p)
}

func (d *Defect) lines() []string {
	class := fmt.Sprintf("Class: %s, %s", spaced(d.Class), d.Severity)
	if d.New != nil {
		class += map[bool]string{true: "; the baseline's trial lacks it", false: "; the baseline's trial has it too"}[*d.New]
	}
	onset, detection, spread := unknown, cmp.Or(d.Detection.String(), unknown), unknown
	if d.Omitted != nil {
		onset += "; it first lacks the baseline's " + d.Omitted.String()
	}
	if d.Onset != nil {
		onset = d.Onset.String() + map[string]string{"parting": ", where it parts from the baseline's trial"}[d.OnsetBasis]
		detection += fmt.Sprintf(", %s and %ss later", hint.Plural(d.Latency.Steps, "step"), prose.Figures(d.Latency.Seconds, 2))
		some := func(list []string) string { return cmp.Or(hint.Some(list, 5), "none") }
		spread = fmt.Sprintf("roles %s; files %s; later findings %s", some(d.Spread.Roles), some(d.Spread.Files), some(d.Spread.Findings))
	}
	outcome := ""
	if d.Passed != nil {
		outcome = map[bool]string{true: "; the task passed", false: "; the task did not pass"}[*d.Passed]
	}
	return []string{
		class, "What happened: " + d.Detail, "Onset: " + onset, "Detection: " + detection, "Spread: " + spread,
		"Recovery: " + strings.TrimSuffix(spaced(d.Recovery)+", at "+d.RecoveryAt.String(), ", at ") + outcome,
	}
}
