package builtin

import (
	"encoding/json"
	"errors"

	"github.com/ablate/ablate/internal/wire"
)

// A transcript is written in a subset of Claude Code's stream-json, so that one reader serves both agents.
type transcript struct{ out *json.Encoder }

type object = map[string]any

func (t transcript) print(line object) {
	_ = t.out.Encode(line) // the work in the workspace counts even if nobody reads this
}

func (t transcript) assistant(m wire.Message) {
	content := []object{}
	if m.Text != "" {
		content = append(content, object{"type": "text", "text": m.Text})
	}
	for _, c := range m.Calls {
		content = append(content, object{"type": "tool_use", "id": c.ID, "name": c.Name, "input": c.Input})
	}
	t.print(object{"type": "assistant", "message": object{"role": "assistant", "content": content}})
}

func (t transcript) toolResult(r wire.ToolResult) {
	block := object{"type": "tool_result", "tool_use_id": r.CallID, "content": r.Text, "is_error": r.IsError}
	t.print(object{"type": "user", "message": object{"role": "user", "content": []object{block}}})
}

func (t transcript) result(answer string, err error) {
	line := object{"type": "result", "subtype": "success", "is_error": err != nil, "result": answer}
	if err != nil {
		line["result"], line["terminal_reason"], line["api_error_status"] = "API Error: "+err.Error(), "api_error", nil
	}
	if refusal, ok := errors.AsType[*wire.Error](err); ok && refusal.Status >= 300 {
		line["api_error_status"] = refusal.Status
	}
	t.print(line)
}
