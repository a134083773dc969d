package experiment

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/tree"
	"github.com/ablate/ablate/internal/yamlfile"
	"github.com/ablate/ablate/stacks"
)

// The files and folders of a stack.
const (
	StackFileName = "stack.yaml"
	ScaffoldDir   = "scaffold"
	contextsDir   = "contexts"
	// stackPrefix marks a context that the arm's stack supplies.
	stackPrefix = "stack:"
)

// OutcomeDesignedUse is the usual outcome of a stack's checks.
const OutcomeDesignedUse = "designed_use"

// Registries names the package managers whose registries a stack can open.
var Registries = []string{"cargo", "composer", "go", "npm", "pip"}

// A StackChoice names a stack.
type StackChoice struct {
	Name      string    `json:"name,omitempty" scalar:"too" doc:"A built-in stack, or the folder of your own."`
	Framework Framework `json:"framework,omitzero" doc:"A commit of its framework, in place of the release that it pins."`
}

// A Framework is a commit of one.
type Framework struct {
	Git string `json:"git" doc:"The path or URL of its repository."`
	Ref string `json:"ref,omitempty" doc:"A commit, tag or branch. By default HEAD."`
}

// label names the choice in a matrix.
func (c StackChoice) label() string {
	if c.Framework == (Framework{}) {
		return filepath.Base(c.Name)
	}
	return fmt.Sprintf("%s+%.12s", filepath.Base(c.Name), cmp.Or(c.Framework.Ref, "HEAD"))
}

// StackFile is stack.yaml as it is written.
type StackFile struct {
	yamlfile.Versioned
	Prompt         string            `json:"prompt,omitempty" doc:"Text appended to each task's prompt."`
	Needs          []string          `json:"needs,omitempty" doc:"The programs that must be on the PATH."`
	Programs       []string          `json:"programs,omitempty" doc:"The only ones of this machine's that the agent and the checks get, besides sh and the agent itself. By default all."`
	Env            map[string]string `json:"env,omitempty" doc:"Variables for its setup, the agent and the checks."`
	Setup          string            `json:"setup,omitempty" doc:"A shell line run once on scaffold/, before the clock starts. Its result is reused."`
	FrameworkSetup string            `json:"framework_setup,omitempty" doc:"A shell line run after that, to put the checkout in $ABLATE_FRAMEWORK in place of the pinned release."`
	Registries     []string          `json:"registries,omitempty" doc:"The package managers whose registries the agent may reach: cargo, composer, go, npm, pip."`
	Allow          []string          `json:"allow,omitempty" doc:"Further hosts that it may reach."`
	Generated      []string          `json:"generated,omitempty" doc:"Paths or patterns that tools write. What the agent leaves there is neither kept, graded nor counted."`
	Untested       bool              `json:"untested,omitempty" doc:"It has never been run, and every report says so."`
	StackGrading
}

// StackGrading is the part of a stack that only the checks get.
type StackGrading struct {
	Reinstall    Reinstall `json:"reinstall,omitzero" doc:"Fetches the dependencies that the agent added, before the checks."`
	StartTimeout Duration  `json:"start_timeout,omitempty" doc:"How long a solution may take to build and listen. By default 30s."`
	Checks       []Check   `json:"checks,omitempty" doc:"Added to each task's. Each has an outcome, such as designed_use."`
}

// A Reinstall runs with the stack's registries open.
type Reinstall struct {
	Run    string   `json:"run" scalar:"too" doc:"A shell line."`
	Inputs []string `json:"inputs,omitempty" doc:"Files. If it has any, it runs only where the agent changed one."`
}

// A Stack is a stack's folder, read and valid.
type Stack struct {
	StackFile
	Name   string // its folder's
	Label  string // with any pinned commit
	Dir    string
	Pinned Source // the framework, if a commit of it is chosen
	// Unasked is set for one that is taken only because a task has a reference for it.
	Unasked bool
}

// Stacks names the built-in stacks.
func Stacks() (names []string) {
	files, _ := fs.Glob(stacks.Files, "*/"+StackFileName) // the pattern is valid
	for _, file := range files {
		names = append(names, filepath.Dir(file))
	}
	return names
}

