// Package leak looks for a task's answer among the files that an agent gets.
package leak

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/ablate/ablate/internal/agent"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/tree"
)

// Shorter texts occur by chance.
const (
	shortestAnswer = 4
	shortestLine   = 12
	shortestFile   = 30
	// In a workspace, which is full of code like the solution's, it takes so many lines.
	fewestLines = 3
	enough      = 0.8
	largestFile = 1 << 20
)

// A Leak is a part of a task's answer, and where it stands.
type Leak struct {
	Task, What, Where string
	// Sought is set for an answer in the workspace of a task that names the file which holds it, unless it is in one
	// that an agent loads by itself.
	Sought bool
}

// A place is some files that an agent gets.
type place struct {
	name  string
	files map[string]string
}

// Find searches each task's workspace and what every arm adds to it. It reports too whose answers are too short to seek.
func Find(p *evidence.Plan, store evidence.Store) (leaks []Leak, unsought []string, err error) {
	read := func(layers ...evidence.Layer) map[string]string {
		files := map[string]string{}
		for _, l := range layers {
			if err == nil {
				err = readTexts(store.ReadMarked(l), files)
			}
		}
		return files
	}
	var contexts []place
	for _, arm := range p.Arms {
		files := read(arm.Context, arm.Home, arm.AgentFiles)
		files["prompt"] = string(arm.Prompt)
		contexts = append(contexts, place{"the arm " + arm.Name, files})
	}
	var workspace place
	for i, task := range p.Tasks {
		if i == 0 || task.Workspace != p.Tasks[i-1].Workspace {
			workspace = place{"its workspace", read(task.Workspace)}
		}
		kept := map[string]map[string]string{"solution": read(task.SolutionFiles), "hidden": read(task.Hidden)}
		for stack, l := range task.Solutions {
			kept["solutions/"+stack] = read(l)
		}
		words, passages := answers(task), passagesOf(kept, workspace.files)
		if len(words)+len(passages) == 0 {
			unsought = append(unsought, task.ID)
		}
		leaks = append(leaks, workspace.search(task, words, passages, true)...)
		for _, context := range contexts {
			leaks = append(leaks, context.search(task, words, passages, false)...)
		}
	}
	return slices.Compact(leaks), unsought, err
}

func readTexts(src tree.Source, into map[string]string) error {
	for e, err := range src {
		var text strings.Builder
		if err == nil && e.Kind == tree.File && e.Size <= largestFile && !tree.IsCache(e.Path) {
			err = e.WriteTo(&text)
		}
		if err != nil {
			return err
		}
		if text.Len() > 0 && !strings.Contains(text.String(), "\x00") {
			into[e.Path] = text.String()
		}
	}
	return nil
}

func (p place) search(task evidence.Task, words [][]string, passages []passage, workspace bool) (leaks []Leak) {
	for _, name := range slices.Sorted(maps.Keys(p.files)) {
		text, where := p.files[name], fmt.Sprintf("%s of %s", name, p.name)
		if slices.ContainsFunc(words, func(all []string) bool {
			return !slices.ContainsFunc(all, func(word string) bool { return !holds(text, word) })
		}) {
			leaks = append(leaks, Leak{task.ID, "the answer", where, workspace && task.AnswerFile != "" && !loaded(name)})
		}
		var have map[string]bool
		for _, passage := range passages {
			if workspace && len(passage.lines) < fewestLines && text != passage.whole {
				continue
			}
			if have == nil {
				have = linesOf(text)
			}
			found := 0
			for line := range passage.lines {
				if have[line] || !workspace && strings.Contains(text, line) { // a guide may quote it within a sentence
					found++
				}
			}
			if float64(found) >= enough*float64(len(passage.lines)) {
				leaks = append(leaks, Leak{task.ID, passage.name, where, false})
			}
		}
	}
	return leaks
}

// loaded reports whether some agent takes a file of the workspace for instructions, a skill or a sub-agent.
func loaded(file string) bool {
	return slices.ContainsFunc(agent.Names(), func(name string) bool {
		a, _ := agent.Lookup(name) // it is listed
		return experiment.MatchesPath(file, slices.Concat(a.Looks[agent.Instructions], a.Looks[agent.Skill], a.Looks[agent.Subagent]))
	})
}

// answers lists the replies that would pass, each as texts that it needs together. What the prompt gives away is no leak.
func answers(task evidence.Task) (all [][]string) {
	if task.Solution != nil {
		all = append(all, []string{task.Solution.Answer})
	}
	for _, c := range task.Checks {
		if a := c.Answer; a != nil {
			if all = append(all, a.Contains, a.Set); a.Equals != nil {
				all = append(all, []string{*a.Equals})
			}
		}
	}
	return slices.DeleteFunc(all, func(words []string) bool {
		return len(strings.TrimSpace(strings.Join(words, ""))) < shortestAnswer || !slices.ContainsFunc(words, func(word string) bool { return !holds(task.Prompt, word) })
	})
}

// holds reports whether a text has a word, and not as part of a longer one.
func holds(text, word string) bool {
	word = strings.TrimSpace(word)
	inWord := func(r rune, _ int) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' }
	for from := 0; from < len(text); from++ {
		i := strings.Index(text[from:], word)
		if i < 0 {
			break
		}
		if from += i; word == "" || !inWord(utf8.DecodeLastRuneInString(text[:from])) && !inWord(utf8.DecodeRuneInString(text[from+len(word):])) {
			return true
		}
	}
	return false
}

// A passage is what one of the files that are kept from the agent has of its own.
type passage struct {
	name, whole string
	lines       map[string]bool
}

// passagesOf leaves out the lines of the files that a solution replaces, so that code which it keeps or moves is no leak.
func passagesOf(kept map[string]map[string]string, workspace map[string]string) (all []passage) {
	for _, folder := range slices.Sorted(maps.Keys(kept)) {
		old := map[string]bool{}
		for name := range kept[folder] {
			maps.Copy(old, linesOf(workspace[name]))
		}
		for _, name := range slices.Sorted(maps.Keys(kept[folder])) {
			p, size := passage{folder + "/" + name, kept[folder][name], linesOf(kept[folder][name])}, 0
			maps.DeleteFunc(p.lines, func(line string, _ bool) bool { return old[line] })
			for line := range p.lines {
				size += len(line)
			}
			if size >= shortestFile {
				all = append(all, p)
			}
		}
	}
	return all
}

// linesOf returns the longer lines, without indentation or the marks of a diff or a quotation.
func linesOf(text string) map[string]bool {
	lines := map[string]bool{}
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(strings.TrimLeft(line, "+> \t")); len(line) >= shortestLine {
			lines[line] = true
		}
	}
	return lines
}
