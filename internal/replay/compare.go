package replay

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"strings"
)

// A matcher compares texts, and remembers what it has learnt from those that matched.
type matcher struct {
	ids ids
	// alike holds the pairs of texts that differ only in noise. Each request repeats those of all before it.
	alike map[[sha256.Size]byte]bool
}

func newMatcher() *matcher { return &matcher{ids: ids{}, alike: map[[sha256.Size]byte]bool{}} }

func (m *matcher) keep(learnt *matcher) {
	maps.Copy(m.ids, learnt.ids)
	maps.Copy(m.alike, learnt.alike)
}

type comparison struct {
	first     *Departure // nil when the requests match
	differing int        // parts
	sameReply bool       // the last reply is the same
	learnt    *matcher   // which holds only if this is the request that is served
}

// compare takes all of a side call as output, since those quote the conversation.
func (m *matcher) compare(recorded, now *view, side bool) comparison {
	c := comparison{learnt: &matcher{ids: m.ids.clone(), alike: map[[sha256.Size]byte]bool{}}}
	for s := range recorded.sections {
		a, b := recorded.sections[s], now.sections[s]
		for i := range max(len(a), len(b)) {
			var d *Departure
			switch {
			case i >= len(a):
				d = &Departure{Part: b[i].name, Now: shorten(b[i].text, 0)}
			case i >= len(b):
				d = &Departure{Part: a[i].name, Recorded: shorten(a[i].text, 0)}
			default:
				old := a[i]
				old.output = old.output || side
				d = m.differ(old, b[i], c.learnt)
			}
			if d != nil {
				if c.differing++; c.first == nil {
					c.first = d
				}
			}
		}
	}
	if recorded.lastReply >= 0 && now.lastReply >= 0 {
		c.sameReply = m.differ(recorded.sections[1][recorded.lastReply], now.sections[1][now.lastReply], c.learnt) == nil
	}
	return c
}

// differ gives the first line of a part that differs by more than noise, or nil.
func (m *matcher) differ(recorded, now part, learnt *matcher) *Departure {
	if recorded.role != now.role {
		return &Departure{Part: now.name, Recorded: shorten(recorded.role+": "+recorded.text, 0), Now: shorten(now.role+": "+now.text, 0)}
	}
	if recorded.text == now.text {
		return nil
	}
	pair := sha256.Sum256(fmt.Appendf(nil, "%t %d %s%s", recorded.output, len(recorded.text), recorded.text, now.text))
	if m.alike[pair] {
		return nil
	}
	a, b := lines(recorded.text), lines(now.text)
	found, inLog := learnt.ids.clone(), false
	for i := range max(len(a), len(b)) {
		var old, line string
		if i < len(a) {
			old = a[i]
		}
		if i < len(b) {
			line = b[i]
		}
		inLog = old != "" && (inLog || old == "Recent commits:")
		if at, same := sameButForNoise(old, line, place{recorded.output, inLog}, found); !same {
			return &Departure{Part: now.name, Line: i + 1, Recorded: shorten(old, at[0]), Now: shorten(line, at[1])}
		}
	}
	learnt.ids, learnt.alike[pair] = found, true
	return nil
}

// lines also breaks at an escaped line break, since Codex gives a command's output as a JSON string.
func lines(text string) []string { return strings.Split(strings.ReplaceAll(text, `\n`, "\n"), "\n") }
