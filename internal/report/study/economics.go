package study

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ablate/ablate/internal/compare"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/report/prose"
)

// Economics sets what each candidate achieved against what it cost.
type Economics struct {
	Head
	GeneratedAt time.Time `json:"generated_at"`
	Comparisons []Economy `json:"comparisons"`
}

// An Economy is that of one candidate.
type Economy struct {
	Baseline  string        `json:"baseline"`
	Candidate string        `json:"candidate"`
	Verdict   Verdict       `json:"compare" doc:"What compare says. Only this is a claim beyond these trials."`
	Overall   Balance       `json:"overall" doc:"With every task given the same weight."`
	Tasks     []TaskBalance `json:"tasks"`
}

// A TaskBalance is that of one task.
type TaskBalance struct {
	Task string `json:"task"`
	Balance
	SideEffects []Citation `json:"side_effects" doc:"Under a contract, where either arm tried what the command policy forbids."`
}

// A Citation points into a trial's events.
type Citation struct {
	Slot   string `json:"slot" doc:"TASK/ARM/N."`
	Events []int  `json:"events" doc:"The seq of each."`
}

// A Balance describes some pairs of trials.
type Balance struct {
	Dominance string           `json:"dominance" enum:"CANDIDATE_DOMINATES,BASELINE_DOMINATES,TRADEOFF,INCOMPARABLE" doc:"To dominate is to be no worse in anything that is weighed, and better in something. A tie is a TRADEOFF."`
	Reasons   reasons          `json:"reasons" doc:"Why it is INCOMPARABLE."`
	Better    []string         `json:"better" doc:"The weighed metrics in which the candidate did better."`
	Worse     []string         `json:"worse"`
	Pairs     int              `json:"pairs"`
	Metrics   map[string]Means `json:"metrics" doc:"Those that any of the trials has."`
}

// Means are for a trial. One is null unless every trial of its arm has the metric.
type Means struct {
	Baseline  *float64 `json:"baseline"`
	Candidate *float64 `json:"candidate"`
	Delta     *float64 `json:"delta"`
}

// The dominances.
const (
	CandidateDominates = "CANDIDATE_DOMINATES"
	BaselineDominates  = "BASELINE_DOMINATES"
	Tradeoff           = "TRADEOFF"
	Incomparable       = "INCOMPARABLE"
)

const hardFailures = "hard_failures"

var (
	weighed = []string{
		experiment.MetricPassed, experiment.MetricScore, experiment.MetricConformance, hardFailures,
		experiment.MetricTokens, experiment.MetricCost, experiment.MetricWallSeconds,
	}
	waste = []string{experiment.MetricWastedTokens, experiment.MetricRepeatedCalls, experiment.MetricRetries}
)

// NewEconomics weighs the pairs that compare counts.
func NewEconomics(sources []*Source, o compare.Options, at time.Time) (*Economics, error) {
	c, err := newContest(sources, o)
	if err != nil {
		return nil, err
	}
	counted, _ := compare.Counted(c.table) // Compare has sorted them
	d := &Economics{Head: c.head("economics"), GeneratedAt: at.UTC()}
	ledgers := ledgers{}
	for _, s := range sources {
		if s.accounts != nil {
			if ledgers[s], err = s.accounts(); err != nil {
				return nil, err
			}
		}
	}
	for i := range c.Comparisons {
		of := &c.Comparisons[i]
		s := scale{ledgers, [2]*arm{c.arms[of.Baseline], c.arms[of.Candidate]}, once(slices.Clone(weighed), of.Metric), c.drift(of)}
		e := Economy{Baseline: of.Baseline, Candidate: of.Candidate, Verdict: verdictOf(of), Tasks: []TaskBalance{}}
		for _, pairs := range pairsByTask(counted[of.Baseline], counted[of.Candidate]) {
			e.Tasks = append(e.Tasks, s.task(pairs))
		}
		e.Overall = s.overall(e.Tasks)
		// Means and typical ratios can point apart, and a description must not be taken for the opposite verdict.
		if opposite := map[compare.Verdict]string{compare.Improved: BaselineDominates, compare.Regressed: CandidateDominates}; opposite[of.Verdict] == e.Overall.Dominance {
			e.Overall.Dominance = Tradeoff
			d.warn("The means of %s point one way, and its typical pair the other: a few trials decide the means.", of.Candidate)
		}
		d.Comparisons = append(d.Comparisons, e)
	}
	return d, c.needComparison()
}