// LoadStack reads a stack that the experiment names at key. A built-in name wins over a folder, which ./ can mark.
func (e *Experiment) LoadStack(choice StackChoice, key string) (*Stack, error) {
	s := &Stack{Name: filepath.Base(choice.Name), Label: choice.label(), Dir: resolve(e.Dir(), choice.Name)}
	var err error
	switch {
	case slices.Contains(Stacks(), choice.Name):
		if s.Dir, err = e.unpackStack(choice.Name); err != nil {
			return nil, err
		}
	case choice.Name == "":
		return nil, hint.With(e.Doc.Errorf(key, "the stack has no name"), "write stack: {name: NAME, framework: {git: URL, ref: COMMIT}}")
	case !isFile(filepath.Join(s.Dir, StackFileName)):
		return nil, hint.With(e.Doc.Errorf(key, "%s is neither a built-in stack nor a folder with a %s", choice.Name, StackFileName), "%s", hint.Choices(choice.Name, Stacks()))
	case !slices.Contains(e.Private, s.Dir):
		e.Private = append(e.Private, s.Dir)
	}
	doc, err := yamlfile.Read(filepath.Join(s.Dir, StackFileName), &s.StackFile, nil)
	if err != nil {
		return nil, err
	}
	if s.Pinned = (Source{Git: choice.Framework.Git, Ref: choice.Framework.Ref}); s.Pinned.Git != "" && s.FrameworkSetup == "" {
		return nil, hint.With(e.Doc.Errorf(key, "the stack %s has no framework to pin", s.Name), "a stack of your own can say how, with framework_setup: LINE in its %s", StackFileName)
	}
	return s, errors.Join(s.Pinned.locate(e.Doc, key, e.Dir()), s.validate(doc))
}

// hideStacks makes the folders of the stacks that the file or a flag names private, whether or not an arm will have them.
func (e *Experiment) hideStacks() {
	choices := slices.Concat(e.Matrix.Stack, []StackChoice{e.Stack, StackNamed(e.Choice.Stack)})
	for _, arm := range e.File.Arms {
		choices = append(choices, arm.Stack)
	}
	for _, c := range choices {
		dir := resolve(e.Dir(), c.Name)
		if c.Name != "" && !slices.Contains(Stacks(), c.Name) && isFile(filepath.Join(dir, StackFileName)) && !slices.Contains(e.Private, dir) {
			e.Private = append(e.Private, dir)
		}
	}
}

func (s *Stack) validate(doc *yamlfile.Doc) error {
	errs := []error{validatePatterns(doc, "generated", s.Generated), validateEach(doc, s.Checks)}
	for i, c := range s.Checks {
		if c.Todo != "" {
			errs = append(errs, hint.With(doc.Errorf(fmt.Sprint("checks.", i), "no check has been written for: %s", c.Todo), "replace the todo by a check"))
		}
		if c.Decides() || c.HTTP != nil {
			errs = append(errs, hint.With(doc.Errorf(fmt.Sprint("checks.", i), "a stack's check can neither decide a task nor be an http check"), "give it outcome: designed_use, or move it to the task"))
		}
	}
	for i, name := range s.Registries {
		if !slices.Contains(Registries, name) {
			errs = append(errs, hint.With(doc.Errorf(fmt.Sprint("registries.", i), "there is no package manager %q", name), "%s; name a host under allow", hint.Choices(name, Registries)))
		}
	}
	for i, name := range s.Programs {
		if name == "" || strings.ContainsAny(name, "/ ") {
			errs = append(errs, hint.With(doc.Errorf(fmt.Sprint("programs.", i), "%q is not a program's name", name), "write it as it is found on the PATH, as in curl"))
		}
	}
	for i := range s.Reinstall.Inputs {
		errs = append(errs, localPath(doc, "reinstall.inputs", &s.Reinstall.Inputs[i]))
	}
	if s.Reinstall.Run == "" && s.Reinstall.Inputs != nil {
		errs = append(errs, hint.With(doc.Errorf("reinstall", "reinstall has nothing to run"), "add run: LINE"))
	}
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		if !IsVariableName(name) {
			errs = append(errs, hint.With(doc.Errorf("env."+name, "%q is not a variable's name", name), "use letters, digits and _"))
		}
	}
	return errors.Join(errs...)
}

