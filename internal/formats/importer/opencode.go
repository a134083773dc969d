package importer

import (
	"cmp"
	"time"

	"github.com/tidwall/gjson"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/wire"
)

// An openCode reads the parts of OpenCode's messages, which its export and its run share. A step is one reply.
type openCode struct {
	*dialogue
	thread, model string
	open          int  // the reply of the step in progress, or -1
	done          bool // the last step left nothing to do
	cost          float64
}

func milliseconds(v gjson.Result) time.Time {
	if v.Num <= 0 || v.Num > 1e14 {
		return time.Time{}
	}
	return time.UnixMilli(v.Int()).UTC()
}

func openCodeUsage(v gjson.Result) *wire.Usage {
	u := tokens(v, "input", "output", "cache.write", "cache.read")
	if u == nil || u.Total() == 0 { // which is how it says that it was told nothing
		return nil
	}
	// Whether the output includes the reasoning depends on the version and the provider.
	reasoning, _ := count(v.Get("reasoning"))
	if total, _ := count(v.Get("total")); total >= u.Total()+reasoning || reasoning > u.Output {
		u.Output += reasoning
	}
	return u
}

func (o *openCode) part(p gjson.Result, at time.Time) {
	kind := p.Get("type").Str
	if kind != "step-start" && kind != "step-finish" && kind != "text" && kind != "reasoning" && kind != "tool" {
		return
	}
	if o.open < 0 || kind == "step-start" {
		if o.open, o.done = o.reply(o.thread, at, o.model), false; o.thread == "" {
			o.stop("")
		}
	}
	switch m, state := &o.Messages[o.open], p.Get("state"); kind {
	case "text":
		m.Text = joined(m.Text, p.Get("text").Str)
	case "reasoning":
		m.Reasoning = joined(m.Reasoning, p.Get("text").Str)
	case "tool":
		id, status := p.Get("callID").Str, state.Get("status").Str
		if o.call(o.open, id, p.Get("tool").Str, state.Get("input").Raw); status == "completed" || status == "error" {
			o.result(id, cmp.Or(state.Get("output").Str, state.Get("error").Str), status == "error")
		}
		if p.Get("tool").Str == "task" && (status != "error" || state.Get("metadata.sessionId").Exists()) {
			o.spawned(cmp.Or(state.Get("metadata.sessionId").Str, id), state.Get("input.subagent_type").Str, id)
		}
	case "step-finish":
		m.Usage, o.cost = openCodeUsage(p.Get("tokens")), o.cost+p.Get("cost").Num
		o.open, o.done = -1, len(m.Calls) == 0 || m.Calls[len(m.Calls)-1].Failed && p.Get("reason").Str != "tool-calls"
	}
}

func (o *openCode) failed(e gjson.Result) {
	switch o.done = true; {
	case o.thread != "":
	case e.Get("name").Str == "ContextOverflowError":
		o.Reason = evidence.ReasonContextOverflow
	case e.Get("name").Str == "APIError" || e.Get("name").Str == "ProviderAuthError":
		o.stop(cmp.Or(e.Get("data.message").Str, "an error of the provider's"))
	}
}

func (o *openCode) price() {
	if o.cost > 0 && !o.Cut && o.Unknown == nil {
		o.Metrics[experiment.MetricAgentCost] = o.cost
	}
}

var openCodeFamily = &family{
	identify: func(in *input) (id, parent string) {
		if info := in.object().Get("info"); hasPrefix(info.Get("id").Str, "ses") && info.Get("time").Exists() {
			return info.Get("id").Str, info.Get("parentID").Str
		}
		return "", ""
	},
	home: func(in *input) (string, []string) { return in.up(0), []string{"*.json"} },
}

func isOpenCodeExport(in *input) bool {
	id, _ := openCodeFamily.identify(in)
	return id != ""
}

func readOpenCodeExport(in *input, yield func(*Trial) error) error {
	o := &openCode{dialogue: newDialogue("opencode")}
	unread, err := openCodeFamily.read(in, o.dialogue, func(file *input, thread string) (loss, error) {
		doc, lost, err := file.document()
		o.thread = thread
		o.version(doc.Get("info.version").Str)
		for _, m := range doc.Get("messages").Array() {
			o.message(m.Get("info"), m.Get("parts").Array())
		}
		if thread == "" && !o.done && o.midway("") {
			lost = cmp.Or(lost, file.unfinished())
		}
		return lost, err
	})
	if !unread {
		return err
	}
	o.price()
	return o.finish(yield)
}

func (o *openCode) message(info gjson.Result, parts []gjson.Result) {
	at := milliseconds(info.Get("time.created"))
	if info.Get("role").Str != "assistant" {
		said := map[bool]string{}
		for _, p := range parts {
			if synthetic := p.Get("synthetic").Bool(); p.Get("type").Str == "text" {
				said[synthetic] = joined(said[synthetic], p.Get("text").Str)
			}
		}
		o.say(evidence.User, o.thread, at, said[false])
		o.say(evidence.System, o.thread, at, said[true])
		return
	}
	o.model, o.open = info.Get("modelID").Str, -1
	before := len(o.Messages)
	for _, p := range parts {
		o.part(p, at)
	}
	if o.open >= 0 && len(o.Messages) == before+1 { // it has no steps
		o.Messages[o.open].Usage, o.cost = openCodeUsage(info.Get("tokens")), o.cost+info.Get("cost").Num
	}
	for i := before; i < len(o.Messages) && info.Get("summary").Bool(); i++ {
		o.Messages[i].Turn = 0 // a compaction
	}
	if end := milliseconds(info.Get("time.completed")); end.After(o.Ended) {
		o.Ended = end
	}
	if failure := info.Get("error"); failure.IsObject() {
		o.failed(failure)
	}
}

func isOpenCodeRun(in *input) bool {
	return in.opening(func(e gjson.Result) bool {
		return e.Get("sessionID").Str != "" && (e.Get("part.type").Exists() || e.Get("type").Str == "error")
	}).Exists()
}

var readOpenCodeRun = readStream(openCodeRunTypes, func(e gjson.Result) string { return e.Get("sessionID").Str }, func() stream { return &openCode{dialogue: newDialogue("opencode"), open: -1} })

func (o *openCode) event(e gjson.Result) {
	at := milliseconds(e.Get("timestamp"))
	if o.part(e.Get("part"), at); e.Get("type").Str == "error" {
		o.failed(e.Get("error"))
	}
	o.Ended = cmp.Or(at, o.Ended)
}

func (o *openCode) end() (*dialogue, bool) {
	o.Cut = o.Cut || !o.done
	if len(o.Threads) > 0 {
		o.lacks("sub-agents ran, and opencode run leaves out all that they did, so the sums are unknown; export each session into one folder",
			append([]string{experiment.MetricTurns, experiment.MetricToolCalls}, tokenMetrics...)...)
	}
	o.price()
	return o.dialogue, o.done
}