// pairsByTask takes rows in order of task and repeat.
func pairsByTask(baseline, candidate []*evidence.Row) (tasks [][][2]*evidence.Row) {
	for _, row := range candidate {
		if i, ok := slices.BinarySearchFunc(baseline, row, compare.BySlot); ok {
			if len(tasks) == 0 || tasks[len(tasks)-1][0][0].Task != row.Task {
				tasks = append(tasks, nil)
			}
			tasks[len(tasks)-1] = append(tasks[len(tasks)-1], [2]*evidence.Row{baseline[i], row})
		}
	}
	return tasks
}

// why words what a dominance rests on.
func (b *Balance) why() string {
	var parts []string
	for _, r := range b.Reasons {
		parts = append(parts, spaced(r.Code))
	}
	if parts != nil {
		return strings.Join(parts, ", ")
	}
	if len(b.Better) > 0 {
		parts = append(parts, "the candidate is better in "+strings.Join(b.Better, ", "))
	}
	if len(b.Worse) > 0 {
		parts = append(parts, "the candidate is worse in "+strings.Join(b.Worse, ", "))
	}
	if parts == nil {
		return "a tie"
	}
	return strings.Join(parts, "; ")
}

func (b *Balance) cell(metric string) string {
	m := b.Metrics[metric]
	write := func(v float64) string {
		if metric == experiment.MetricPassed || metric == experiment.MetricScore {
			return prose.Percent(v)
		}
		return prose.Amount(metric, v)
	}
	if m == (Means{}) {
		return unknown
	}
	return known(m.Baseline, write) + " -> " + known(m.Candidate, write)
}

// Markdown implements [Document].
func (d *Economics) Markdown() string {
	p := d.begin("Economics")
	p.say("Generated at %s. Dominance describes these trials, and is no verdict: other trials may well come out otherwise.", d.GeneratedAt.Format(time.RFC3339))
	for _, e := range d.Comparisons {
		p.Paragraph("## ", e.Candidate+" vs "+e.Baseline)
		p.say("The verdict, from ablate compare: %s.", e.Verdict)
		p.say("In these trials: %s (%s).", e.Overall.Dominance, e.Overall.why())
		p.list("", e.Overall.Reasons.sentences())
		metrics := slices.DeleteFunc(slices.Concat(once(slices.Clone(weighed), e.Verdict.Metric), waste), func(metric string) bool {
			return metric != experiment.MetricTokens && !slices.ContainsFunc(e.Tasks, func(t TaskBalance) bool { return t.Metrics[metric] != Means{} })
		})
		cells := func(name string, b *Balance) []string {
			row := []string{name, fmt.Sprint(b.Pairs)}
			for _, metric := range metrics {
				row = append(row, b.cell(metric))
			}
			return append(row, b.Dominance, b.why())
		}
		rows, effects := [][]string{cells("All tasks", &e.Overall)}, []string(nil)
		for _, t := range e.Tasks {
			rows = append(rows, cells(t.Task, &t.Balance))
			for _, c := range t.SideEffects {
				effects = append(effects, fmt.Sprintf("A forbidden side effect was tried in %s, at the events %s", c.Slot, numbers(c.Events)))
			}
		}
		p.Table(slices.Concat([]string{"Task", "Pairs"}, metrics, []string{"In these trials", "Why"}), rows, rest)
		p.list("", effects)
	}
	return d.end(p)
}
