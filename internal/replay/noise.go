package replay

import (
	"regexp"
	"strings"
	"sync"
)

// A class says what becomes of a piece of noise. Those of the numbers keep a process's apart from a port's.
type class string

const (
	ignored class = ""     // it changes, and nothing refers to it
	named   class = "name" // a reply may refer to it anywhere
	hash    class = "hash" // a name, if it looks like a commit's
	random  class = "temp" // a name, if it looks made up by a program
	process class = "process"
	session class = "session"
	port    class = "port"
)

// A rule finds one kind of noise, as its pattern's only group.
type rule struct {
	class   class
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
	{process, `(?i:\b(?:p?pids?|pgid|process id|kill(?: -[A-Za-z]+| -\d\b| --)*|ps -p|wait)` + between + `-?|/proc/)(\d+)\b`},
	{session, `(?i:\bsession[ _]?id)` + between + `(\d+)\b`},
	{port, `(?:localhost|127\.0\.0\.1|\[::1\]|0\.0\.0\.0):(\d{4,5})\b`},
}

// anywhere is the noise that agents put in their own prompts. Durations and bare dates are not among it: in a prompt or
// an instruction file, somebody chose them.
var anywhere = []rule{
	{named, `\b(ablate-[A-Z2-7]{26})\b`}, // the trial's token
	{named, `\b([0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12})\b`},
	{named, `\b(a[0-9a-f]{16}|ses_[0-9A-Za-z]{26}|tool_[0-9a-f]{12}[0-9A-Za-z]{14})\b`}, // Claude Code's agents; OpenCode's sessions and long outputs
	{named, `(?:background[^\n]{0,40}ID: |/tasks/|<task-id>|/tool-results/)(b[0-9a-z]{8})\b`},
	{named, `\b([a-z_]+[-_]1\d{12}[-_][0-9a-f]+)\b`}, // Gemini CLI's calls, after which it names long outputs
	{named, `nickname` + between + `(\w[\w -]*)`},
	{named, `\b(tmp\.[0-9A-Za-z]{10}|go-build\d+|pytest-\d+)\b`},
	{named, `/(tmp[0-9a-z_]{8})\b`},
	{random, `/tmp/([\w.-]*?(?:[-_.][0-9A-Za-z]{6,}|\d{6,}))\b`},
	{hash, `(?:\bcommit |HEAD is now at |\[[\w/.-]+ (?:\(root-commit\) )?)([0-9a-f]{7,40})\b`},
	{hash, `^([0-9a-f]{7,12}) [^ ]`},
	{ignored, `cc_version=[\d.]+\.([0-9a-f]{3});`},
	{ignored, `\bcch=(\w+)`},
	{ignored, `OS Version: (.*)`},
	{ignored, `<timezone>([^<]*)`},
	{ignored, `(?i:today's date|today is|current.?date)[^\d\n]{1,20}?(` + date + `)`},
	{ignored, `\b(` + date + `[T ,]+` + clock + `|` + weekday + month + ` +\d\d? ` + clock + ` \d{4}(?: [+-]\d{4})?)`},
}

// inOutput is the further noise in what programs print.
var inOutput = []rule{
	{ignored, `\b(` + date + `(?:[T ]\d\d:\d\d\b)?|` + month + ` +\d\d? +\d\d:\d\d(?::\d\d)?|` + clock + `)`},
	{ignored, `(?i:chunk.id)` + between + `([0-9a-f]+)`},
	{ignored, `(?i:original.token.count|subagent_tokens|\b(?:duration|elapsed|wall.time)(?:_[a-z]+)?)[\s:=>"\\]{1,6}(\d[\d.e-]*(?:` + unit + `)?)`},
	{ignored, `(?:(?i:\b(?:in|took|time|after|for))[\s:=]{1,4}|\()((?:\d+m ?)?\d+(?:\.\d+)?` + unit + `)`},
	{ignored, `\b((?:\d+m)?\d+\.\d+` + unit + `)`},
	{ignored, `^ok\s.*\s(\(cached\))`},
	{ignored, `\b(1[6-9]\d{8}(?:\d{3}){0,3}(?:\.\d+)?)\b`}, // seconds since 1970, or their parts
	{ignored, `\bat (0x[0-9a-f]{8,})`},
}

// A finder finds the noise of several rules in one pass.
type finder struct {
	rules   []rule
	pattern *regexp.Regexp
}

// newFinder compiles at first use, since the program starts anew for each sandbox.
func newFinder(lists ...[]rule) func() *finder {
	return sync.OnceValue(func() *finder {
		f := &finder{}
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

var (
	findInProse  = newFinder(anywhere, numbered[2:])
	findInOutput = newFinder(anywhere, numbered, inOutput)
	findNumbers  = newFinder(numbered)
)

type span struct {
	class      class
	start, end int
}

func (f *finder) spans(text string) (list []span) {
	for _, match := range f.pattern.FindAllStringSubmatchIndex(text, -1) {
		for i, r := range f.rules {
			if start := match[2*i+2]; start >= 0 {
				list = append(list, span{r.class, start, match[2*i+3]})
			}
		}
	}
	return list
}

// A place is where a line stands.
type place struct {
	output bool // see part
	log    bool // in a list of commits
}

// sameButForNoise compares a recorded line with a new one, and notes the ids that have changed. If the lines differ, it
// says about where in each.
func sameButForNoise(recorded, now string, in place, ids ids) (at [2]int, same bool) {
	if recorded == now {
		return at, true
	}
	// A known id may turn up where no rule would find it.
	if at, same = align(recorded, now, in, ids); !same {
		if renamed := ids.inText(recorded); renamed != recorded {
			_, same = align(renamed, now, in, ids)
		}
	}
	return at, same
}

func align(recorded, now string, in place, ids ids) (at [2]int, same bool) {
	find := findInProse
	if in.output {
		find = findInOutput
	}
	a, b := find().spans(recorded), find().spans(now)
	var found [][3]string
	for i := 0; i < len(a) && i < len(b) && a[i].class == b[i].class; i++ {
		old, value := recorded[a[i].start:a[i].end], now[b[i].start:b[i].end]
		if recorded[at[0]:a[i].start] != now[at[1]:b[i].start] || old != value && !a[i].class.fits(old, value, in) {
			break
		}
		at, found = [2]int{a[i].end, b[i].end}, append(found, [3]string{string(a[i].class), old, value})
	}
	if recorded[at[0]:] != now[at[1]:] {
		for at[0] < len(recorded) && at[1] < len(now) && recorded[at[0]] == now[at[1]] {
			at[0], at[1] = at[0]+1, at[1]+1
		}
		return at, false
	}
	for _, f := range found {
		ids.learn(class(f[0]), f[1], f[2])
	}
	return at, true
}

// fits reports whether two values that differ can be noise of a class whose pattern also takes in numbers or words.
func (c class) fits(a, b string, in place) bool {
	switch c {
	case hash:
		// One of any other length is a checksum, and one of digits alone most likely a count.
		return len(a) == len(b) && (len(a) <= 12 || len(a) == 40) && (in.log || in.output && strings.ContainsAny(a+b, "abcdef"))
	case random:
		return a[0] == b[0] && strings.ContainsAny(a[len(a)-6:]+b[len(b)-6:], "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")
	}
	return true
}
