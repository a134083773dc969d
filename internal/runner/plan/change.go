package plan

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/ablate/ablate/internal/agent"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/textfile"
	"github.com/ablate/ablate/internal/tree"
	"github.com/ablate/ablate/internal/yamlfile"
)

const maxText = 4 << 20

// place reads an arm's instructions, skills, plugins, hooks and sub-agents, and has its agent's adapter put them
// where that agent looks. The plugins' MCP servers join the arm's.
func (b *builder) place(ctx context.Context, arm experiment.Arm, a *evidence.Arm) error {
	if len(arm.Paths()) == 0 {
		return nil
	}
	var c agent.Change
	var names, hooks []string
	if arm.Hooks != "" {
		hooks = []string{arm.Hooks}
	}
	read := func(field string, paths []string, one func(path string) (name string, err error)) error {
		for _, path := range paths {
			name, err := one(path)
			if name = field + " " + name; err == nil && slices.Contains(names, name) {
				err = hint.With(errors.New("another has the same name"), "keep one of the two")
			}
			if names = append(names, name); err != nil {
				return b.exp.Doc.Errorf(b.exp.Key(arm, field), "%s: %w", filepath.Base(path), err)
			}
		}
		return nil
	}
	err := errors.Join(
		read("instructions", arm.Instructions, func(path string) (string, error) {
			text, err := readText(path)
			c.Instructions = strings.TrimLeft(c.Instructions+"\n"+text, "\n")
			return path, err
		}),
		read("skills", arm.Skills, func(path string) (string, error) {
			skill, err := b.skill(ctx, path)
			c.Skills = append(c.Skills, skill)
			return skill.Name, err
		}),
		read("plugins", arm.Plugins, func(path string) (string, error) {
			plugin, err := b.plugin(ctx, path, a)
			c.Plugins, a.Plugins = append(c.Plugins, plugin), append(a.Plugins, plugin.Name)
			return plugin.Name, err
		}),
		read("hooks", hooks, func(path string) (_ string, err error) {
			c.Hooks, err = readHooks(path)
			return path, err
		}),
		read("subagents", arm.Subagents, func(path string) (string, error) {
			subagent, err := readSubagent(path)
			c.Subagents = append(c.Subagents, subagent)
			return subagent.Name, err
		}),
	)
	if err != nil {
		return err
	}
	adapter, _ := agent.Lookup(arm.Agent.Name) // validateArm has tried it
	entries, err := adapter.Place(c)
	if err != nil {
		return b.exp.Doc.Errorf("arms."+arm.Name, "arm %s: %w", a.ID, err)
	}
	a.Home, err = b.Store.Put(tree.Plain(tree.Of(entries...)), evidence.Plain, b.Secrets)
	return err
}

func readText(file string) (string, error) {
	text, err := textfile.Read(file, maxText)
	if err == nil && len(bytes.TrimSpace(text)) == 0 {
		err = hint.With(errors.New("the file is empty"), "write the change in it, or take it out of the arm")
	}
	return string(text), err
}

// files reads a skill or a plugin into memory, without the cases that it is tested by.
func (d *Draft) files(ctx context.Context, dir string) ([]tree.Entry, error) {
	stored, err := d.source(ctx, experiment.Source{Path: dir}, asOverlay)
	if err != nil {
		return nil, err
	}
	answers := experiment.Answers(dir)
	entries, err := d.entries(stored.layer)
	return slices.DeleteFunc(entries, func(e tree.Entry) bool {
		return slices.ContainsFunc(answers, func(name string) bool { return tree.Within(e.Path, name) })
	}), err
}

// warnOfEvals tells of a skill's cases in a context, which is laid whole.
func (b *builder) warnOfEvals(arm string, context evidence.Layer) {
	for e, err := range b.Store.Read(context, b.Secrets) {
		if err == nil && strings.HasSuffix(e.Path, "/"+experiment.EvalsDir+"/evals.json") {
			b.warn("The agent of %s can read %s. If the tasks come from that, name the skill under skills, which leaves it out.", arm, e.Path)
			return
		}
	}
}

// entries reads a layer into memory.
func (d *Draft) entries(l evidence.Layer) ([]tree.Entry, error) {
	return tree.Hold(d.Store.Read(l, d.Secrets))
}

// find returns the place and the text of a file among entries in memory, or -1.
func find(entries []tree.Entry, name string) (int, []byte, error) {
	i := slices.IndexFunc(entries, func(e tree.Entry) bool { return e.Path == name && e.Kind == tree.File })
	if i < 0 {
		return i, nil, nil
	}
	var content bytes.Buffer
	_ = entries[i].WriteTo(&content) // from memory to memory
	text, err := textfile.Decode(content.Bytes())
	return i, text, err
}

func (b *builder) skill(ctx context.Context, dir string) (f agent.Folder, err error) {
	if f.Entries, err = b.files(ctx, dir); err != nil {
		return f, err
	}
	i, text, err := find(f.Entries, experiment.SkillFile)
	if err != nil || i < 0 {
		return f, cmp.Or(err, fmt.Errorf("its %s is not a file", experiment.SkillFile))
	}
	// Some agents pass over a skill that an editor saved with a byte-order mark.
	f.Entries[i] = tree.Text(experiment.SkillFile, string(text))
	front, _ := yamlfile.FrontMatter(string(text))
	f.Name, _ = front["name"].(string)
	if f.Name = cmp.Or(f.Name, filepath.Base(dir)); !filepath.IsLocal(f.Name) || strings.Contains(f.Name, "/") {
		return f, hint.With(fmt.Errorf("a skill cannot be called %q", f.Name), "use lower-case letters, digits and -")
	}
	return f, nil
}

func readSubagent(file string) (s agent.SubagentFile, err error) {
	if s.Text, err = readText(file); err != nil {
		return s, err
	}
	s.Settings, s.Body = yamlfile.FrontMatter(s.Text)
	s.Name, _ = s.Settings["name"].(string)
	s.Description, _ = s.Settings["description"].(string)
	delete(s.Settings, "name")
	delete(s.Settings, "description")
	if !experiment.IsServerName(s.Name) || s.Description == "" {
		return s, hint.With(errors.New("a sub-agent needs a name, of letters, digits and -, and a description"),
			"start the file with the lines ---, name: reviewer, description: WHEN TO USE IT, ---")
	}
	return s, nil
}

func readHooks(file string) ([]byte, error) {
	text, err := readText(file)
	if err == nil {
		err = checkJSON([]byte(text))
	}
	if err != nil {
		return nil, err
	}
	doc := gjson.Parse(text)
	if hooks := doc.Get("hooks"); !hooks.IsObject() || len(hooks.Map()) == 0 || len(doc.Map()) > 1 && !doc.Get("description").Exists() && !doc.Get("$schema").Exists() {
		return nil, hint.With(errors.New("the file must hold hooks and nothing else"),
			`write {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "..."}]}]}}; other settings belong in a context`)
	}
	return []byte(`{"hooks": ` + doc.Get("hooks").Raw + "}"), nil
}

// checkJSON says on which line a document goes wrong.
func checkJSON(text []byte) error {
	var anything any
	err := json.Unmarshal(text, &anything)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		err = fmt.Errorf("line %d: %w", 1+bytes.Count(text[:syntax.Offset], []byte("\n")), err)
	}
	return hint.With(err, "write plain JSON, with no comments and no comma after a last item")
}
