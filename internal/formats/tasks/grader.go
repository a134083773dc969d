package tasks

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/ablate/ablate/internal/experiment"
)

// A grader is one of a case of claude plugin eval.
type grader struct {
	gjson.Result
	name, body string
	plugins    []string // the names of those under test
}

// graders holds each type that needs no judge, with its own keys.
var graders = map[string]struct {
	keys  []string
	check func(grader) (experiment.Check, error)
}{
	"regex":       {[]string{"pattern", "flags", "match", "target"}, grader.regex},
	"tool_used":   {[]string{"tool", "input_match", "min", "max"}, grader.toolUsed},
	"tool_order":  {[]string{"before", "after"}, grader.toolOrder},
	"file_exists": {[]string{"path", "exists"}, grader.fileExists},
}

const skillTool = "Skill"

var errVacuous = errors.New("it cannot fail")

// grade adds the check that means what a grader does, or else a request for one.
func (d *draft) grade(g grader) {
	c, err := g.check()
	switch kind := g.Get("type").Str; {
	case kind == "llm" || kind == "baseline":
		c = experiment.Check{Todo: fmt.Sprintf("The %s grader %s needs a judge: %s", kind, g.name, strings.TrimSpace(cmp.Or(g.Get("criteria").String(), g.body)))}
	case errors.Is(err, errVacuous):
		d.warn("The grader %s cannot fail, and is left out.", g.name)
		return
	case err != nil:
		c = experiment.Check{Todo: strings.TrimSpace(fmt.Sprintf("The grader %s has no check of the same meaning, as %v: %s %s", g.name, err, compact(g.Result), g.body))}
	}
	c.Name = g.name
	if weight := g.Get("weight").Float(); weight > 0 && weight != 1 {
		c.Weight = weight
	}
	skill := c.Tool != nil && g.Get("tool").Str == skillTool
	switch arm := g.Get("arm").Str; {
	case skill && c.Tool.NeedsCall():
		c.Outcome = "skill_fired"
	case skill && arm != "both":
		c.Outcome = "skill_not_fired"
	case arm == "with-only":
		c.Outcome = outcome(g.name)
	case c.Tool != nil && slices.ContainsFunc(c.Tool.Required(), g.needsPlugin):
		c.Outcome = outcome(g.name)
		d.warn("Only the arm with the plugin could pass %s, so it is an outcome, and no part of the score.", g.name)
	}
	if !c.Decides() {
		c.Weight = 0
	}
	d.Checks = append(d.Checks, c)
}

func outcome(name string) string {
	return "with_" + regexp.MustCompile(`[^a-z0-9_]`).ReplaceAllString(slug(name, "_"), "_")
}

func (g grader) needsPlugin(call experiment.Call) bool {
	return call.Name == skillTool || strings.HasPrefix(call.Name, "mcp__") ||
		call.Name == "Agent" && slices.ContainsFunc(g.plugins, func(name string) bool { return strings.Contains(call.Input, name+":") })
}

func (g grader) check() (experiment.Check, error) {
	kind, known := graders[g.Get("type").Str]
	unknown := others(g.Result, slices.Concat(kind.keys, []string{"type", "name", "weight", "arm"})...)
	switch weight := g.Get("weight"); {
	case g.Get("pattern").Type == gjson.JSON || g.Get("input_match").Type == gjson.JSON:
		return experiment.Check{}, errors.New("its pattern needs quotes")
	case !known:
		return experiment.Check{}, fmt.Errorf("its type is %q", g.Get("type").String())
	case unknown != nil:
		return experiment.Check{}, fmt.Errorf("it has the key %s", unknown[0])
	case weight.Exists() && (weight.Type != gjson.Number || weight.Num <= 0):
		return experiment.Check{}, errors.New("its weight is not a number above 0")
	case !slices.Contains([]string{"", "both", "with-only"}, g.Get("arm").String()):
		return experiment.Check{}, errors.New("its arm is neither both nor with-only")
	}
	return kind.check(g)
}

