package agent

import (
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/ablate/ablate/internal/tree"
	"github.com/ablate/ablate/internal/yamlfile"
)

// A layout says where an agent's Place puts each part of a change, and how to read back those that it translates.
type layout struct {
	instructions, skills, hooks, subagents string
	plugin                                 string // with * for its name
	// native reports whether a plugin was laid as it came.
	native       func(Folder) bool
	readHooks    func(hookSet) hookSet
	readSubagent func(text string) (front object, body string)
}

var layouts = map[string]layout{
	"claude-code": {".claude/CLAUDE.md", ".claude/skills", ".claude/settings.json", ".claude/agents", claudePlugins + "/*", nil, nil, nil},
	"codex": {".codex/AGENTS.md", ".agents/skills", ".codex/hooks.json", ".codex/agents", codexPlugins + "/*/local",
		func(p Folder) bool { return p.has(codexManifest) }, codexTools.hooksBack, codexSubagentBack},
	"gemini": {".gemini/GEMINI.md", ".gemini/skills", geminiSettings, ".gemini/agents", ".gemini/extensions/*",
		func(p Folder) bool { return gjson.Get(p.text(geminiManifest), "contextFileName").Str != ".none" }, geminiHooksBack, geminiSubagentBack},
	"opencode": {openCodeHome + "/AGENTS.md", openCodeHome + "/skills", "", openCodeHome + "/agents", openCodeHome + "/skills/*", nil, nil, openCodeSubagentBack},
}

// Recover undoes an agent's Place: it returns a change of which that makes these files again. Their content must
// be readable more than once. Of a sub-agent it gives only the name and the text.
func Recover(agent string, entries []tree.Entry, plugins []string) Change {
	l, ok := layouts[agent]
	if !ok {
		l = layout{instructions: ".agents/AGENTS.md", skills: ".agents/skills"}
	}
	home := Folder{Entries: entries}
	c := Change{Instructions: home.text(l.instructions), Hooks: l.hooksBack(home.text(l.hooks))}
	var roots []string
	for _, name := range plugins {
		root := strings.Replace(l.plugin, "*", name, 1)
		p := home.below(root, name)
		if l.native != nil && !l.native(p) {
			p = l.pluginBack(p)
		}
		roots, c.Plugins = append(roots, root), append(c.Plugins, p)
	}
	for _, e := range entries {
		switch name := path.Base(e.Path); {
		case path.Dir(e.Path) == l.skills && !slices.Contains(roots, e.Path):
			c.Skills = append(c.Skills, home.below(e.Path, name))
		case path.Dir(e.Path) == l.subagents:
			name = strings.TrimSuffix(name, path.Ext(name))
			c.Subagents = append(c.Subagents, SubagentFile{Name: name, Text: l.subagentBack(name, home.text(e.Path))})
		}
	}
	return c
}

// text returns the content of a file, or "".
func (f Folder) text(name string) (text string) {
	if i := slices.IndexFunc(f.Entries, func(e tree.Entry) bool { return e.Path == name }); i >= 0 {
		text, _ = content(f.Entries[i])
	}
	return text
}

func (f Folder) below(dir, name string) Folder {
	inner := Folder{Name: name}
	for _, e := range f.Entries {
		var ok bool
		if e.Path, ok = strings.CutPrefix(e.Path, dir+"/"); ok {
			inner.Entries = append(inner.Entries, e)
		}
	}
	return inner
}

func (l layout) pluginBack(p Folder) Folder {
	back := Folder{Name: p.Name}
	for _, e := range p.Entries {
		switch {
		case e.Path == geminiManifest && gjson.Get(p.text(e.Path), "contextFileName").Str == ".none":
			continue
		case e.Path == pluginHooks:
			e = tree.Text(e.Path, string(l.hooksBack(p.text(e.Path))))
		case path.Dir(e.Path) == "agents" && path.Ext(e.Path) == ".md":
			e = tree.Text(e.Path, l.subagentBack(strings.TrimSuffix(path.Base(e.Path), ".md"), p.text(e.Path)))
		}
		back.Entries = append(back.Entries, e)
	}
	return back
}

