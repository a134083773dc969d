package study

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/ablate/ablate/internal/compare"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/report/prose"
	"github.com/ablate/ablate/internal/secret"
)

// A contest is the arms of one run, or of two, as compare judges them.
type contest struct {
	*compare.Result
	table   *evidence.Table
	sources []*Source
	arms    map[string]*arm
}

// An arm is one of a contest's, with the way back to its trials.
type arm struct {
	evidence.TableArm
	source *Source
	own    string          // its ID in the source
	rows   []*evidence.Row // all, by task and repeat
}

func newContest(sources []*Source, o compare.Options) (_ *contest, err error) {
	c := &contest{table: sources[0].Table, sources: sources, arms: map[string]*arm{}}
	if len(sources) == 2 {
		if c.table, o, err = compare.Join(c.table, sources[1].Table, o); err != nil {
			return nil, err
		}
	}
	if c.Result, err = compare.Compare(c.table, o); err != nil {
		return nil, err
	}
	for _, a := range c.table.Arms {
		c.arms[a.ID] = &arm{TableArm: a, source: sources[0], own: a.ID}
		for _, s := range sources {
			if i := slices.IndexFunc(s.Table.Arms, func(own evidence.TableArm) bool { return own.Footing == a.Footing }); i >= 0 && a.Footing != nil {
				c.arms[a.ID].source, c.arms[a.ID].own = s, s.Table.Arms[i].ID
			}
		}
	}
	for i, row := range c.table.Rows {
		c.arms[row.Arm].rows = append(c.arms[row.Arm].rows, &c.table.Rows[i])
	}
	for _, a := range c.arms {
		slices.SortFunc(a.rows, compare.BySlot)
	}
	return c, nil
}

// head has the warnings of the runs, and those on setting one against another.
func (c *contest) head(report string) Head {
	h := newHead(report, c.sources...)
	for _, w := range c.table.Warnings {
		if !slices.ContainsFunc(c.sources, func(s *Source) bool { return slices.Contains(s.Table.Warnings, w) }) {
			h.warn("%s", w)
		}
	}
	return h
}

func (c *contest) needComparison() error {
	if len(c.Comparisons) == 0 {
		return hint.With(fmt.Errorf("%s has no two arms to compare", c.Name), "name a baseline's run before it, or the baseline's arm with --baseline")
	}
	return nil
}

// drift says why a difference between two arms need not come from the change.
func (c *contest) drift(of *compare.Comparison) reasons {
	r, a, b := reasons{}, c.arms[of.Baseline], c.arms[of.Candidate]
	if c.table.State == evidence.Unfinished {
		r.add("unfinished", "The run is unfinished")
	}
	for _, row := range slices.Concat(a.rows, b.rows) {
		if row.Status == evidence.Invalid {
			r.addInvalid(row)
		}
	}
	if a.source != b.source && a.Footing != nil && b.Footing != nil {
		if differences := b.Footing.Unmatched(a.Footing); differences != nil {
			r.add("conditions_differ", "The two runs do not match: %s", hint.Some(differences, 5))
		}
	}
	return r
}

// slot returns a row's in the arm's own run.
func (a *arm) slot(row *evidence.Row) evidence.Slot {
	return evidence.Slot{Task: row.Task, Arm: a.own, Repeat: row.Repeat}
}

// twin returns the arm's row of the same task and repeat as another's, or nil.
func (a *arm) twin(row *evidence.Row) *evidence.Row {
	if i, ok := slices.BinarySearchFunc(a.rows, row, compare.BySlot); ok {
		return a.rows[i]
	}
	return nil
}

// trial returns nil for a row that has none.
func (a *arm) trial(row *evidence.Row) (*evidence.Trial, error) {
	if row == nil || row.Status == evidence.Skipped {
		return nil, nil
	}
	return a.source.run.Trial(*a.source.run.Plan.At(a.slot(row)))
}

