package agent

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/ablate/ablate/internal/capped"
)

const (
	maxLine    = 8 << 20 // a longer line is passed over
	maxPending = 1 << 12
	maxNotes   = 1 << 10 // in each list of an Outcome
	maxNote    = 1 << 10 // bytes
)

// A dialect follows the events of one agent. It is never called twice at once.
type dialect interface {
	event(gjson.Result)
	progress() Progress
	outcome() Outcome
}

// jsonLines is the Transcript of an agent that prints an event a line.
type jsonLines struct {
	mu      sync.Mutex
	line    []byte
	tooLong bool
	since   time.Time
	dialect dialect
}

func readLines(d dialect) Transcript { return &jsonLines{since: time.Now(), dialect: d} }

func (j *jsonLines) Write(data []byte) (int, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.since = time.Now()
	for piece := range bytes.Lines(data) {
		if j.tooLong = j.tooLong || len(j.line)+len(piece) > maxLine; j.tooLong {
			j.line = nil
		} else {
			j.line = append(j.line, piece...)
		}
		if piece[len(piece)-1] == '\n' {
			j.endLine()
		}
	}
	return len(data), nil
}

func (j *jsonLines) endLine() {
	// gjson's own check recurses without limit, and a line of brackets would overflow the stack.
	if json.Valid(j.line) {
		j.dialect.event(gjson.ParseBytes(j.line))
	}
	j.line, j.tooLong = j.line[:0], false
}

func (j *jsonLines) Progress() Progress {
	j.mu.Lock()
	defer j.mu.Unlock()
	p := j.dialect.progress()
	p.Since = j.since
	return p
}

func (j *jsonLines) Outcome() Outcome {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.endLine()
	return j.dialect.outcome()
}

// clip returns the start of a text as a copy, since a string from gjson keeps its whole line alive.
func clip(text string) string {
	return strings.Clone(strings.ToValidUTF8(text[:min(len(text), maxNote)], ""))
}

// dollars reads a cost. One that no run could have is unknown.
func dollars(v gjson.Result) float64 {
	if v.Num < 0 || v.Num > 1e9 {
		return 0
	}
	return v.Num
}

// note adds to a list that the agent could make endless.
func note[T comparable](list []T, item T) []T {
	if len(list) >= maxNotes || slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

// pending holds the ids of things in progress.
type pending map[string]bool

func (p pending) begin(id string) {
	if len(p) < maxPending {
		p[clip(id)] = true
	}
}

func (p pending) end(id string) { delete(p, clip(id)) }

// An answer gathers a message, which may come in pieces.
type answer struct{ text *capped.Buffer }

func (a *answer) add(piece string) {
	if a.text == nil {
		a.text = capped.NewBuffer(MaxAnswer/2, MaxAnswer/2, nil)
	}
	_, _ = a.text.Write([]byte(piece))
}

// given returns the outcome of an agent whose result this is.
func (a *answer) given() Outcome {
	a.add("")
	return Outcome{Answer: a.text.Text(), Cut: a.text.Cut(), Given: true}
}

// result returns the outcome of an agent whose last message this is. That is no answer unless it ended well.
func (a *answer) result(done bool, claim Claim, trouble string) Outcome {
	if !done || claim != NoTrouble {
		return Outcome{Given: done, Claim: claim, Trouble: trouble}
	}
	return a.given()
}