func (l layout) hooksBack(text string) []byte {
	var file struct{ Hooks hookSet }
	if l.readHooks == nil || json.Unmarshal([]byte(text), &file) != nil {
		return []byte(text)
	}
	return []byte(l.readHooks(file.Hooks).file())
}

func (l layout) subagentBack(name, text string) string {
	if l.readSubagent == nil {
		return text
	}
	front, body := l.readSubagent(text)
	front["name"] = name
	return markdown(front, body)
}

// back returns Claude Code's names for some of the agent's tools. anything is as for translate.
func (v vocabulary) back(anything string, tools ...string) []string {
	names := []string{}
	prefix, rest, _ := strings.Cut(v.mcp("0", "1"), "0")
	for _, own := range tools {
		before := len(names)
		for _, name := range slices.Sorted(maps.Keys(v.tools)) {
			if v.tools[name] == own {
				names = append(names, name)
			}
		}
		if len(names) == before {
			server, tool, _ := strings.Cut(strings.TrimPrefix(strings.Replace(own, anything, "*", 1), prefix), strings.TrimSuffix(rest, "1"))
			names = append(names, strings.TrimSuffix("mcp__"+server+"__"+tool, "__"))
		}
	}
	return names
}

func (v vocabulary) hooksBack(set hookSet) hookSet {
	for event, groups := range set {
		for i, group := range groups {
			if group.Matcher != "" && (strings.HasSuffix(event, "ToolUse") || event == "PermissionRequest") {
				groups[i].Matcher = strings.Join(v.back(".*", strings.Split(strings.Trim(group.Matcher, "^()$"), "|")...), "|")
			}
		}
	}
	return set
}

func geminiHooksBack(own hookSet) hookSet {
	set, shimmed := hookSet{}, regexp.MustCompile(`(?s)`+regexp.QuoteMeta(geminiShimFile)+` \w+ '(.*)'$`)
	for event, its := range geminiEvents {
		for _, group := range own[its] {
			for _, hook := range group.Hooks {
				line, _ := hook["command"].(string)
				if word := shimmed.FindStringSubmatch(line); word != nil {
					hook["command"] = strings.NewReplacer(`'\''`, "'", "$''", "$").Replace(word[1])
				}
				if milliseconds, ok := hook["timeout"].(float64); ok {
					hook["timeout"] = milliseconds / 1000
				}
			}
			set[event] = append(set[event], group)
		}
	}
	return geminiTools.hooksBack(set)
}

// renamed returns the settings that names has, under their other names.
func renamed(own object, names map[string]string) object {
	front := object{}
	for key, name := range names {
		if value, ok := own[key]; ok {
			front[name] = value
		}
	}
	return front
}

func codexSubagentBack(text string) (object, string) {
	own := object{}
	for line := range strings.Lines(text) {
		key, value, _ := strings.Cut(line, " = ")
		own[key] = gjson.Parse(value).Value()
	}
	body, _ := own["developer_instructions"].(string)
	return renamed(own, map[string]string{"description": "description", "model": "model", "model_reasoning_effort": "effort"}), body
}

func geminiSubagentBack(text string) (object, string) {
	own, body := yamlfile.FrontMatter(text)
	front := renamed(own, map[string]string{"description": "description", "model": "model", "max_turns": "maxTurns"})
	if tools, limited := toolList(own["tools"]); limited {
		front["tools"] = geminiTools.back("*", tools...)
	}
	return front, body
}

func openCodeSubagentBack(text string) (object, string) {
	own, body := yamlfile.FrontMatter(text)
	front, rules := renamed(own, map[string]string{"description": "description"}), map[any][]string{}
	permission, _ := own["permission"].(object)
	for _, name := range slices.Sorted(maps.Keys(permission)) {
		if !slices.Contains([]string{"*", "external_directory", "doom_loop"}, name) {
			rules[permission[name]] = append(rules[permission[name]], name)
		}
	}
	if permission["*"] != nil {
		front["tools"] = openCodeTools.back("*", rules["allow"]...)
	}
	if rules["deny"] != nil {
		front["disallowedTools"] = openCodeTools.back("*", rules["deny"]...)
	}
	return front, body
}
