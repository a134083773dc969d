package audit

import (
	"fmt"
	"maps"
	"slices"

	"github.com/ablate/ablate/internal/audit/blind"
	"github.com/ablate/ablate/internal/compare"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/gate"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/report/prose"
	"github.com/ablate/ablate/internal/stats"
)

// Validity judges a study's runs afresh under the request's policy and keys, and holds the result against people's labels.
func Validity(q gate.Request, dir string, labels []string) (*Report, error) {
	key, err := blind.ReadKey(dir)
	if err != nil {
		return nil, err
	}
	raters, err := blind.ReadRaters(dir, labels, key)
	if err != nil {
		return nil, err
	}
	attempts, items, undrawn, err := reopen(q, key)
	if err != nil {
		return nil, err
	}
	r := newReport("validity", "the study "+dir, q.Policy)
	for _, a := range attempts {
		r.note("%s", prose.Caution(a.Table.Origin))
	}
	ids := slices.Sorted(maps.Keys(items))
	truth, err := r.settle(raters, ids)
	if err != nil {
		return nil, err
	}
	r.tellVouched(attempts)
	r.none("distinct", duplicates(attempts), Open, "No evidence counts twice", "These are copies, or have reused trials")
	r.Figures = append(r.Figures, number("items", len(ids)))
	if r.lacks("raters", "adjudicated") {
		return r.conclude(PendingHumanInput, PendingHumanInput), nil
	}

	against, counts := poll{classes: blind.Classes}, census{}
	var slips, missed []string
	var wrong [][]string
	unsound := 0
	for _, id := range ids {
		said, found := truth[id], items[id].class
		against.add(said, found)
		counts.add(items[id].subject, said)
		if said == compare.CaseHardFailure && found != said {
			missed = append(missed, id)
		}
		if !passes(said) {
			if unsound++; passes(found) {
				slips = append(slips, id)
			}
		}
		if candidate := items[id].Trials[1]; said != found {
			wrong = append(wrong, []string{id, candidate.Run.Dir + "/" + candidate.Row.Slot().Folder(), said, found})
		}
	}
	r.none("sample", counts.short(), Open, "There are enough items of each class", "By the raters' classes, the study lacks")
	r.reaches(recall(items, truth, undrawn), 1)
	if len(undrawn) > 0 {
		r.note("The items are drawn by ablate's own class, and %d pairs were not rated. P0 recall and its interval are weighted to stand for all; the other figures are of the items.", len(undrawn))
	}
	r.none("no_false_pass", slips, Failed, "Nothing passes that the raters find worse", "These pass, and the raters find them worse")
	r.reaches(against.agreement(), leastAgreement)
	r.Figures = append(r.Figures, against.kappa("kappa"), share("false_passes", len(slips), unsound))
	against.confusion(r, "Raters \\ ablate")
	counts.tell(r, "Items, by the raters' class")
	r.table("Disagreements", "Item|Candidate's trial|Raters|ablate", wrong)
	// One miss is a fact, however small the study.
	if missed == nil && slips == nil && r.lacks("sample", "evidence", "distinct") {
		return r.conclude(InsufficientEvidence, InsufficientEvidence), nil
	}
	return r.conclude(Pass, Fail), nil
}

// recall is the share of hard failures that ablate blocks. A miss hides among the pairs that it passes, of which the
// smallest share is rated, so each item stands for the pairs of its class that were not drawn.
func recall(items map[string]specimen, truth map[string]string, undrawn []specimen) Figure {
	drawn, grave, rest := tally{}, tally{}, tally{}
	for id, s := range items {
		if drawn[s.class]++; truth[id] == compare.CaseHardFailure {
			grave[s.class]++
		}
	}
	for _, s := range undrawn {
		rest[s.class]++
	}
	var caught, missed [3]float64 // the estimate, the least and the most
	total := 0
	for _, class := range blind.Classes {
		sums := map[bool]*[3]float64{true: &caught, false: &missed}[class == compare.CaseHardFailure]
		lower, upper := stats.Wilson(grave[class], drawn[class], stats.Alpha)
		for i, rate := range []float64{float64(grave[class]) / float64(max(1, drawn[class])), lower, upper} {
			sums[i] += float64(grave[class]) + rate*float64(rest[class])
		}
		total += grave[class]
	}
	f := share("p0_recall", grave[compare.CaseHardFailure], total)
	if len(undrawn) > 0 && total > 0 {
		f = Figure{
			Name: f.Name, Value: new(caught[0] / (caught[0] + missed[0])),
			Lower: new(min(*f.Lower, caught[1]/(caught[1]+missed[2]))), Upper: new(caught[2] / (caught[2] + missed[1])),
		}
	}
	return f
}

