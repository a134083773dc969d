package study

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/compare"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
)

// A Ranking orders arms or agents by their pass rates, or says why it cannot.
type Ranking struct {
	Head
	By      string   `json:"by" enum:"arm,agent"`
	Status  string   `json:"status" enum:"RANKED,INCOMPARABLE"`
	Reasons reasons  `json:"reasons" doc:"Why they cannot be ranked."`
	Entries []*Entry `json:"entries" doc:"The best first; among equals the quicker, then the one with fewer tokens. By name if they cannot be ranked."`
}

// An Entry is an arm, or all the arms of an agent.
type Entry struct {
	Rank    int                `json:"rank,omitempty" doc:"Equal rates share one. It describes these trials; ahead_of says what is shown."`
	Name    string             `json:"name"`
	Agent   string             `json:"agent,omitempty"`
	Models  []string           `json:"models,omitempty"`
	Trials  int                `json:"trials" doc:"Graded trials."`
	Passed  int                `json:"passed"`
	Missing int                `json:"missing" doc:"Trials lost to an error or with no outcome, which are filled against each claim."`
	Rate    *float64           `json:"rate" doc:"With every task given the same weight."`
	Lower   float64            `json:"lower" doc:"Of its 95% Wilson interval."`
	Upper   float64            `json:"upper"`
	Means   map[string]float64 `json:"means" doc:"The score, tokens, cost and time, where every graded trial has them."`
	AheadOf []string           `json:"ahead_of" doc:"The entries that it is shown to pass more often than, corrected for all the pairs."`

	members []member
	rows    []*evidence.Row // by task and repeat
}

// What can be ranked.
const (
	ByArm   = "arm"
	ByAgent = "agent"
)

// Ranked is the status of a ranking that is not [Incomparable].
const Ranked = "RANKED"

// mostMissing is the share of its trials that an entry may lack.
const mostMissing = 0.1

// NewRanking ranks the arms with these names, or all.
func NewRanking(sources []*Source, by string, names []string) (*Ranking, error) {
	if choices := []string{ByArm, ByAgent}; !slices.Contains(choices, by) {
		return nil, hint.With(fmt.Errorf("there is no ranking by %q", by), "%s", hint.Choices(by, choices))
	}
	if err := distinct(sources); err != nil {
		return nil, err
	}
	d := &Ranking{Head: newHead("ranking", sources...), By: by, Status: Incomparable, Reasons: reasons{}, Entries: []*Entry{}}
	members, err := d.gather(sources, names)
	if err != nil {
		return nil, err
	}
	for _, m := range members {
		d.enter(m, len(sources) > 1)
	}
	slices.SortFunc(d.Entries, func(a, b *Entry) int { return cmp.Compare(a.Name, b.Name) })
	t := d.pool(members)
	if d.object(members); len(d.Reasons) > 0 {
		return d, nil
	}
	ahead, err := compare.Ahead(t)
	d.rank(ahead)
	return d, err
}

// object finds the reasons against a ranking.
func (d *Ranking) object(members []member) {
	if len(d.Entries) < 2 {
		if len(d.Reasons) == 0 {
			d.Reasons.add("too_few", "A ranking takes two %ss, and there are results of %d", d.By, len(d.Entries))
		}
		return
	}
	for i, m := range members {
		for _, other := range members[:i] {
			d.matchTerms(other, m)
		}
	}
	first, tasks := d.Entries[0], map[string]bool{}
	for _, e := range d.Entries {
		if ours, theirs := e.setups(), first.setups(); len(ours)+len(theirs) > 2 && !slices.Equal(ours, theirs) {
			d.Reasons.add("setups_differ", "The agent %s has the arms %s, and %s has %s; choose among them with --arm", first.Name, hint.Some(theirs, 5), e.Name, hint.Some(ours, 5))
			return
		} else if d.By == ByAgent && (!slices.Equal(e.Models, first.Models) || !slices.Equal(ours, theirs)) {
			d.warn("The agents ran with different models or in different arms, so each is ranked together with what it had.")
		}
		for _, row := range e.rows {
			tasks[row.Task] = true
		}
	}
	for _, e := range d.Entries {
		absent, lacking := maps.Clone(tasks), maps.Clone(tasks)
		for _, row := range e.rows {
			if delete(absent, row.Task); row.Status.Graded() {
				delete(lacking, row.Task)
			}
		}
		if len(absent) > 0 {
			d.Reasons.add("tasks_differ", "The others have tasks that %s lacks: %s", e.Name, hint.Some(slices.Sorted(maps.Keys(absent)), 5))
		} else if len(lacking) > 0 {
			d.Reasons.add("incomplete", "There is no graded trial of %s at %s", e.Name, hint.Some(slices.Sorted(maps.Keys(lacking)), 5))
		}
		if float64(e.Missing) > mostMissing*float64(len(e.rows)) {
			d.Reasons.add("incomplete", "There is no outcome for %d of the %d trials of %s", e.Missing, len(e.rows), e.Name)
		}
	}
	if len(d.Reasons) == 0 && !slices.ContainsFunc(d.Entries, func(e *Entry) bool { return e.Passed > 0 }) {
		d.Reasons.add(compare.ReasonFloor, "No trial passed, so the tasks cannot tell them apart")
	}
}

