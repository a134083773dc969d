// Package prose writes numbers for people, and keeps the text of agents and users inert in the terminal and in Markdown.
package prose

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
)

// Simulated stands at the top of whatever rests on the scripted model.
const Simulated = "SIMULATED: a scripted model gave the replies, so these figures say nothing about a real one."

// Caution returns what stands there for evidence of any origin, or "" for what is live.
func Caution(origin evidence.Origin) string {
	return map[evidence.Origin]string{
		evidence.Simulated: Simulated,
		evidence.Replayed:  "REPLAYED: the model's replies come from another run, so this is no new evidence about it.",
		evidence.Imported:  "IMPORTED: another tool recorded these results. ablate cannot vouch for them, and they cannot pass a gate.",
	}[origin]
}

// Plain makes text one line that cannot move a terminal's cursor, or reverse what follows it.
func Plain(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r):
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

// Brief cuts a trial's detail down to what fits in a line or two.
func Brief(text string) string {
	const most = 200
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most]) + "..."
	}
	return text
}

// Percent rounds a share, but never to all or none when it is neither.
func Percent(share float64) string {
	switch rounded := math.Round(100 * share); {
	case rounded == 100 && share < 1:
		return ">99%"
	case rounded == 0 && share > 0:
		return "<1%"
	default:
		return fmt.Sprintf("%.0f%%", rounded)
	}
}

// Points writes a difference with its sign. It adds decimals where rounding would put the difference on one of the
// lines that a verdict turns on: a lower bound of -10.003 must not read as within a margin of 10.
func Points(share float64, lines ...float64) string {
	if math.Abs(share) < 1e-9 {
		return "0"
	}
	return fmt.Sprintf("%+.*f", decimals(100*share, 0, lines), 100*share)
}

// decimals is the fewest, from least on, at which v can be told from each of the lines.
func decimals(v float64, least int, lines []float64) int {
	for _, line := range lines {
		for least < 4 && math.Abs(v-line) > 1e-9 && math.Abs(v-line) <= 0.5*math.Pow10(-least) {
			least++
		}
	}
	return least
}

// Factor writes a ratio, with decimals added as for Points.
func Factor(v float64, lines ...float64) string {
	least := 2
	if v < 0.1 {
		least = 3
	}
	return strconv.FormatFloat(v, 'f', decimals(v, least, lines), 64)
}

// Amount writes a cost to three figures, in its unit.
func Amount(metric string, v float64) string {
	switch metric {
	case experiment.MetricCost, experiment.MetricAgentCost:
		if v > 0 && v < 0.1 {
			return "$" + Figures(v, 2)
		}
		return fmt.Sprintf("$%.2f", v)
	case experiment.MetricWallSeconds:
		return Figures(v, 3) + "s"
	}
	switch {
	case v >= 999_500:
		return Figures(v/1e6, 3) + "M"
	case v >= 999.5:
		return Figures(v/1e3, 3) + "k"
	}
	return Figures(v, 3)
}

// Figures rounds to n significant figures, and writes no exponent.
func Figures(v float64, n int) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'g', n, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

// PValue writes one with its name.
func PValue(p float64) string {
	if p < 0.001 {
		return "p < 0.001"
	}
	return "p = " + Figures(p, 2)
}

// Rule names a finding by its code and its rule.
func Rule(code, rule string) string {
	if code == "" || rule == "" {
		return cmp.Or(code, rule)
	}
	return code + " (" + rule + ")"
}
