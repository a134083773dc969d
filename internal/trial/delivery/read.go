package delivery

import (
	"cmp"
	"encoding/json"
	"fmt"
	"html"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"
	"github.com/tidwall/gjson"

	"github.com/ablate/ablate/internal/agent"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/tree"
	"github.com/ablate/ablate/internal/yamlfile"
)

// Text that is shorter than this can turn up in a request by chance.
const (
	telling = 12 // for a line to show that its file came
	damning = 16 // for the lines of a piece together to show that it leaked
)

var (
	// Agents drop a file's front matter and comments.
	unsent = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?s)\A---\n.*?\n---\n|<!--.*?-->`) })
	// They may replace an import, and in a skill its arguments and the commands that it embeds.
	imports  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(^|\s)@[\w./~]`) })
	variable = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("\\$[\\w{]|!`|```!|\\{\\{") })
	printed  = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?:echo|printf) +(?:"([^"$]*)"|'([^']*)'|([^"'$;&|>]*))`)
	})
)

// normal undoes what agents do to text as they list it: escaping, indenting and wrapping.
func normal(text string) string { return strings.Join(strings.Fields(html.UnescapeString(text)), " ") }

// split returns the lines of a text that an agent would pass on unchanged.
func split(text string, kind agent.Kind) (lines []Line) {
	if kind != Prompt {
		text = unsent().ReplaceAllStringFunc(text, func(gone string) string { return strings.Repeat("\n", strings.Count(gone, "\n")) + "\x00" })
	}
	var altered []Line
	for i, whole := range strings.Split(text, "\n") {
		for part := range strings.SplitSeq(whole, "\x00") {
			switch line := (Line{Number: i + 1, Text: normal(part)}); {
			case line.Text == "":
			case imports().MatchString(part), (kind == agent.Skill || kind == agent.Subagent) && variable().MatchString(part):
				altered = append(altered, line)
			default:
				lines = append(lines, line)
			}
		}
	}
	if len(lines) == 0 {
		return altered
	}
	return lines
}

// mark returns the lines, with those that are not in known as the arm's own.
func mark(lines []Line, known string) []Line {
	lines = slices.Clone(lines)
	for i, line := range lines {
		lines[i].Own = !strings.Contains(known, line.Text)
	}
	return lines
}

// piece reads an agent file. It reports false for one that turns out to be none, as settings without hooks.
func (s *Setup) piece(name string, rival *Setup, workdir string) (p Piece, ok bool) {
	f := s.files[name]
	adapter := s.adapter()
	p = Piece{Name: name, Kind: f.kind, Path: name, Lines: split(f.text, f.kind), Ignored: !adapter.Opaque && !looks(adapter, f.kind, name, true)}
	front, _ := yamlfile.FrontMatter(f.text)
	if dir, _, _ := strings.Cut("/"+path.Dir(name)+"/", "/."); !strings.HasPrefix(name, home) {
		dir = strings.Trim(dir, "/")
		p.Nested = dir != "" && !tree.Within(workdir, dir) && (f.kind == agent.Instructions || !p.Ignored) || front["paths"] != nil
	}
	switch f.kind {
	case agent.Hooks:
		if !p.hooks(f.text, rival.files[name].text) {
			return p, false
		}
		p.Crowded, p.Warning = s.crowded(p.Events, rival), s.overridden(name, rival)
	case agent.Instructions:
		if strings.HasPrefix(name, home) && f.given {
			p.Name = string(agent.Instructions)
		}
		if strings.TrimSpace(f.text) == "" {
			return p, false
		}
		p.Loose = len(p.Lines) == 0 || imports().MatchString(p.Lines[0].Text)
	default:
		front = p.listed(f.text, front)
	}
	if f.garbled {
		p.Warning = name + " is not UTF-8, so the model gets other text than was meant; save it with that encoding"
	}
	s.explain(&p, adapter, front)
	return p, true
}

// listed fills in a skill or a sub-agent, which is listed by its name and description and loaded when asked for.
// It returns its settings.
func (p *Piece) listed(text string, front map[string]any) map[string]any {
	if path.Ext(p.Path) == ".toml" {
		_ = toml.Unmarshal([]byte(text), &front) // one that is broken is not listed, and that is found
		body, _ := front["developer_instructions"].(string)
		p.Lines = split(body, p.Kind)
	}
	p.Handle = strings.TrimSuffix(path.Base(p.Path), path.Ext(p.Path))
	if strings.EqualFold(path.Base(p.Path), experiment.SkillFile) {
		p.Handle = path.Base(path.Dir(p.Path))
	}
	if name, ok := front["name"].(string); ok && name != "" && (p.Kind == agent.Subagent || p.Handle == ".") {
		p.Handle = name
	}
	p.Name = string(p.Kind) + " " + p.Handle
	if description, _ := front["description"].(string); normal(description) != "" {
		p.Lines = append([]Line{{Text: normal(description)}}, p.Lines...)
	}
	return front
}

