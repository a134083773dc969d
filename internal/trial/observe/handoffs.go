package observe

import (
	"slices"
	"strings"
	"time"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/yamlfile"
)

// A tenure is the time from which a conversation is that of a role.
type tenure struct {
	from         time.Time
	role, caller string
}

// A cast says who each conversation is.
type cast struct {
	main    string
	tenures map[string][]tenure // by thread
}

// at returns no role for a conversation that only claims to be a sub-agent's.
func (c cast) at(thread string, t time.Time) tenure {
	if thread == "" {
		return tenure{role: c.main}
	}
	for _, held := range slices.Backward(c.tenures[thread]) {
		if !t.Before(held.from) {
			return held
		}
	}
	if all := c.tenures[thread]; len(all) > 0 {
		return all[0] // its first request may have failed
	}
	return tenure{}
}

// join ties each sub-agent's conversation to the call that asked for it, and returns the hand-offs that took place.
// A call that the agent refused is none.
func (l *Log) join() (c cast, handoffs []evidence.Event) {
	c = cast{l.watch.Main, map[string][]tenure{}}
	waiting := narrow(l.calls, func(c *call) bool { return c.spawn != nil || c.followUp != nil })
	slices.SortStableFunc(l.visits, func(a, b *visit) int { return a.at.Compare(b.at) })
	for _, v := range l.visits {
		possible := narrow(waiting, func(c *call) bool {
			return c.thread != v.thread && (c.openAt(v.at) || c.from.Before(v.at) && !c.failed)
		})
		hand := func(asked *call, role, text string) {
			waiting = slices.DeleteFunc(waiting, func(c *call) bool { return c == asked })
			t := tenure{v.at, role, c.at(asked.thread, asked.from).role}
			c.tenures[v.thread] = append(c.tenures[v.thread], t)
			handoffs = append(handoffs, evidence.Event{
				Time: v.at.Add(-time.Nanosecond), Source: evidence.FromWire, Type: evidence.EventHandoff,
				Role: t.caller, To: t.role, Call: asked.key, Thread: v.thread, Text: text,
			})
		}
		if role, followUps := c.at(v.thread, v.at).role, l.followUpsOf(v, possible); role != "" && len(followUps) > 0 {
			for _, asked := range followUps {
				hand(asked, role, asked.followUp.Message)
			}
		} else if asked := l.spawnOf(v, narrow(possible, func(c *call) bool { return c.spawn != nil && !v.midway })); asked != nil {
			hand(asked, l.roleOf(asked.spawn.Name), asked.spawn.Prompt)
		} else if v.first {
			c.tenures[v.thread] = append(c.tenures[v.thread], tenure{from: v.at})
		}
	}
	return c, handoffs
}

func narrow(calls []*call, fits func(*call) bool) []*call {
	return slices.DeleteFunc(slices.Clone(calls), func(c *call) bool { return !fits(c) })
}

// followUpsOf returns the calls whose messages a visit brings. A call or its receipt must name the sub-agent. A message
// may be opaque, so a visit that wakes a sub-agent and brings none is that of the latest such call.
func (l *Log) followUpsOf(v *visit, possible []*call) []*call {
	named := narrow(possible, func(c *call) bool {
		return c.followUp != nil && !strings.Contains(c.receipt, l.adapter.Delegation.Undelivered) &&
			(v.handle != "" && c.followUp.Target == v.handle || c.followUp.Target == v.thread || strings.Contains(c.receipt, v.thread))
	})
	if brought := narrow(named, v.brings); len(brought) > 0 || v.midway {
		return brought
	}
	return named[max(0, len(named)-1):]
}

func (l *Log) spawnOf(v *visit, possible []*call) *call {
	told := normal(v.told)
	fitting := narrow(possible, func(c *call) bool {
		if v.handle != "" && c.spawn.Handle != "" {
			return v.first && c.spawn.Handle == v.handle
		}
		return c.spawn.Prompt != "" && strings.Contains(told, normal(c.spawn.Prompt))
	})
	// A hook may have rewritten the prompt.
	if open := narrow(possible, func(c *call) bool { return c.openAt(v.at) }); len(open) > 0 && len(fitting) == 0 && v.first {
		fitting = open
	} else if current := narrow(fitting, func(c *call) bool { return c.openAt(v.at) }); len(current) > 0 {
		fitting = current
	}
	alike := func() bool {
		return !slices.ContainsFunc(fitting, func(c *call) bool { return c.spawn.Name != fitting[0].spawn.Name })
	}
	if !alike() {
		// Two roles were given the same words, or one's are part of the other's.
		system := normal(v.system + v.told)
		defined := narrow(fitting, func(c *call) bool {
			_, body := yamlfile.FrontMatter(l.Definition(c.spawn.Name))
			return normal(body) != "" && strings.Contains(system, normal(body))
		})
		if len(defined) == 0 {
			longest := len(slices.MaxFunc(fitting, func(a, b *call) int { return len(a.spawn.Prompt) - len(b.spawn.Prompt) }).spawn.Prompt)
			defined = narrow(fitting, func(c *call) bool {
				return len(c.spawn.Prompt) == longest && strings.Contains(told, normal(c.spawn.Prompt))
			})
		}
		fitting = defined
	}
	if len(fitting) == 0 || !alike() {
		return nil
	}
	return fitting[0]
}

// roleOf returns the contract's name for a sub-agent, or else its own. A plugin's has the plugin's name before it.
func (l *Log) roleOf(subagent string) string {
	for _, name := range []string{subagent, subagent[strings.LastIndexByte(subagent, ':')+1:]} {
		for _, r := range l.watch.Roles {
			if slices.Contains(r.Names, name) {
				return r.ID
			}
		}
	}
	return subagent
}
