package study

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/aymanbagabas/go-udiff/lcs"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/evidence/trace"
)

// A Difference is an act that two trials do not share.
type Difference struct {
	Change    string `json:"change" enum:"added,removed,changed"`
	In        string `json:"in,omitempty" enum:"content,role,result,order" doc:"What changed."`
	Baseline  *Act   `json:"baseline,omitempty"`
	Candidate *Act   `json:"candidate,omitempty"`
}

// The changes.
const (
	added     = "added"
	removed   = "removed"
	changed   = "changed"
	unchanged = "unchanged"
)

// Counts are of acts.
type Counts struct {
	Added     int `json:"added"`
	Removed   int `json:"removed"`
	Changed   int `json:"changed"`
	Unchanged int `json:"unchanged"`
	Noise     int `json:"unchanged_but_for_noise" doc:"Those of the unchanged that differ in times or made-up ids."`
}

func (c *Counts) add(o Counts) {
	*c = Counts{c.Added + o.Added, c.Removed + o.Removed, c.Changed + o.Changed, c.Unchanged + o.Unchanged, c.Noise + o.Noise}
}

// An aligner sets traces against each other. It keeps the gists by hash, since those are slow to find.
type aligner map[string]string

func (g aligner) gist(a *Act) string {
	if g[a.Hash] == "" {
		g[a.Hash] = a.gist()
	}
	return g[a.Hash]
}

// key is the same for acts that are.
func (g aligner) key(a *Act) string { return fmt.Sprint(g.content(a), a.failed, a.Role) }

// content passes over noise, but a long act is searched for that only once it has found no equal.
func (g aligner) content(a *Act) string {
	const long = 1 << 10
	if a.size < long {
		return g.gist(a)
	}
	return a.Hash
}

// knownRoles returns two trials' events with no role for any that is unattributed in either. While roles work side by
// side, it is chance whether an event can be told to be one's.
func (g aligner) knownRoles(a, b []*Act) ([]*Act, []*Act) {
	all, unknown := slices.Concat(a, b), map[string]bool{}
	for _, act := range all {
		if act.Role == "" {
			unknown[g.content(act)] = true
		}
	}
	for i, act := range all {
		if act.Role != "" && unknown[g.content(act)] {
			all[i] = new(*act)
			all[i].Role = ""
		}
	}
	return all[:len(a):len(a)], all[len(a):]
}

// An alignment is what two trials share, and what not.
type alignment struct {
	Counts
	differences []Difference
	parting     *Difference
}

func (al *alignment) same(a, b *Act) {
	if al.Unchanged++; a.Hash != b.Hash {
		al.Noise++
	}
}

func (g aligner) align(a, b *record) (al alignment) {
	names := slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(a.sequences)), maps.Keys(b.sequences))))
	seen := a.blind == "" && b.blind == ""
	for _, name := range slices.Compact(names) {
		if name == stepSequence {
			g.sequence(&al, a.sequences[name], b.sequences[name])
		} else if seen {
			before, after := g.knownRoles(a.sequences[name], b.sequences[name])
			g.sequence(&al, before, after)
		}
	}
	if seen {
		before, after := g.knownRoles(a.others, b.others)
		g.settle(&al, g.distinct(before), g.distinct(after), false)
	}
	slices.SortStableFunc(al.differences, func(x, y Difference) int {
		return inOrder(cmp.Or(x.Candidate, x.Baseline), cmp.Or(y.Candidate, y.Baseline))
	})
	if i := trace.Parting(a.steps, b.steps); i >= 0 {
		al.parting = &Difference{Change: changed, In: "content"}
		if i < len(a.steps) {
			al.parting.Baseline = a.sequences[stepSequence][i]
		} else {
			al.parting = &Difference{Change: added}
		}
		if i < len(b.steps) {
			al.parting.Candidate = b.sequences[stepSequence][i]
		} else {
			al.parting.Change, al.parting.In = removed, ""
		}
	} else if len(al.differences) > 0 {
		al.parting = &al.differences[0]
	}
	return al
}

func (g aligner) keys(acts []*Act) (keys []string) {
	for _, a := range acts {
		keys = append(keys, g.key(a))
	}
	return keys
}

