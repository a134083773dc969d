package experiment

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/tree"
	"github.com/ablate/ablate/internal/yamlfile"
)

// SkillFile is the file that makes a folder a skill.
const SkillFile = "SKILL.md"

// A Change names files that are put where the arm's agent looks for them, whichever agent that is. Once loaded, each
// path is absolute and is that of one file, skill or plugin.
type Change struct {
	Instructions []string `json:"instructions,omitempty" doc:"Files of instructions, given besides the workspace's own."`
	Skills       []string `json:"skills,omitempty" doc:"Folders that hold a SKILL.md, or folders of those."`
	Plugins      []string `json:"plugins,omitempty" doc:"The folders of plugins."`
	Hooks        string   `json:"hooks,omitempty" doc:"A JSON file of hooks, in the form of Claude Code's settings."`
	Subagents    []string `json:"subagents,omitempty" doc:"Markdown files that define sub-agents, or folders of those."`
}

// Paths lists all that the change names.
func (c Change) Paths() []string {
	return slices.DeleteFunc(slices.Concat(c.Instructions, c.Skills, c.Plugins, c.Subagents, []string{c.Hooks}), func(p string) bool { return p == "" })
}

func (c *Change) locate(doc *yamlfile.Doc, key, dir string) error {
	var errs []error
	list := func(field string, patterns []string, items func(path string) ([]string, error)) (found []string) {
		for i, pattern := range patterns {
			paths, err := matching(dir, pattern)
			for _, path := range paths {
				more, wrong := items(path)
				if found = append(found, more...); wrong != nil && err == nil {
					err = fmt.Errorf("%s %w", filepath.Base(path), wrong)
				}
			}
			if err != nil {
				errs = append(errs, doc.Errorf(fmt.Sprintf("%s.%s.%d", key, field, i), "%w", err))
			}
		}
		return found
	}
	c.Instructions, c.Skills = list("instructions", c.Instructions, oneFile), list("skills", c.Skills, skillsIn)
	c.Plugins, c.Subagents = list("plugins", c.Plugins, oneFolder), list("subagents", c.Subagents, markdownIn)
	if c.Hooks != "" {
		if files := list("hooks", []string{c.Hooks}, oneFile); len(files) == 1 {
			c.Hooks = files[0]
		} else if len(files) > 1 {
			errs = append(errs, hint.With(doc.Errorf(key+".hooks", "%s names %d files", c.Hooks, len(files)), "put all the hooks in one"))
		}
	}
	return errors.Join(errs...)
}

// matching returns the path that a file names, or those that fit it as a pattern.
func matching(dir, pattern string) ([]string, error) {
	path := resolve(dir, pattern)
	if _, err := os.Stat(path); err == nil && pattern != "" {
		return []string{path}, nil
	}
	start, rest := doublestar.SplitPattern(filepath.Clean(pattern))
	start = resolve(dir, start+"/")
	matches, _ := doublestar.Glob(os.DirFS(start), rest) // a malformed pattern matches nothing
	var paths []string
	for _, match := range matches {
		if !strings.HasPrefix(filepath.Base(match), ".") {
			paths = append(paths, filepath.Join(start, match))
		}
	}
	if len(paths) == 0 {
		return nil, hint.With(fmt.Errorf("there is no %s", pattern), "paths are relative to this file, so that is %s", path)
	}
	return paths, nil
}

func oneFile(path string) ([]string, error) {
	if tree.IsDir(path) {
		return nil, hint.With(errors.New("is a folder"), "name the file in it, or give the folder as the arm's context")
	}
	return []string{path}, nil
}

func oneFolder(path string) ([]string, error) {
	if !tree.IsDir(path) {
		return nil, hint.With(errors.New("is a file"), "name the plugin's top folder")
	}
	return []string{path}, nil
}

func skillsIn(path string) (dirs []string, _ error) {
	if filepath.Base(path) == SkillFile {
		path = filepath.Dir(path)
	}
	for _, pattern := range []string{SkillFile, "*/" + SkillFile} {
		files, _ := doublestar.Glob(os.DirFS(path), pattern) // the pattern is valid
		for _, file := range files {
			dirs = append(dirs, filepath.Dir(filepath.Join(path, file)))
		}
		if len(dirs) > 0 {
			return dirs, nil
		}
	}
	return nil, hint.With(errors.New("holds no skill"), "a skill is a folder with a %s, in those capitals", SkillFile)
}

func markdownIn(path string) ([]string, error) {
	if !tree.IsDir(path) {
		return []string{path}, nil
	}
	files, err := matching(path, "*.md")
	if err != nil {
		return nil, hint.With(errors.New("holds no sub-agent"), "a sub-agent is a Markdown file with a name and a description in its front matter")
	}
	return files, nil
}
