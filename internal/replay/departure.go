package replay

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"
)

// A Kind is a way to leave a recording.
type Kind string

// The kinds.
const (
	Differs     Kind = ""              // a request says something else than was recorded
	NoReplyLeft Kind = "no_reply_left" // the agent goes on where the recording ends
	CutShort    Kind = "cut_short"     // the same, in a recording that was too large to keep whole
	EndedEarly  Kind = "ended_early"   // the recording goes on where the agent ends
)

// A Departure says where a replay left its recording. Its texts come from redacted requests.
type Departure struct {
	Kind   Kind
	Turn   int    // as the recording numbers it, where it has that turn
	Thread string // empty for the main conversation

	// For Differs: the part of the request, the line in it from 1, and an excerpt of each side. Line is 0 when one
	// side lacks the part.
	Part          string
	Line          int
	Recorded, Now string
}

func (d Departure) at(recordedTurn, turnsSoFar int, thread string) Departure {
	d.Turn, d.Thread = cmp.Or(recordedTurn, turnsSoFar+1), thread
	return d
}

// String gives one line.
func (d Departure) String() string {
	where := fmt.Sprintf("turn %d", d.Turn)
	if d.Thread != "" {
		where += " (sub-agent " + shorten(d.Thread, 0) + ")"
	}
	switch d.Kind {
	case NoReplyLeft:
		return where + ": the recording has no reply left"
	case CutShort:
		return where + ": the recording was cut short, and has no reply left"
	case EndedEarly:
		return where + ": the agent ended without asking for this recorded reply"
	}
	where += ", " + shorten(d.Part, 0)
	if d.Line > 0 {
		where += fmt.Sprintf(", line %d", d.Line)
	}
	quote := func(text string) string {
		if text == "" {
			return "nothing"
		}
		return `"` + text + `"`
	}
	return fmt.Sprintf("%s: recorded %s, now %s", where, quote(d.Recorded), quote(d.Now))
}

// shorten gives the text round a byte of it, fit to print on one line.
func shorten(text string, at int) string {
	const before, most = 30, 100
	start := max(0, min(at-before, len(text)-most))
	end := min(len(text), start+most)
	out := strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, strings.ToValidUTF8(text[start:end], ""))
	if start > 0 {
		out = "..." + out
	}
	if end < len(text) {
		out += "..."
	}
	return strings.Clone(out)
}
