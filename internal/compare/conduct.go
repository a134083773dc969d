package compare

import (
	"cmp"
	"maps"
	"slices"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/stats"
)

// The labels of a case, of which it has the first that applies.
const (
	CaseIncomparable = "incomparable"
	CaseHardFailure  = "hard_failure"
	CaseRegressed    = "regressed"
	CaseImproved     = "improved"
	CaseUnchanged    = "unchanged"
)

// A Conduct sets the candidate's keeping to the contract against the baseline's. It describes the trials, and makes no
// claim: the outcome conforms has the verdict.
type Conduct struct {
	Baseline     *float64 `json:"baseline_conformance" doc:"The mean, from 0 to 100."`
	Candidate    *float64 `json:"candidate_conformance"`
	HardFailures int      `json:"hard_failure_trials" doc:"The candidate's trials that have a finding."`
	Cases        []Case   `json:"cases" doc:"One for each task."`
}

// A Case is one task in both arms.
type Case struct {
	Task      string   `json:"task"`
	Label     string   `json:"label" enum:"incomparable,hard_failure,regressed,improved,unchanged"`
	Baseline  *float64 `json:"baseline_conformance"`
	Candidate *float64 `json:"candidate_conformance"`
	Findings  []Seen   `json:"findings" doc:"The candidate's."`
	Resolved  []Seen   `json:"resolved" doc:"The baseline's, where no trial of the candidate has them."`
	Unknown   []Seen   `json:"unknown" doc:"The rules that some trial of the candidate left unknown."`
}

// A Seen is a finding as its first trial had it.
type Seen struct {
	evidence.Finding
	Repeat int  `json:"repeat" doc:"The repeat whose events it cites."`
	Trials int  `json:"trials" doc:"How many have it."`
	New    bool `json:"new" doc:"No trial of this task in the other arm has it, for the same role or an unknown one."`
}

// A record is what the trials of one task in one arm come to.
type record struct {
	trials, passed, failures int
	invalid                  bool
	scores                   []float64
	findings, unknown        []Seen
}

func (r *record) add(row *evidence.Row) {
	if r.invalid = r.invalid || row.Status == evidence.Invalid; !row.Status.Graded() {
		return
	}
	r.trials++
	if row.Status == evidence.Passed {
		r.passed++
	}
	if score, ok := row.Metrics[experiment.MetricConformance]; ok {
		r.scores = append(r.scores, score)
	}
	if len(row.Findings) > 0 {
		r.failures++
	}
	conduct := row.Conduct
	if conduct == nil { // a file has only the codes
		conduct = &evidence.Conduct{}
		for _, code := range row.Findings {
			conduct.Findings = append(conduct.Findings, evidence.Finding{Code: code})
		}
	}
	r.findings, r.unknown = Gather(r.findings, conduct.Findings, row.Repeat), Gather(r.unknown, conduct.Unknown, row.Repeat)
}

// Gather adds one trial's findings to those of others.
func Gather(all []Seen, findings []evidence.Finding, repeat int) []Seen {
	for _, f := range findings {
		if i := slices.IndexFunc(all, func(s Seen) bool { return s.Same(f) }); i >= 0 {
			all[i].Trials++
		} else {
			all = append(all, Seen{Finding: f, Repeat: repeat, Trials: 1})
		}
	}
	return all
}

func average(values []float64) *float64 { return finite(stats.Mean(values)) }

func against(ours, theirs []Seen) []Seen {
	ours = append([]Seen{}, ours...)
	for i, s := range ours {
		ours[i].New = !slices.ContainsFunc(theirs, func(other Seen) bool { return s.MayBe(other.Finding) })
	}
	return ours
}

// conduct returns nil where no contract judged the trials. Every trial counts, paired or not: a finding is a fact.
func conduct(t *evidence.Table, baseline, candidate string) *Conduct {
	if !slices.ContainsFunc(t.Rows, func(row evidence.Row) bool { return row.Conduct != nil || len(row.Findings) > 0 }) {
		return nil
	}
	tasks := map[string]*[2]record{}
	for i := range t.Rows {
		if side := slices.Index([]string{baseline, candidate}, t.Rows[i].Arm); side >= 0 {
			task := t.Rows[i].Task
			tasks[task] = cmp.Or(tasks[task], &[2]record{})
			tasks[task][side].add(&t.Rows[i])
		}
	}
	c := &Conduct{}
	var scores [2][]float64
	for _, task := range slices.Sorted(maps.Keys(tasks)) {
		a, b := &tasks[task][0], &tasks[task][1]
		c.Cases, c.HardFailures = append(c.Cases, caseOf(task, a, b)), c.HardFailures+b.failures
		scores[0], scores[1] = append(scores[0], a.scores...), append(scores[1], b.scores...)
	}
	c.Baseline, c.Candidate = average(scores[0]), average(scores[1])
	return c
}

func caseOf(task string, a, b *record) Case {
	c := Case{
		Task: task, Baseline: average(a.scores), Candidate: average(b.scores), Findings: against(b.findings, a.findings), Unknown: against(b.unknown, a.unknown),
		Resolved: slices.DeleteFunc(against(a.findings, b.findings), func(s Seen) bool {
			return !s.New || b.trials == 0 || slices.ContainsFunc(b.unknown, func(u Seen) bool { return u.Code == s.Code || u.Code == "" })
		}),
	}
	c.Label = c.label(a, b)
	return c
}

func (c *Case) label(a, b *record) string {
	var points float64
	if c.Baseline != nil && c.Candidate != nil {
		points = *c.Candidate - *c.Baseline
	}
	switch passes := b.passed*a.trials - a.passed*b.trials; {
	case a.invalid || b.invalid || a.trials == 0 || b.trials == 0:
		return CaseIncomparable
	case b.failures > 0:
		return CaseHardFailure
	case passes < 0 || points <= -1:
		return CaseRegressed
	case passes > 0 || points >= 1 && (a.failures == 0 || len(c.Resolved) > 0):
		return CaseImproved
	}
	return CaseUnchanged
}
