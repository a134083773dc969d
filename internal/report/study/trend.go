package study

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ablate/ablate/internal/compare"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/gate"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/report/prose"
	"github.com/ablate/ablate/internal/secret"
)

// A Trend follows arms over runs.
type Trend struct {
	Head
	Eras []*Era `json:"eras" doc:"In order of time."`
}

// An Era is a stretch of runs whose figures can be set side by side.
type Era struct {
	Changed []Shift `json:"changed" doc:"What began it. Empty for the first."`
	Points  []Point `json:"points" doc:"One for each arm of each run."`
	Lines   []Line  `json:"lines" doc:"One for each arm with two points or more."`

	terms map[string][]evidence.Term // by arm
}

// A Shift is a term that changed.
type Shift struct {
	What string `json:"what" doc:"agent, agent_version, model, upstream, stack, goal, tasks, checks, contract, limits, sandbox, sandbox_access, origin or policy."`
	From string `json:"from" doc:"A name, or a hash."`
	To   string `json:"to"`
}

// A Point is one arm in one run.
type Point struct {
	Run          string             `json:"run" doc:"Its ID."`
	Folder       string             `json:"folder" doc:"The name of its folder."`
	Time         time.Time          `json:"time" doc:"When its first trial started."`
	Origin       evidence.Origin    `json:"origin"`
	Arm          string             `json:"arm"`
	Trials       int                `json:"trials" doc:"Graded trials."`
	Passed       int                `json:"passed"`
	Missing      int                `json:"missing"`
	Lower        float64            `json:"lower" doc:"Of the 95% Wilson interval for the pass rate."`
	Upper        float64            `json:"upper"`
	Means        map[string]float64 `json:"means" doc:"Over the graded trials that have each metric. A cost that some lack is absent."`
	SetupChanged bool               `json:"setup_changed" doc:"The arm is not as it was at its last point in the era."`

	source *Source
	setup  string
	margin *float64
}

// A Line joins an arm's points within an era.
type Line struct {
	Arm    string   `json:"arm"`
	Runs   []string `json:"runs"`
	Change Verdict  `json:"change" doc:"What compare says of the last point against the first."`
}

// NewTrend puts runs in order of time. Each was read under the policy at its index.
func NewTrend(sources []*Source, policies []*gate.Policy) (*Trend, error) {
	if err := cmp.Or(needRuns(sources, "time or conditions"), distinct(sources)); err != nil {
		return nil, err
	}
	times, under := map[*Source]time.Time{}, map[*Source]*gate.Policy{}
	for i, s := range sources {
		if times[s], under[s] = s.began(), policies[i]; times[s].IsZero() {
			return nil, hint.With(fmt.Errorf("%s does not say when it ran", s.Label), "leave it out")
		}
	}
	sources = slices.SortedFunc(slices.Values(sources), func(a, b *Source) int { return cmp.Or(times[a].Compare(times[b]), cmp.Compare(a.run.ID, b.run.ID)) })
	d := &Trend{Head: newHead("trend", sources...), Eras: []*Era{}}
	seen := map[trialID]bool{}
	for _, s := range sources {
		result, err := compare.Compare(s.Table, compare.Options{})
		if err != nil {
			return nil, err
		}
		counted, _ := compare.Counted(s.Table) // Compare has sorted them
		if s.Table.Tasks == nil {
			d.warn("Imported tasks are matched by name alone: nothing shows that they or the limits stayed the same.")
		}
		var points []Point
		terms := map[string][]evidence.Term{}
		for _, arm := range s.Table.Arms {
			switch a := result.Arms[arm.ID]; {
			case s.Table.State == evidence.Unfinished || a.Trials == 0 || a.Invalid > 0:
				d.warn("%s: %s has no point, since its trials are unfinished, invalid or without an outcome.", s.Label, arm.ID)
			case len(s.fresh(counted[arm.ID], seen)) == 0:
				d.warn("%s: %s has no point, since it reuses the trials of an earlier one.", s.Label, arm.ID)
			default:
				maps.DeleteFunc(a.Means, func(metric string, _ float64) bool { return a.Partial[metric] > 0 })
				points = append(points, Point{
					Run: s.run.ID, Folder: s.Label, Time: times[s].UTC(), Origin: s.Table.Origin, Arm: arm.ID,
					Trials: a.Trials, Passed: a.Passed, Missing: a.Missing, Lower: a.Lower, Upper: a.Upper, Means: a.Means,
					source: s, setup: arm.Footing.Hash(), margin: under[s].Margin,
				})
				terms[arm.ID] = append(arm.Footing.Terms(),
					evidence.Term{Name: "origin", Value: string(s.Table.Origin)}, evidence.Term{Name: "policy", Value: strings.TrimPrefix(under[s].Edition().Hash, "sha256:")})
			}
		}
		if points != nil {
			d.add(points, terms)
		}
	}
	for _, era := range d.Eras {
		if err := era.draw(); err != nil {
			return nil, err
		}
	}
	return d, nil
}

