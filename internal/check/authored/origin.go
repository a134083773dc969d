package authored

import (
	"cmp"
	"crypto/sha256"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/tree"
)

// trace sets aside the new files that are given ones, moved or copied, and lists what each of the others may come from.
func (f *finder) trace() {
	fresh := map[[sha256.Size]byte]bool{}
	for _, e := range f.left {
		if old, ok := f.Start[e.path]; ok && old.Kind == tree.File {
			e.origins = []string{e.path}
		} else {
			fresh[e.sum] = false
		}
	}
	if len(fresh) == 0 {
		return
	}
	for _, stamp := range f.Start {
		if _, ok := fresh[stamp.Sum]; ok {
			fresh[stamp.Sum] = true
		}
	}
	went := map[[sha256.Size]byte][]string{}
	for _, name := range slices.Sorted(maps.Keys(f.gone)) {
		went[f.Start[name].Sum] = append(went[f.Start[name].Sum], name)
	}
	f.left = slices.DeleteFunc(f.left, func(e *edit) bool {
		if e.origins != nil {
			return false
		}
		if fresh[e.sum] {
			if names := went[e.sum]; len(names) > 0 {
				delete(f.gone, names[0])
				went[e.sum] = names[1:]
			}
			f.moved++
			return true
		}
		// A project that was copied into a folder has its files' old paths at the end of their new ones.
		for _, rest, more := strings.Cut(e.path, "/"); more; _, rest, more = strings.Cut(rest, "/") {
			if old, ok := f.Start[rest]; ok && old.Kind == tree.File && old.Size <= largestFile && f.counts(rest) {
				e.origins = []string{rest}
				break
			}
		}
		return false
	})
}

// A line that more files than this have says nothing of where one came from.
const commonLine = 16

// pair gives each file the given one of which it is a later version, if there is one: that at its path, or else the most
// alike of its origins and the files that went.
func (f *finder) pair() map[*edit]string {
	holders := map[uint64][]string{} // of each line, among the files that went
	for _, name := range slices.Sorted(maps.Keys(f.gone)) {
		if old := f.old[name]; old != nil {
			for line := range tally(old.lines) {
				holders[line] = append(holders[line], name)
			}
		}
	}
	type match struct {
		e      *edit
		origin string
		shared int
	}
	var matches []match
	origins := map[*edit]string{}
	for _, e := range f.left {
		if slices.Contains(e.origins, e.path) {
			origins[e] = e.path
			continue
		}
		votes := map[string]int{}
		for line := range tally(e.lines) {
			if names := holders[line]; len(names) <= commonLine {
				for _, name := range names {
					votes[name]++
				}
			}
		}
		likely := slices.SortedFunc(maps.Keys(votes), func(a, b string) int { return cmp.Or(votes[b]-votes[a], strings.Compare(a, b)) })
		for _, name := range slices.Concat(e.origins, likely[:min(len(likely), 3)]) {
			if shared := f.likeness(e, name); shared > 0 {
				matches = append(matches, match{e, name, shared})
			}
		}
	}
	slices.SortStableFunc(matches, func(a, b match) int { return b.shared - a.shared })
	taken := map[string]bool{}
	for _, m := range matches {
		if origins[m.e] == "" && !taken[m.origin] {
			origins[m.e], taken[m.origin] = m.origin, true
		}
	}
	return origins
}

// likeness counts the lines that a file shares with a given one. It is 0 if that is under half of the longer, or of the
// given one where they have the same name.
func (f *finder) likeness(e *edit, name string) (shared int) {
	old := f.old[name]
	if old == nil || len(old.lines) > 4*len(e.lines) {
		return 0
	}
	had, has, before, after := tally(old.lines), tally(e.lines), 0, 0
	for line, n := range had {
		shared, before = shared+min(n, has[line]), before+n
	}
	for _, n := range has {
		after += n
	}
	if 2*shared < before || 2*shared < after && path.Base(name) != path.Base(e.path) {
		return 0
	}
	return shared
}

// tally counts how often each line occurs, but for the blank ones.
func tally(lines []uint64) map[uint64]int {
	counts := make(map[uint64]int, len(lines))
	for _, line := range lines {
		counts[line]++
	}
	delete(counts, blank)
	return counts
}
