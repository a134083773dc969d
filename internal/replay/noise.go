package replay

import "github.com/ablate/ablate/internal/noise"

// A place is where a line stands.
type place struct {
	output bool // see part
	log    bool // in a list of commits
}

// sameButForNoise compares a recorded line with a new one, and notes the ids that have changed. If the lines differ, it
// says about where in each.
func sameButForNoise(recorded, now string, in place, ids ids) (at [2]int, same bool) {
	if recorded == now {
		return at, true
	}
	// A known id may turn up where no rule would find it.
	if at, same = align(recorded, now, in, ids); !same {
		if renamed := ids.inText(recorded); renamed != recorded {
			_, same = align(renamed, now, in, ids)
		}
	}
	return at, same
}

func align(recorded, now string, in place, ids ids) (at [2]int, same bool) {
	find := noise.InProse
	if in.output {
		find = noise.InOutput
	}
	a, b := find().Spans(recorded), find().Spans(now)
	var found [][3]string
	for i := 0; i < len(a) && i < len(b) && a[i].Class == b[i].Class; i++ {
		old, value := recorded[a[i].Start:a[i].End], now[b[i].Start:b[i].End]
		if recorded[at[0]:a[i].Start] != now[at[1]:b[i].Start] || old != value && !fits(a[i].Class, old, value, in) {
			break
		}
		at, found = [2]int{a[i].End, b[i].End}, append(found, [3]string{string(a[i].Class), old, value})
	}
	if recorded[at[0]:] != now[at[1]:] {
		for at[0] < len(recorded) && at[1] < len(now) && recorded[at[0]] == now[at[1]] {
			at[0], at[1] = at[0]+1, at[1]+1
		}
		return at, false
	}
	for _, f := range found {
		ids.learn(noise.Class(f[0]), f[1], f[2])
	}
	return at, true
}

// fits reports whether two values that differ can be the same piece of noise.
func fits(c noise.Class, a, b string, in place) bool {
	switch c {
	case noise.Hash:
		return len(a) == len(b) && (in.log && (len(a) <= 12 || len(a) == 40) || in.output && c.Admits(a, b))
	case noise.Random:
		return a[0] == b[0] && c.Admits(a, b)
	}
	return true
}
