// Package tasks makes task folders of the cases that other tools keep.
//
// What no check of ours can say becomes a todo, which keeps the task from running. Nothing is approximated.
package tasks

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/tree"
)

// A reader adds to a suite the cases of its format that are at an absolute path, if there are any.
type reader struct {
	name, what string
	read       func(path string, s *suite) error
}

var readers = []reader{
	{"skill-evals", "a skill's evals.json", readSkillEvals},
	{"plugin-evals", "the cases of claude plugin eval", readPluginEvals},
	{"swe-bench", "SWE-bench instances in JSON or JSONL", readSWEBench},
}

const claudeCode = "claude-code"

// A suite is what was read, with what its experiment needs.
type suite struct {
	drafts       []*draft
	change       experiment.Change // what is under test, by absolute paths
	agent, model string            // empty if any will do
	repeats      int
	limits       experiment.Limits // the most that any case asks for
	warnings     []string
}

func (s *suite) warn(format string, args ...any) { s.warnings = note(s.warnings, format, args...) }

// A draft is a task that is yet to be written.
type draft struct {
	experiment.TaskFile
	id, from  string
	keepsID   bool // it is known by that elsewhere
	workspace []tree.Entry
	files     []tree.Entry       // the others of its folder
	unmet     []experiment.Check // requests for what the trial itself needs
	comments  []string
	warnings  []string
}

func (d *draft) warn(format string, args ...any) { d.warnings = note(d.warnings, format, args...) }

func (d *draft) todo(name, format string, args ...any) {
	d.Checks = append(d.Checks, experiment.Check{Name: name, Todo: strings.TrimSpace(fmt.Sprintf(format, args...))})
}

// need asks for something without which a trial would not be the case's.
func (d *draft) need(name, format string, args ...any) {
	d.unmet = append(d.unmet, experiment.Check{Name: name, Todo: fmt.Sprintf(format, args...)})
}

func (d *draft) namesTools() bool {
	return slices.ContainsFunc(d.Checks, func(c experiment.Check) bool { return c.Tool != nil })
}

func note(notes []string, format string, args ...any) []string {
	if text := fmt.Sprintf(format, args...); !slices.Contains(notes, text) {
		return append(notes, text)
	}
	return notes
}

// Options say where and how to import.
type Options struct {
	Out      string // the experiment's folder
	DropTodo bool   // leaves out the requests of each task that has a deciding check besides
	// Choose settles the agent and the model, given those that the cases call for, if any.
	Choose func(agent, model string) (string, string, error)
}

// A Result says what was imported.
type Result struct {
	Formats    []string `json:"formats" doc:"Those recognised: skill-evals, plugin-evals or swe-bench."`
	Experiment string   `json:"experiment" doc:"The path of its ablate.yaml."`
	Written    bool     `json:"experiment_written" doc:"False if one was there, or nothing was found to compare."`
	Tasks      []Task   `json:"tasks"`
	Warnings   []string `json:"warnings"`
}

// A Task is one of a Result's.
type Task struct {
	ID       string   `json:"id"`
	Existed  bool     `json:"existed,omitempty" doc:"Its folder was there, and is left as it was."`
	Checks   int      `json:"checks" doc:"Not counting the requests."`
	Todo     []string `json:"todo" doc:"What checks are still to be written for. A task with any is refused."`
	Warnings []string `json:"warnings"`
}

// Import recognises the cases at a path, and writes each as a task, and an experiment if there is none. It never
// overwrites, and writes nothing unless all could be read.
func Import(path string, o Options) (*Result, error) {
	abs, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(abs); errors.Is(err, fs.ErrNotExist) {
		return nil, hint.With(fmt.Errorf("there is no %s", path), "name a skill's or a plugin's folder, or a file of SWE-bench instances")
	} else if err != nil {
		return nil, err
	}
	s, r := &suite{}, &Result{Experiment: filepath.Join(o.Out, experiment.FileName)}
	for _, reader := range readers {
		before := len(s.drafts)
		if err := reader.read(abs, s); err != nil {
			return nil, err
		}
		if len(s.drafts) > before {
			r.Formats = append(r.Formats, reader.name)
		}
	}
	if len(s.drafts) == 0 {
		return nil, unrecognised(path)
	}
	s.complete(o.DropTodo)
	if s.agent, s.model, err = o.Choose(s.agent, s.model); err != nil {
		return nil, err
	}
	if s.agent != claudeCode && slices.ContainsFunc(s.drafts, (*draft).namesTools) {
		s.warn("The checks name Claude Code's tools. For %s, rename them, or one that forbids a tool will always pass.", s.agent)
	}
	for _, d := range s.drafts {
		task, err := d.write(filepath.Join(o.Out, tasksDir))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", d.from, err)
		}
		r.Tasks = append(r.Tasks, task)
	}
	r.Written, err = s.writeExperiment(r.Experiment)
	r.Warnings = append([]string{}, s.warnings...)
	return r, err
}