// A Choice narrows a study to some trials.
type Choice struct {
	Tasks  []string // or patterns for them
	Repeat int      // 0 for all
}

func (c Choice) has(row *evidence.Row) bool {
	return (c.Repeat == 0 || row.Repeat == c.Repeat) && (c.Tasks == nil || experiment.MatchesTask(row.Task, c.Tasks...))
}

// check refuses a choice of what the table lacks.
func (c Choice) check(t *evidence.Table) error {
	repeats := map[string]int{}
	for _, row := range t.Rows {
		repeats[row.Task] = max(repeats[row.Task], row.Repeat)
	}
	tasks := slices.Sorted(maps.Keys(repeats))
	for _, pattern := range c.Tasks {
		if !slices.ContainsFunc(tasks, func(task string) bool { return experiment.MatchesTask(task, pattern) }) {
			return hint.With(fmt.Errorf("%s has no task %q", t.Name, pattern), "%s", hint.Choices(pattern, tasks))
		}
	}
	if !slices.ContainsFunc(t.Rows, func(row evidence.Row) bool { return c.has(&row) }) {
		return hint.With(fmt.Errorf("%s has no trial %d", t.Name, c.Repeat), "--trial is the repeat of a task, from 1")
	}
	return nil
}

// A Verdict is compare's.
type Verdict struct {
	Metric  string          `json:"metric"`
	Verdict compare.Verdict `json:"verdict" enum:"improved,no_worse,regressed,inconclusive,incomparable"`
	Reasons []string        `json:"reasons"`
	Margin  float64         `json:"margin" doc:"The largest decline that counts as no worse; 0 when a gain is sought."`
	Pairs   int             `json:"pairs"`
	Delta   *float64        `json:"delta" doc:"Candidate less baseline. For a cost, the ratio less one."`
	Lower   *float64        `json:"lower" doc:"Of its 95% interval."`
	Upper   *float64        `json:"upper"`
}

func verdictOf(c *compare.Comparison) Verdict {
	return Verdict{c.Metric, c.Verdict, c.Reasons, c.Margin, c.Pairs, c.Delta, c.Lower, c.Upper}
}

func (v Verdict) String() string {
	text := fmt.Sprintf("%s on %s, in %s", spaced(v.Verdict), v.Metric, hint.Plural(v.Pairs, "pair"))
	if v.Delta != nil && v.Lower != nil {
		text += fmt.Sprintf(": %s %s [%s, %s]", prose.Points(*v.Delta, 0), unitOf(v.Metric), prose.Points(*v.Lower, 0, -100*v.Margin), prose.Points(*v.Upper, 0, 100*v.Margin))
	}
	return text
}

func unitOf(metric string) string {
	if experiment.IsCost(metric) {
		return "percent"
	}
	return "points"
}

func findings(row *evidence.Row) []evidence.Finding {
	if row == nil || row.Conduct == nil {
		return nil
	}
	return row.Conduct.Findings
}

// masked returns a finding to be shared. Its detail is masked already, and its role may be of the model's naming.
func masked(f evidence.Finding) evidence.Finding {
	f.Role = secret.Mask(f.Role)
	return f
}

// addInvalid gives the reason for a trial that is invalid.
func (r *reasons) addInvalid(row *evidence.Row) {
	r.add("invalid", "The trial %s is invalid: %s", row.Slot(), prose.Brief(secret.Mask(cmp.Or(row.Detail, row.Reason, "no reason is given"))))
}

// lacks reports whether a trial is shown not to have a finding.
func lacks(row *evidence.Row, f evidence.Finding) bool {
	return settled(row, f) && !slices.ContainsFunc(findings(row), f.MayBe)
}

// settled reports whether a trial was judged by a finding's rule, and showed something either way.
func settled(row *evidence.Row, f evidence.Finding) bool {
	return row != nil && row.Conduct != nil && !slices.ContainsFunc(row.Conduct.Unknown, func(u evidence.Finding) bool { return u.Code == f.Code || u.Code == "" })
}
