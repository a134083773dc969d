package prune

import (
	"cmp"

	"github.com/ablate/ablate/internal/compare"
	"github.com/ablate/ablate/internal/contract"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/report"
	"github.com/ablate/ablate/internal/wire"
)

// Judge says what a run of the study shows about each section, and puts a proposal in the run's folder.
func (s *Study) Judge(run *evidence.Run) (*report.Pruning, error) {
	t, err := run.Table(contract.Judge)
	if err != nil {
		return nil, err
	}
	factors, warnings, err := compare.Factors(t, s.design)
	if err != nil {
		return nil, err
	}
	margin := experiment.DefaultMargin
	if !experiment.IsCost(t.Goal.Metric) {
		margin = cmp.Or(t.Goal.Margin, margin)
	}
	p := &report.Pruning{File: s.file, Run: run.Dir, Origin: t.Origin, State: t.State, Spend: t.Spend, Warnings: warnings}
	var keep []bool
	for i, f := range factors {
		section := s.Sections[i]
		verdict, kept := judge(f, margin)
		keep, p.Sections = append(keep, kept), append(p.Sections, report.PrunedSection{
			Title: section.Title, Line: section.Line, Bytes: len(section.Text), Size: wire.EstimateTokens(len(section.Text)),
			Verdict: verdict, Keep: kept, Factor: f,
		})
	}
	p.Proposal, err = s.propose(run.Dir, keep, margin)
	return p, err
}

// judge says what a section does, and whether to keep it. To drop one is only a proposal, so where nothing is shown
// the estimate decides. Where the evidence could have shown nothing, the section stays.
func judge(f compare.Factor, margin float64) (verdict string, keep bool) {
	e := f.Effect
	switch {
	case e.Verdict == compare.Improved:
		return report.Helps, true
	case e.Verdict == compare.Regressed:
		return report.Hurts, false
	case e.Upper == nil || e.Delta == nil || e.Has(compare.ReasonFloor) || e.Has(compare.ReasonAllLimited):
		return report.Unsettled, true
	case f.Tokens.Claim == compare.Lower:
		return report.Saves, true
	case *e.Upper < margin:
		return report.Negligible, false
	}
	return report.Unsettled, *e.Delta > 1e-9
}
