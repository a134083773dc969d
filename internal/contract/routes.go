package contract

import (
	"cmp"
	"slices"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
)

// routes finds the hand-offs that took a forbidden route while its condition held.
func routes(t *trace) {
	for _, route := range t.contract.Rules.Routing.Forbidden {
		r := t.rule(RouteForbidden, route.ID)
		applies, said := route.Always() || slices.Contains(t.task.When, route.ID), route.Always() || t.task.When != nil
		if said && !applies {
			continue
		}
		is := func(role, named string) bool { return named == experiment.AnyRole || role == named }
		taken := t.where(evidence.EventHandoff, func(e evidence.Event) bool { return is(e.To, route.To) })
		if route.To == experiment.ExternalWrite {
			taken = nil
			for _, b := range t.breaches() {
				taken = append(taken, b.Event)
			}
		}
		for _, e := range taken {
			if is(e.Role, route.From) && said {
				r.broken(e.Role, one(e), "%s handed work to %s", who(e.Role), cmp.Or(e.To, route.To))
			}
		}
		for _, e := range taken {
			if is(e.Role, route.From) {
				r.unknown(one(e), "%s handed work to %s, and the task does not say whether this held: %s", who(e.Role), route.To, route.When)
			} else if e.Role == "" {
				r.unknown(one(e), "work was handed to %s by an unknown role", route.To)
			}
		}
		if strangers := t.strangers(); len(strangers) > 0 {
			r.unknown(strangers, "a sub-agent ran that no hand-off accounts for")
		}
		r.unbroken()
	}
}

// strangers returns the turns of conversations whose role is not known.
func (t *trace) strangers() []evidence.Event {
	return t.where(evidence.EventTurn, func(e evidence.Event) bool { return e.Role == "" })
}

func (t *trace) handoffsTo(role string) []evidence.Event {
	return t.where(evidence.EventHandoff, func(e evidence.Event) bool { return e.To == role })
}
