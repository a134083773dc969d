package agent

import (
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/tree"
)

// A home gathers the files that give an agent a change, and all the reasons why it cannot take it.
type home struct {
	agent   string // as a message names it
	entries []tree.Entry
	taken   map[string]bool
	errs    []error
}

func newHome(agent string) *home { return &home{agent: agent, taken: map[string]bool{}} }

// refuse notes a thing that the agent cannot take. To leave it out would test another change than the arm names.
func (h *home) refuse(what, mend string, args ...any) {
	h.errs = append(h.errs, hint.With(fmt.Errorf("%s cannot take %s", h.agent, what), mend, args...))
}

func (h *home) add(e tree.Entry) {
	if dir := path.Dir(e.Path); dir != "." && !h.taken[dir] {
		h.add(tree.Entry{Path: dir, Kind: tree.Dir, Mode: 0o755})
	}
	h.taken[e.Path], h.entries = true, append(h.entries, e)
}

// free reports whether nothing is at a path yet.
func (h *home) free(name string) bool {
	if h.taken[name] {
		h.refuse("two things that both belong at ~/"+name, "give one of them another name")
	}
	return !h.taken[name]
}

// text adds a file, unless it would be empty.
func (h *home) text(name, content string) {
	if content != "" && h.free(name) {
		h.add(tree.Text(name, content))
	}
}

// folders puts each in dir, under its name.
func (h *home) folders(dir string, folders ...Folder) {
	for _, f := range folders {
		h.folder(dir+"/"+f.Name, f)
	}
}

func (h *home) folder(root string, f Folder) {
	if !h.free(root) {
		return
	}
	h.add(tree.Entry{Path: root, Kind: tree.Dir, Mode: 0o755})
	for _, e := range f.Entries {
		if e.Path = path.Join(root, e.Path); !h.taken[e.Path] {
			h.add(e)
		}
	}
}

func (h *home) done() ([]tree.Entry, error) {
	if len(h.errs) > 0 {
		return nil, errors.Join(h.errs...)
	}
	return h.entries, nil
}

// placePlain is Place for an agent that takes only instructions and skills, in the folder that is no agent's own.
func placePlain(agent string) func(Change) ([]tree.Entry, error) {
	return func(c Change) ([]tree.Entry, error) {
		h := newHome(agent)
		h.text(".agents/AGENTS.md", c.Instructions)
		h.folders(".agents/skills", c.Skills...)
		for _, p := range c.Plugins {
			h.refuse("the plugin "+p.Name, "list its skills under skills and its servers under mcp, or use agent: claude-code")
		}
		if len(c.Hooks) > 0 {
			h.refuse("hooks", "use agent: claude-code, codex or gemini")
		}
		for _, s := range c.Subagents {
			h.refuse("the sub-agent "+s.Name, "use agent: claude-code, codex, opencode or gemini")
		}
		return h.done()
	}
}

// has reports whether a folder holds a file at a path, or any below it.
func (f Folder) has(name string) bool {
	return slices.ContainsFunc(f.Entries, func(e tree.Entry) bool { return e.Kind != tree.Dir && tree.Within(e.Path, name) })
}

type object = map[string]any
