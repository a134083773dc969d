package audit

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/audit/corpus"
	"github.com/ablate/ablate/internal/contract"
	"github.com/ablate/ablate/internal/gate"
	"github.com/ablate/ablate/internal/hint"
)

// A Fitting says what to calibrate, besides the corpus.
type Fitting struct {
	Previous *gate.Policy // whose other rules are kept
	Version  string
	// Attempts are A/A runs, from which the margin and the repeats are fitted, with at most so many of those.
	Attempts    []Attempt
	MostRepeats int
	// WidestMargin is how far the margin may be widened to keep within them.
	WidestMargin float64
}

// Calibrate fits a policy to all of a corpus but its holdout. It returns none if no policy is safe on those items.
func Calibrate(c *corpus.Corpus, f Fitting) (*Report, *gate.Policy, error) {
	part, err := c.Read(corpus.Development, corpus.Calibration)
	if err != nil {
		return nil, nil, err
	}
	policy, s, err := fit(part.Items, f.Previous)
	if err != nil {
		return nil, nil, err
	}
	r := newReport("calibrate", c.Name+", without its holdout", nil)
	s.tell(r, part)
	r.Figures = append(r.Figures, s.agreement(), s.kappa("kappa"))
	if len(f.Attempts) > 0 {
		if err := size(r, policy, f); err != nil {
			return nil, nil, err
		}
	}
	if r.lacks() {
		r.note("No policy meets these checks, so none is written. The figures are those of the best that was tried.")
		return r.conclude(Fail, Fail), nil, nil
	}
	if policy.Version = f.Version; f.Version == f.Previous.Version && policy.Edition().Hash != f.Previous.Edition().Hash {
		return nil, nil, hint.With(fmt.Errorf("the rules have changed, and the previous policy has the version %s too", f.Version), "give another with --policy-version")
	}
	policy.Calibration, r.Policy = &gate.Calibration{Corpus: part.Hash, Rules: policy.Edition().Hash}, new(policy.Edition())
	if was, now := f.Previous.Conformance, policy.Conformance; was.Min != now.Min || !maps.Equal(was.Weights, now.Weights) {
		r.note("The labels move conformance from %s to %s.", marksText(was), marksText(now))
	}
	if !slices.ContainsFunc(part.Items, func(i corpus.Item) bool { return i.Label.Decision == gate.Block && len(i.Label.Findings) == 0 }) {
		r.note("No item is to be blocked for its conformance alone, so nothing here shows that the minimum is high enough.")
	}
	r.Figures = append(r.Figures, number("conformance_min", policy.Conformance.Min))
	r.add("holdout", Open, "The policy has yet to meet the holdout: run ablate audit holdout")
	return r.conclude(PendingHoldout, PendingHoldout), policy, nil
}

func marksText(c gate.Conformance) string {
	weights := names(slices.Sorted(maps.Keys(c.Weights)), func(name string) string { return fmt.Sprint(name, " weighted ", c.Weights[name]) })
	return fmt.Sprintf("a minimum of %v with %s", c.Min, cmp.Or(strings.Join(weights, ", "), "equal weights"))
}

// fit tries each minimum with the base's weights, with equal ones, and with ones that follow the labels. It prefers a
// policy that is safe, then agreement, then kappa, and then the least change, so a fit from its result gives that again.
func fit(items []corpus.Item, base *gate.Policy) (best *gate.Policy, scored *score, _ error) {
	own := base.Conformance.Min
	minimums := []float64{own, base.UsualMin()}
	for least := float64(contract.Failing); least <= 100; least++ {
		minimums = append(minimums, least)
	}
	slices.SortStableFunc(minimums, func(a, b float64) int { return cmp.Compare(math.Abs(a-own), math.Abs(b-own)) })
	rank := func(s *score) []float64 {
		kappa, _ := s.kappaOf(s.votes)
		return []float64{map[bool]float64{true: 1}[s.safe()], float64(s.agreed()), kappa}
	}
	for _, weights := range slices.CompactFunc([]map[string]float64{base.Conformance.Weights, nil, gapWeights(items)}, maps.Equal) {
		for _, least := range slices.Compact(slices.Clone(minimums)) {
			candidate := *base
			candidate.Conformance.Min, candidate.Conformance.Weights = least, weights
			s, err := scoreItems(items, &candidate)
			if err != nil {
				return nil, nil, err
			}
			if best == nil || slices.Compare(rank(s), rank(scored)) > 0 {
				best, scored = &candidate, s
			}
			if s.safe() && s.agreed() == len(items) { // none can be better, and the rest are less simple
				return best, scored, nil
			}
		}
	}
	return best, scored, nil
}

// gapWeights adds to each dimension's weight a tenth of the points by which the items that should pass lead those that
// should be blocked. It leaves out those with a finding, which are blocked at any weight.
func gapWeights(items []corpus.Item) map[string]float64 {
	weights := map[string]float64{}
	for _, dimension := range contract.Dimensions() {
		marks := map[gate.Decision][]float64{}
		for _, item := range items {
			if mark, ok := item.Row.Conduct.Dimensions[dimension]; ok && len(item.Row.Findings) == 0 {
				marks[item.Label.Decision] = append(marks[item.Label.Decision], float64(mark))
			}
		}
		good, some := mean(marks[gate.Pass])
		if bad, others := mean(marks[gate.Block]); some && others && math.Round(good-bad) > 0 {
			weights[dimension] = 1 + math.Round(good-bad)/10
		}
	}
	return weights
}
