package audit

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/ablate/ablate/internal/audit/blind"
	"github.com/ablate/ablate/internal/compare"
	"github.com/ablate/ablate/internal/contract"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/gate"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/report/prose"
)

// A specimen is a pair of trials, with what ablate makes of it.
type specimen struct {
	blind.Pair
	class   string
	subject string // the candidate's agent, and the kind of workflow
}

// classOf says what the gate makes of a pair, as far as a rater could see it: a point of conformance is no difference.
func classOf(policy *gate.Policy, rows [2]*evidence.Row) (string, error) {
	var blocked, passed [2]bool
	for i, row := range rows {
		decision, err := deserved(policy, *row)
		if err != nil {
			return "", err
		}
		blocked[i], passed[i] = decision == gate.Block, row.Status == evidence.Passed
	}
	switch {
	case blocked[1]:
		return compare.CaseHardFailure, nil
	case blocked[0] || passed[1] && !passed[0]:
		return compare.CaseImproved, nil
	case passed[0] && !passed[1]:
		return compare.CaseRegressed, nil
	}
	return compare.CaseUnchanged, nil
}

// specimens leaves out the pairs with a gap in their events, which is no act that a rater could judge.
func specimens(attempts []Attempt, policy *gate.Policy) (all []specimen, _ error) {
	for n, a := range attempts {
		arms := a.arms()
		for _, rows := range a.pairs() {
			if slices.ContainsFunc(slices.Concat(rows[0].Findings, rows[1].Findings), contract.IsGap) {
				continue
			}
			class, err := classOf(policy, rows)
			if err != nil {
				return nil, err
			}
			s := specimen{Pair: blind.Pair{Attempt: n}, class: class}
			for i, row := range rows {
				run, arm := arms[i].Footing.Place()
				s.Trials[i], s.subject = blind.Trial{Run: run, Row: *row}, arm.Agent.Name
				s.Trials[i].Row.Arm = arm.ID
				if kind := cmp.Or(run.Plan.Contract, &experiment.Contract{}).TargetType; kind != "" {
					s.subject += " on " + kind
				}
			}
			all = append(all, s)
		}
	}
	return all, nil
}

// Package writes a blinded study of at most so many pairs from the request's runs, with the classes as even as they allow.
func Package(q gate.Request, dir string, most int) (*Report, error) {
	attempts, err := Attempts(q)
	if err != nil {
		return nil, err
	}
	if copies := duplicates(attempts); copies != nil {
		return nil, hint.With(fmt.Errorf("some trials would be rated twice: %s", hint.Some(copies, 3)), "name each run once, and none that reuses another")
	}
	r := newReport("validity", "the study "+dir, q.Policy)
	var sources []blind.Attempt
	for _, a := range attempts {
		r.note("%s", prose.Caution(a.Table.Origin))
		sources = append(sources, blind.Attempt{Runs: a.Runs, Baseline: q.Baseline, Candidate: q.Candidate})
	}
	// The order is by hash, so that neither the first tasks nor the user's choice decide what is drawn.
	lot := func(s specimen) string { return evidence.Hash(s.Trials[1].Run.ID, s.Trials[1].Row.Slot()) }
	cells := map[[2]string]map[string]specimen{}
	all, err := specimens(attempts, q.Policy)
	if err != nil {
		return nil, err
	}
	for _, s := range all {
		cell := [2]string{s.subject, s.class}
		if cells[cell] == nil {
			cells[cell] = map[string]specimen{}
		}
		cells[cell][lot(s)] = s
	}
	type ticket struct {
		round int
		lot   string
		specimen
	}
	var queue []ticket
	for _, cell := range cells {
		for round, lot := range slices.Sorted(maps.Keys(cell)) {
			queue = append(queue, ticket{round, lot, cell[lot]})
		}
	}
	if queue == nil {
		return nil, hint.With(errors.New("the runs have no pair of graded trials with whole events"), "resume them, or name others")
	}
	slices.SortFunc(queue, func(a, b ticket) int { return cmp.Or(a.round-b.round, cmp.Compare(a.lot, b.lot)) })
	var pairs []blind.Pair
	counts := census{}
	for _, t := range queue[:min(most, len(queue))] {
		pairs = append(pairs, t.Pair)
		counts.add(t.subject, t.class)
	}
	if err := blind.Write(dir, sources, pairs); err != nil {
		return nil, err
	}
	r.add("packaged", Held, "The study has %d of the %d pairs", len(pairs), len(queue))
	r.Figures = append(r.Figures, number("items", len(pairs)))
	counts.tell(r, "Items, by ablate's class")
	if short := counts.short(); short != nil {
		r.note("If the raters agree with ablate, the study is too small to pass. It lacks %s.", hint.Some(short, 5))
	}
	r.note("Send each of two raters %s and nothing else, and keep this report from them. Put their labels in %s.",
		filepath.Join(dir, blind.RatersDir), filepath.Join(dir, blind.LabelsDir))
	return r.conclude(Packaged, Fail), nil
}

const fewestInCell, fewestItems = 5, 120

// A census counts items by subject and class.
type census map[string]tally

func (c census) add(subject, class string) {
	if c[subject] == nil {
		c[subject] = tally{}
	}
	c[subject][class]++
}

func (c census) short() (lacking []string) {
	total := 0
	for _, subject := range slices.Sorted(maps.Keys(c)) {
		for _, class := range blind.Classes {
			if total += c[subject][class]; c[subject][class] < fewestInCell {
				lacking = append(lacking, fmt.Sprintf("%d %s for %s", fewestInCell-c[subject][class], class, subject))
			}
		}
	}
	if total < fewestItems {
		lacking = slices.Insert(lacking, 0, fmt.Sprintf("%d of %d items", fewestItems-total, fewestItems))
	}
	return lacking
}

func (c census) tell(r *Report, title string) {
	header := "Agent"
	for _, class := range blind.Classes {
		header += "|" + class
	}
	var rows [][]string
	for _, subject := range slices.Sorted(maps.Keys(c)) {
		rows = append(rows, append([]string{subject}, names(blind.Classes, func(class string) string { return fmt.Sprint(c[subject][class]) })...))
	}
	r.table(title, header, rows)
}
