// Package noise finds what differs between two runs of the same work: times, durations, and made-up names and numbers.
package noise

import (
	"regexp"
	"strings"
	"sync"
)

// A Class says what becomes of a piece of noise. Those of the numbers keep a process's apart from a port's.
type Class string

// The classes.
const (
	Ignored Class = ""     // it changes, and nothing refers to it
	Named   Class = "name" // a reply may refer to it anywhere
	Hash    Class = "hash" // a name, if it looks like a commit's
	Random  Class = "temp" // a name, if it looks made up by a program
	Process Class = "process"
	Session Class = "session"
	Port    Class = "port"
)

// A rule finds one kind of noise, as its pattern's only group.
type rule struct {
	class   Class
	pattern string
}

const (
	weekday = `(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? +)?`
	month   = `(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*`
	clock   = `\d\d?:\d\d:\d\d(?:[.,]\d+)?(?: ?[AP]M)?(?:Z| ?[+-]\d\d:?\d\d| [A-Z]{3,4}\b)?`
	date    = `(?:\d{4}[-/]\d\d[-/]\d\d|` + weekday + `(?:` + month + ` +\d\d?,? \d{4}|\d\d? ` + month + ` \d{4}))`
	unit    = ` ?(?:[nuµm]?s|(?:milli)?seconds?|secs?)\b`
	between = `[\s:=#"'\\(]{1,6}` // a label and its value, in prose or JSON
)

// numbered finds the numbers that name something. They are too short to be known but by what stands before them.
var numbered = []rule{
	{Process, `(?i:\b(?:p?pids?|pgid|process id|kill(?: -[A-Za-z]+| -\d\b| --)*|ps -p|wait)` + between + `-?|/proc/)(\d+)\b`},
	{Session, `(?i:\bsession[ _]?id)` + between + `(\d+)\b`},
	{Port, `(?:localhost|127\.0\.0\.1|\[::1\]|0\.0\.0\.0):(\d{4,5})\b`},
}

// anywhere is the noise that agents put in their own prompts. Durations and bare dates are not among it: in a prompt or
// an instruction file, somebody chose them.
var anywhere = []rule{
	{Named, `\b(ablate-[A-Z2-7]{26})\b`}, // the trial's token
	{Named, `\b([0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12})\b`},
	{Named, `\b(a[0-9a-f]{16}|ses_[0-9A-Za-z]{26}|tool_[0-9a-f]{12}[0-9A-Za-z]{14})\b`}, // Claude Code's agents; OpenCode's sessions and long outputs
	{Named, `(?:background[^\n]{0,40}ID: |/tasks/|<task-id>|/tool-results/)(b[0-9a-z]{8})\b`},
	{Named, `\b([a-z_]+[-_]1\d{12}[-_][0-9a-f]+)\b`}, // Gemini CLI's calls, after which it names long outputs
	{Named, `nickname` + between + `(\w[\w -]*)`},
	{Named, `\b(tmp\.[0-9A-Za-z]{10}|go-build\d+|pytest-\d+)\b`},
	{Named, `/(tmp[0-9a-z_]{8})\b`},
	{Random, `/tmp/([\w.-]*?(?:[-_.][0-9A-Za-z]{6,}|\d{6,}))\b`},
	{Hash, `(?:\bcommit |HEAD is now at |\[[\w/.-]+ (?:\(root-commit\) )?)([0-9a-f]{7,40})\b`},
	{Hash, `^([0-9a-f]{7,12}) [^ ]`},
	{Ignored, `cc_version=[\d.]+\.([0-9a-f]{3});`},
	{Ignored, `\bcch=(\w+)`},
	{Ignored, `OS Version: (.*)`},
	{Ignored, `<timezone>([^<]*)`},
	{Ignored, `(?i:today's date|today is|current.?date)[^\d\n]{1,20}?(` + date + `)`},
	{Ignored, `\b(` + date + `[T ,]+` + clock + `|` + weekday + month + ` +\d\d? ` + clock + ` \d{4}(?: [+-]\d{4})?)`},
}

// inOutput is the further noise in what programs print.
var inOutput = []rule{
	{Ignored, `\b(` + date + `(?:[T ]\d\d:\d\d\b)?|` + month + ` +\d\d? +\d\d:\d\d(?::\d\d)?|` + clock + `)`},
	{Ignored, `(?i:chunk.id)` + between + `([0-9a-f]+)`},
	{Ignored, `(?i:original.token.count|subagent_tokens|\b(?:duration|elapsed|wall.time)(?:_[a-z]+)?)[\s:=>"\\]{1,6}(\d[\d.e-]*(?:` + unit + `)?)`},
	{Ignored, `(?:(?i:\b(?:in|took|time|after|for))[\s:=]{1,4}|\()((?:\d+m ?)?\d+(?:\.\d+)?` + unit + `)`},
	{Ignored, `\b((?:\d+m)?\d+\.\d+` + unit + `)`},
	{Ignored, `^ok\s.*\s(\(cached\))`},
	{Ignored, `\b(1[6-9]\d{8}(?:\d{3}){0,3}(?:\.\d+)?)\b`}, // seconds since 1970, or their parts
	{Ignored, `\bat (0x[0-9a-f]{8,})`},
}

// A Finder finds the noise of several rules in one pass.
type Finder struct {
	rules   []rule
	pattern *regexp.Regexp
}

// newFinder compiles at first use, since the program starts anew for each sandbox.
func newFinder(lists ...[]rule) func() *Finder {
	return sync.OnceValue(func() *Finder {
		f := &Finder{}
		var patterns []string
		for _, list := range lists {
			for _, r := range list {
				f.rules, patterns = append(f.rules, r), append(patterns, r.pattern)
			}
		}
		f.pattern = regexp.MustCompile(strings.Join(patterns, "|"))
		return f
	})
}

// The finders.
var (
	InProse  = newFinder(anywhere, numbered[2:])
	InCall   = newFinder(anywhere, numbered)
	InOutput = newFinder(anywhere, numbered, inOutput)
	Numbers  = newFinder(numbered)
)

// A Span is a piece of noise in a text.
type Span struct {
	Class      Class
	Start, End int
}

// Spans lists the noise in a line.
func (f *Finder) Spans(text string) (list []Span) {
	for _, match := range f.pattern.FindAllStringSubmatchIndex(text, -1) {
		for i, r := range f.rules {
			if start := match[2*i+2]; start >= 0 {
				list = append(list, Span{r.class, start, match[2*i+3]})
			}
		}
	}
	return list
}

// Blank returns a text with a mark in place of each piece of noise.
func (f *Finder) Blank(text string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		at := 0
		for _, s := range f.Spans(line) {
			if s.Class.Admits(line[s.Start:s.End]) {
				out.WriteString(line[at:s.Start] + "\x00")
				at = s.End
			}
		}
		out.WriteString(line[at:])
	}
	return out.String()
}

// Admits reports whether some values can be noise of a class whose pattern also takes in numbers or words.
func (c Class) Admits(values ...string) bool {
	var all, ends string
	for _, v := range values {
		all, ends = all+v, ends+v[max(0, len(v)-6):]
	}
	switch n := len(values[0]); c {
	case Hash:
		// One of any other length is a checksum, and one of digits alone most likely a count.
		return (n <= 12 || n == 40) && strings.ContainsAny(all, "abcdef")
	case Random:
		return strings.ContainsAny(ends, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")
	}
	return true
}
