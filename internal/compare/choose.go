package compare

import (
	"fmt"
	"slices"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/hint"
)

// A family is a baseline and all its candidates, by ID. They are judged together even when only one is asked for:
// picking the best of five afterwards must not look like having tried only that one.
type family struct {
	baseline   string
	candidates []string
}

// choose returns the table's families under the options, and says which candidates were asked for.
func choose(t *evidence.Table, o Options) (families []family, wanted func(id string) bool, err error) {
	baselines, err := named(t, o.Baseline)
	if err != nil {
		return nil, nil, err
	}
	candidates, err := named(t, o.Candidate)
	if err != nil {
		return nil, nil, err
	}
	wanted = func(id string) bool { return o.Candidate == "" || hasID(candidates, id) }

	families = ownFamilies(t)
	switch {
	case o.Baseline != "":
		own := families
		families = nil
		for _, b := range baselines {
			i := slices.IndexFunc(own, func(f family) bool { return f.baseline == b.ID })
			if o.Candidate != "" && i >= 0 && slices.ContainsFunc(own[i].candidates, wanted) {
				families = append(families, own[i])
			} else if others := cellmates(t, b); len(others) > 0 {
				families = append(families, family{b.ID, others})
			}
		}
	case o.Candidate != "":
		// Naming the baseline of two arms as the candidate can only mean the comparison the other way round.
		for _, c := range candidates {
			if others := cellmates(t, c); c.Baseline == "" && len(others) == 1 {
				families = append(families, family{others[0], []string{c.ID}})
			}
		}
	}
	if o.Candidate != "" && !slices.ContainsFunc(families, func(f family) bool { return slices.ContainsFunc(f.candidates, wanted) }) {
		return nil, nil, hint.With(fmt.Errorf("arm %q has no baseline to be compared with", o.Candidate),
			"name another arm with --baseline; in a matrix it must be in the same cell")
	}
	return families, wanted, nil
}

func ownFamilies(t *evidence.Table) []family {
	var families []family
	index := map[string]int{}
	for _, arm := range t.Arms {
		if arm.Baseline == "" {
			continue
		}
		i, ok := index[arm.Baseline]
		if !ok {
			i, index[arm.Baseline] = len(families), len(families)
			families = append(families, family{baseline: arm.Baseline})
		}
		families[i].candidates = append(families[i].candidates, arm.ID)
	}
	return families
}

// named returns the arms with a name or ID, and none for an empty one.
func named(t *evidence.Table, name string) ([]evidence.TableArm, error) {
	if name == "" {
		return nil, nil
	}
	var arms []evidence.TableArm
	for _, arm := range t.Arms {
		if arm.Name == name || arm.ID == name {
			arms = append(arms, arm)
		}
	}
	if len(arms) == 0 {
		return nil, hint.With(fmt.Errorf("%s has no arm %q", t.Name, name), "%s", hint.Choices(name, armNames(t)))
	}
	return arms, nil
}

func armNames(t *evidence.Table) []string {
	var names []string
	for _, arm := range t.Arms {
		if !slices.Contains(names, arm.Name) {
			names = append(names, arm.Name)
		}
	}
	return names
}

func hasID(arms []evidence.TableArm, id string) bool {
	return slices.ContainsFunc(arms, func(a evidence.TableArm) bool { return a.ID == id })
}

// cellmates returns the IDs of the other arms in an arm's cell.
func cellmates(t *evidence.Table, of evidence.TableArm) []string {
	var ids []string
	for _, arm := range t.Arms {
		if arm.ID != of.ID && slices.Equal(arm.Cell, of.Cell) {
			ids = append(ids, arm.ID)
		}
	}
	return ids
}