// matchTerms holds two arms to the same test. Within one experiment, a difference is the question.
func (d *Ranking) matchTerms(a, b member) {
	if a.source == b.source {
		return
	}
	differ := func(what string) {
		d.Reasons.add(what+"_differ", "The runs %s and %s differ in their %s", a.source.Label, b.source.Label, what)
	}
	if a.source.Table.Origin != b.source.Table.Origin {
		differ("origins")
	}
	d.warn("The runs were made apart, so any drift in a provider or the machine between them counts too.")
	if a.source.Table.Tasks == nil || b.source.Table.Tasks == nil {
		d.warn("Tasks are matched by name alone: nothing shows that they or the limits were the same in each run.")
		return
	}
	subject := []string{evidence.TermAgent, evidence.TermVersion, evidence.TermModel, evidence.TermUpstream, evidence.TermStack, evidence.TermGoal}
	if a.Footing.GradedApart(b.Footing) != nil {
		differ("checks")
	}
	for i, term := range a.terms {
		if term != b.terms[i] && !slices.Contains(subject, term.Name) {
			differ(cmp.Or(map[string]string{"contract": "contracts", "sandbox": "sandboxes", "sandbox access": "sandboxes"}[term.Name], term.Name))
		}
	}
}

func (d *Ranking) rank(ahead map[string][]string) {
	rate := func(e *Entry) float64 { return math.Round(*e.Rate * 1e9) }
	cost := func(e *Entry, metric string) float64 {
		if v, ok := e.Means[metric]; ok {
			return v
		}
		return math.Inf(1)
	}
	slices.SortStableFunc(d.Entries, func(a, b *Entry) int {
		return cmp.Or(cmp.Compare(rate(b), rate(a)), cmp.Compare(cost(a, experiment.MetricWallSeconds), cost(b, experiment.MetricWallSeconds)),
			cmp.Compare(cost(a, experiment.MetricTokens), cost(b, experiment.MetricTokens)))
	})
	d.Status = Ranked
	for i, e := range d.Entries {
		if e.Rank = i + 1; i > 0 && rate(e) == rate(d.Entries[i-1]) {
			e.Rank = d.Entries[i-1].Rank
		}
		for _, below := range d.Entries[i+1:] {
			if rate(below) < rate(e) && slices.Contains(ahead[e.Name], below.Name) {
				e.AheadOf = append(e.AheadOf, below.Name)
			}
		}
	}
}

// Markdown implements [Document].
func (d *Ranking) Markdown() string {
	p := d.begin("Ranking by " + d.By)
	header := "Name|Agent|Model|Pass rate (95%)|Passed|Missing|Tokens|Time"
	switch {
	case d.Status != Ranked:
		p.say("INCOMPARABLE: these cannot be ranked, and are listed by name.")
		p.list("", d.Reasons.sentences())
	case slices.ContainsFunc(d.Entries, func(e *Entry) bool { return len(e.AheadOf) > 0 }):
		p.say("The order is by pass rate on these tasks. Where two are not told apart, theirs may be chance.")
	default:
		p.say("No two are told apart, so the whole of this order may be chance.")
	}
	var rows [][]string
	for i, e := range d.Entries {
		row := append([]string{
			e.Name, cmp.Or(e.Agent, unknown), cmp.Or(strings.Join(e.Models, ", "), unknown), known(e.Rate, func(v float64) string { return rate(v, e.Lower, e.Upper) }),
			fmt.Sprintf("%d/%d", e.Passed, e.Trials), fmt.Sprint(e.Missing),
		}, meanCells(e.Means)...)
		if d.Status == Ranked {
			next := ""
			if i+1 < len(d.Entries) {
				next = map[bool]string{true: "ahead", false: "not told apart"}[slices.Contains(e.AheadOf, d.Entries[i+1].Name)]
			}
			row = slices.Concat([]string{fmt.Sprint(e.Rank)}, row, []string{next, cmp.Or(hint.Some(e.AheadOf, 5), "none")})
		}
		rows = append(rows, row)
	}
	if d.Status == Ranked {
		header = "Rank|" + header + "|Against the next|Shown to be ahead of"
	}
	p.table(header, rows)
	return d.end(p)
}
