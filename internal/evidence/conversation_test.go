package evidence_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/testkit"
	"github.com/ablate/ablate/internal/wire"
)

func TestAConversationHasEachThingOnceInEveryProtocol(t *testing.T) {
	same := strings.Repeat("the same words again ", 5)
	for _, name := range wire.Names() {
		protocol, _ := wire.Lookup(name)
		recorder, err := evidence.NewRecorder(t.TempDir(), nil)
		testkit.Must(t, err)
		request := &wire.Request{Model: "m", System: "Be brief.", Messages: []wire.Message{{Role: "user", Text: "Go."}}, Tools: []wire.Tool{{Name: "Bash", Schema: json.RawMessage(`{}`)}}}
		want, seq := []string{"system Be brief.", "user Go."}, 0
		record := func(x wire.Exchange) {
			seq++
			x.Seq, x.Protocol, x.Path, x.Request = seq, name, protocol.Path("m", false), protocol.EncodeRequest(request)
			testkit.Must(t, recorder.Exchange(&x))
		}
		for turn, result := range []string{same, same, "other " + same, same} {
			call := wire.ToolCall{ID: fmt.Sprint("call", turn), Name: "Bash", Input: json.RawMessage(`{"command":"` + same + `"}`)}
			record(wire.Exchange{Status: 529, Failure: "overloaded"})
			record(wire.Exchange{Status: 200, Turn: turn + 1, Reply: wire.Reply{Calls: []wire.ToolCall{call}}})
			request.Messages = append(request.Messages,
				wire.Message{Role: "assistant", Calls: []wire.ToolCall{call}}, wire.Message{Role: "user", Results: []wire.ToolResult{{CallID: call.ID, Text: result}}})
			want = append(want, "model "+result)
		}
		record(wire.Exchange{Status: 200, Turn: 5, Reply: wire.Reply{Text: "Done."}})
		trial, err := recorder.Seal(evidence.Seal{})
		testkit.Must(t, err)
		messages, err := trial.Conversation()
		testkit.Must(t, err)
		var got []string
		for _, m := range messages {
			for _, c := range m.Calls {
				if c.Result != nil {
					m.Text += *c.Result
				}
			}
			got = append(got, m.From+" "+m.Text)
		}
		if diff := cmp.Diff(append(want, "model Done."), got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}
