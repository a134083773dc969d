package wire

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// readsAlike fails unless a parser that has seen other requests reads each as if it stood alone, and leaves it so.
func readsAlike(t *testing.T, p Protocol, bodies ...[]byte) {
	t.Helper()
	var parser Parser
	var got, want []*Request
	for _, body := range bodies {
		r, err := parser.Parse(p, p.Path("m", true), body)
		alone, aloneErr := ParseRequest(p, p.Path("m", true), body)
		if fmt.Sprint(err) != fmt.Sprint(aloneErr) {
			t.Fatalf("%s gives %v, and alone %v", body, err, aloneErr)
		}
		got, want = append(got, r), append(want, alone)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s: %q are not read as they are alone:\n%s", p.Name(), bodies, diff)
	}
}

func TestConversationsThatGrowAndBranchAreReadAsIfAfresh(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, p := range protocols {
		threads := [][]Message{nil}
		var bodies [][]byte
		for i := range 60 {
			before := threads[random.IntN(len(threads))]
			next := []Message{
				{Role: "user", Text: fmt.Sprint("say ", i)},
				{Role: "assistant", Calls: []ToolCall{{fmt.Sprint(i), "A", json.RawMessage(`{}`)}}},
				{Role: "user", Results: []ToolResult{{CallID: fmt.Sprint(i), Text: "]},\n"}}},
			}[random.IntN(3)]
			threads = append(threads, append(slices.Clip(before), next, next))
			bodies = append(bodies, p.EncodeRequest(&Request{Model: fmt.Sprint("m", i/30), System: "s", Messages: threads[i+1]}))
		}
		readsAlike(t, p, bodies...)
	}
}

// sequels are ways in which a request can go on after a start that has been seen. LIST is the protocol's key for it.
var sequels = []string{
	`]}`, ` , {"role":"user","content":"more"} ] } `, `,7,{"role":"user","content":"after a number"}]}`, `,75,{}]}`,
	`],"LIST":[{"role":"user","content":"the last key counts"}]}`, `],"LIST":"text"}`, `],"LIST":{}}`, `],"LIST":[]}`,
	`.5]}`, `,]}`, `]`, ``, `],"tools":[{"type":"web_search"},{"name":"A","defer_loading":true}]}`,
	`,{"type":"compaction_trigger"}]}`, `]}`,
	`],"tools":TOOLS}`, `,{"role":"user","content":"more"}],"tools": TOOLS ,"model":"m"}`, `],"tools":TOOLS,"tools":[]}`, `],"tools":[],"tools":TOOLS}`,
	`],"functions":TOOLS}`, `],"functions":TOOLS,"tools":TOOLS}`, `,{"content":TOOLS}],"tools":[]}`, `],"tools":[TOOLS]}`, `],"tools":TOOLS`,
	`],"model":"TOOLS"}`, `],"tools":TOOLS,"LIST":[{"role":"user","content":"after the tools"}]}`, `],"tools":{"name":"A"}}`,
	`,{"content":[{"type":"tool_removal","tool":{"name":"A"}}]}],"tools":TOOLS}`,
	`],"tools":` + strings.Replace(seenTools, "web_search", "web_ferret", 1) + `}`,
}

const seenTools = `[{"name":"A","defer_loading":true,"function":{"name":"A"}},{"name":"C"},{"type":"function","name":"D"},` +
	`{"functionDeclarations":[{"name":"E"}]},{"type":"web_search"}]`

const seenStart = ` {"LIST": [ {"role":"user","parts":[{"fileData":{"fileUri":"u"}}],"content":[{"type":"tool_reference","tool_name":"A"},` +
	`{"source":{"type":"url"},"image_url":"u"}]}, {"type":"additional_tools","tools":[{"type":"function","name":"B"}]}`

func sequel(p Protocol, rest string) []byte {
	key := map[string]string{Anthropic: "messages", OpenAI: "messages", Responses: "input", Gemini: "contents"}[p.Name()]
	return []byte(strings.NewReplacer("LIST", key, "TOOLS", seenTools).Replace(seenStart + rest))
}

func TestWhatWasSeenBeforeHidesNothing(t *testing.T) {
	for _, p := range protocols {
		for _, first := range sequels {
			for _, second := range sequels {
				readsAlike(t, p, sequel(p, first), sequel(p, second), sequel(p, first))
			}
		}
	}
}

func TestALongOrDeepConversationIsReadAsIfAfresh(t *testing.T) {
	p := anthropic{}
	deep := `,{"a":` + strings.Repeat("[", 11_000) + strings.Repeat("]", 11_000) + "}"
	readsAlike(t, p, sequel(p, deep+"]}"), sequel(p, deep+`,{"content":"`+strings.Repeat("{", 40_000)+`"}]}`))
	var parser Parser
	for range 2 {
		r, err := parser.Parse(p, "", sequel(p, strings.Repeat(",{}", maxRemembered)+"]}"))
		if kept := len(parser.recent[0].entries); err != nil || len(r.Messages) != maxRemembered+2 || kept != maxRemembered {
			t.Fatalf("it keeps %d entries: %v", kept, err)
		}
	}
}

func TestAKnownMessageOrToolIsNotReadAgain(t *testing.T) {
	for _, p := range protocols {
		body := p.EncodeRequest(&Request{
			Model: "m", Messages: slices.Repeat([]Message{{Role: "user", Text: "a line\n"}}, 1000),
			Tools: slices.Repeat([]Tool{{Name: "A", Schema: json.RawMessage(anyObject)}}, 100),
		})
		var parser Parser
		if n := testing.AllocsPerRun(2, func() { _, _ = parser.Parse(p, p.Path("m", true), body) }); n > 100 {
			t.Errorf("%s allocates %v times for a request that it has seen", p.Name(), n)
		}
	}
}

func FuzzParser(f *testing.F) {
	for i, rest := range sequels {
		f.Add(uint8(i), []string{`]}`, `],"tools":TOOLS}`}[i/len(protocols)%2], rest)
	}
	f.Fuzz(func(t *testing.T, which uint8, first, second string) {
		p := protocols[int(which)%len(protocols)]
		readsAlike(t, p, sequel(p, first), sequel(p, second), sequel(p, first))
	})
}
