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

// A TraceDiff says what each candidate did differently from its baseline.
type TraceDiff struct {
	Head
	Verified   bool     `json:"verified" doc:"The traces are live, comparable, and signed by a trusted and qualified observer."`
	Unverified reasons  `json:"unverified" doc:"Why not."`
	Diffs      []*Diff  `json:"diffs"`
	Restore    *Restore `json:"restore,omitempty"`
	Limits     []string `json:"limits"`
}

// A Diff is that of one arm against its baseline.
type Diff struct {
	Baseline  string `json:"baseline"`
	Candidate string `json:"candidate"`
	As        string `json:"as" enum:"candidate,mutant,restored"`
	Counts
	Pairs []*Pair `json:"pairs"`

	drift reasons
}

// A Pair is one repeat of one task in both arms.
type Pair struct {
	Task      string          `json:"task"`
	Repeat    int             `json:"trial"`
	Baseline  evidence.Status `json:"baseline_status"`
	Candidate evidence.Status `json:"candidate_status"`
	Trace     string          `json:"trace" enum:"unchanged,changed,unknown"`
	Gap       string          `json:"gap,omitempty" doc:"What could not be compared, and why."`
	Counts
	Parting     *Difference     `json:"parting,omitempty" doc:"The first step in which they differ or, failing that, the first event."`
	Differences []Difference    `json:"differences" doc:"The first 200: steps, and then events."`
	Defects     []ProcessDefect `json:"process_defects"`

	rows   [2]*evidence.Row
	prints [2]string
}

// A ProcessDefect is a hard failure of either trial.
type ProcessDefect struct {
	Change   string `json:"change" enum:"added,removed,unchanged,unknown" doc:"unknown: one has it, and nothing shows whether the other does."`
	Code     string `json:"code"`
	Severity string `json:"severity"`
	Rule     string `json:"rule,omitempty"`
	Role     string `json:"role,omitempty"`
	Events   []int  `json:"events" doc:"Of the candidate, if it has it, and else of the baseline."`

	detail string
}

const mostDifferences = 200

var traceLimits = []string{
	"A model varies from trial to trial, so one pair's difference need not come from the change.",
	"Times, durations, process numbers and made-up ids are passed over where a pattern finds them, and so is a real change to one.",
	"What tools returned is not compared, but for whether they failed. Nor is the order or the number of programs and requests, or what the agent's own program runs.",
}

// NewTraceDiff compares the arms of one run or of two. With restored, or a third run, the candidate is a mutant, and
// that arm of the last run is to be as the baseline again.
func NewTraceDiff(sources []*Source, o compare.Options, restored string, choice Choice) (*TraceDiff, error) {
	if err := needRuns(sources, "traces"); err != nil {
		return nil, err
	}
	d := &TraceDiff{Head: newHead("trace-diff", sources...), Unverified: reasons{}, Limits: traceLimits}
	for _, s := range sources {
		s.vouch(&d.Unverified)
	}
	if err := d.add(sources[:min(2, len(sources))], o, choice); err != nil {
		return nil, err
	}
	if restored != "" || len(sources) == 3 {
		if err := d.addRestored(sources, o, restored, choice); err != nil {
			return nil, err
		}
	}
	d.Verified = len(d.Unverified) == 0
	return d, nil
}

// vouch says why a run's traces are not verified.
func (s *Source) vouch(r *reasons) {
	if s.Table.Origin != evidence.Live {
		r.add("not_live", "The evidence is %s", s.Table.Origin)
	}
	switch {
	case s.standing.Signature == "":
		r.add("unsigned", "The run in %s is not signed", s.Label)
	case !s.standing.Trusted:
		r.add("untrusted", "No --trusted-observer-key was given for the run in %s", s.Label)
	case !s.standing.Qualified:
		r.add("unqualified", "The observer of %s is not qualified: %s", s.Label, s.standing.Unqualified)
	case s.standing.Open:
		r.add("unfinished", "The run in %s is still open", s.Label)
	}
}

