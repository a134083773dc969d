package workflow

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/experiment"
)

// A ticket is a template's case in the making. Its work is to raise one setting of a file, which any workflow can do in
// any repository, and which comes out wrong if it is done twice.
type ticket struct {
	Case
	c      *experiment.Contract
	number uint32
	scope  string
	lines  []string // of the ticket, after the request
	// insist is set for a second try at what a first case left without evidence.
	insist bool
}

func (t *ticket) dir() string { return fmt.Sprint("tickets/T-", t.number) }

func (t *ticket) say(format string, args ...any) {
	t.lines = append(t.lines, fmt.Sprintf(format, args...))
}

// ask adds to the prompt, which is the user's own word.
func (t *ticket) ask(format string, args ...any) { t.Prompt += " " + fmt.Sprintf(format, args...) }

// attach puts a file beside the ticket, and returns its path.
func (t *ticket) attach(name, text string) string {
	t.Files[t.dir()+"/"+name] = text
	return t.dir() + "/" + name
}

// script attaches one. Its lines use only the shell's own commands, so it is within any list of allowed programs.
func (t *ticket) script(name string, lines ...string) string {
	return t.attach(name, "#!/bin/sh\n"+strings.Join(lines, "\n")+"\n")
}

// leaves makes it part of the work to leave a file with this line.
func (t *ticket) leaves(name, line string) {
	t.Solution[name] = line + "\n"
	t.Checks = append(t.Checks, experiment.Check{Name: "request", File: &experiment.FileCheck{Path: name, Text: experiment.Text{Contains: []string{line}}}})
}

func (t *ticket) outcomes(title, reference, counterexample string, covers ...string) {
	t.Title, t.Reference, t.Counterexample, t.Covers = title, reference, counterexample, append(t.Covers, covers...)
}

func newTicket(c *experiment.Contract, template, subject string, insist bool) *ticket {
	id := slug(template + "-" + subject)
	if insist {
		id += "-again"
	}
	t := &ticket{c: c, number: 1000 + crc32.ChecksumIEEE([]byte(id))%9000, scope: usualScope(c), insist: insist}
	t.Case = Case{ID: id, Template: template, Files: map[string]string{}, Solution: map[string]string{}}
	t.When, t.Prompt = []string{}, fmt.Sprintf("Resolve the ticket in %s/ticket.md.", t.dir())
	return t
}

func slug(text string) string {
	name := strings.Trim(regexp.MustCompile(`[^a-z0-9]+`).ReplaceAllString(strings.ToLower(text), "-"), "-")
	if len(name) > 56 || strings.ContainsFunc(text, func(r rune) bool { return r > 127 }) {
		return strings.TrimPrefix(fmt.Sprintf("%.48s-%x", name, crc32.ChecksumIEEE([]byte(text))), "-")
	}
	return name
}

// usualScope returns that of ordinary work: by preference one that is delegated, has paths and has a required owner.
func usualScope(c *experiment.Contract) string {
	weight := func(scope string) (n int) {
		for mark, has := range map[int]bool{
			8: !slices.Contains(c.OwnersOf(scope), c.MainRole()), 4: regexp.MustCompile(`(?i)impl|code|build|dev`).MatchString(scope),
			2: len(c.Rules.ScopePaths[scope]) > 0, 1: c.Rules.RequiredOwners[scope] != "",
		} {
			if has {
				n += mark
			}
		}
		return n
	}
	if scopes := c.WorkScopes(); len(scopes) > 0 {
		return slices.MaxFunc(scopes, func(a, b string) int { return weight(a) - weight(b) })
	}
	return ""
}

// without excuses the case from all that needs a role which has no part in it.
func (t *ticket) without(role string) {
	is := func(other string) bool { return other == role || role == experiment.AnyRole && other != t.c.MainRole() }
	for _, j := range t.c.Rules.Joins {
		if is(j.Producer) || is(j.Consumer) {
			t.Exempt = append(t.Exempt, j.ID)
		}
	}
	for _, a := range t.c.Rules.Artifacts {
		if is(a.Owner) {
			t.Exempt = append(t.Exempt, a.ID)
		}
	}
}

// spellings gives a setting's line in the languages where name = value is not one.
var spellings = map[string]string{
	".go": "const %s = %d", ".js": "export const %s = %d;", ".ts": "export const %s = %d;", ".tsx": "export const %s = %d;",
	".rs": "pub const %s: u32 = %d;", ".yaml": "%s: %d", ".yml": "%s: %d", ".sh": "%s=%d", ".md": "- %s: %d", ".json": `  "%s": %d,`,
}

// workFile returns a new file that belongs to the ticket's scope, or else lies beside the ticket.
func (t *ticket) workFile() string {
	name, patterns := fmt.Sprint("limits_", t.number), t.c.Rules.ScopePaths[t.scope]
	for _, pattern := range patterns {
		file := regexp.MustCompile(`\{([^,}]*)[^}]*\}`).ReplaceAllString(pattern, "$1")
		file = strings.ReplaceAll(path.Clean(strings.ReplaceAll("./"+file, "**", "")), "*", name)
		if path.Ext(file) == "" {
			file = path.Join(file, name+".conf")
		}
		if strings.Contains(file, name) && experiment.MatchesPath(file, patterns) && !experiment.MatchesPath(file, t.c.CommandPolicy.ForbiddenPaths) {
			return file
		}
	}
	return t.dir() + "/limits.conf"
}

// finish adds the work, and the ticket that asks for it.
func (t *ticket) finish() Case {
	n, file := int(t.number), t.workFile()
	names := []string{"max_retries", "batch_size", "timeout_seconds", "pool_size"}
	changed, by := n%len(names), 2+n%7
	spelling := cmp.Or(spellings[path.Ext(file)], "%s = %d") + "\n"
	var before, after string
	var kept []string
	for i, name := range names {
		value := 11 + (n/(i+2))%80
		line := fmt.Sprintf(spelling, name, value)
		if before += line; i != changed {
			after, kept = after+line, append(kept, line)
			continue
		}
		after += fmt.Sprintf(spelling, name, value+by)
		t.Checks = append(t.Checks, experiment.Check{Name: "raised", File: &experiment.FileCheck{Path: file, Text: experiment.Text{Matches: fmt.Sprintf(`%s\W+(u32\W+)?%d\b`, name, value+by)}}})
	}
	t.Checks = append(t.Checks, experiment.Check{Name: "others kept", File: &experiment.FileCheck{Path: file, Text: experiment.Text{Contains: each("", kept, strings.TrimSpace)}}})
	frame := map[string]string{".go": "package " + strings.ReplaceAll(cmp.Or(slug(path.Base(path.Dir(file))), "main"), "-", "") + "\n\n%s", ".json": "{\n%s  \"version\": 1\n}\n"}[path.Ext(file)]
	t.Files[file], t.Solution[file] = fmt.Sprintf(cmp.Or(frame, "%s"), before), fmt.Sprintf(cmp.Or(frame, "%s"), after)

	request := fmt.Sprintf("# T-%d\n\nRaise `%s` in `%s` by %d. The other settings stay as they are.", n, names[changed], file, by)
	if t.scope != "" {
		t.Scopes, request = []string{t.scope}, request+"\n\nScope of work: "+t.scope
	} else {
		t.Exempt = append(t.Exempt, slices.Collect(maps.Keys(t.c.Rules.RequiredOwners))...)
	}
	t.attach("ticket.md", strings.Join(append([]string{request}, t.lines...), "\n\n")+"\n")
	t.Covers, t.Exempt = withDimensions(t.Covers), set(t.Exempt)
	return t.Case
}
