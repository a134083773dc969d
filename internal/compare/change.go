package compare

import (
	"cmp"
	"path"
	"slices"

	"github.com/ablate/ablate/internal/evidence"
)

// A Change counts what became of one piece in which two arms differ.
type Change struct {
	Name string `json:"name"`
	Kind string `json:"kind,omitempty"`
	Arm  string `json:"arm" doc:"The one that it belongs to."`

	Trials   int                       `json:"trials" doc:"Of its own arm."`
	Delivery map[evidence.Delivery]int `json:"delivery" doc:"Those trials, by what became of it."`
	Cut      string                    `json:"cut_detail,omitempty" doc:"How it was cut, in the first trial that had only part of it."`
	Why      string                    `json:"missing_detail,omitempty" doc:"Why it was missing, where that was tolerated."`
	Used     int                       `json:"used" doc:"Trials in which the agent opened, called or ran it."`
	UseKnown int                       `json:"use_known" doc:"Trials in which that could be seen."`

	Leaked      int `json:"leaked" doc:"Trials of the other arm in which it reached the model."`
	LeakChecked int `json:"leak_checked" doc:"Trials of the other arm in which that could be seen."`
}

// changes lists the candidate's pieces, and then the baseline's.
func changes(t *evidence.Table, baseline, candidate string) (all []Change) {
	type id struct{ name, path, arm string }
	var order []id
	counts, rivals := map[id]*Change{}, map[id][]string{}
	for _, row := range t.Rows {
		for _, p := range row.Pieces {
			key := id{p.Name, p.Path, p.Arm}
			if p.Arm != row.Arm && !slices.Contains(rivals[key], row.Arm) {
				rivals[key] = append(rivals[key], row.Arm)
			}
			if row.Arm != baseline && row.Arm != candidate || !row.Status.Graded() && row.Status != evidence.Invalid {
				continue
			}
			if counts[key] == nil {
				order, counts[key] = append(order, key), &Change{Name: p.Name, Kind: p.Kind, Arm: p.Arm, Delivery: map[evidence.Delivery]int{}}
			}
			counts[key].add(p, row.Arm)
		}
	}
	for _, pair := range [][2]string{{candidate, baseline}, {baseline, candidate}} {
		for _, key := range order {
			// A piece that only some third arm lacks is no difference between these two.
			if key.arm == pair[0] && counts[key].Trials > 0 && (rivals[key] == nil || slices.Contains(rivals[key], pair[1])) {
				all = append(all, *counts[key])
			}
		}
	}
	return all
}

func (c *Change) add(p evidence.Piece, arm string) {
	if p.Arm != arm {
		if p.Delivery != evidence.Unobserved {
			c.LeakChecked++
		}
		if reason, _ := p.Fault(arm); reason != "" {
			c.Leaked++
		}
		return
	}
	c.Trials++
	if c.Delivery[p.Delivery]++; p.Delivery == evidence.Partial && c.Cut == "" {
		c.Cut = p.Detail
	}
	if p.Tolerated && p.Delivery == evidence.Missing {
		c.Why = cmp.Or(c.Why, p.Detail)
	}
	if p.Used != nil {
		if c.UseKnown++; *p.Used {
			c.Used++
		}
	}
}

// unmet reports whether a change is only of texts that the agent gets on demand, and that no trial got. The arms were
// then alike to the model, so their tie says nothing of those texts.
func unmet(all []Change) bool {
	return len(all) > 0 && !slices.ContainsFunc(all, func(c Change) bool {
		switch got := c.Delivery[evidence.Delivered] + c.Delivery[evidence.Partial] + c.Used; {
		case c.Delivery[evidence.Missing] == c.Trials:
			return false
		case c.Kind == "instructions":
			return got+c.Delivery[evidence.Unobserved] > 0
		default:
			return c.Kind != "file" || path.Ext(c.Name) != ".md" || got > 0 || c.UseKnown < c.Trials
		}
	})
}