func (g grader) regex() (c experiment.Check, err error) {
	source, flags := cmp.Or(g.Get("pattern").String(), g.body), g.Get("flags").String()
	if source == "" {
		return c, errors.New("it has no pattern")
	}
	pattern, anchored, err := fromJavaScript(source, flags)
	if err != nil {
		return c, err
	}
	text := experiment.Text{Matches: pattern, Verbatim: anchored}
	switch match := cmp.Or(g.Get("match").String(), "contains"); {
	case match == "not_contains":
		text.Matches, text.NotMatches = "", pattern
	case match != "contains":
		n, err := strconv.ParseUint(strings.TrimPrefix(match, "count:"), 10, 31)
		if err != nil || !strings.HasPrefix(match, "count:") {
			return c, fmt.Errorf("its match is %q", match)
		}
		if strings.Contains(flags, "y") || matchesNothing(pattern) {
			return c, errors.New("JavaScript counts the matches of this pattern in another way")
		}
		text.Count, text.Verbatim = new(int(n)), true
	}
	switch target := g.Get("target"); {
	case !target.Exists() || target.Str == "last_message":
		c.Answer = &experiment.AnswerCheck{Text: text}
	case target.Str == "files":
		c.Created = &text
	case target.Get("source").Str == "file" && filepath.IsLocal(target.Get("path").Str):
		c.File = &experiment.FileCheck{Path: path.Clean(target.Get("path").Str), Text: text}
	default:
		return c, fmt.Errorf("no check reads the target %s", compact(target))
	}
	return c, nil
}

// call reads a tool's name, or {tool, input_match}.
func call(v gjson.Result) (c experiment.Call, err error) {
	if c.Name = cmp.Or(v.Str, v.Get("tool").Str); c.Name == "" || strings.ContainsAny(c.Name, `*?[\(`) {
		return c, errors.New("it does not give one tool's exact name")
	}
	if source := v.Get("input_match").String(); source != "" {
		c.Input, _, err = fromJavaScript(source, "")
	}
	return c, err
}

func (g grader) toolUsed() (c experiment.Check, _ error) {
	tool, err := call(g.Result)
	if err != nil {
		return c, err
	}
	bounds := map[string]*int{"min": new(1)}
	for _, key := range []string{"min", "max"} {
		if n, err := strconv.ParseUint(g.Get(key).String(), 10, 31); err == nil {
			bounds[key] = new(int(n))
		} else if g.Get(key).Exists() {
			return c, fmt.Errorf("its %s is not a whole number", key)
		}
	}
	least, most := bounds["min"], bounds["max"]
	c.Tool = &experiment.ToolCheck{Used: []experiment.Call{tool}, AtLeast: least, AtMost: most}
	switch {
	case most == nil && *least == 0:
		return c, errVacuous
	case most != nil && *most < *least:
		return c, errors.New("its max is below its min, which is 1 unless it is given")
	case most != nil && *most == 0:
		c.Tool = &experiment.ToolCheck{NotUsed: c.Tool.Used}
	case *least == 1:
		c.Tool.AtLeast = nil
	}
	return c, nil
}

func (g grader) toolOrder() (c experiment.Check, _ error) {
	before, err := call(g.Get("before"))
	after, err2 := call(g.Get("after"))
	if unknown := slices.Concat(others(g.Get("before"), "tool", "input_match"), others(g.Get("after"), "tool", "input_match")); unknown != nil {
		return c, fmt.Errorf("it has the key %s", unknown[0])
	}
	if err = cmp.Or(err, err2); err == nil && before == after {
		err = errors.New("no call comes before itself")
	}
	c.Tool = &experiment.ToolCheck{Used: []experiment.Call{after}, Before: []experiment.Call{before, after}}
	return c, err
}

func (g grader) fileExists() (c experiment.Check, _ error) {
	glob, exists := g.Get("path").Str, g.Get("exists")
	if glob == "" || exists.Exists() && !exists.IsBool() {
		return c, errors.New("it needs a path, and true or false for exists")
	}
	pattern := "(?m)^" + strings.NewReplacer(`\*\*/`, `(.*/)?`, `\*\*`, `.*`, `\*`, `[^/\n]*`, `\?`, `[^/\n]`).Replace(regexp.QuoteMeta(glob)) + "$"
	if regexp.MustCompile(pattern).MatchString("") { // which is the list of no files
		pattern = strings.NewReplacer(`]*`, `]+`, `.*`, `.+`).Replace(pattern)
	}
	if c.Created = (&experiment.Text{Matches: pattern}); exists.Exists() && !exists.Bool() {
		c.Created = &experiment.Text{NotMatches: pattern}
	}
	return c, nil
}