func (g aligner) distinct(acts []*Act) []*Act {
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Clone(acts), func(a *Act) bool {
		again := seen[g.key(a)]
		seen[g.key(a)] = true
		return again
	})
}

// sequence takes the longest common subsequence for unchanged.
func (g aligner) sequence(al *alignment, a, b []*Act) {
	var gone, come []*Act
	i, j := 0, 0
	for _, d := range append(lcs.DiffLines(g.keys(a), g.keys(b)), lcs.Diff{Start: len(a), End: len(a), ReplStart: len(b), ReplEnd: len(b)}) {
		for ; i < d.Start; i, j = i+1, j+1 {
			al.same(a[i], b[j])
		}
		// Long acts that differ by noise alone stand in the same place.
		for ; i < d.End && j < d.ReplEnd && g.equal(a[i], b[j]); i, j = i+1, j+1 {
			al.same(a[i], b[j])
		}
		gone, come, i, j = append(gone, a[i:d.End]...), append(come, b[j:d.ReplEnd]...), d.End, d.ReplEnd
	}
	g.settle(al, gone, come, true)
}

func (g aligner) equal(a, b *Act) bool {
	return a.Role == b.Role && a.failed == b.failed && (a.Hash == b.Hash || a.family == b.family && g.gist(a) == g.gist(b))
}

// settle pairs the acts that are left: first those that are the same, then those of the same content, and then the
// nth of each family.
func (g aligner) settle(al *alignment, gone, come []*Act, ordered bool) {
	for _, by := range []func(*Act) string{g.key, func(a *Act) string { return a.Hash }, func(a *Act) string { return a.family }} {
		waiting, paired := map[string][]*Act{}, map[*Act]bool{}
		for _, a := range gone {
			waiting[by(a)] = append(waiting[by(a)], a)
		}
		for _, b := range come {
			if queue := waiting[by(b)]; len(queue) > 0 {
				waiting[by(b)], paired[queue[0]], paired[b] = queue[1:], true, true
				g.pair(al, queue[0], b, ordered)
			}
		}
		taken := func(a *Act) bool { return paired[a] }
		gone, come = slices.DeleteFunc(gone, taken), slices.DeleteFunc(come, taken)
	}
	for _, a := range gone {
		al.Removed, al.differences = al.Removed+1, append(al.differences, Difference{Change: removed, Baseline: a})
	}
	for _, b := range come {
		al.Added, al.differences = al.Added+1, append(al.differences, Difference{Change: added, Candidate: b})
	}
}

func (g aligner) pair(al *alignment, a, b *Act, ordered bool) {
	d := Difference{changed, "order", a, b}
	switch {
	case a.Hash != b.Hash && g.gist(a) != g.gist(b):
		d.In = "content"
	case a.Role != b.Role:
		d.In = "role"
	case a.failed != b.failed:
		d.In = "result"
	case !ordered:
		al.same(a, b)
		return
	}
	al.Changed, al.differences = al.Changed+1, append(al.differences, d)
}

// fingerprint is the same for trials that did the same. Only steps have a role in it, since an event's may be unknown by chance.
func (g aligner) fingerprint(r *record) string {
	deeds := func(acts []*Act) (all []string) {
		for _, a := range acts {
			all = append(all, fmt.Sprint(g.content(a), a.failed))
		}
		return all
	}
	all := map[string][]string{"others": slices.Compact(slices.Sorted(slices.Values(deeds(r.others))))}
	for name, acts := range r.sequences {
		all[name] = deeds(acts)
	}
	all[stepSequence] = g.keys(r.sequences[stepSequence])
	return evidence.Hash(all)
}

func (d *Difference) kept() *Difference {
	if d == nil {
		return nil
	}
	return &Difference{d.Change, d.In, d.Baseline.kept(), d.Candidate.kept()}
}

// String words a point at which two trials part.
func (d *Difference) String() string {
	return fmt.Sprintf("the baseline has %s, and the candidate %s", cmp.Or(d.Baseline.String(), "nothing"), cmp.Or(d.Candidate.String(), "nothing"))
}
