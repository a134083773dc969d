package importer

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/wire"
)

// codexMeta returns what a rollout says of itself. The earliest have no wrapper around their lines.
func codexMeta(in *input) gjson.Result {
	first := in.object()
	if first.Get("type").Str == "session_meta" {
		return first.Get("payload")
	}
	if first.Get("id").Str != "" && first.Get("timestamp").Exists() && first.Get("instructions").Exists() {
		return first
	}
	return gjson.Result{}
}

func isCodexRollout(in *input) bool {
	return codexMeta(in).Exists() || in.opening(func(e gjson.Result) bool { return e.Get("type").Str == "response_item" && e.Get("payload").Exists() }).Exists()
}

var datedFolder = pattern(`/\d{4}/\d\d/\d\d$`)

var codexFamily = &family{
	identify: func(in *input) (id, parent string) {
		meta := codexMeta(in)
		return meta.Get("id").Str, cmp.Or(meta.Get("parent_thread_id").Str, meta.Get("source.subagent.thread_spawn.parent_thread_id").Str)
	},
	home: func(in *input) (string, []string) {
		if datedFolder().MatchString(filepath.ToSlash(in.up(0))) {
			return in.up(3), []string{"*/*/*/*.jsonl"}
		}
		return in.up(0), []string{"*.jsonl"}
	},
}

func codexUsage(v gjson.Result) *wire.Usage {
	return fresh(tokens(v, "input_tokens", "output_tokens", "cache_write_input_tokens", "cached_input_tokens"))
}

// A rollout is the reading of one of Codex's files. Only the counts of tokens tell where one reply ends.
type rollout struct {
	*dialogue
	thread, model string
	records       bool        // each request has a token_usage_record, which the running totals repeat
	counted       bool        // some request has a count
	open          int         // the reply that may get more, or -1
	replied       bool        // there has been one
	ahead         *wire.Usage // some versions write a count before its reply
	early         bool        // as this one does
	total         string
	working       bool
}

func readCodexRollout(in *input, yield func(*Trial) error) error {
	d := newDialogue("codex")
	unread, err := codexFamily.read(in, d, func(file *input, thread string) (loss, error) {
		meta, r := codexMeta(file), &rollout{dialogue: d, thread: thread, open: -1}
		if known := d.Threads[thread]; thread != "" {
			d.Threads[thread] = Thread{Role: cmp.Or(meta.Get("agent_role").Str, known.Role), Call: known.Call}
		}
		own := meta.Get("subagent_history_start_ordinal") // what comes before is its parent's
		var lines []gjson.Result
		lost, err := file.lines(func(e gjson.Result) {
			if ordinal := e.Get("ordinal"); !ordinal.Exists() || ordinal.Int() >= own.Int() {
				lines, r.records = append(lines, e), r.records || e.Get("type").Str == "token_usage_record"
				r.counted = r.counted || r.records || e.Get("payload.info.total_token_usage").Exists()
			}
		})
		d.version(meta.Get("cli_version").Str)
		for _, e := range lines {
			d.vet(file, rolloutTypes, e)
			r.line(e)
		}
		switch {
		case thread != "" && meta.Get("forked_from_id").Exists() && !own.Exists():
			lost = loss(file.path + " does not say where the copy of its parent's conversation ends")
		case thread == "" && (r.working || d.midway("") && !slices.ContainsFunc(lines, endsCodexTurn)):
			lost = cmp.Or(lost, file.unfinished())
		}
		if !r.counted && r.replied {
			d.lacks("the file has no counts of tokens, by which the model's replies are told apart", experiment.MetricTurns)
		}
		return lost, err
	})
	if !unread {
		return err
	}
	return d.finish(yield)
}

func endsCodexTurn(e gjson.Result) bool {
	return slices.Contains([]string{"task_complete", "turn_complete", "turn_aborted"}, e.Get("payload.type").Str)
}

