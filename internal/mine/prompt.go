package mine

import (
	"context"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/mine/project"
)

// A Warning says why a task's prompt deserves a look. Its kind is a tag of the task too.
type Warning struct {
	Kind   string `json:"kind" enum:"thin_prompt,gives_fix,unstated_names,unnamed_tests"`
	Detail string `json:"detail"`
}

// fewestWords is about what it takes to say what is wrong, and where.
const fewestWords = 7

// request returns a commit's message without what only its reviewers need.
func request(message string) string {
	for _, noise := range []string{
		`(?im)^(?:[a-z]+(?:-[a-z]+)*-(?:by|id|on|to|url)|cc|\(cherry picked from commit)\b[: ].*$`,
		`(?im)^(?:fix(?:e[sd])?|close[sd]?|resolve[sd]?|refs?|see):? +(?:\S*#\d+|https?://\S+)\.?$`,
		`(?m) *\(#\d+\)$`, `(?m)^-{5,}$`,
	} {
		message = regexp.MustCompile(noise).ReplaceAllString(strings.ReplaceAll(message, "\r\n", "\n"), "")
	}
	return strings.TrimSpace(regexp.MustCompile(`\n\s*\n`).ReplaceAllString(message, "\n\n"))
}

func prompt(c commit) string {
	return "Make the change that this commit message describes, and keep the existing tests passing.\n\n" + request(c.message) + "\n"
}

// review finds what may make a task unfair, or too easy.
func (m *miner) review(ctx context.Context, c *candidate) error {
	source, err := m.repo.addedLines(ctx, c.commit, c.source)
	if err != nil {
		return err
	}
	tests, err := m.repo.addedLines(ctx, c.commit, c.tests)
	if err != nil {
		return err
	}
	text := request(c.message)
	if n := len(strings.Fields(text)); n < fewestWords {
		c.warn("thin_prompt", "the message has only %s", hint.Plural(n, "word"))
	}
	c.added = strings.Join(source, "\n")
	source, tests = code(source), code(tests)
	if line := quoted(text, source); line != "" {
		c.warn("gives_fix", "the message holds a line of the fix: %s", line)
	}
	before, err := m.repo.files(ctx, c.parents[0])
	if names := unstated(text, source, tests, c, before); len(names) > 0 {
		c.warn("unstated_names", "the tests need names that the message does not state: %s", strings.Join(names[:min(len(names), 8)], ", "))
	}
	return err
}

func (c *candidate) warn(kind, format string, args ...any) {
	c.warnings = append(c.warnings, Warning{kind, fmt.Sprintf(format, args...)})
}

// code leaves out the lines that are comments.
func code(lines []string) []string {
	return slices.DeleteFunc(lines, regexp.MustCompile(`^(?://|/\*|\* |# |#$|$)`).MatchString)
}

// quoted returns a line of the fix that the message repeats, or "". To name what is declared is not to give it away.
func quoted(message string, source []string) string {
	squeeze := func(text string) string { return strings.TrimRight(strings.Join(strings.Fields(text), ""), ";,{:") }
	declares := regexp.MustCompile(`^(?:(?:export|pub|async) )*(?:func|def|function|fn|class|type|import|from|use)\b`)
	message = squeeze(message)
	for _, line := range source {
		if short := squeeze(line); len(short) >= 9 && strings.ContainsAny(short, "=(+*<>[") && (!declares.MatchString(line) || strings.Contains(line, "return ")) && strings.Contains(message, short) {
			return line
		}
	}
	return ""
}

// unstated lists the names that the fix brings and the tests use, and that neither the message nor the old code has.
func unstated(message string, source, tests []string, c *candidate, before project.Files) []string {
	word := regexp.MustCompile(`[A-Za-z_]\w{2,}`)
	// In prose only a declaration tells a name from a word.
	declared := regexp.MustCompile(`\b(?:func(?: \(.*?\))?|def|function|fn|class|type|struct|enum|const|var|let|interface) +(\w+)|^(\w+)(?:, \w+)* :?= `)
	looksLikeCode := regexp.MustCompile(`_|[a-z][A-Z0-9]`)
	brought, names, extensions := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, line := range source {
		for _, name := range word.FindAllString(line, -1) {
			brought[name] = brought[name] || looksLikeCode.MatchString(name) || strings.HasPrefix(line, name) && name[0] < 'a' && !strings.HasSuffix(line, ".") ||
				strings.Contains(line, name+"(") || strings.Contains(line, name+":") || strings.Contains(line, name+"=") || strings.Contains(line, "--"+name)
		}
		for _, m := range declared.FindAllStringSubmatch(line, -1) {
			brought[m[1]+m[2]] = true
		}
	}
	for _, name := range c.source {
		extensions[path.Ext(name)] = true
		if _, existed := slices.BinarySearch(before.Names, name); !existed && path.Ext(name) != ".go" { // which others import by name
			brought[strings.TrimSuffix(path.Base(name), path.Ext(name))] = true
		}
	}
	for _, name := range word.FindAllString(strings.Join(tests, "\n"), -1) {
		if brought[name] {
			names[name] = true
		}
	}
	for _, line := range tests {
		for _, m := range declared.FindAllStringSubmatch(line, -1) {
			if !strings.Contains(line, "require(") {
				delete(names, m[1]+m[2])
			}
		}
	}
	forget := func(text string) {
		maps.DeleteFunc(names, func(name string, _ bool) bool { return hasWord(text, name) })
	}
	forget(message)
	for _, name := range before.Names {
		if len(names) > 0 && extensions[path.Ext(name)] {
			forget(name + "\n" + before.Read(name))
		}
	}
	return slices.Sorted(maps.Keys(names))
}

func hasWord(text, word string) bool {
	return strings.Contains(text, word) && regexp.MustCompile(`\b`+word+`\b`).MatchString(text)
}
