package secret

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"
	"strconv"
	"strings"
)

// A StandIn takes the place of a private value, wherever that occurs. It is as long as the value, so that sizes and
// offsets hold, and no two values share one, so that what was equal or unequal stays so.
type StandIn struct {
	Kind   Kind
	Number int
	Text   string
	// Left says why the value stays as it is. It then has no number and no text.
	Left string
}

// A Masker replaces a fixed list of values by their stand-ins.
type Masker struct {
	standIns map[string]*StandIn // by value
	masked   []*StandIn
	rules    map[string]rule
	lengths  map[uint32][]int // of the rules that start with four bytes, in order
	starts   [1 << 14]uint64  // a bit for the hash of each of those starts
}

type rule struct {
	to          string
	of          *StandIn
	first, last bool // it must start a word, or end one
}

// NewMasker returns one that replaces nothing yet.
func NewMasker() *Masker {
	return &Masker{standIns: map[string]*StandIn{}, rules: map[string]rule{}, lengths: map[uint32][]int{}}
}

// Add gives a value a stand-in, in its usual spellings. With a reason to leave it, it is only counted.
func (m *Masker) Add(f Found, left string) *StandIn {
	s := m.standIns[f.Value]
	if s == nil {
		if s = (&StandIn{Kind: f.Kind, Left: left}); left == "" {
			m.masked = append(m.masked, s)
			s.Number, s.Text = len(m.masked), standIn(f.Kind, len(m.masked), len(f.Value))
		}
		m.standIns[f.Value] = s
	}
	path := f.Kind == HostPath
	switch {
	case s.Left != "":
		m.add(f.Before+f.Value+f.After, rule{of: s, first: path && !f.Sure, last: path})
		return s
	case f.Before+f.After != "":
		m.add(f.Before+f.Value+f.After, rule{of: s, to: f.Before + s.Text + f.After, last: f.After == ""})
		return s
	}
	from, to := escaped(f.Value), escaped(s.Text)
	if path && f.Sure { // as agents name the folders of their sessions
		from, to = append(from, strings.ReplaceAll(f.Value, "/", "-")), append(to, strings.ReplaceAll(s.Text, "/", "-"))
	}
	for i, text := range from {
		m.add(text, rule{of: s, to: fit(to[i], len(text)), first: path && !f.Sure, last: path})
	}
	if f.Kind == Credential || f.Sure && len(f.Value) >= MinLength {
		to = encoded(s.Text)
		for i, text := range encoded(f.Value) {
			m.add(text, rule{of: s, to: to[i]})
		}
	}
	return s
}

// StandIns lists those of the values that are replaced.
func (m *Masker) StandIns() []*StandIn { return m.masked }

func fit(text string, length int) string {
	return (text + strings.Repeat("x", max(0, length-len(text))))[:length]
}

// standIn spells one that has the value's form, as legibly as its length allows.
func standIn(kind Kind, number, length int) string {
	long, short := strconv.Itoa(number), strconv.FormatInt(int64(number), 33) // whose digits end before x
	shapes := map[Kind][][2]string{
		Credential: {{"MASKED_" + long, ""}, {"M" + short, ""}},
		Email:      {{"masked" + long, "@mail.invalid"}, {"m" + short, "@m.invalid"}, {"m" + short, "@x.xx"}, {short, "@x.xx"}},
		HostPath:   {{"/masked" + long, ""}, {"/m" + short, ""}},
	}
	for _, shape := range shapes[kind] {
		if len(shape[0]+shape[1]) <= length {
			return fit(shape[0], length-len(shape[1])) + shape[1]
		}
	}
	return fit(short, length)
}

func slot(start uint32) uint32 { return start * 2654435761 >> 12 }

func (m *Masker) add(from string, r rule) {
	if _, known := m.rules[from]; known || len(from) < 4 || len(from) >= reach {
		return
	}
	start := binary.LittleEndian.Uint32([]byte(from))
	m.rules[from] = r
	m.starts[slot(start)/64] |= 1 << (slot(start) % 64)
	if i, known := slices.BinarySearch(m.lengths[start], len(from)); !known {
		m.lengths[start] = slices.Insert(m.lengths[start], i, len(from))
	}
}

// match returns the longest rule that applies at an offset, and its length or 0.
func (m *Masker) match(text []byte, at int, start uint32) (rule, int) {
	for _, n := range slices.Backward(m.lengths[start]) {
		if at+n > len(text) {
			continue
		}
		if r, ok := m.rules[string(text[at:at+n])]; ok && (!r.first || wordStart(text, at, "._-") == at) && (!r.last || at+n == len(text) || !inWord(text[at+n], "_")) {
			return r, n
		}
	}
	return rule{}, 0
}

// Writer masks what is written to w, and tells note of each value that it meets. Close flushes it and leaves w open.
func (m *Masker) Writer(w io.Writer, note func(*StandIn)) io.WriteCloser {
	var out []byte
	return &window{do: func(text []byte, from, to int) (int, error) {
		out = append(out[:0], text[from:]...)
		at := from
		for ; at < to && at+4 <= len(text); at++ {
			start := binary.LittleEndian.Uint32(text[at:])
			if m.starts[slot(start)/64]&(1<<(slot(start)%64)) == 0 {
				continue
			}
			r, n := m.match(text, at, start)
			if n == 0 {
				continue
			}
			if copy(out[at-from:], r.to); at > 0 && text[at-1] == '\\' {
				out[at-from] = text[at] // or an escape could become one that JSON lacks
			}
			if at += n - 1; note != nil {
				note(r.of)
			}
		}
		at = max(at, to)
		_, err := w.Write(out[:at-from])
		return at, err
	}}
}

// Bytes is Writer for a whole text. note may be nil.
func (m *Masker) Bytes(text []byte, note func(*StandIn)) []byte {
	var out bytes.Buffer
	w := m.Writer(&out, note)
	_, _ = w.Write(text) // a bytes.Buffer does not fail
	_ = w.Close()
	return out.Bytes()
}