// hooks fills in the events whose hooks differ from the rival's, and what their commands plainly print.
func (p *Piece) hooks(text, rivals string) bool {
	if p.Lines = nil; strings.HasPrefix(p.Path, home) && !strings.Contains(p.Path, "plugins/") {
		p.Name = string(agent.Hooks)
	} else {
		p.Name = string(agent.Hooks) + " " + p.Path
	}
	if path.Ext(p.Path) != ".json" {
		return true
	}
	if !json.Valid([]byte(text)) {
		p.Ignored, p.Why, p.Mend = true, "it is not valid JSON, so the agent passes over it", "correct its syntax"
		return strings.Contains(text, `"hooks"`)
	}
	theirs := gjson.Get(rivals, "hooks|@ugly").Map()
	gjson.Get(text, "hooks|@ugly").ForEach(func(event, hooks gjson.Result) bool {
		if hooks.Raw != theirs[event.Str].Raw {
			p.Events = append(p.Events, event.Str)
			for _, command := range hooks.Get("#.hooks.#.command|@flatten").Array() {
				for _, match := range printed().FindAllStringSubmatch(command.Str, -1) {
					said := strings.Join(match[1:], "")
					if said = normal(cmp.Or(gjson.Get(said, "hookSpecificOutput.additionalContext").Str, said)); len(said) >= telling {
						p.Lines = append(p.Lines, Line{Number: 1, Text: said})
					}
				}
			}
		}
		return true
	})
	return len(p.Events) > 0
}

// crowded returns those of some events for which both set-ups have the same command.
func (s *Setup) crowded(events []string, rival *Setup) (shared []string) {
	for name, f := range s.files {
		for _, event := range events {
			if f.kind != agent.Hooks {
				break
			}
			query := "hooks." + event + ".#.hooks.#.command|@flatten"
			theirs := stringsOf(gjson.Get(rival.files[name].text, query))
			if slices.ContainsFunc(stringsOf(gjson.Get(f.text, query)), func(command string) bool { return slices.Contains(theirs, command) }) {
				shared = append(shared, event)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(shared)))
}

// isSettings reports whether a file is one that an agent reads for itself, and not for the model.
func isSettings(name string) bool {
	return agent.InSetup(name) && slices.Contains([]string{"settings.json", "settings.local.json", "config.toml", "opencode.json", "opencode.jsonc"}, path.Base(name))
}

// overridden warns of settings that choose a model, since the agent is started with the arm's.
func (s *Setup) overridden(name string, rival *Setup) string {
	model := func(text string) string {
		var settings struct{ Model string }
		_ = toml.Unmarshal([]byte(text), &settings) // it may be JSON
		return cmp.Or(settings.Model, gjson.Get(text, "model.name").Str, gjson.Get(text, "model").Str)
	}
	if ours := model(s.files[name].text); isSettings(name) && !s.adapter().Opaque && ours != "" && ours != model(rival.files[name].text) {
		return fmt.Sprintf("the model that %s names has no effect; name it under the arm's model", name)
	}
	return ""
}

// explain gives a piece the likely reason for its not arriving.
func (s *Setup) explain(p *Piece, adapter agent.Adapter, front map[string]any) {
	who, places := s.Arm.Agent.Name, adapter.Looks[p.Kind]
	key := map[agent.Kind]string{agent.Instructions: "instructions", agent.Skill: "skills", agent.Subagent: "subagents", agent.Hooks: "hooks"}[p.Kind]
	var rivals []string // other instruction files beside it
	for name, f := range s.files {
		if f.kind == agent.Instructions && name != p.Path && strings.TrimSuffix(path.Dir(name), ".claude") == strings.TrimSuffix(path.Dir(p.Path), ".claude") ||
			name == ".claude/CLAUDE.md" && name != p.Path {
			rivals = append(rivals, name)
		}
	}
	slices.Sort(rivals)
	switch {
	case p.Why != "":
	case p.Ignored && len(places) == 0:
		p.Why, p.Mend = fmt.Sprintf("the agent %s takes no %s", who, key), "take it out of the context, or choose another agent"
	case p.Ignored:
		p.Why = fmt.Sprintf("the agent %s does not look at %s", who, p.Path)
		p.Mend = fmt.Sprintf("move it to %s, or name it under the arm's %s, which puts it there; if it is for another agent, take it out of the context",
			strings.TrimPrefix(places[0], "**/"), key)
	case p.Kind == agent.Instructions && len(rivals) > 0:
		p.Shadowed, p.Why = true, fmt.Sprintf("%s is there too, and the agent %s reads only one of them", strings.Join(rivals, " and "), who)
		p.Mend = fmt.Sprintf("put the change in %s, or name it under the arm's instructions", rivals[0])
	case p.Kind == agent.Instructions:
		p.Why, p.Mend = "the agent did not load it", "see that it is UTF-8, that nothing ignores it, and that earlier instruction files leave room for it"
	case front["disable-model-invocation"] == true:
		p.Why, p.Mend = "disable-model-invocation hides it from the model", fmt.Sprintf("remove that line, or start the tasks' prompts with /%s", p.Handle)
	case front["description"] == nil || front["name"] == nil:
		p.Why, p.Mend = "the agent did not list it, and its front matter lacks a name or a description", "start the file with the lines ---, name: NAME, description: WHEN TO USE IT, ---"
	default:
		p.Why, p.Mend = "the agent did not list it", "see that its front matter is valid YAML, with a name in lower case and a description of at most 1024 characters"
	}
}
