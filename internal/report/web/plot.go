package web

import (
	"math"
)

// A Span is a difference of shares, or a ratio, with its interval.
type Span struct {
	Ratio               bool // less is then better
	Value, Lower, Upper float64
	// Margin is the worst that counts as no worse, or 0 if nothing does.
	Margin float64
}

// A plot is a span drawn on a line from 0 to 1, whose middle is no difference.
type plot struct {
	Value, Lower, Upper float64
	// Beyond is where the values past the margin start, and Width how far they reach.
	Margin, Beyond, Width float64
	Left, Right           string
}

func (s *Span) scaled(v float64) float64 {
	if s.Ratio {
		return math.Log(max(v, 1e-9))
	}
	return v
}

// effects draws all differences to one scale, and all ratios to another.
func effects(measures []Measure) []effect {
	reach := map[bool]float64{false: 0.04, true: math.Log(1.08)}
	for _, m := range measures {
		if s := m.Span; s != nil {
			for _, v := range []float64{s.Value, s.Lower, s.Upper, s.Margin} {
				if v != 0 {
					reach[s.Ratio] = max(reach[s.Ratio], math.Abs(s.scaled(v)))
				}
			}
		}
	}
	all := make([]effect, len(measures))
	for i, m := range measures {
		s := m.Span
		if all[i].Measure = m; s == nil {
			continue
		}
		p := &plot{Left: "← worse", Right: "better →"}
		if s.Ratio {
			p.Left, p.Right = "← less", "more →"
		}
		at := func(v float64) float64 { return max(0, 0.5+0.42*s.scaled(v)/reach[s.Ratio]) }
		p.Value, p.Lower, p.Upper = at(s.Value), at(s.Lower), at(s.Upper)
		if s.Margin != 0 {
			if p.Margin, p.Width = at(s.Margin), at(s.Margin); s.Ratio {
				p.Beyond, p.Width = p.Margin, 1-p.Margin
			}
		}
		all[i].Plot = p
	}
	return all
}
