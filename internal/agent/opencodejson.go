package agent

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"
)

// openCodeJSON follows the events of opencode run. They have no result: it is done when a step leaves nothing to do.
// A tool shows only once it has ended, and a step is one reply with its tools.
type openCodeJSON struct {
	inStep  bool
	called  bool // a tool, in the latest step
	done    bool
	last    answer
	claim   Claim
	trouble string
	erred   bool    // in any step
	cost    float64 // of all steps
}

func newOpenCodeJSON() Transcript { return readLines(&openCodeJSON{}) }

func (o *openCodeJSON) event(e gjson.Result) {
	switch part := e.Get("part"); e.Get("type").Str {
	case "step_start":
		*o = openCodeJSON{inStep: true, erred: o.erred, cost: o.cost} // it has got past any trouble
	case "text":
		if o.last.text != nil {
			o.last.add("\n")
		}
		o.last.add(part.Get("text").Str)
	case "tool_use":
		o.called = true
		if why := part.Get("state.error").Str; strings.Contains(why, "rejected permission") {
			o.claim, o.trouble = Refused, refusal(part.Get("tool").Str, why)
		}
	case "step_finish":
		reason := part.Get("reason").Str
		o.cost += dollars(part.Get("cost"))
		o.inStep, o.done = false, o.claim != NoTrouble || !o.called && reason != "tool-calls" && reason != "unknown"
	case "error":
		o.failed(e.Get("error.name").Str, e.Get("error.data.message").Str)
	}
}

func (o *openCodeJSON) failed(name, message string) {
	o.inStep, o.done, o.erred, o.trouble = false, true, true, clip(cmp.Or(message, name))
	switch {
	case name == "ContextOverflowError":
		o.claim = ContextOverflow
	case name == "APIError" || name == "ProviderAuthError":
		o.claim = APIFailure
	case strings.Contains(message, "prevents you from using this specific tool call"):
		o.claim = Refused
	default:
		o.claim = OwnFailure
	}
}

// What looks like the end may be a summary, after which it goes on.
func (o *openCodeJSON) progress() Progress {
	return Progress{Working: o.inStep, Done: o.done, MayResume: true}
}

func (o *openCodeJSON) outcome() Outcome {
	result := o.last.result(o.done, o.claim, o.trouble)
	result.Recovered = o.erred && o.done && o.claim == NoTrouble
	if o.done {
		result.Cost = o.cost
	}
	return result
}
