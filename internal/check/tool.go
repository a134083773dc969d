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
	var calls, offered []string
	onWire := map[string]bool{}
	for _, e := range g.Events {
		onWire[e.Tool] = onWire[e.Tool] || e.Type == evidence.EventToolCall
	}
	for _, e := range g.Events {
		if e.Type != evidence.EventLoaded {
			offered = append(offered, e.Tools...)
		}
		// A server's tool may be called from inside another tool, and then only its front sees it.
		if e.Type == evidence.EventToolCall || e.Type == evidence.EventServerCall && !onWire[e.Tool] {
			calls = append(calls, e.Tool)
		}
	}
	first := func(patterns ...string) int {
		return slices.IndexFunc(calls, func(tool string) bool { return Matches(tool, patterns...) })
	}
	want, order := c.Tool, c.Tool.Order()
	for _, pattern := range want.Required() {
		switch {
		case first(pattern) >= 0:
		case c.Decides() && len(offered) > 0 && !slices.ContainsFunc(offered, func(tool string) bool { return Matches(tool, pattern) }):
			return finding{}, fmt.Errorf("%w: the agent offers no tool %s, so it could not pass; give the check an outcome", errUnobserved, pattern)
		default:
			return wrong("%s was not called", pattern), nil
		}
	}
	for i := 1; i < len(order); i++ {
		if at := first(order[i]); at >= 0 && at < first(order[i-1]) {
			return wrong("%s was called before %s", order[i], order[i-1]), nil
		}
	}
	if at := first(want.NotUsed...); at >= 0 {
		return wrong("%s was called", g.quote(calls[at])), nil
	}
	if len(want.Used) > 0 {
		calls = slices.DeleteFunc(calls, func(tool string) bool { return !Matches(tool, want.Used...) })
	}
	if want.AtMost != nil && len(calls) > *want.AtMost {
		return wrong("there were %d calls, and at most %d are allowed", len(calls), *want.AtMost), nil
	}
	return finding{}, nil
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