// unpackStack returns a folder that holds a built-in stack until Close.
func (e *Experiment) unpackStack(name string) (dir string, err error) {
	if dir, err = e.Temp("stacks", name); err != nil || tree.IsDir(dir) {
		return dir, err
	}
	files, _ := fs.Sub(stacks.Files, name) // the name is valid
	if err := os.CopyFS(dir, files); err != nil {
		return "", err
	}
	disguised, _ := fs.Glob(files, ScaffoldDir+"/*"+stacks.Disguise) // the pattern is valid
	for _, file := range disguised {
		err = errors.Join(err, os.Rename(filepath.Join(dir, file), filepath.Join(dir, strings.TrimSuffix(file, stacks.Disguise))))
	}
	return dir, err
}

// completeStack loads an arm's stack, and finds any context that it takes from that.
func (e *Experiment) completeStack(arm *Arm) (err error) {
	if arm.ArmFile.Stack != (StackChoice{}) {
		if arm.Stack, err = e.LoadStack(arm.ArmFile.Stack, e.Key(*arm, "stack")); err != nil {
			return err
		}
	}
	name, ok := strings.CutPrefix(arm.Context.Path, stackPrefix)
	if !ok {
		return nil
	}
	if arm.Stack == nil {
		return hint.With(e.Doc.Errorf(e.Key(*arm, "context"), "the arm %s has no stack to take a context from", arm.Name), "add stack: NAME")
	}
	if arm.Context.Path = filepath.Join(arm.Stack.Dir, contextsDir, name); filepath.IsLocal(name) && name != "." && tree.IsDir(arm.Context.Path) {
		return nil
	}
	return hint.With(e.Doc.Errorf(e.Key(*arm, "context"), "the stack %s has no context %q", arm.Stack.Name, name), "%s",
		cmp.Or(hint.Choices(name, folders(filepath.Join(arm.Stack.Dir, contextsDir))), "name a folder of your own, or leave this stack out"))
}

// folders lists those in a folder, which need not exist, but for the hidden ones.
func folders(dir string) (names []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Name()[0] != '.' && tree.IsDir(filepath.Join(dir, entry.Name())) {
			names = append(names, entry.Name())
		}
	}
	return names
}

// References names the stacks for which the task has a reference solution of their own.
func (t *Task) References() []string { return folders(filepath.Join(t.Dir, SolutionsDir)) }

// StackNamed returns the one that a flag names. Its folder is relative to the working directory.
func StackNamed(name string) StackChoice {
	if abs, err := filepath.Abs(name); err == nil && !slices.Contains(Stacks(), name) && tree.IsDir(name) {
		name = abs
	}
	return StackChoice{Name: name}
}

// StacksOf returns those in which to verify a task: the arms', and unless a flag chose one, those that it has references for.
// A nil one stands for no stack.
func (e *Experiment) StacksOf(t *Task) (all []*Stack, _ error) {
	add := func(s *Stack) {
		if !slices.ContainsFunc(all, func(old *Stack) bool { return old == s || old != nil && s != nil && old.Label == s.Label }) {
			all = append(all, s)
		}
	}
	var choices []StackChoice
	for _, arm := range e.Arms {
		add(arm.Stack)
	}
	if len(e.Arms) == 0 {
		choices = slices.Concat(e.Matrix.Stack, []StackChoice{e.Stack})
	}
	if e.Choice.Stack != "" {
		all, choices = nil, []StackChoice{e.Stack}
	}
	asked := len(choices)
	for _, name := range t.References() {
		own := slices.ContainsFunc(all, func(s *Stack) bool { return s != nil && s.Name == name })
		if e.Choice.Stack == "" && !own && slices.Contains(Stacks(), name) {
			choices = append(choices, StackChoice{Name: name})
		}
	}
	for i, choice := range choices {
		if choice == (StackChoice{}) {
			continue
		}
		s, err := e.LoadStack(choice, "stack")
		if err != nil {
			return nil, err
		}
		s.Unasked = i >= asked
		add(s)
	}
	if all == nil {
		add(nil)
	}
	return all, nil
}
