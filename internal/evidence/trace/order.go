package trace

import (
	"cmp"

	"github.com/ablate/ablate/internal/evidence"
)

// An errand is the replies of a sub-agent to one call, or a single reply of the main conversation.
type errand struct {
	replies [][]Step
	asked   bool // the call is known
	placed  bool
}

// Of returns the steps of a conversation. The order of threads that run at once is chance, so a sub-agent's steps stand
// together after the reply that asked for them, in the order of its calls. If no call is known, they stand where they began.
func Of(conversation []evidence.Message, events []evidence.Event) (steps []Step) {
	errands, byCall := errandsOf(conversation, events)
	var place func(*errand)
	place = func(e *errand) {
		if e.placed {
			return
		}
		e.placed = true
		for _, reply := range e.replies {
			steps = append(steps, reply...)
			for _, s := range reply {
				for _, asked := range byCall[s.Key] {
					place(asked)
				}
			}
		}
	}
	for _, e := range errands {
		if !e.asked {
			place(e)
		}
	}
	// A record that is cut or imported may name a call that it does not hold.
	for _, e := range errands {
		place(e)
	}
	return steps
}

// errandsOf returns them in the order in which they began, and by the call that asked for them.
func errandsOf(conversation []evidence.Message, events []evidence.Event) (all []*errand, byCall map[string][]*errand) {
	tools, roles := map[string]string{}, map[string]string{}
	lastCall, callOf := map[string]string{}, map[int]string{} // by thread, and by turn
	for _, e := range events {
		switch {
		case e.Type == evidence.EventToolCall:
			tools[e.Call] = e.Tool
		case e.Type == evidence.EventHandoff && e.Thread != "":
			lastCall[e.Thread] = e.Call
		case e.Type == evidence.EventTurn && e.Thread != "":
			roles[e.Thread], callOf[e.Turn] = cmp.Or(e.Role, roles[e.Thread]), lastCall[e.Thread]
		}
	}
	byCall = map[string][]*errand{}
	begun := map[[2]string]*errand{}
	for _, m := range conversation {
		if m.From != evidence.Model || m.Turn == 0 {
			continue
		}
		call := callOf[m.Turn]
		e := begun[[2]string{m.Thread, call}]
		if e == nil || m.Thread == "" {
			e = &errand{asked: call != "" && m.Thread != ""}
			if all, begun[[2]string{m.Thread, call}] = append(all, e), e; e.asked {
				byCall[call] = append(byCall[call], e)
			}
		}
		e.replies = append(e.replies, stepsOf(m, roles[m.Thread], tools))
	}
	return all, byCall
}

// stepsOf returns those of one reply. The tools are ablate's names, by call.
func stepsOf(m evidence.Message, role string, tools map[string]string) []Step {
	reply := make([]Step, max(1, len(m.Calls)))
	for i := range reply {
		if reply[i] = (Step{Turn: m.Turn, Thread: m.Thread, Role: role}); i < len(m.Calls) {
			reply[i].Call = m.Calls[i]
			reply[i].Tool = cmp.Or(tools[m.Calls[i].Key], m.Calls[i].Tool)
		}
	}
	if reply[0].Text = m.Text; m.Usage != nil {
		reply[0].Tokens = m.Usage.Total()
	}
	return reply
}