func (r *rollout) line(e gjson.Result) {
	at, p := timeOf(e.Get("timestamp")), e.Get("payload")
	switch e.Get("type").Str {
	case "session_meta":
		r.version(p.Get("cli_version").Str)
	case "turn_context":
		r.model = cmp.Or(p.Get("model").Str, r.model)
	case "token_usage_record":
		r.usage(at, codexUsage(p.Get("usage")))
	case "event_msg":
		if r.event(at, p); endsCodexTurn(e) {
			r.working, r.open = false, -1
		}
	case "response_item":
		r.item(at, p)
	default:
		if !p.Exists() {
			r.item(at, e)
		}
	}
}

func (r *rollout) event(at time.Time, p gjson.Result) {
	item := p.Get("item")
	switch kind := p.Get("type").Str; {
	case kind == "token_count":
		// It is sent again with each change of the rate limits. An older part of the file may have nothing else.
		total := p.Get("info.total_token_usage")
		if last := codexUsage(p.Get("info.last_token_usage")); total.Exists() && total.Raw != r.total && last != nil && last.Total() > 0 && (!r.records || r.open >= 0) {
			r.usage(at, last)
		}
		r.total = cmp.Or(total.Raw, r.total)
	case kind == "task_started" || kind == "turn_started":
		r.working = true
	case item.Get("type").Str == "SubAgentActivity" && item.Get("kind").Str == "started":
		r.spawned(item.Get("agent_thread_id").Str, "", item.Get("id").Str)
	case r.thread != "":
	case kind == "user_message" && !r.replied:
		r.Prompt = p.Get("message").Str
	case item.Get("type").Str == "UserMessage" && !r.replied:
		r.Prompt = wording(item.Get("content"))
	case kind == "error" || p.Get("error.message").Exists():
		r.stop(cmp.Or(p.Get("error.message").Str, p.Get("message").Str))
	}
}

func (r *rollout) usage(at time.Time, u *wire.Usage) {
	if r.early = r.early || !r.replied && !r.records; r.early {
		u, r.ahead = r.ahead, u
	} else if r.open >= 0 {
		u, r.Messages[r.open].Usage = nil, u
	}
	if r.open = -1; u != nil {
		r.side(r.thread, at, r.model, u)
	}
}

// current returns the reply to which one of the model's items belongs.
func (r *rollout) current(at time.Time) *evidence.Message {
	if r.open < 0 {
		r.open, r.replied = r.reply(r.thread, at, r.model), true
		if r.Messages[r.open].Usage, r.ahead = r.ahead, nil; r.thread == "" {
			r.stop("")
		}
	}
	return &r.Messages[r.open]
}

func (r *rollout) item(at time.Time, p gjson.Result) {
	id, name := cmp.Or(p.Get("call_id").Str, p.Get("id").Str), p.Get("name").Str
	switch kind, role := p.Get("type").Str, p.Get("role").Str; {
	case kind == "message" && role == "assistant":
		m := r.current(at)
		m.Text = joined(m.Text, wording(p.Get("content")))
	case kind == "message" || kind == "agent_message":
		from := evidence.User
		if role == "developer" || role == "system" {
			from = evidence.System
		} else if !r.counted {
			r.open = -1
		}
		r.say(from, r.thread, at, wording(p.Get("content")))
	case kind == "reasoning":
		m := r.current(at)
		m.Reasoning = joined(m.Reasoning, wording(p.Get("summary")))
	case kind == "web_search_call": // the provider's own
		r.current(at)
	case strings.HasSuffix(kind, "_call"):
		input := cmp.Or(p.Get("arguments").String(), p.Get("action").Raw)
		if text := p.Get("input"); text.Exists() {
			input = text.Raw
		}
		if space := p.Get("namespace").Str; space != "" && space != "functions" {
			name = strings.TrimSuffix(space, "__") + "__" + name
		}
		r.current(at)
		r.call(r.open, id, cmp.Or(name, strings.TrimSuffix(kind, "_call")), input)
	case strings.HasSuffix(kind, "_output"):
		text := wording(p.Get("output"))
		if c := r.called(id); c != nil && strings.HasSuffix(c.Tool, "spawn_agent") {
			r.spawned(gjson.Get(text, "agent_id").Str, "", id)
		}
		if r.result(id, text, false); !r.counted {
			r.open = -1
		}
	}
}