func passes(class string) bool {
	return class == compare.CaseImproved || class == compare.CaseUnchanged
}

// reopen finds each item in the evidence, as it was when the raters got it, and the pairs that are no items.
func reopen(q gate.Request, key blind.Cover) (attempts []Attempt, items map[string]specimen, undrawn []specimen, _ error) {
	for _, source := range key.Attempts {
		q.Runs, q.Baseline, q.Candidate = source.Runs, source.Baseline, source.Candidate
		one, err := Attempts(q)
		if err != nil {
			return nil, nil, nil, hint.With(err, "a study's %s names its runs, relative to itself", blind.KeyFile)
		}
		attempts = append(attempts, one[0])
	}
	type place struct {
		attempt int
		evidence.Slot
	}
	found := map[place]specimen{}
	all, err := specimens(attempts, q.Policy)
	if err != nil {
		return nil, nil, nil, err
	}
	for _, s := range all {
		found[place{s.Attempt, evidence.Slot{Task: s.Trials[1].Row.Task, Repeat: s.Trials[1].Row.Repeat}}] = s
	}
	items = map[string]specimen{}
	for _, id := range slices.Sorted(maps.Keys(key.Items)) {
		item, sum := key.Items[id], ""
		at := place{item.Attempt, evidence.Slot{Task: item.Task, Repeat: item.Repeat}}
		if s, ok := found[at]; ok {
			items[id] = s
			sum, _ = s.Evidence() // which then does not match
		}
		if delete(found, at); sum == "" || sum != item.Evidence {
			return nil, nil, nil, hint.With(fmt.Errorf("the trials of the item %s are not those that were packaged from %s", id, attempts[item.Attempt].Name()),
				"restore the run from a copy, or package a new study")
		}
	}
	return attempts, items, slices.Collect(maps.Values(found)), nil
}

// settle returns the class of each item on which two people agree, or that a third has decided.
func (r *Report) settle(raters []blind.Rater, ids []string) (map[string]string, error) {
	var two, judges, models []blind.Rater
	for _, rater := range raters {
		switch {
		case !rater.Person:
			models = append(models, rater)
		case rater.Adjudicates:
			judges = append(judges, rater)
		case rater.Blinded:
			two = append(two, rater)
		default:
			r.note("The labels of %s do not count, since they do not say blinded: true.", rater.Name)
		}
	}
	if len(two) > 2 || len(judges) > 1 {
		return nil, hint.With(fmt.Errorf("the study takes two raters and one adjudicator, and has %d and %d", len(two), len(judges)), "write adjudicates: true in the third person's file, and leave out any more")
	}
	if models != nil {
		r.note("The labels of %s are model-labelled, and do not count.", hint.Some(names(models, func(m blind.Rater) string { return m.Name }), 3))
	}
	if len(two) < 2 {
		r.add("raters", Open, "It takes the labels of two blinded people, and there are %d", len(two))
		return nil, nil
	}
	var unrated, disputed []string
	truth, between := map[string]string{}, poll{classes: blind.Classes}
	for _, id := range ids {
		one, other := two[0].Classes[id], two[1].Classes[id]
		if one == "" || other == "" {
			unrated = append(unrated, id)
			continue
		}
		switch between.add(one, other); {
		case one == other:
			truth[id] = one
		case judges != nil && judges[0].Classes[id] != "":
			truth[id] = judges[0].Classes[id]
		default:
			disputed = append(disputed, id)
		}
	}
	r.none("raters", unrated, Open, "Two blinded people have rated every item", "These lack a rater's label")
	r.none("adjudicated", disputed, Open, "No item is in dispute", "A third person must settle these, in a file with adjudicates: true")
	r.table("Items to adjudicate", "Item", slices.Collect(slices.Chunk(disputed, 1)))
	if unrated == nil {
		r.reaches(between.kappa("rater_kappa"), leastKappa)
	}
	return truth, nil
}
