package agent

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/tidwall/gjson"

	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/tree"
	"github.com/ablate/ablate/internal/yamlfile"
)

const (
	pluginHooks = "hooks/hooks.json"
	pluginRoot  = "CLAUDE_PLUGIN_ROOT"
	maxPart     = 4 << 20 // of a plugin's file that has to be translated
)

// manifestParts are the keys by which a manifest adds to what is in the usual places.
var manifestParts = []string{"skills", "agents", "hooks", "commands", "outputStyles", "lspServers", "monitors", "userConfig", "dependencies"}

// A bundle is a plugin in Claude Code's layout, taken apart for another agent.
type bundle struct {
	rest      Folder // with its skills and scripts
	hooks     []byte
	subagents []SubagentFile
}

// unpack takes apart a plugin that is to lie at root, and refuses the parts that only Claude Code has.
func (h *home) unpack(p Folder, root, native string) (b bundle) {
	b.rest.Name = p.Name
	mend := "remove that from a copy of the plugin, or use agent: claude-code"
	if !p.has(claudeManifest) {
		h.refuse("the plugin "+p.Name+", which has no "+strings.TrimSuffix(claudeManifest+" or "+native, " or "),
			"add that file, or use the agent that the plugin was written for")
	}
	for _, part := range []string{"commands", "output-styles", "workflows", "monitors", "bin", ".lsp.json", "settings.json"} {
		if p.has(part) {
			h.refuse(part+" of the plugin "+p.Name, "%s", mend)
		}
	}
	for _, e := range p.Entries {
		subagent := tree.Within(e.Path, "agents") && path.Ext(e.Path) == ".md"
		skill := tree.Within(e.Path, "skills") && path.Base(e.Path) == "SKILL.md"
		if e.Kind == tree.Dir || !subagent && !skill && e.Path != pluginHooks && e.Path != claudeManifest {
			b.rest.Entries = append(b.rest.Entries, e)
			continue
		}
		text, err := content(e)
		// Claude Code fills this in as it loads the text.
		filled := strings.ReplaceAll(text, "${"+pluginRoot+"}", "$HOME/"+root)
		switch {
		case err != nil:
		case subagent:
			var s SubagentFile
			s, err = parseSubagent(strings.TrimSuffix(path.Base(e.Path), ".md"), filled)
			b.subagents = append(b.subagents, s)
		case skill:
			b.rest.Entries = append(b.rest.Entries, tree.Text(e.Path, filled))
		case e.Path == pluginHooks:
			b.hooks = []byte(text)
		case !json.Valid([]byte(text)):
			err = errors.New("it is not JSON")
		default:
			b.rest.Entries = append(b.rest.Entries, e)
			for _, key := range manifestParts {
				for _, place := range gjson.Get(text, key).Array() {
					if !usualPlace(key, path.Clean(place.Str)) {
						h.refuse(key+" in the manifest of the plugin "+p.Name, "keep to skills/, agents/ and %s, or use agent: claude-code", pluginHooks)
						break
					}
				}
			}
		}
		if err != nil {
			h.refuse(fmt.Sprintf("%s of the plugin %s: %v", e.Path, p.Name, err), "correct that file")
		}
	}
	return b
}

// usualPlace reports whether a path in a manifest names what would be found without it.
func usualPlace(key, name string) bool {
	return key == "hooks" && name == pluginHooks || slices.Contains([]string{"skills", "agents"}, key) && tree.Within(name, key)
}

func content(e tree.Entry) (string, error) {
	if e.Kind != tree.File || e.Size > maxPart {
		return "", fmt.Errorf("it is not a plain file of at most %d MiB", maxPart>>20)
	}
	var text bytes.Buffer
	err := e.WriteTo(&text)
	return text.String(), err
}

// parseSubagent reads the definition of a sub-agent. name is for one that gives itself none.
func parseSubagent(name, text string) (SubagentFile, error) {
	s := SubagentFile{Name: name, Text: text}
	s.Settings, s.Body = yamlfile.FrontMatter(text)
	if own, _ := s.Settings["name"].(string); own != "" {
		s.Name = own
	}
	s.Description, _ = s.Settings["description"].(string)
	switch {
	case s.Description == "":
		return s, errors.New("it has no front matter with a description")
	case s.Name == "" || sanitise(s.Name, "-") != s.Name:
		return s, fmt.Errorf("its name %q has more than letters, digits, - and _", s.Name)
	}
	return s, nil
}

// pluginParts are the places of a plugin from which some agent loads something, other than its MCP servers.
var pluginParts = []string{
	"SKILL.md", "skills/**/SKILL.md", "agents/**/*.md", "commands/**", pluginHooks, "{output-styles,workflows,monitors,bin}/**",
	".lsp.json", "settings.json", geminiManifest,
}

// CheckPlugin returns an error for a plugin that an agent would load without a word, and get less from than was meant.
func (f Folder) CheckPlugin(hasServers bool) error {
	const layout = "put skills/NAME/SKILL.md, agents/, commands/ and hooks/hooks.json at the top of the plugin, beside %s"
	loads, misplaced := hasServers, ""
	for _, e := range f.Entries {
		isPart := func(name string) bool {
			return e.Kind != tree.Dir && slices.ContainsFunc(pluginParts, func(part string) bool { return doublestar.MatchUnvalidated(part, name) })
		}
		if e.Path == claudeManifest || e.Path == codexManifest {
			// A manifest may name other places, or hold a part itself.
			text, _ := content(e) // one that cannot be read names none
			if slices.ContainsFunc(manifestParts, func(key string) bool { return gjson.Get(text, key).Exists() }) {
				return nil
			}
		} else if dir, rest, _ := strings.Cut(e.Path, "/"); (dir == path.Dir(claudeManifest) || dir == path.Dir(codexManifest)) && isPart(rest) {
			misplaced = e.Path
		}
		loads = loads || isPart(e.Path)
	}
	switch {
	case misplaced != "":
		return hint.With(fmt.Errorf("no agent looks at %s", misplaced), layout, path.Dir(claudeManifest))
	case !loads:
		return hint.With(errors.New("it has no skill, sub-agent, command, hook or server where an agent looks"), layout, path.Dir(claudeManifest))
	}
	return nil
}
