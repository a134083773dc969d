package detail

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/evidence/trace"
)

// An Event is one in a line of words.
type Event struct {
	Seq     int     `json:"seq"`
	Seconds float64 `json:"seconds"`
	Type    string  `json:"type"`
	Basis   string  `json:"basis"`
	Role    string  `json:"role,omitempty"`
	Text    string  `json:"text,omitempty"`
}

// addEvents keeps the first ones, and all that a finding cites.
func (l Limits) addEvents(d *Trial, events []evidence.Event) {
	cited := map[int]bool{}
	for _, f := range d.Findings {
		for _, seq := range f.Events {
			cited[seq] = true
		}
	}
	for i, e := range events {
		if i >= l.Items && !cited[e.Seq] {
			continue
		}
		event := Event{Seq: e.Seq, Type: e.Type, Basis: e.Basis, Role: show(e.Role, maxName), Text: show(describe(e), 2*maxName)}
		if !e.Time.IsZero() && !events[0].Time.IsZero() {
			event.Seconds = float64(e.Time.Sub(events[0].Time).Milliseconds()/100) / 10
		}
		d.Events = append(d.Events, event)
	}
	if len(d.Events) < len(events) {
		d.Gaps["events"] = fmt.Sprintf("These are %d of %d events: the first, and those that findings cite.", len(d.Events), len(events))
	}
}

func describe(e evidence.Event) string {
	when := func(holds bool, text string) string { return map[bool]string{true: text}[holds] }
	parts := []string{
		when(e.Type == evidence.EventTurn, fmt.Sprint(e.Turn)), e.Model, when(e.To != "", "to "+e.To), e.Server, e.Tool, e.Hook,
		trace.Step{Call: evidence.Call{Input: e.Input}}.Subject(), e.Host, when(len(e.Args) == 0, e.Path), strings.Join(e.Args, " "),
		strings.Join(e.Tools, ", "), e.Name, when(e.Place != "", "in "+e.Place), when(e.Failed, "(failed)"), when(e.Gone, "(gone)"), e.Detail, e.Text,
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " ")
}
