package evidence

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/secret"
	"github.com/ablate/ablate/internal/version"
)

// What stands in Conditions for the origin of a model that has none.
const (
	ScriptedUpstream = "scripted"
	ReplayedUpstream = "replayed"
)

// OriginOf returns a server's origin, in the one spelling that Conditions have.
func OriginOf(u *url.URL) string {
	return strings.ToLower(u.Scheme + "://" + strings.TrimSuffix(u.Host, map[string]string{"http": ":80", "https": ":443"}[u.Scheme]))
}

// OriginDigest follows an origin that has a marker in place of a variable's value, so that a policy can still name it.
func OriginDigest(origin string) string { return "#" + Sum([]byte(origin))[:32] }

// A Judge adds to the row of a trial, which may be nil. It is called from several goroutines.
type Judge func(*Plan, Planned, *Trial, *Row) error

// Table reads the run's trials. It is what reports are made of, so the text that it quotes is masked for sharing.
func (r *Run) Table(judge Judge) (*Table, error) {
	plan := &r.Plan
	spent, err := r.Spent()
	if err != nil {
		return nil, err
	}
	t := &Table{
		Name: plan.Name, Folder: r, Origin: Live, State: r.State, Goal: plan.Goal, Extended: r.Extended, StopEarly: plan.StopEarly, Axes: plan.Axes,
		Spend: &spent.Spend, Tasks: map[string]string{}, LeftOut: plan.LeftOut, Review: r.Review,
	}
	for _, task := range plan.Tasks {
		t.Tasks[task.ID] = Hash(task.Hash, task.ChecksHash)
	}
	s := newSurvey(plan)
	schedule := plan.Schedule()
	t.Rows = make([]Row, 0, len(schedule))
	const batch = 256 // of trials that are in memory at once
	for part := range slices.Chunk(schedule, batch) {
		trials, rows, errs := make([]*Trial, len(part)), make([]Row, len(part)), make([]error, len(part))
		var readers sync.WaitGroup
		for first, n := 0, runtime.GOMAXPROCS(0); first < n; first++ {
			readers.Go(func() {
				for i := first; i < len(part); i += n {
					trials[i], rows[i], errs[i] = r.read(part[i], judge)
				}
			})
		}
		readers.Wait()
		for i, row := range rows {
			if errs[i] != nil {
				return nil, errs[i]
			}
			if row.Cut() && trials[i].own() && (t.State == Finished || row.Reason == ReasonUngraded) {
				t.State = Unfinished // whatever the manifest says
			}
			s.add(part[i], trials[i])
		}
		t.Rows = append(t.Rows, rows...)
	}
	for _, arm := range plan.Arms {
		model := string(arm.Model)
		if arm.Script != nil {
			if model = ScriptedUpstream; !arm.Skipped() {
				t.Origin = Simulated
			}
		}
		if arm.Replay != "" && t.Origin == Live {
			t.Origin = Replayed
		}
		t.Arms = append(t.Arms, TableArm{
			ID: arm.ID, Name: arm.Name, Cell: arm.Cell, Baseline: arm.Baseline, Model: model, Stack: cmp.Or(arm.Stack, &Stack{}).Label,
			Agent:   strings.TrimSpace(arm.Agent.Name + " " + strings.Join(s.conditions[arm.ID][agentVersion], ", ")),
			Footing: &Footing{r, &arm, s.conditions[arm.ID], s.exposures[arm.ID]},
		})
		overrule := s.overruler(&arm, plan.Arm(arm.Baseline))
		for i := range t.Rows {
			if t.Rows[i].Arm == arm.ID {
				overrule(&t.Rows[i])
			}
		}
	}
	if r.Import != nil || s.imported {
		t.Origin, t.Spend, t.Tasks = Imported, nil, nil
	}
	if r.Import != nil {
		t.Reused = r.Import.Reused
	}
	disinherit(schedule, t.Rows)
	t.Sandbox, t.Upstreams, t.Rerun, t.Warnings = s.sandbox, s.upstreams, r.rerun(s), r.warnings(s)
	for _, from := range r.Reused {
		if taken := s.origins[from.Run]; taken != nil {
			t.Reused, t.Warnings = max(t.Reused, len(from.By)), append(t.Warnings, from.warning(taken))
		}
	}
	return t, nil
}

// own reports whether a trial, which may be nil, is or would be one that ablate ran.
func (t *Trial) own() bool { return t == nil || t.Imported == nil }

