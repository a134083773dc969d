package trace

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/ablate/ablate/internal/evidence"
)

func reply(thread, tool, input string) evidence.Message {
	return evidence.Message{From: evidence.Model, Turn: 1, Thread: thread, Calls: []evidence.Call{{Tool: tool, Input: json.RawMessage(input)}}}
}

func TestSubAgentsThatRunAtOnceAreKeptApart(t *testing.T) {
	steps := Of([]evidence.Message{
		{From: evidence.User, Text: "Go."}, {From: evidence.Model, Text: "a title"},
		reply("", "m1", "{}"), reply("a", "a1", "{}"), reply("b", "b1", "{}"), reply("", "m2", "{}"),
		reply("a", "a2", "{}"), reply("b", "b2", "{}"), reply("a", "a3", "{}"), reply("", "m3", "{}"),
	}, nil)
	var got []string
	for _, s := range steps {
		got = append(got, s.Tool)
	}
	if want := []string{"m1", "a1", "a2", "a3", "b1", "b2", "m2", "m3"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// A word is a reply, as its thread, a colon and its calls; or a hand-off, as its call, > and the thread.
func TestASubAgentsStepsFollowTheirCallWheneverTheyCame(t *testing.T) {
	for want, arrivals := range map[string][]string{
		"spawn a1 a2 wait end": { // in the background
			":spawn spawn>a a:a1 :wait a:a2 :end", ":spawn :wait spawn>a a:a1 a:a2 :end", ":spawn spawn>a a:a1 a:a2 :wait :end",
			"spawn>a a:a1 :spawn :wait a:a2 :end",
		},
		"x y a1 a2 b1 end": { // side by side
			":x,y x>a a:a1 y>b b:b1 a:a2 :end", ":x,y y>b x>a b:b1 a:a1 a:a2 :end",
		},
		"x a1 b1 a2 m end": { // one within another
			":x x>a a:a1 a1>b b:b1 a:a2 :m :end", ":x :m x>a a:a1 a:a2 a1>b b:b1 :end",
		},
		"x a1 m again a2 end": { // asked again
			":x x>a a:a1 :m :again again>a a:a2 :end", ":x :m x>a a:a1 :again :end again>a a:a2",
		},
		"m a1 b1": { // no step is lost to a call that is not there, or to a circle
			":m gone>a a:a1 gone>b b:b1", ":m b1>a a:a1 a1>b b:b1",
		},
	} {
		for _, arrival := range arrivals {
			var messages []evidence.Message
			var events []evidence.Event
			for i, word := range strings.Fields(arrival) {
				if call, thread, ok := strings.Cut(word, ">"); ok {
					events = append(events, evidence.Event{Type: evidence.EventHandoff, Call: call, Thread: thread})
					continue
				}
				thread, calls, _ := strings.Cut(word, ":")
				m := evidence.Message{From: evidence.Model, Turn: i + 1, Thread: thread}
				for call := range strings.SplitSeq(calls, ",") {
					m.Calls = append(m.Calls, evidence.Call{Key: call, Tool: call})
				}
				messages, events = append(messages, m), append(events, evidence.Event{Type: evidence.EventTurn, Turn: m.Turn, Thread: thread})
			}
			var got []string
			for _, s := range Of(messages, events) {
				got = append(got, s.Tool)
			}
			if strings.Join(got, " ") != want {
				t.Errorf("%s: got %v, want %s", arrival, got, want)
			}
		}
	}
}

func TestTrialsPartAtTheFirstOtherAction(t *testing.T) {
	ls := reply("", "Bash", `{"command": "ls", "description": "List"}`)
	for _, c := range []struct {
		name  string
		other []evidence.Message
		want  int
	}{
		{"another caption and order of keys", []evidence.Message{ls, reply("", "Bash", `{"description":"Look","command":"ls"}`)}, -1},
		{"another command", []evidence.Message{ls, reply("", "Bash", `{"command": "ls -l"}`)}, 1},
		{"another tool", []evidence.Message{reply("", "Shell", `{"command": "ls"}`), ls}, 0},
		{"an earlier end", []evidence.Message{ls}, 1},
		{"a later end", []evidence.Message{ls, ls, ls}, 2},
	} {
		if got := Parting(Of([]evidence.Message{ls, ls}, nil), Of(c.other, nil)); got != c.want {
			t.Errorf("%s: got %d, want %d", c.name, got, c.want)
		}
	}
}
