package authored

import "slices"

// mostEdits bounds the search for the shortest diff. Only lines that both versions have count towards it.
const mostEdits = 500

// diff marks the lines of after that before lacks, and counts the others.
func diff(before, after []uint64) (fresh []bool, kept int) {
	fresh = slices.Repeat([]bool{true}, len(after))
	if len(before) == 0 {
		return fresh, 0
	}
	had, has := map[uint64]int{}, map[uint64]bool{}
	for _, line := range before {
		had[line]++
	}
	var b []uint64
	var places []int // of b in after
	for i, line := range after {
		if has[line] = true; had[line] > 0 {
			b, places = append(b, line), append(places, i)
		}
	}
	a := slices.DeleteFunc(slices.Clone(before), func(line uint64) bool { return !has[line] })
	keep := func(i int) { fresh[places[i]], kept = false, kept+1 }
	if common(a, b, keep) {
		return fresh, kept
	}
	// So much has changed places that order says nothing.
	for i, line := range b {
		if had[line]--; had[line] >= 0 {
			keep(i)
		}
	}
	return fresh, kept
}

// common calls keep with each place in b of a longest common subsequence, by Myers' method, unless that is too far to seek.
func common(a, b []uint64, keep func(int)) bool {
	var reach [][]int // after d edits, how far in a each diagonal -d, -d+2, ... d has come
	// step returns the diagonal of the round before that leads furthest on the i-th of round d, and where it lands.
	step := func(d, i int) (from, x int) {
		switch {
		case d == 0:
			return 0, 0
		case i == 0 || i < d && reach[d-1][i-1] < reach[d-1][i]:
			return i, reach[d-1][i]
		}
		return i - 1, reach[d-1][i-1] + 1
	}
	for d := 0; d <= mostEdits; d++ {
		reach = append(reach, make([]int, d+1))
		for i := range d + 1 {
			_, x := step(d, i)
			y := x - (2*i - d)
			for x < len(a) && y < len(b) && a[x] == b[y] {
				x, y = x+1, y+1
			}
			if reach[d][i] = x; x < len(a) || y < len(b) {
				continue
			}
			for ; d >= 0; d-- {
				from, x := step(d, i)
				for ; x < reach[d][i]; x++ {
					keep(x - (2*i - d))
				}
				i = from
			}
			return true
		}
	}
	return false
}