func (d *TraceDiff) add(sources []*Source, o compare.Options, choice Choice) error {
	c, err := newContest(sources, o)
	if err == nil {
		err = cmp.Or(c.needComparison(), choice.check(c.table))
	}
	if err != nil {
		return err
	}
	for i, of := range c.Comparisons {
		diff := &Diff{Baseline: of.Baseline, Candidate: of.Candidate, As: "candidate", Pairs: []*Pair{}, drift: c.drift(&c.Comparisons[i])}
		a, b := c.arms[of.Baseline], c.arms[of.Candidate]
		rows := slices.DeleteFunc(slices.Concat(a.rows, b.rows), func(row *evidence.Row) bool { return !choice.has(row) || row.Reason == evidence.ReasonStoppedEarly })
		slices.SortFunc(rows, compare.BySlot)
		g := aligner{}
		for _, row := range slices.CompactFunc(rows, func(x, y *evidence.Row) bool { return compare.BySlot(x, y) == 0 }) {
			pair, err := g.diff(a, b, row)
			if err != nil {
				return err
			}
			diff.Pairs = append(diff.Pairs, pair)
			if diff.add(pair.Counts); pair.Gap != "" && pair.rows[0] != nil && pair.rows[1] != nil {
				d.Unverified.add("incomplete", "Not all of %s, trial %d could be compared", pair.Task, pair.Repeat)
			}
		}
		if !slices.ContainsFunc(diff.Pairs, func(pair *Pair) bool { return pair.Trace != unknown }) {
			d.Unverified.add("incomplete", "No pair of %s and %s could be compared", of.Baseline, of.Candidate)
		}
		for _, r := range diff.drift {
			d.Unverified.add(r.Code, "%s", r.Detail)
		}
		d.Diffs = append(d.Diffs, diff)
	}
	return nil
}

// diff compares the trials of two arms at a row's task and repeat.
func (g aligner) diff(a, b *arm, at *evidence.Row) (*Pair, error) {
	p := &Pair{Task: at.Task, Repeat: at.Repeat, Baseline: evidence.NotRun, Candidate: evidence.NotRun, Trace: unknown, Differences: []Difference{}}
	var records [2]*record
	var gaps []string
	whole := true
	for i, arm := range []*arm{a, b} {
		row := arm.twin(at)
		r, err := readRecord(arm, row)
		if err != nil {
			return nil, err
		}
		if row != nil {
			*[]*evidence.Status{&p.Baseline, &p.Candidate}[i] = row.Status
		}
		switch records[i] = r; {
		case r == nil:
			gaps, whole = append(gaps, arm.ID+" has no such trial"), false
			continue
		case r.lacks != "":
			gaps, whole = append(gaps, fmt.Sprintf("the trial of %s cannot be compared, since %s", arm.ID, r.lacks)), false
		case r.blind != "":
			gaps = once(gaps, "only the steps are compared, since in one trial "+r.blind)
		}
		p.rows[i] = row
	}
	if p.Gap, p.Defects = strings.Join(gaps, "; "), processDefects(p.rows[0], p.rows[1]); !whole {
		return p, nil
	}
	al := g.align(records[0], records[1])
	p.Counts, p.Parting, p.prints = al.Counts, al.parting.kept(), [2]string{g.fingerprint(records[0]), g.fingerprint(records[1])}
	for _, difference := range al.differences[:min(len(al.differences), mostDifferences)] {
		p.Differences = append(p.Differences, *difference.kept())
	}
	if p.Trace = unchanged; p.Parting != nil {
		p.Trace = changed
	}
	return p, nil
}

func processDefects(baseline, candidate *evidence.Row) []ProcessDefect {
	list := []ProcessDefect{}
	add := func(change string, f evidence.Finding) {
		list = append(list, ProcessDefect{change, f.Code, f.Severity, f.Rule, masked(f).Role, f.Events, f.Detail})
	}
	for _, f := range findings(candidate) {
		if slices.ContainsFunc(findings(baseline), f.Same) {
			add(unchanged, f)
		} else {
			add(map[bool]string{true: added, false: unknown}[lacks(baseline, f)], f)
		}
	}
	for _, f := range findings(baseline) {
		if !slices.ContainsFunc(findings(candidate), f.Same) {
			add(map[bool]string{true: removed, false: unknown}[lacks(candidate, f)], f)
		}
	}
	return list
}

