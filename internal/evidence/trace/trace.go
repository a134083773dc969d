// Package trace reads a trial as the steps that its agent took, and finds where two trials part.
package trace

import (
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/noise"
	"github.com/ablate/ablate/internal/plainjson"
)

// A Step is a tool call, or a reply that has none.
type Step struct {
	Turn   int
	Thread string
	Role   string // of a sub-agent, where that is known
	Text   string // what the model said; only the first step of a reply has it
	Tokens int64  // of the reply, likewise; 0 if they are not known
	// Call has no Tool if the step is a reply. A server's tool has ablate's name for it.
	evidence.Call
}

// Read returns a trial's steps, and its events.
func Read(t *evidence.Trial) ([]Step, []evidence.Event, error) {
	events, err := t.Events()
	if err != nil {
		return nil, nil, err
	}
	conversation, err := t.Conversation()
	return Of(conversation, events), events, err
}

// captions are the arguments in which a model only says what a call is for.
var captions = []string{"description", "justification", "explanation", "instruction"}

// Action is the same for two steps that did the same. What the model said beside a call does not count.
func (s Step) Action() string {
	if s.Tool == "" {
		return evidence.Hash(strings.TrimSpace(s.Text))
	}
	return evidence.Hash(s.Tool, s.arguments())
}

// Gist is the same for two steps that did the same but for times and made-up ids. It is far slower than Action.
func (s Step) Gist() string {
	if s.Tool == "" {
		return evidence.Hash(noise.InOutput().Blank(strings.TrimSpace(s.Text)))
	}
	text := string(plainjson.Line(s.arguments()))
	return evidence.Hash(s.Tool, noise.InCall().Blank(strings.ReplaceAll(text, `\n`, "\n")))
}

func (s Step) arguments() (input any) {
	decoder := json.NewDecoder(strings.NewReader(string(s.Input)))
	decoder.UseNumber()
	_ = decoder.Decode(&input) // a call may have none
	if arguments, ok := input.(map[string]any); ok && !strings.HasPrefix(s.Tool, "mcp__") {
		for _, name := range captions {
			if len(arguments) > 1 {
				delete(arguments, name)
			}
		}
	}
	return input
}

// subjects are the arguments that say what a call is about, the most telling first.
var subjects = []string{
	"command", "cmd", "keystrokes", "pattern", "query", "file_path", "filePath", "absolute_path", "path", "url",
	"skill", "subagent_type", "agent_type", "name", "description",
}

// Subject says what a call is about: its command, its file, or else all its input.
func (s Step) Subject() string {
	input := gjson.ParseBytes(s.Input)
	for _, name := range subjects {
		switch value := input.Get(name); {
		case value.IsArray():
			var words []string
			for _, word := range value.Array() {
				words = append(words, word.String())
			}
			return strings.Join(words, " ")
		case value.String() != "":
			return value.String()
		}
	}
	return input.String()
}

// Parting returns the index of the first step in which two trials differ by more than noise, or -1 if none does. It is the length of the
// shorter one if that only ends sooner.
func Parting(a, b []Step) int {
	for i := range min(len(a), len(b)) {
		if a[i].Action() != b[i].Action() && (a[i].Tool != b[i].Tool || a[i].Gist() != b[i].Gist()) {
			return i
		}
	}
	if len(a) == len(b) {
		return -1
	}
	return min(len(a), len(b))
}
