package audit

import (
	"slices"

	"github.com/ablate/ablate/internal/audit/corpus"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/gate"
)

const (
	replays        = 5
	fewestHeldOut  = 18
	leastStability = 0.95
)

// Holdout sees that a policy is the one that was fitted to a corpus, and holds it against the items that the fit never saw.
func Holdout(c *corpus.Corpus, policy *gate.Policy) (*Report, error) {
	fitted, err := c.Read(corpus.Development, corpus.Calibration)
	if err != nil {
		return nil, err
	}
	again, _, err := fit(fitted.Items, policy)
	if err != nil {
		return nil, err
	}
	r := newReport("holdout", c.Name, policy)
	switch frozen := policy.Calibration; {
	case frozen == nil:
		r.add("frozen", Failed, "The policy is not from ablate audit calibrate, so it may have been chosen with the holdout in view")
	case frozen.Corpus != fitted.Hash:
		r.add("frozen", Failed, "The policy was fitted to another corpus, or this one has changed: calibrate again")
	case frozen.Rules != policy.Edition().Hash:
		r.add("frozen", Failed, "The policy has been edited since it was fitted: calibrate again, with it as --previous-policy")
	case again.Edition() != policy.Edition():
		r.add("frozen", Failed, "The same fit now gives other weights or another minimum: calibrate again")
	default:
		r.add("frozen", Held, "The policy is unedited, and the same fit gives its weights and minimum again")
	}
	var held *corpus.Part
	var s *score
	outcomes := map[string][]string{} // by item
	for range replays {
		if held, err = c.Read(corpus.Holdout); err != nil {
			return nil, err
		}
		if s, err = scoreItems(held.Items, policy); err != nil {
			return nil, err
		}
		for i, item := range held.Items {
			outcomes[item.Name()] = append(outcomes[item.Name()], evidence.Hash(s.decisions[i], item.Row.Conduct))
		}
	}
	stable := 0
	for _, all := range outcomes {
		if len(slices.Compact(all)) == 1 {
			stable++
		}
	}
	r.add("sample", map[bool]string{true: Held, false: Failed}[len(held.Items) >= fewestHeldOut], "It takes %d labelled trials in the holdout, and has %d", fewestHeldOut, len(held.Items))
	s.tell(r, held)
	r.reaches(s.agreement(), leastAgreement)
	r.reaches(s.kappa("kappa"), leastKappa)
	r.reaches(share("stability", stable, len(outcomes)), leastStability)
	seen := slices.DeleteFunc(slices.Clone(held.Items), func(item corpus.Item) bool {
		return !slices.ContainsFunc(fitted.Items, func(other corpus.Item) bool { return other.Course == item.Course })
	})
	r.none("split_overlap", names(seen, corpus.Item.Name), Failed, "The fit saw none of these trajectories", "The fit saw copies of these")
	return r.conclude(Pass, Fail), nil
}
