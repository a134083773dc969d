package evidence

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/secret"
)

// ScriptedUpstream stands in Conditions for the scripted model's origin.
const ScriptedUpstream = "scripted"

// ReasonUngraded is given for a trial whose agent has finished, and whose checks have not.
const ReasonUngraded = "ungraded"

// Table reads the run's trials. It is what reports are made of, so the text that it quotes is masked for sharing.
func (r *Run) Table() (*Table, error) {
	plan := &r.Plan
	spent, err := r.Spent()
	if err != nil {
		return nil, err
	}
	t := &Table{
		Name: plan.Name, Origin: Live, State: r.State, Goal: plan.Goal, Extended: r.Extended, Axes: plan.Axes,
		Spend: &spent.Spend, Tasks: map[string]string{},
	}
	for _, task := range plan.Tasks {
		t.Tasks[task.ID] = Hash(task.Hash, task.ChecksHash)
	}
	s := survey{conditions: map[string]Conditions{}, mixed: map[string][]string{}}
	schedule := plan.Schedule()
	t.Rows = make([]Row, 0, len(schedule))
	for _, p := range schedule {
		var trial *Trial
		if !p.Arm.Skipped() {
			if trial, err = r.Trial(p); err != nil {
				return nil, hint.With(err, "run the experiment again with --out %s, and that trial is run again", r.Dir)
			}
		}
		row := r.Row(p, trial)
		if row.Status == NotRun && (t.State == Finished || row.Reason == ReasonUngraded) {
			t.State = Unfinished // whatever the manifest says
		}
		s.add(trial)
		row.Detail = secret.Mask(row.Detail)
		t.Rows = append(t.Rows, row)
	}
	for _, arm := range plan.Arms {
		model := string(arm.Model)
		if arm.Script != nil {
			if model = ScriptedUpstream; !arm.Skipped() {
				t.Origin = Simulated
			}
		}
		t.Arms = append(t.Arms, TableArm{
			ID: arm.ID, Name: arm.Name, Cell: arm.Cell, Baseline: arm.Baseline, Model: model,
			Agent: strings.TrimSpace(arm.Agent.Name + " " + s.conditions[arm.ID].AgentVersion),
		})
	}
	t.Sandbox, t.Warnings = s.sandbox, r.warnings(s)
	return t, nil
}

// Row sums up the trial in a slot, which may be nil.
func (r *Run) Row(p Planned, trial *Trial) Row {
	row := Row{Task: p.Slot.Task, Arm: p.Slot.Arm, Repeat: p.Slot.Repeat}
	for _, c := range p.Task.Checks {
		if !c.Decides() {
			if row.Outcomes == nil {
				row.Outcomes = map[string]*float64{}
			}
			row.Outcomes[c.Outcome] = nil
		}
	}
	switch {
	case p.Arm.Skipped():
		row.Status, row.Reason, row.Detail = Skipped, ReasonEnvMissing, "needs "+strings.Join(p.Arm.Missing, ", ")
		return row
	case trial == nil:
		row.Status, row.Reason = NotRun, cmp.Or(r.Stop, ReasonInterrupted)
		return row
	}
	row.Status, row.Reason, row.Detail = trial.Status, trial.Reason, trial.Detail
	row.Tools, row.Pieces, row.Metrics = trial.Tools, trial.Pieces, map[string]float64{}
	maps.Copy(row.Metrics, trial.Metrics)
	if cost, ok := r.Plan.cost(trial); ok {
		row.Metrics[experiment.MetricCost] = cost
	}
	switch grade := trial.Grade(p.Task.ChecksHash); {
	case trial.Status != "":
	case grade == nil:
		row.Status, row.Reason = NotRun, ReasonUngraded
	case grade.Status == Error:
		row.Status, row.Reason, row.Detail = Error, ReasonCheck, grade.Detail
	default:
		row.Status, row.Score, row.Detail = grade.Status, grade.Score, cmp.Or(trial.Detail, grade.Detail)
		maps.Copy(row.Metrics, grade.Metrics)
		for name := range row.Outcomes {
			row.Outcomes[name] = grade.Outcomes[name]
		}
	}
	return row
}

// cost prices a trial at the plan's prices, so that prices added later apply to it too.
func (p *Plan) cost(t *Trial) (dollars float64, known bool) {
	for _, model := range slices.Sorted(maps.Keys(t.Usage)) {
		u := t.Usage[model]
		price, ok := p.Prices[model]
		if !ok {
			return 0, false
		}
		dollars += (float64(u.Input)*price.Input + float64(u.Output)*price.Output +
			float64(u.CacheWrite)*price.CacheWrite + float64(u.CacheRead)*price.CacheRead) / 1e6
	}
	return dollars, len(t.Usage) > 0
}

// A survey gathers what the trials say of the run as a whole.
type survey struct {
	sandbox    string
	conditions map[string]Conditions // of each arm's first trial
	mixed      map[string][]string   // what differs within each arm
	cutAnswers int
}

func (s *survey) add(t *Trial) {
	if t == nil || !t.Gradable() {
		return
	}
	if s.sandbox == "" || !t.Conditions.Sandbox.Isolated {
		s.sandbox = t.Conditions.Sandbox.Backend
	}
	for _, g := range t.Grades {
		if g.Sandbox.Backend != "" && !g.Sandbox.Isolated {
			s.sandbox = g.Sandbox.Backend
		}
	}
	if slices.Contains(t.Cut, AnswerFile) {
		s.cutAnswers++
	}
	first, seen := s.conditions[t.Arm]
	if !seen {
		s.conditions[t.Arm] = t.Conditions
		return
	}
	for _, name := range first.differences(t.Conditions) {
		if !slices.Contains(s.mixed[t.Arm], name) {
			s.mixed[t.Arm] = append(s.mixed[t.Arm], name)
		}
	}
}

func (r *Run) warnings(s survey) []string {
	var warnings, chosen []string
	if len(r.Starts) > 0 {
		warnings = slices.Clone(r.Starts[len(r.Starts)-1].Warnings)
	}
	for _, arm := range r.Plan.Arms {
		if names := s.mixed[arm.ID]; len(names) > 0 {
			warnings = append(warnings, fmt.Sprintf("The trials of %s did not all run with the same %s.", arm.ID, strings.Join(names, " and ")))
		}
	}
	for _, a := range r.Amendments {
		for _, change := range a.Chosen {
			if !slices.Contains(chosen, change) {
				chosen = append(chosen, change)
			}
		}
	}
	if len(chosen) > 0 {
		const most = 5
		if len(chosen) > most {
			chosen = append(chosen[:most], fmt.Sprintf("and %d more in %s", len(chosen)-most, ManifestFile))
		}
		warnings = append(warnings, "After a verdict had been seen, "+strings.Join(chosen, "; ")+
			". Choices made then can steer the result, and trials run then were not interleaved with the rest.")
	}
	if s.cutAnswers > 0 {
		warnings = append(warnings, fmt.Sprintf("In %d trials the output passed its limit, and only its start and end were kept.", s.cutAnswers))
	}
	if r.Plan.Subset {
		warnings = append(warnings, "Only some of the experiment's tasks or arms were run.")
	}
	return warnings
}
