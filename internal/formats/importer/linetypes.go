package importer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// lineTypes lists the types of line that an agent writes: those that its reader takes, and those known to add nothing to a sum.
type lineTypes []string

var (
	claudeTypes lineTypes = strings.Fields(`user assistant system cost-state result
		agent-color agent-name agent-setting ai-title attachment attribution-snapshot content-replacement custom-title file-history-snapshot
		last-prompt mode permission-mode pr-link progress queue-operation summary tag worktree-state
		api-request api-request-blob api-request-route api-request-shape atis-latch call-started file-history-delta tools-used
		auth_status control_request control_response keep_alive prompt_suggestion rate_limit_event stream_event tool_progress tool_use_summary`)
	rolloutTypes lineTypes = strings.Fields(`session_meta turn_context token_usage_record event_msg response_item compacted inter_agent_communication_metadata world_state
		message reasoning function_call function_call_output local_shell_call custom_tool_call custom_tool_call_output web_search_call`)
	codexExecTypes     lineTypes = strings.Fields("thread.started turn.started turn.completed turn.failed item.started item.updated item.completed error")
	geminiSessionTypes lineTypes = strings.Fields("user gemini info warning error")
	geminiStreamTypes  lineTypes = strings.Fields("init message tool_use tool_result result error")
	openCodeRunTypes   lineTypes = strings.Fields("step_start step_finish text reasoning tool_use error")
)

// mostStrangeTypes bounds those that a warning names.
const mostStrangeTypes = 8

// vet notes a line that its reader will not understand. Agents add new types all the time, so one that seems to hold no
// part of the conversation leaves the sums as they are.
func (d *dialogue) vet(in *input, known lineTypes, e gjson.Result) {
	lose := func(format, kind string) {
		if !d.Cut {
			d.lose(loss(in.path + " has a line of " + fmt.Sprintf(format, kind)))
		}
	}
	kind := e.Get("type").Str
	for _, inner := range []string{"payload.type", "item.type", "part.type"} {
		if name := e.Get(inner).Str; name != strings.ToLower(name) {
			lose("the type %.40q, which its agent writes in lower case", name)
		}
	}
	holds := func(path string) bool { return e.Get(path).Exists() }
	switch {
	case slices.Contains(known, kind):
	case slices.Contains(known, strings.ToLower(strings.TrimSpace(kind))):
		lose("the type %.40q, which its agent spells otherwise", kind)
	case slices.ContainsFunc([]string{"message.content", "usage", "tokens", "tool_id", "payload.usage", "payload.call_id", "payload.role"}, holds):
		lose("the unknown type %.40q", kind)
	case kind != "" && len(d.strange) < mostStrangeTypes:
		if name := fmt.Sprintf("%.40q", kind); !slices.Contains(d.strange, name) {
			d.strange = append(d.strange, name)
		}
	}
}
