// Package hint attaches the mend to an error. The message says what is wrong, in lower case and without a full
// stop; the hint says what to do about it. The command line prints each hint on a line of its own. Lists and
// counts in messages are worded here too.
package hint

import (
	"fmt"
	"slices"
	"strings"
)

type hinted struct {
	error
	hint string
}

func (h *hinted) Unwrap() error { return h.error }

// With returns err with a hint, or nil if err is nil.
func With(err error, format string, args ...any) error {
	if err == nil {
		return nil
	}
	return &hinted{err, fmt.Sprintf(format, args...)}
}

// Of returns the hints of err and of all that it wraps, innermost first and without repeats.
func Of(err error) []string {
	var hints []string
	add := func(more ...string) {
		for _, h := range more {
			if h != "" && !slices.Contains(hints, h) {
				hints = append(hints, h)
			}
		}
	}
	switch e := err.(type) { //nolint:errorlint // this is the walk that errors.As would make
	case *hinted:
		add(Of(e.error)...)
		add(e.hint)
	case interface{ Unwrap() error }:
		add(Of(e.Unwrap())...)
	case interface{ Unwrap() []error }:
		for _, inner := range e.Unwrap() {
			add(Of(inner)...)
		}
	}
	return hints
}

// Choices words the hint for a name that is not among the valid ones: the nearest, then all of them.
func Choices(name string, valid []string) string {
	if len(valid) == 0 {
		return ""
	}
	list := Some(valid, 24)
	nearest := slices.MinFunc(valid, func(a, b string) int { return distance(name, a) - distance(name, b) })
	if i := slices.IndexFunc(valid, func(v string) bool { return strings.HasPrefix(v, name) }); i >= 0 && len(name) >= 3 && distance(name, nearest) > 1 {
		nearest = valid[i] // it was cut short
	} else if distance(name, nearest) > max(2, len(name)/2) {
		return "choose from " + list
	}
	return fmt.Sprintf("did you mean %q? Choose from %s", nearest, list)
}

// Some lists so many names at most, and counts the rest.
func Some(names []string, most int) string {
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// Plural counts a noun that takes an s.
func Plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// distance counts the insertions, deletions, substitutions and swaps between two words, whatever their case.
func distance(from, to string) int {
	a, b := []rune(strings.ToLower(from)), []rune(strings.ToLower(to))
	older, old, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := 1; i <= len(a); i++ {
		older, old, row = old, row, older
		row[0] = i
		for j := 1; j <= len(b); j++ {
			row[j] = min(old[j], row[j-1], old[j-1]) + 1
			if a[i-1] == b[j-1] {
				row[j] = min(row[j], old[j-1])
			}
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				row[j] = min(row[j], older[j-2]+1)
			}
		}
	}
	return row[len(b)]
}
