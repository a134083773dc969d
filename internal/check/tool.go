package check

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/plainjson"
)

// Matches reports whether a tool's name fits any of the patterns.
func Matches(tool string, patterns ...string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		ok, _ := path.Match(pattern, tool) // the experiment's reader refuses a malformed one
		return ok
	})
}

func checkTool(_ context.Context, g *grader, c experiment.Check) (finding, error) {
	if g.Events == nil {
		return finding{}, fmt.Errorf("%w: there are no tool calls to look at", errUnobserved)
	}
	// An agent that never asked the model may have done anything by itself. But one that died first has failed.
	if !slices.ContainsFunc(g.Events, func(e evidence.Event) bool { return e.Type == evidence.EventTurn }) {
		if g.CutShort && c.Decides() {
			return wrong("the agent ended before its first turn"), nil
		}
		return finding{}, fmt.Errorf("%w: the agent made no model request, so the wire shows none of its tools", errUnobserved)
	}
	calls, offered := callsOf(g.Events)
	want, order := c.Tool, c.Tool.Order()
	fits, err := fitting(calls, slices.Concat(want.Used, want.NotUsed, want.Before))
	if err != nil {
		return finding{}, err
	}
	first := func(call experiment.Call) int { return slices.Index(fits[call], true) }
	for _, call := range want.Required() {
		switch {
		case first(call) >= 0:
		case c.Decides() && len(offered) > 0 && !slices.ContainsFunc(offered, func(tool string) bool { return Matches(tool, call.Name) }) &&
			!slices.ContainsFunc(calls, func(e evidence.Event) bool { return Matches(e.Tool, call.Name) }):
			return finding{}, fmt.Errorf("%w: the agent offers no tool %s, so it could not pass; give the check an outcome", errUnobserved, call.Name)
		default:
			return wrong("%s was not called", call), nil
		}
	}
	for i := 1; i < len(order); i++ {
		switch at, earlier := first(order[i]), first(order[i-1]); {
		case at >= 0 && at < earlier:
			return wrong("%s was called before %s", order[i], order[i-1]), nil
		case at >= 0 && at == earlier && order[i].Input+order[i-1].Input != "":
			return wrong("one call was the first both of %s and of %s", order[i-1], order[i]), nil
		}
	}
	count := 0
	for i, e := range calls {
		is := func(call experiment.Call) bool { return fits[call][i] }
		if slices.ContainsFunc(want.NotUsed, is) {
			return wrong("%s was called", g.quote(e.Tool)), nil
		}
		if len(want.Used) == 0 || slices.ContainsFunc(want.Used, is) {
			count++
		}
	}
	switch {
	case want.AtMost != nil && count > *want.AtMost:
		return wrong("there were %d calls, and at most %d are allowed", count, *want.AtMost), nil
	case want.AtLeast != nil && count < *want.AtLeast:
		return wrong("there were %d calls, and at least %d are needed", count, *want.AtLeast), nil
	}
	return finding{}, nil
}

func callsOf(events []evidence.Event) (calls []evidence.Event, offered []string) {
	onWire := map[string]bool{}
	for _, e := range events {
		onWire[e.Tool] = onWire[e.Tool] || e.Type == evidence.EventToolCall
	}
	for _, e := range events {
		if e.Type != evidence.EventLoaded {
			offered = append(offered, e.Tools...)
		}
		// A server's tool may be called from inside another tool, and then only its front sees it.
		if e.Type == evidence.EventToolCall || e.Type == evidence.EventServerCall && !onWire[e.Tool] {
			calls = append(calls, e)
		}
	}
	return calls, offered
}

// fitting says of each call that a check names which of those made it is.
func fitting(calls []evidence.Event, named []experiment.Call) (map[experiment.Call][]bool, error) {
	fits := map[experiment.Call][]bool{}
	for _, call := range named {
		input, err := regexp.Compile(call.Input)
		if err != nil {
			return nil, err
		}
		fits[call] = make([]bool, len(calls))
		for i, e := range calls {
			if fits[call][i] = Matches(e.Tool, call.Name); !fits[call][i] || call.Input == "" {
				continue
			}
			if e.Input == nil && e.Type == evidence.EventToolCall {
				return nil, fmt.Errorf("%w: the input of a call of %s was too much to keep", errUnobserved, call.Name)
			}
			fits[call][i] = input.MatchString(plainJSON(e.Input))
		}
	}
	return fits, nil
}

// plainJSON spells a value with no spaces and no escape that it can do without, however the provider spelled it.
func plainJSON(value []byte) string {
	var text strings.Builder
	encoder := plainjson.NewEncoder(&text, "")
	for i := 0; i < len(value); i++ {
		switch value[i] {
		case ' ', '\t', '\r', '\n':
		case '"':
			start := i
			for i++; i < len(value)-1 && value[i] != '"'; i++ {
				if value[i] == '\\' {
					i++
				}
			}
			_ = encoder.Encode(gjson.ParseBytes(value[start:min(i+1, len(value))]).Str) // a text into memory
		default:
			text.WriteByte(value[i])
		}
	}
	return strings.ReplaceAll(text.String(), "\n", "") // the encoder's, after each text
}

// firstTouch returns the first turn in which a tool call names the task's answer file.
func firstTouch(events []evidence.Event, task *evidence.Task, root string) (turn int, ok bool) {
	if task.AnswerFile == "" {
		return 0, false
	}
	names := regexp.QuoteMeta(task.AnswerFile)
	if short, ok := strings.CutPrefix(task.AnswerFile, task.Workdir+"/"); ok {
		names += "|" + regexp.QuoteMeta(short)
	}
	// Before the name may stand only the way to the workspace: lib/format.ts is not test/lib/format.ts.
	mention := regexp.MustCompile(`(^|[^\w./-]|/` + regexp.QuoteMeta(path.Base(root)) + `/)(\.\.?/)*(` + names + `)($|[^\w./-])`)
	var mentions func(gjson.Result) bool
	mentions = func(v gjson.Result) (found bool) {
		if v.Type != gjson.JSON {
			return mention.MatchString(v.Str)
		}
		v.ForEach(func(_, item gjson.Result) bool {
			found = mentions(item)
			return !found
		})
		return found
	}
	for _, e := range events {
		if e.Type == evidence.EventToolCall && mentions(gjson.ParseBytes(e.Input)) {
			return e.Turn, true
		}
	}
	return 0, false
}
