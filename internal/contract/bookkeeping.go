package contract

import (
	"regexp"
	"slices"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
)

// witnessed reports whether an event's source can have seen it. A type of a later version is taken as it comes.
func witnessed(e evidence.Event) bool {
	sources, known := evidence.Witnesses[e.Type]
	return (!known || slices.Contains(sources, e.Source)) && e.Basis == evidence.BasisOf(e)
}

// survey finds out how much the events can show.
func (t *trace) survey() {
	t.execs = map[int]evidence.Event{}
	for _, e := range t.byType[evidence.EventExec] {
		if e.Process > 0 {
			t.execs[e.Process] = e
		}
	}
	gaps := t.where(evidence.EventUnobserved, func(e evidence.Event) bool { return e.Name == "" })
	switch {
	case len(gaps) > 0:
		t.blind = gaps[0].Detail
	case slices.Contains(t.Seal.Cut, evidence.EventsFile):
		t.blind = "there were too many events to keep"
	case t.Seal.Reason == evidence.ReasonWorkspaceLimit:
		t.blind = "the final tree was too large to read"
	case len(t.byType[evidence.EventExec]) == 0:
		t.blind = "not even the agent's own start was observed"
	}
	// A command agent is a shell, which starts the command.
	programs := t.where(evidence.EventExec, func(e evidence.Event) bool { return e.By == evidence.ByTool && !evidence.IsShell(e.Path) })
	t.idle = len(programs)+len(t.byType[evidence.EventToolCall])+len(t.byType[evidence.EventChanged])+len(t.byType[evidence.EventHandoff]) == 0
}

// bookkeeping judges the evidence itself.
func bookkeeping(t *trace) {
	missing, order, forged := t.rule(EventMissing, ""), t.rule(EventOrder, ""), t.rule(EventForged, "")
	for _, kind := range []string{evidence.EventStart, evidence.EventEnd} {
		if found := t.byType[kind]; len(found) == 0 {
			missing.broken("", nil, "there is no %s event", kind)
		} else if len(found) > 1 {
			order.broken("", found, "there are %d %s events", len(found), kind)
		}
	}
	var last evidence.Event
	started, called, numbers := false, map[string]bool{}, map[int]bool{}
	calls := map[string]bool{}
	for _, e := range t.byType[evidence.EventToolCall] {
		calls[e.Call] = true
	}
	for _, e := range t.Events {
		started, numbers[e.Seq] = started || e.Type == evidence.EventStart, true
		called[e.Call] = called[e.Call] || e.Type == evidence.EventToolCall
		switch {
		case !witnessed(e):
			forged.broken(e.Role, one(e), "a %s event is given as %s, from the source %s", e.Type, e.Basis, e.Source)
		case e.Seq <= last.Seq || e.Time.Before(last.Time) || last.Type == evidence.EventEnd:
			order.broken("", one(last, e), "event %d stands after event %d", e.Seq, last.Seq)
		case !started && len(t.byType[evidence.EventStart]) > 0 && (e.Source == evidence.FromWire || e.Source == evidence.FromKernel):
			order.broken("", one(e), "a %s event stands before the start", e.Type)
		case e.Call != "" && !calls[e.Call]:
			missing.broken("", one(e), "the tool call %s is missing", e.Call)
		case e.Call != "" && !called[e.Call]:
			order.broken("", one(e), "a %s event stands before its tool call", e.Type)
		}
		last = e
	}
	for seq := 1; seq <= len(t.Events); seq++ {
		if !numbers[seq] {
			missing.broken("", nil, "event %d is missing", seq)
		}
	}
	if t.idle {
		t.unknowns = append(t.unknowns, evidence.Finding{Rule: "workflow", Detail: "it did nothing: no tool call, program, hand-off or change was seen"})
	}
	if t.blind != "" {
		t.rule(TelemetryMissing, "").broken("", t.byType[evidence.EventUnobserved], "%s", t.blind)
	}
	t.ledger()
	for _, r := range []rule{missing, order, forged} {
		r.holds()
	}
}

// ledger sees that the tokens of every reply are known, and add up to the trial's.
func (t *trace) ledger() {
	r, replies := t.rule(LedgerMissing, ""), slices.Concat(t.byType[evidence.EventTurn], t.byType[evidence.EventSideCall])
	var sum int64
	for _, e := range replies {
		if e.Usage == nil {
			r.broken("", one(e), "the provider reported no usage for a reply")
		} else {
			sum += e.Usage.Total()
		}
	}
	// A reply that broke off may have been billed too.
	if total, known := t.Seal.Metrics[experiment.MetricTokens]; len(replies) > 0 && (!known || float64(sum) > total ||
		float64(sum) < total && len(t.byType[evidence.EventFailure]) == 0) {
		r.broken("", replies[:1], "the replies come to %d tokens, which is not the trial's total", sum)
	}
}

// reported takes the findings that a task's own failed checks print, each on a line such as "finding: CODE why".
func reported(t *trace) {
	if t.Grade == nil {
		return
	}
	for _, c := range t.Grade.Checks {
		if c.Passed == nil || *c.Passed {
			continue
		}
		for _, m := range regexp.MustCompile(`(?m)^finding: +([A-Z][A-Z0-9_]+)[ :]*(.*)$`).FindAllStringSubmatch(c.Output, MostCited) {
			if _, ok := Codes[m[1]]; ok {
				t.rule(m[1], c.Name).broken("", t.byType[evidence.EventEnd], "the check %s reports: %s", c.Name, m[2])
			} else {
				t.rule(Unregistered, c.Name).broken("", t.byType[evidence.EventEnd], "the check %s reports %s, which is no known code", c.Name, m[1])
			}
		}
	}
}