// Markdown implements [Document].
func (d *TraceDiff) Markdown() string {
	p := d.begin("Trace diff")
	if d.Verified {
		p.say("Verified: the traces are live, comparable, and signed by a trusted and qualified observer.")
	} else {
		p.say("Not verified:")
		p.list("", d.Unverified.sentences())
	}
	if r := d.Restore; r != nil {
		p.say("Restore: %s, in these trials.%s", r.Status, map[bool]string{false: " The mutant has no new hard failure and no fewer passes, so there was little to restore."}[r.MutantHarmed])
		p.list("", r.Reasons.sentences())
	}
	for _, diff := range d.Diffs {
		diff.write(p)
	}
	p.list("Limits", d.Limits)
	return d.end(p)
}

func (d *Diff) write(p *page) {
	p.Paragraph("## ", d.Candidate+map[bool]string{false: ", the " + d.As + " arm,"}[d.As == "candidate"]+" vs "+d.Baseline)
	// Those with another hard failure or outcome come first.
	weight := func(pair *Pair) int {
		defect := slices.ContainsFunc(pair.Defects, func(f ProcessDefect) bool { return f.Change != unchanged })
		return slices.Index([]bool{defect, pair.Baseline != pair.Candidate, pair.Trace == changed, pair.Trace == unknown, true}, true)
	}
	pairs := slices.SortedStableFunc(slices.Values(d.Pairs), func(a, b *Pair) int { return weight(a) - weight(b) })
	var rows, defects [][]string
	var gaps []string
	traces := map[string]int{}
	for _, pair := range pairs {
		name := fmt.Sprintf("%s, trial %d", pair.Task, pair.Repeat)
		row := []string{name, spaced(pair.Baseline) + " -> " + spaced(pair.Candidate), pair.Trace, "", "", "", ""}
		if traces[pair.Trace]++; pair.Trace != unknown {
			copy(row[3:], strings.Fields(fmt.Sprint(pair.Added, pair.Removed, pair.Changed, pair.Unchanged)))
		}
		if rows = append(rows, row); pair.Gap != "" {
			gaps = once(gaps, "In some pairs, "+pair.Gap)
		}
		for _, f := range pair.Defects {
			defects = append(defects, []string{name, f.Change, prose.Rule(f.Code, f.Rule), f.detail, numbers(f.Events)})
		}
	}
	p.say("Of %s, %d changed, %d unchanged and %d unknown.%s", hint.Plural(len(pairs), "pair"), traces[changed], traces[unchanged], traces[unknown],
		map[bool]string{true: fmt.Sprintf(" Times or made-up ids are all that differs in %s.", hint.Plural(d.Noise, "unchanged act"))}[d.Noise > 0])
	p.table("Pair|Outcome|Trace|Added|Removed|Changed|Unchanged", rows)
	p.list("", gaps)
	if defects != nil {
		p.Paragraph("### ", "Process defects")
		p.table("Pair|Change|Finding|What happened|Events", defects)
	}
	const mostShown = 10
	pairs = slices.DeleteFunc(pairs, func(pair *Pair) bool { return pair.Trace != changed })
	for _, pair := range pairs[:min(len(pairs), mostShown)] {
		p.Paragraph("### ", fmt.Sprintf("%s, trial %d", pair.Task, pair.Repeat))
		p.say("Where they part, %s.", pair.Parting)
		rows = nil
		for _, c := range pair.Differences {
			rows = append(rows, []string{strings.TrimSuffix(c.Change+" in "+c.In, " in "), c.Baseline.String(), c.Candidate.String()})
		}
		p.table("Change|Baseline|Candidate", rows)
	}
	if len(pairs) > mostShown {
		p.say("To see one of the other %d, give --task and --trial.", len(pairs)-mostShown)
	}
}
