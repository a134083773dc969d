package formats

import (
	"errors"
	"math"
	"strconv"
	"strings"
)

// unknown reports whether a cell is one of the usual ways to write that there is no value.
func unknown(cell string) bool {
	switch strings.ToLower(cell) {
	case "", "-", "–", "—", "?", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "unknown", `\n`:
		return true
	}
	return false
}

// truth reads the words for yes and no, with those that spreadsheets in other languages write for TRUE and FALSE.
func truth(cell string) (value, ok bool) {
	switch strings.ToLower(cell) {
	case "1", "true", "t", "yes", "y", "pass", "passed", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar":
		return true, true
	case "0", "false", "f", "no", "n", "fail", "failed", "falsch", "faux", "falso", "onwaar":
		return false, true
	}
	return false, false
}

// yesOrNo is truth, and also takes the 1.0 and 0.0 that a data frame makes of a column with a gap.
func yesOrNo(cell string, mark byte) (value, ok bool) {
	if value, ok = truth(cell); ok || !strings.HasSuffix(cell, "0") || strings.Trim(cell, "01.,") != "" {
		return value, ok
	}
	v, err := number(cell, mark)
	return v == 1, err == nil && (v == 0 || v == 1)
}

var (
	errNotNumber = errors.New("which is not a number")
	errAmbiguous = errors.New("in which the mark could be a decimal point or could group thousands")
)

// bare strips a number of the spaces and apostrophes that group its digits, and of a dollar sign.
func bare(cell string) string {
	return strings.Map(func(r rune) rune {
		switch r {
		case '\u00a0', '\u202f', '\u2009', ' ', '\'', '’':
			return '_'
		case '−':
			return '-'
		}
		return r
	}, strings.Trim(cell, "$ '\u00a0\u202f"))
}

// decimalMark returns the decimal mark that a number's spelling implies. It is 0 for one that has no mark, and for
// one like 1,234 that could be read either way.
func decimalMark(cell string) byte {
	text := strings.TrimLeft(bare(cell), "+-")
	last := strings.LastIndexAny(text, ".,")
	if last < 0 {
		return 0
	}
	mark, whole, fraction := text[last], text[:last], text[last+1:]
	switch {
	case strings.IndexByte(whole, mark) >= 0: // only a grouping mark repeats
		return '.' + ',' - mark
	case len(fraction) == 3 && len(whole) >= 1 && len(whole) <= 3 && whole[0] != '0' && digits(whole) && digits(fraction):
		return 0
	}
	return mark
}

func digits(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r < '0' || r > '9' })
}

// number reads a finite number. Where its spelling leaves the decimal mark open, usual settles it unless that is 0.
func number(cell string, usual byte) (float64, error) {
	// Nearly every number is plain digits, perhaps with a point that cannot be grouping thousands.
	if whole, fraction, _ := strings.Cut(cell, "."); len(cell) < 30 && len(fraction) != 3 && digits(whole) && digits(fraction) {
		if v, err := strconv.ParseFloat(cell, 64); err == nil {
			return v, nil
		}
	}
	text, mark := bare(cell), decimalMark(cell)
	if strings.Trim(text, "0123456789+-.,_eE") != "" || strings.Contains(cell, "_") {
		return 0, errNotNumber
	}
	if mark == 0 {
		if usual == 0 && strings.ContainsAny(text, ".,") {
			return 0, errAmbiguous
		}
		mark = usual
	}
	whole, fraction, _ := strings.Cut(text, string(rune(mark)))
	groups := strings.Split(strings.ReplaceAll(strings.ReplaceAll(whole, ".", "_"), ",", "_"), "_")
	for _, group := range groups[1:] {
		if len(group) != 3 {
			return 0, errNotNumber
		}
	}
	if text = strings.Join(groups, ""); fraction != "" {
		text += "." + fraction
	}
	v, err := strconv.ParseFloat(text, 64)
	// The bound keeps sums and ratios finite.
	if err != nil || strings.Contains(text, "_") || !(math.Abs(v) < 1e100) {
		return 0, errNotNumber
	}
	return v, nil
}

func isAmbiguous(cell string) bool {
	_, err := number(cell, 0)
	return errors.Is(err, errAmbiguous)
}

// markOf returns the decimal mark that the numbers in some columns agree on, or 0.
func (s *sheet) markOf(columns ...column) byte {
	var found byte
	for _, r := range s.records {
		for _, c := range columns {
			switch mark := decimalMark(r.cell(c)); {
			case mark == 0 || mark == found:
			case found != 0:
				return 0
			default:
				found = mark
			}
		}
	}
	return found
}
