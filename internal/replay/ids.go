package replay

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/noise"
	"github.com/ablate/ablate/internal/wire"
)

// ids maps what the recorded run called a thing to what this run does. A recorded reply that resumes a sub-agent or
// kills a process has to name the one that now exists.
type ids map[id]string

type id struct {
	class noise.Class
	old   string
}

func (m ids) clone() ids { return maps.Clone(m) }

func (m ids) learn(c noise.Class, old, now string) {
	const shortest, most = 6, 10_000 // a shorter name may be a word
	switch {
	case c == noise.Ignored || old == now || len(m) >= most:
	case c == noise.Process || c == noise.Session || c == noise.Port:
		m[id{c, old}] = now
	case len(old) >= shortest:
		m[id{noise.Named, old}] = now
	}
}

// inText replaces the names that stand as whole words, and the numbers that are labelled.
func (m ids) inText(text string) string {
	type swap struct {
		start, end int
		with       string
	}
	var swaps []swap
	numbers := false
	for key, now := range m {
		for at := 0; ; {
			i := strings.Index(text[at:], key.old)
			if i < 0 {
				break
			}
			if key.class != noise.Named {
				numbers = true
				break
			}
			start := at + i
			if at = start + len(key.old); isWord(text, start, at) {
				swaps = append(swaps, swap{start, at, now})
			}
		}
	}
	if numbers {
		for _, s := range noise.Numbers().Spans(text) {
			if now, ok := m[id{s.Class, text[s.Start:s.End]}]; ok {
				swaps = append(swaps, swap{s.Start, s.End, now})
			}
		}
	}
	slices.SortFunc(swaps, func(a, b swap) int { return cmp.Or(a.start-b.start, b.end-a.end) })
	var out strings.Builder
	at := 0
	for _, s := range swaps {
		if s.start >= at {
			out.WriteString(text[at:s.start] + s.with)
			at = s.end
		}
	}
	return out.String() + text[at:]
}

// isWord takes an escape such as \n for the space that it stands for.
func isWord(text string, start, end int) bool {
	inWord := func(i int) bool {
		return i >= 0 && i < len(text) && (text[i] >= '0' && text[i] <= '9' || text[i]|0x20 >= 'a' && text[i]|0x20 <= 'z')
	}
	return (!inWord(start-1) || start >= 2 && text[start-2] == '\\') && !inWord(end)
}

// rename puts this run's ids in a reply, and reports whether that changed it. No id holds what JSON would escape.
func (m ids) rename(reply *wire.Reply) (changed bool) {
	text := m.inText(reply.Text)
	changed, reply.Text = text != reply.Text, text
	for i, c := range reply.Calls {
		input := m.inText(string(c.Input))
		changed, reply.Calls[i].Input = changed || input != string(c.Input), []byte(input)
	}
	return changed
}
