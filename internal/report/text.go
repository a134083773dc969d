package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"

	"github.com/ablate/ablate/internal/experiment"
)

// plain makes text one line that cannot move a terminal's cursor, or reverse what follows it.
func plain(text string) string {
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

// brief cuts a trial's detail down to what fits in a line or two.
func brief(text string) string {
	const most = 200
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most]) + "..."
	}
	return text
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// percent rounds a share, but never to all or none when it is neither.
func percent(share float64) string {
	switch rounded := math.Round(100 * share); {
	case rounded == 100 && share < 1:
		return ">99%"
	case rounded == 0 && share > 0:
		return "<1%"
	default:
		return fmt.Sprintf("%.0f%%", rounded)
	}
}

// points writes a difference with its sign. It adds decimals where rounding would put the difference on one of the
// lines that a verdict turns on: a lower bound of -10.003 must not read as within a margin of 10.
func points(share float64, lines ...float64) string {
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

func factor(v float64, lines ...float64) string {
	least := 2
	if v < 0.1 {
		least = 3
	}
	return strconv.FormatFloat(v, 'f', decimals(v, least, lines), 64)
}

// amount writes a cost to three figures, in its unit.
func amount(metric string, v float64) string {
	switch metric {
	case experiment.MetricCost, experiment.MetricAgentCost:
		if v > 0 && v < 0.1 {
			return "$" + figures(v, 2)
		}
		return fmt.Sprintf("$%.2f", v)
	case experiment.MetricWallSeconds:
		return figures(v, 3) + "s"
	}
	switch {
	case v >= 999_500:
		return figures(v/1e6, 3) + "M"
	case v >= 999.5:
		return figures(v/1e3, 3) + "k"
	}
	return figures(v, 3)
}

// figures rounds to n significant figures, and writes no exponent.
func figures(v float64, n int) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'g', n, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

func pValue(p float64) string {
	if p < 0.001 {
		return "p < 0.001"
	}
	return "p = " + figures(p, 2)
}
