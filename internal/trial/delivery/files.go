package delivery

import (
	"crypto/sha256"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/ablate/ablate/internal/agent"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/textfile"
	"github.com/ablate/ablate/internal/tree"
)

// The kinds of piece that are not an agent's.
const (
	Prompt agent.Kind = "prompt"
	File   agent.Kind = "file" // any other file of a context
)

const (
	home    = "~/"
	maxText = 4 << 20
)

// A Setup is what an arm's agent finds when it starts on a task.
type Setup struct {
	Arm    *evidence.Arm
	Prompt string // the arm's, expanded
	// Scaffold has the layers that its stack makes.
	Scaffold []evidence.Placed
	files    map[string]file
	// present holds the links and the Markdown files, which an import may name.
	present map[string]tree.Kind
}

type file struct {
	kind    agent.Kind
	text    string
	sum     [sha256.Size]byte
	garbled bool // it is not UTF-8
	given   bool // by the arm's own keys or context, and not by the task or a setup command
	stock   bool // it comes with the stack
}

// Lay adds a layer to the set-up. Of the files that are no agent's, it keeps those in wanted.
func (s *Setup) Lay(p evidence.Placed, src tree.Source, wanted map[string]bool) error {
	if s.files == nil {
		s.files, s.present = map[string]file{}, map[string]tree.Kind{}
	}
	for e, err := range src {
		if err != nil {
			return err
		}
		name := e.Path
		if p.Area == "home" {
			name = home + name
		}
		if e.Kind == tree.Gone {
			maps.DeleteFunc(s.files, func(other string, _ file) bool { return tree.Within(other, name) })
			maps.DeleteFunc(s.present, func(other string, _ tree.Kind) bool { return tree.Within(other, name) })
		}
		delete(s.files, name)
		if e.Kind == tree.Link || e.Kind == tree.File && isMarkdown(name) {
			s.present[name] = e.Kind
		}
		f := file{kind: kindOf(name), given: p.Layer == s.Arm.Context || p.Layer == s.Arm.Home, stock: slices.Contains(s.Scaffold, p)}
		if e.Kind != tree.File || f.kind == File && !wanted[name] && (!strings.Contains(name, "skills/") || installed(name)) {
			continue
		}
		var text strings.Builder
		hash := sha256.New()
		out := io.Writer(hash)
		if e.Size < maxText {
			out = io.MultiWriter(hash, &text)
		}
		if err := e.WriteTo(out); err != nil {
			return err
		}
		// An agent reads UTF-8. What is in another encoding reaches the model as other text than was meant.
		if decoded, err := textfile.Decode([]byte(text.String())); err == nil {
			f.text = string(decoded)
		} else if f.kind != File {
			f.text, f.garbled = strings.NewReplacer("\uFEFF", "", "\r\n", "\n").Replace(string([]rune(text.String()))), true
		}
		hash.Sum(f.sum[:0])
		s.files[name] = f
	}
	return nil
}

func (s *Setup) stackPrompt() string {
	if s.Arm.Stack == nil {
		return ""
	}
	return s.Arm.Stack.Prompt
}

func (s *Setup) adapter() agent.Adapter {
	adapter, _ := agent.Lookup(s.Arm.Agent.Name) // the plan has tried it
	return adapter
}

// installed reports whether a path is among packages and caches, whose own agent files are nobody's set-up.
func installed(name string) bool {
	return slices.ContainsFunc([]string{"/node_modules/", "/.git/", "/site-packages/", "/pkg/mod/", "/.cargo/"}, func(dir string) bool {
		return strings.Contains("/"+name, dir)
	})
}

var fileKinds = []agent.Kind{agent.Skill, agent.Subagent, agent.Hooks, agent.Instructions}

// kindOf says what a file is meant to be. It goes by the places of all agents, since a file that is meant for one and
// given to another is just what must be found.
func kindOf(name string) agent.Kind {
	if !slices.Contains([]string{".md", ".json", ".toml", ".js", ".ts", ".mjs"}, path.Ext(name)) || installed(name) {
		return File
	}
	inHome := strings.HasPrefix(name, home)
	if !inHome && strings.EqualFold(path.Base(name), experiment.SkillFile) {
		return agent.Skill
	}
	// Every place that is not a plain instruction file's is below a hidden folder, or at the top.
	if path.Ext(name) != ".md" && !strings.Contains("/"+name, "/.") && strings.Contains(name, "/") {
		return File
	}
	for _, kind := range fileKinds {
		for _, agentName := range agent.Names() {
			adapter, _ := agent.Lookup(agentName) // it is listed
			if looks(adapter, kind, name, true) {
				return kind
			}
		}
	}
	if !inHome && slices.Contains([]string{"agents.md", "claude.md", "gemini.md"}, strings.ToLower(name)) {
		return agent.Instructions // in a case that no agent reads
	}
	return File
}

// looks reports whether an agent takes a file of some kind from a path, or with anywhere would do so if it worked in
// another folder.
func looks(adapter agent.Adapter, kind agent.Kind, name string, anywhere bool) bool {
	return slices.ContainsFunc(adapter.Looks[kind], func(pattern string) bool {
		if strings.HasPrefix(pattern, home) != strings.HasPrefix(name, home) {
			return false
		}
		if anywhere && !strings.HasPrefix(name, home) {
			pattern = "**/" + pattern
		}
		return doublestar.MatchUnvalidated(pattern, name)
	})
}

// Shape stands for the agent files of a set-up. Two tasks of one shape get their pieces delivered alike.
func (s *Setup) Shape() string {
	sums := map[string][]byte{}
	for name, f := range s.files {
		if f.kind != File {
			sums[name] = f.sum[:]
		}
	}
	return evidence.Hash(sums)
}

// Bare returns the set-up without what its arm names, for an arm that has no other to differ from.
func (s *Setup) Bare() *Setup {
	bare := &Setup{Arm: &evidence.Arm{Setting: evidence.Setting{Agent: s.Arm.Agent, Stack: s.Arm.Stack}}, files: maps.Clone(s.files), present: s.present}
	maps.DeleteFunc(bare.files, func(_ string, f file) bool { return f.given })
	return bare
}
