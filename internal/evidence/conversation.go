package evidence

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/ablate/ablate/internal/wire"
)

// Who a message can be from.
const (
	System = "system"
	User   = "user"
	Model  = "model"
)

// A Message is one entry of a trial's conversation, whichever agent and protocol it came from. An imported trial has no
// exchanges, and stores these as the lines of conversation.jsonl.
type Message struct {
	From   string    `json:"from" enum:"system,user,model"`
	Thread string    `json:"thread,omitempty" doc:"The sub-agent's conversation. Absent for the main one."`
	Time   time.Time `json:"time,omitzero"`
	Text   string    `json:"text,omitempty"`

	Turn      int         `json:"turn,omitempty" doc:"Numbers the model's replies, from 1. A side call, such as for a title, has none."`
	Model     string      `json:"model,omitempty"`
	Reasoning string      `json:"reasoning,omitempty"`
	Calls     []Call      `json:"calls,omitempty"`
	Usage     *wire.Usage `json:"usage,omitempty" doc:"Absent where it is not known."`
}

// A Call is a tool call with its result.
type Call struct {
	Key    string          `json:"key" doc:"Names it within the trial, as the call of its events does."`
	ID     string          `json:"id,omitempty" doc:"The provider's."`
	Tool   string          `json:"tool"`
	Input  json.RawMessage `json:"input,omitempty"`
	Result *string         `json:"result,omitempty" doc:"Absent if none reached the model."`
	Failed bool            `json:"failed,omitempty"`
}

// CallKey names the i-th call of an exchange's reply.
func CallKey(exchange, i int) string { return fmt.Sprintf("%d.%d", exchange, i+1) }

// Conversation returns what was said, in order and each thing once. Side calls are there for the sake of their tokens.
func (t *Trial) Conversation() (messages []Message, err error) {
	if file, ok := t.sealed(ConversationFile); ok {
		err := readLines(file, func(m Message) { messages = append(messages, m) })
		return messages, err
	}
	open := map[string][]Call{} // by thread, the calls of its last reply; a thread that has begun has an entry
	err = t.exchanges(true, func(x *wire.Exchange) {
		calls, begun := open[x.Thread]
		if x.Parsed != nil && !x.Side && (x.Turn > 0 || x.Failure != "") {
			told := x.Parsed.Told()
			answer(calls, told)
			if x.Turn > 0 && !begun && x.Parsed.System != "" {
				messages = append(messages, Message{From: System, Thread: x.Thread, Time: x.Start, Text: x.Parsed.System})
			}
			for _, m := range told {
				if from := map[bool]string{true: System, false: User}[m.Role == System]; x.Turn > 0 && m.Text != "" {
					messages = append(messages, Message{From: from, Thread: x.Thread, Time: x.Start, Text: m.Text})
				}
			}
		}
		if !x.Answered() && x.Turn == 0 {
			return
		}
		reply := Message{From: Model, Thread: x.Thread, Time: x.Start, Text: x.Reply.Text, Turn: x.Turn, Model: x.Model, Usage: x.Reply.Usage}
		if x.Turn > 0 {
			for i, c := range x.Reply.Calls {
				reply.Calls = append(reply.Calls, Call{Key: CallKey(x.Seq, i), ID: c.ID, Tool: c.Name, Input: c.Input})
			}
			open[x.Thread] = reply.Calls
		}
		messages = append(messages, reply)
	})
	return messages, err
}

// ConversationCut reports whether some of what was said was not kept.
func (s *Seal) ConversationCut() bool {
	return slices.Contains(s.Cut, ExchangesFile) || slices.Contains(s.Cut, ConversationFile)
}

func answer(calls []Call, told []wire.Message) {
	for i := range calls {
		if result, ok := wire.ResultOf(told, calls[i].ID, i); ok && calls[i].Result == nil {
			calls[i].Result, calls[i].Failed = &result.Text, result.IsError
		}
	}
}
