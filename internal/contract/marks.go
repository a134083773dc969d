package contract

import (
	"maps"
	"math"
	"slices"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
)

// Marks make a conformance of a trial's dimensions.
type Marks struct {
	Weights map[string]float64 `json:"weights,omitempty" doc:"By dimension. One that is not named weighs 1."`
	Caps    Caps               `json:"caps,omitzero" doc:"The most that a trial with a finding can score."`
}

// Caps are by severity.
type Caps struct {
	P0 int `json:"p0,omitempty" doc:"By default 49."`
	P1 int `json:"p1,omitempty" doc:"By default 84."`
}

// DefaultMarks weigh all dimensions alike.
var DefaultMarks = Marks{Caps: Caps{CapP0, CapP1}}

// Dimensions names all that a trial can have.
func Dimensions() []string {
	names := []string{whole, efficiency}
	for _, code := range Codes {
		names = append(names, code.Dimension)
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// Conformance is the weighted mean of the dimensions, under the cap of the worst finding.
func (m Marks) Conformance(c *evidence.Conduct) int {
	most := 100
	if len(c.Unknown) > 0 {
		most = Passing - 1
	}
	for _, f := range c.Findings {
		most = min(most, map[string]int{P0: m.Caps.P0, P1: m.Caps.P1}[f.Severity])
	}
	var sum, total float64
	for _, dimension := range slices.Sorted(maps.Keys(c.Dimensions)) {
		weight, named := m.Weights[dimension]
		if !named {
			weight = 1
		}
		sum, total = sum+weight*float64(c.Dimensions[dimension]), total+weight
	}
	if c.Idle || total == 0 {
		return 0
	}
	return min(most, int(math.Round(sum/total)))
}

// AtBest is the conformance that a trial would have if each rule that it left unknown had held.
func (m Marks) AtBest(c *evidence.Conduct) int {
	best := *c
	best.Unknown, best.Dimensions = nil, maps.Clone(c.Dimensions)
	for _, u := range c.Unknown {
		code, ok := Codes[u.Code]
		if ok && !slices.ContainsFunc(c.Findings, func(f evidence.Finding) bool { return Codes[f.Code].Dimension == code.Dimension }) {
			best.Dimensions[code.Dimension] = 100
		}
	}
	return m.Conformance(&best)
}

// Judge is [Judge] with the conformance by these marks.
func (m Marks) Judge(plan *evidence.Plan, p evidence.Planned, t *evidence.Trial, row *evidence.Row) error {
	err := Judge(plan, p, t, row)
	if c := row.Conduct; c != nil {
		c.Conformance = m.Conformance(c)
		row.Metrics[experiment.MetricConformance] = float64(c.Conformance)
	}
	return err
}