// read returns the trial in a slot, if there is one, and its row.
func (r *Run) read(p Planned, judge Judge) (trial *Trial, row Row, err error) {
	if !p.Arm.Skipped() {
		if trial, err = r.Trial(p); trial != nil {
			err = trial.Verify()
		}
		if trial == nil && err == nil && r.Import != nil {
			err = fmt.Errorf("%s: %w: it is missing", filepath.Join(r.Dir, p.Slot.Folder()), ErrDamaged)
		}
		if version.IsNewer(err) {
			return nil, row, err
		}
		if err != nil && r.Import != nil {
			return nil, row, hint.With(err, "import its files again, with another --out")
		}
		if err != nil && r.Observer != "" {
			return nil, row, hint.With(err, "restore the run from a copy, or run the experiment afresh with another --out")
		}
		if err != nil {
			return nil, row, hint.With(err, "run the experiment again with --out %s, and that trial is run again", r.Dir)
		}
	}
	if row = r.Row(p, trial); judge != nil {
		err = judge(&r.Plan, p, trial, &row)
	}
	row.Reason, row.Detail, row.Pieces = secret.Mask(row.Reason), secret.Mask(row.Detail), slices.Clone(row.Pieces)
	for i := range row.Pieces {
		row.Pieces[i].Detail = secret.Mask(row.Pieces[i].Detail)
		row.Pieces[i].Warning = secret.Mask(row.Pieces[i].Warning)
	}
	return trial, row, err
}

// Rounds returns the table that the run would have if it had been planned with so many repeats, and had ended.
func (r *Run) Rounds(plan *Plan, repeats int, stoppedAfter map[string]int, judge Judge) (*Table, error) {
	part := Run{Dir: r.Dir, Manifest: r.Manifest, Checker: r.Checker}
	part.Plan, part.State, part.StoppedAfter = *plan, Finished, stoppedAfter
	part.Plan.Repeats = repeats
	return part.Table(judge)
}

// Row sums up the trial in a slot, which may be nil.
func (r *Run) Row(p Planned, trial *Trial) Row {
	row := Row{Task: p.Slot.Task, Arm: p.Slot.Arm, Repeat: p.Slot.Repeat}
	if p.Parent != nil {
		row.From = p.Parent.Slot.Task
	}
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
	case trial == nil && r.Stopped(p.Slot):
		row.Status, row.Reason = NotRun, ReasonStoppedEarly
		return row
	case trial == nil:
		if row.Status, row.Reason = NotRun, cmp.Or(r.Stop, ReasonInterrupted); p.Parent != nil {
			if _, barred, _ := r.Inheritance(p); barred != "" { // the parent's own row has any error
				row.Status, row.Reason, row.Detail = Error, ReasonParent, barred
			}
		}
		return row
	}
	row.Status, row.Reason, row.Detail = trial.Status, trial.Reason, trial.Detail
	row.Tools, row.Metrics = trial.Tools, map[string]float64{}
	maps.Copy(row.Metrics, trial.Metrics)
	if trial.Imported != nil {
		row.From, row.Findings = trial.Imported.From, trial.Imported.Findings
	}
	if cost, ok := r.Plan.cost(trial); ok {
		row.Metrics[experiment.MetricCost] = cost
	}
	if !trial.Gradable() {
		return row
	}
	grade, search := trial.Grade(p.Task.ChecksHash), trial.Search(p.Arm.RivalsHash)
	if trial.Imported != nil {
		search = &Search{} // it has no requests to search
	}
	if grade == nil || search == nil {
		row.Status, row.Reason = NotRun, ReasonUngraded
		return row
	}
	row.Pieces = search.Pieces
	switch reason, detail := search.fault(p.Arm.ID); {
	case reason != "":
		row.Status, row.Reason, row.Detail = Invalid, reason, detail
	case grade.Status == Error:
		row.Status, row.Reason, row.Detail = Error, ReasonCheck, grade.Detail
	case grade.Status == Failed && trial.Refused != "":
		row.Status, row.Reason, row.Detail = Error, ReasonAgent, "the gateway refused all that the agent asked: "+trial.Refused
	default:
		row.Status, row.Score, row.Detail = grade.Status, grade.Score, cmp.Or(trial.Detail, grade.Detail)
		maps.Copy(row.Metrics, grade.Metrics)
		if grade.Status == Failed && slices.ContainsFunc(grade.Checks, func(c CheckResult) bool { return c.Assertions != nil && c.Output != "" }) {
			row.Log = p.Slot.Folder() + "/" + gradesFile
		}
		for name := range row.Outcomes {
			row.Outcomes[name] = grade.Outcomes[name]
		}
	}
	return row
}

// cost prices a trial at the plan's prices, so that prices added later apply to it too.
func (p *Plan) cost(t *Trial) (dollars float64, known bool) {
	for _, model := range slices.Sorted(maps.Keys(t.Usage)) {
		price, ok := p.Prices[model]
		if !ok {
			return 0, false
		}
		dollars += price.Cost(t.Usage[model])
	}
	return dollars, len(t.Usage) > 0
}
