package replay

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/ablate/ablate/internal/wire"
)

// A view is what the model reads of a request, as the parts that are compared.
type view struct {
	sections [3][]part // the model and the system prompt, the messages, and the tools
	notices  []part
	system   string
	stream   bool
	replies  int
	// The id of the last reply's first call, and the index among the messages' parts of that reply.
	lastCall  string
	lastReply int
}

type part struct {
	name, text string
	role       string // who speaks: parts of different roles never match
	output     bool   // it may hold what a program printed, and so more kinds of noise than a person writes
}

func countReplies(r *wire.Request) (n int) {
	for _, m := range r.Messages {
		if m.Role == "assistant" {
			n++
		}
	}
	return n
}

func newView(r *wire.Request) *view {
	v := &view{system: r.System, stream: r.Stream, replies: countReplies(r), lastReply: -1}
	v.sections[0] = []part{{name: "the model", text: r.Model}, {name: "the system prompt", text: r.System}}
	if r.Compact {
		v.sections[0] = append(v.sections[0], part{name: "the kind of request", text: "compaction"})
	}
	v.addMessages(r.Messages)

	// Claude Code reorders its tools after a search.
	tools := slices.SortedStableFunc(slices.Values(r.Tools), func(a, b wire.Tool) int { return cmp.Compare(a.Name, b.Name) })
	var names []string
	v.sections[2] = []part{{name: "the list of tools"}}
	for _, t := range tools {
		names = append(names, t.Name)
		v.sections[2] = append(v.sections[2], part{name: "the definition of tool " + t.Name, text: t.Description + "\n" + string(t.Schema)})
	}
	v.sections[2][0].text = strings.Join(names, "\n")
	return v
}

func (v *view) addMessages(messages []wire.Message) {
	var parts []part
	var calls []wire.ToolCall // of the last reply
	var results []wire.ToolResult
	// Calls that run at once may be answered in any order.
	addResults := func() {
		index := func(res wire.ToolResult) int {
			return slices.IndexFunc(calls, func(c wire.ToolCall) bool { return c.ID == res.CallID })
		}
		slices.SortStableFunc(results, func(a, b wire.ToolResult) int { return cmp.Compare(index(a), index(b)) })
		for n, res := range results {
			p := part{name: "a tool's result", role: "tool", text: v.takeNotices(res.Text), output: true}
			if i := index(res); i >= 0 && res.CallID != "" {
				p.name = "the result of tool " + calls[i].Name
			} else if n < len(calls) {
				p.name = "the result of tool " + calls[n].Name
			}
			if res.IsError {
				p.text += "\n(marked as an error)"
			}
			parts = append(parts, p)
		}
		results = nil
	}
	for i, m := range messages {
		p := part{name: fmt.Sprintf("message %d", i+1), role: m.Role}
		results = append(results, m.Results...)
		if m.Role == "assistant" {
			addResults()
			// A reply that is written anew has its text in one block.
			p.text, p.output = strings.ReplaceAll(m.Text, "\n", ""), true
			for _, c := range m.Calls {
				p.text += "\n" + c.Name + " " + string(c.Input)
			}
			if calls, v.lastCall, v.lastReply = m.Calls, "", len(parts); len(calls) > 0 {
				v.lastCall = calls[0].ID
			}
			parts = append(parts, p)
		} else if p.text = v.takeNotices(m.Text); p.text != "" {
			addResults()
			parts = append(parts, p)
		}
	}
	addResults()
	v.sections[1] = parts
}

// Agents tell the model of work in the background when it ends, which is at no fixed place in the conversation.
var (
	noticeSigns = []string{"<task-notification>", "<subagent_notification>", "<command_sessions>", "Message Type: FINAL_ANSWER", "hasn't heard from you"}
	notice      = lazily(`(?s)<task-notification>.*?</task-notification>|<subagent_notification>.*?</subagent_notification>|` +
		`\AMessage Type: FINAL_ANSWER\n.*`)
	// What goes round a notice, or comes by the clock and says nothing.
	filler = lazily(`(?s)<command_sessions>.*?</command_sessions>|The user hasn't heard from you in a while\.[^\n<]*|` +
		`\[SYSTEM NOTIFICATION - NOT USER INPUT\](?:\n[^\n<]+)*`)
	emptyReminder = lazily(`\s*<system-reminder>\s*</system-reminder>`)
)

func lazily(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// takeNotices moves the notices of a text to the view, and gives the rest.
func (v *view) takeNotices(text string) string {
	if slices.ContainsFunc(noticeSigns, func(sign string) bool { return strings.Contains(text, sign) }) {
		for _, found := range notice().FindAllString(text, -1) {
			v.notices = append(v.notices, part{name: "a notice of background work", text: found, output: true})
		}
		text = emptyReminder().ReplaceAllString(filler().ReplaceAllString(notice().ReplaceAllString(text, ""), ""), "")
	}
	return strings.TrimSpace(text)
}