func unrecognised(path string) error {
	var known []string
	for _, r := range readers {
		known = append(known, r.what)
	}
	err := fmt.Errorf("%s holds no cases that ablate knows", path)
	if found, _ := doublestar.Glob(os.DirFS(path), "{,*/}"+experiment.HarborFileName); len(found) > 0 {
		return hint.With(err, "Harbor's tasks need no import: name their folders under tasks in %s", experiment.FileName)
	}
	if below, _ := doublestar.Glob(os.DirFS(path), "{*,*/*,*/*/*,*/*/*/*}/"+experiment.EvalsDir); len(below) > 0 {
		for i, name := range below {
			below[i] = filepath.Join(path, filepath.Dir(name))
		}
		return hint.With(err, "name one skill or plugin at a time: %s", hint.Some(below, 5))
	}
	return hint.With(err, "it reads %s", strings.Join(known, "; "))
}

// complete gives each task an id of its own, and something that decides it.
func (s *suite) complete(dropTodo bool) {
	taken := map[string]bool{}
	for _, d := range s.drafts {
		id := cmp.Or(slug(d.id, "-"), "task")
		if d.keepsID {
			id = d.id
		}
		d.id = id
		for n := 2; taken[d.id]; n++ {
			d.id = fmt.Sprint(id, "-", n)
		}
		taken[d.id] = true
		isTodo := func(c experiment.Check) bool { return c.Todo != "" }
		if dropTodo && slices.ContainsFunc(d.Checks, func(c experiment.Check) bool { return c.Decides() && !isTodo(c) }) {
			d.Checks = slices.DeleteFunc(d.Checks, func(c experiment.Check) bool {
				if isTodo(c) {
					d.warn("Not graded: %s", c.Todo)
				}
				return isTodo(c)
			})
		}
		if !slices.ContainsFunc(d.Checks, experiment.Check.Decides) {
			d.todo("", "A good result. The case says nothing of one that both arms could give.")
		}
		d.Checks = append(d.unmet, d.Checks...)
		if regexp.MustCompile(`^/[\w:-]+(\s|$)`).MatchString(strings.TrimSpace(d.Prompt)) {
			d.warn("The prompt is a slash command, which the arm without it may not know. For a fair comparison, ask in words.")
		}
	}
}

// slug makes a name of lower-case letters and digits, with a separator for all else.
func slug(text, separator string) string {
	name := []rune(strings.Join(regexp.MustCompile(`[\pL\pN]+`).FindAllString(strings.ToLower(text), -1), separator))
	return strings.TrimSuffix(string(name[:min(len(name), 60)]), separator)
}

func isFile(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.Mode().IsRegular()
}

// shown returns a path as the user would name it.
func shown(name string) string {
	cwd, _ := os.Getwd() // without it the path stays absolute
	if rel, err := filepath.Rel(cwd, name); err == nil && filepath.IsLocal(rel) {
		return rel
	}
	return name
}

// test makes a skill or a plugin the thing under test, if dir is one.
func (s *suite) test(dir string) bool {
	list := &s.change.Skills
	if _, isPlugin := experiment.PluginManifest(dir); isPlugin {
		list, s.agent = &s.change.Plugins, claudeCode
	} else if !isFile(filepath.Join(dir, experiment.SkillFile)) {
		return false
	}
	if !slices.Contains(*list, dir) {
		*list = append(*list, dir)
	}
	return true
}
