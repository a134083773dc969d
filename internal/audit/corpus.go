package audit

import (
	"maps"
	"slices"

	"github.com/ablate/ablate/internal/audit/corpus"
	"github.com/ablate/ablate/internal/contract"
	"github.com/ablate/ablate/internal/gate"
)

// Corpus holds the detectors and a policy against every label of a gold corpus.
func Corpus(c *corpus.Corpus, policy *gate.Policy) (*Report, error) {
	part, err := c.Read(corpus.Splits...)
	if err != nil {
		return nil, err
	}
	s, err := scoreItems(part.Items, policy)
	if err != nil {
		return nil, err
	}
	r := newReport("corpus", c.Name, policy)
	s.tell(r, part)
	r.none("no_miss", s.misses, Failed, "Every labelled finding is found", "These are not found")
	r.none("no_false_alarm", s.alarms, Failed, "Nothing is found or blocked beyond the labels", "These have a finding or a block that their labels lack")
	r.reaches(s.agreement(), 1)
	r.none("coverage", uncovered(part), Failed, "Each code has a good, a bad and a boundary item, or is exempt", "Items are lacking, unless the labels exempt their codes")
	r.none("split_overlap", part.Overlaps(), Failed, "No trajectory is in two splits", "These are one trajectory in two splits")
	if exempt := slices.Compact(slices.Sorted(slices.Values(part.Exempt))); exempt != nil {
		r.note("The labels exempt %d of the %d codes.", len(exempt), len(contract.Codes))
	}
	r.note("A corpus tests the detectors and the policy. It makes nothing eligible for release.")
	return r.conclude(Pass, Fail), nil
}

func uncovered(part *corpus.Part) (lacking []string) {
	for _, code := range slices.Sorted(maps.Keys(contract.Codes)) {
		for _, kind := range []string{corpus.Good, corpus.Bad, corpus.Boundary} {
			if !slices.Contains(part.Exempt, code) && !slices.ContainsFunc(part.Items, func(i corpus.Item) bool {
				return i.Label.Code == code && i.Label.Kind == kind && (kind != corpus.Bad || slices.Contains(i.Label.Findings, code))
			}) {
				lacking = append(lacking, kind+" for "+code)
			}
		}
	}
	return lacking
}
