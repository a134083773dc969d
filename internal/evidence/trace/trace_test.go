package trace

import (
	"encoding/json"
	"slices"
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
