package secret

import (
	"bytes"
	"io"
)

type swap struct {
	name     string
	from, to []byte
}

// A replacer makes swaps in a stream. It holds back as much as could be the start of a match.
type replacer struct {
	w       io.Writer
	swaps   []swap
	note    func(name string)
	longest int
	held    []byte
}

func newReplacer(w io.Writer, swaps []swap, note func(string)) *replacer {
	r := &replacer{w: w, swaps: swaps, note: note}
	for _, s := range swaps {
		r.longest = max(r.longest, len(s.from))
	}
	return r
}

func (r *replacer) Write(p []byte) (int, error) {
	if len(r.swaps) == 0 {
		return r.w.Write(p)
	}
	r.held = append(r.held, p...)
	return len(p), r.flush(len(r.held) - r.longest + 1)
}

func (r *replacer) Close() error { return r.flush(len(r.held)) }

// flush writes out the held bytes before limit, and any match that starts among them. Of two matches the earlier
// wins, then the longer.
func (r *replacer) flush(limit int) error {
	if limit <= 0 {
		return nil
	}
	next := make([]int, len(r.swaps)) // where each swap matches next, so that none scans a byte twice
	for i := range next {
		next[i] = -1
	}
	var out []byte
	done := 0
	for {
		best := -1
		for i, s := range r.swaps {
			if next[i] < done {
				next[i] = len(r.held)
				if at := bytes.Index(r.held[done:], s.from); at >= 0 {
					next[i] = done + at
				}
			}
			if next[i] < limit && (best < 0 || next[i] < next[best] ||
				next[i] == next[best] && len(s.from) > len(r.swaps[best].from)) {
				best = i
			}
		}
		if best < 0 {
			break
		}
		out = append(append(out, r.held[done:next[best]]...), r.swaps[best].to...)
		done = next[best] + len(r.swaps[best].from)
		if r.note != nil {
			r.note(r.swaps[best].name)
		}
	}
	limit = max(limit, done)
	out = append(out, r.held[done:limit]...)
	r.held = append(r.held[:0], r.held[limit:]...)
	_, err := r.w.Write(out)
	return err
}