// began returns when the first of a run's own trials started, or failing that the run.
func (s *Source) began() (first time.Time) {
	for _, stamp := range s.stamps {
		if stamp.run == s.run.ID && !stamp.started.IsZero() && (first.IsZero() || stamp.started.Before(first)) {
			first = stamp.started
		}
	}
	if first.IsZero() && len(s.run.Starts) > 0 {
		return s.run.Starts[0].Time
	}
	return first
}

// add enters one run.
func (d *Trend) add(points []Point, terms map[string][]evidence.Term) {
	changed := []Shift{}
	if len(d.Eras) > 0 {
		changed = shifts(d.Eras[len(d.Eras)-1].terms, terms)
	}
	if len(d.Eras) == 0 || len(changed) > 0 {
		d.Eras = append(d.Eras, &Era{Changed: changed, Lines: []Line{}, terms: map[string][]evidence.Term{}})
	}
	era := d.Eras[len(d.Eras)-1]
	maps.Copy(era.terms, terms)
	for _, point := range points {
		if earlier := era.of(point.Arm); earlier != nil {
			point.SetupChanged = earlier[len(earlier)-1].setup != point.setup
		}
		era.Points = append(era.Points, point)
	}
}

// shifts compares the terms of the arms that both sides have. An arm that is added begins no era, but if all are new,
// any value that the era lacks does.
func shifts(before, now map[string][]evidence.Term) []Shift {
	changed, old, arms := []Shift{}, slices.Sorted(maps.Keys(before)), slices.Sorted(maps.Keys(now))
	shared := slices.ContainsFunc(arms, func(arm string) bool { return before[arm] != nil })
	for _, arm := range arms {
		against := old
		if shared {
			against = slices.DeleteFunc(slices.Clone(old), func(other string) bool { return other != arm })
		}
		for i, term := range now[arm] {
			if len(against) > 0 && !slices.ContainsFunc(against, func(other string) bool { return before[other][i] == term }) {
				changed = once(changed, Shift{strings.ReplaceAll(term.Name, " ", "_"), secret.Mask(before[against[0]][i].Value), secret.Mask(term.Value)})
			}
		}
	}
	return changed
}

func (e *Era) of(arm string) (points []Point) {
	for _, point := range e.Points {
		if point.Arm == arm {
			points = append(points, point)
		}
	}
	return points
}

func (e *Era) draw() error {
	for _, arm := range slices.Sorted(maps.Keys(e.terms)) {
		points := e.of(arm)
		if len(points) < 2 {
			continue
		}
		first, last := points[0], points[len(points)-1]
		c, err := newContest([]*Source{first.source, last.source}, compare.Options{Baseline: arm, Candidate: arm, Margin: last.margin})
		if err != nil {
			return err
		}
		line := Line{Arm: arm, Change: verdictOf(&c.Comparisons[0])}
		for _, point := range points {
			line.Runs = append(line.Runs, point.Run)
		}
		e.Lines = append(e.Lines, line)
	}
	return nil
}

func (s Shift) String() string {
	if isHash(s.From) || isHash(s.To) {
		return "the " + spaced(s.What)
	}
	return fmt.Sprintf("the %s (%s -> %s)", spaced(s.What), cmp.Or(s.From, "none"), cmp.Or(s.To, "none"))
}

// Markdown implements [Document].
func (d *Trend) Markdown() string {
	p := d.begin("Trend")
	p.say("The runs make %s. Figures of different eras answer different questions, and no line joins them.", hint.Plural(len(d.Eras), "era"))
	for i, era := range d.Eras {
		p.Paragraph("## ", fmt.Sprint("Era ", i+1))
		var changes, lines []string
		for _, shift := range era.Changed {
			changes = once(changes, shift.String())
		}
		if changes != nil {
			p.say("What changed: %s.", strings.Join(changes, ", "))
		}
		var rows [][]string
		for _, point := range era.Points {
			row := []string{
				point.Time.Format(time.DateTime), point.Folder, string(point.Origin), point.Arm + map[bool]string{true: " (edited)"}[point.SetupChanged],
				rate(float64(point.Passed)/float64(point.Trials), point.Lower, point.Upper), fmt.Sprintf("%d/%d", point.Passed, point.Trials), fmt.Sprint(point.Missing),
			}
			rows = append(rows, append(row, meanCells(point.Means)...))
		}
		p.table("Started (UTC)|Run|Origin|Arm|Pass rate (95%)|Passed|Missing|Tokens|Time", rows)
		for _, line := range era.Lines {
			lines = append(lines, fmt.Sprintf("The arm %s, in the last of its %d runs against the first: %s", line.Arm, len(line.Runs), line.Change))
		}
		if p.list("", lines); lines == nil {
			p.say("No arm has two points here, so there is no line.")
		}
	}
	return d.end(p)
}

func rate(share, lower, upper float64) string {
	return fmt.Sprintf("%s (%s to %s)", prose.Percent(share), prose.Percent(lower), prose.Percent(upper))
}

// meanCells writes the tokens and the time.
func meanCells(means map[string]float64) (cells []string) {
	for _, metric := range []string{experiment.MetricTokens, experiment.MetricWallSeconds} {
		if v, ok := means[metric]; ok {
			cells = append(cells, prose.Amount(metric, v))
		} else {
			cells = append(cells, unknown)
		}
	}
	return cells
}
