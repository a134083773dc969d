package experiment

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/ablate/ablate/internal/hint"
)

// An Arm is an arm in one cell of the matrix, with all that it inherits. Its Baseline is empty for a baseline.
type Arm struct {
	ArmFile
	Name string
	Cell []string // a label for each of the experiment's axes
	// Missing lists the required variables that are unset. An arm with any is skipped.
	Missing []string
	Stack   *Stack // nil if it has none
}

// Key returns where the file sets this field for the arm: in the arm, in the matrix or at the top.
func (e *Experiment) Key(arm Arm, field string) string {
	for _, key := range []string{"arms." + arm.Name + "." + field, "matrix." + field, field} {
		if e.Doc.Has(key) {
			return key
		}
	}
	return "arms." + arm.Name
}

// Templates returns the arm's text that is expanded for each trial, by its field.
func (a Arm) Templates() map[string]Template {
	all := map[string]Template{"agent": a.Agent.Command, "model": a.Model.Name, "prompt": a.Prompt, "setup": a.Setup}
	if a.Provider != nil {
		all["provider"] = a.Provider.URL
	}
	for name, value := range a.Env {
		all["env."+name] = value
	}
	return all
}

// over fills what s leaves open from base.
func (s Subject) over(base Subject) Subject {
	return Subject{cmp.Or(s.Agent, base.Agent), cmp.Or(s.Model, base.Model), cmp.Or(s.Provider, base.Provider), cmp.Or(s.Stack, base.Stack), cmp.Or(s.Auth, base.Auth)}
}

type cell struct {
	Subject
	labels []string
}

// cells returns each combination of the matrix, and sets the axes. Without a matrix there is one cell.
func (e *Experiment) cells() ([]cell, error) {
	values := map[string][]cell{}
	for _, m := range e.Matrix.Model {
		label := cmp.Or(string(m.Name), strings.TrimSuffix(filepath.Base(m.Script), filepath.Ext(m.Script)))
		values["model"] = append(values["model"], cell{Subject{Model: m}, []string{label}})
	}
	for i, a := range e.Matrix.Agent {
		values["agent"] = append(values["agent"], cell{Subject{Agent: a}, []string{cmp.Or(a.Name, fmt.Sprint(CommandAgent, i+1))}})
	}
	for _, s := range e.Matrix.Stack {
		values["stack"] = append(values["stack"], cell{Subject{Stack: s}, []string{s.label()}})
	}
	cells := []cell{{Subject: e.Subject}}
	for _, axis := range e.Doc.Keys("matrix") {
		if len(values[axis]) == 0 {
			continue
		}
		e.Axes = append(e.Axes, axis)
		var product []cell
		for _, c := range cells {
			for i, v := range values[axis] {
				if slices.IndexFunc(values[axis], func(w cell) bool { return w.labels[0] == v.labels[0] }) < i {
					return nil, hint.With(e.Doc.Errorf("matrix."+axis, "the matrix lists %s twice", v.labels[0]), "keep one of the two")
				}
				product = append(product, cell{v.over(c.Subject), slices.Concat(c.labels, v.labels)})
			}
		}
		cells = product
	}
	return cells, nil
}

func (e *Experiment) loadArms(choice Choice, getenv func(string) string) error {
	if choice.Agent != "" {
		e.Agent, e.Matrix.Agent = Agent{Name: choice.Agent}, nil
	}
	if choice.Model != "" {
		e.Model, e.Matrix.Model = Model{Name: Literal(choice.Model)}, nil
	}
	if choice.Stack != "" {
		e.Stack, e.Matrix.Stack = StackNamed(choice.Stack), nil
	}
	if e.Against != "" && len(e.File.Arms) > 0 {
		return hint.With(e.Doc.Errorf("against", "the experiment has both arms and against"), "keep one of the two")
	}
	if e.Against = cmp.Or(choice.Against, e.Against); e.Against != "" {
		return nil // SetArms follows, where they are needed
	}
	if choice.Each {
		return hint.With(errors.New("--each needs a ref to compare with"), "add --against REF")
	}
	if len(e.File.Arms) == 0 && choice.Armless {
		return nil
	}
	if len(e.File.Arms) == 0 {
		return hint.With(e.Doc.Errorf("arms", "the experiment has no arms"), "add arms: {baseline: {}, candidate: {context: FOLDER}}, or against: main")
	}
	return e.completeArms(e.Doc.Keys("arms"), getenv)
}

// SetArms gives an experiment arms that were worked out and not written, in place of any that it has.
func (e *Experiment) SetArms(names []string, arms map[string]ArmFile, getenv func(string) string) error {
	e.File.Arms, e.Arms, e.Axes = arms, nil, nil
	if err := e.completeArms(names, getenv); err != nil {
		return err
	}
	if err := e.chooseArms(e.Choice.Arms); err != nil {
		return err
	}
	return e.validateSize()
}

func (e *Experiment) completeArms(names []string, getenv func(string) string) error {
	added, err := e.addServerArms(e.Choice.MCP)
	if err != nil {
		return err
	}
	names = slices.Concat(names, added)
	e.armNames = names
	cells, err := e.cells()
	if err != nil {
		return err
	}
	for i, name := range names {
		written := e.File.Arms[name]
		if i > 0 {
			written.Baseline = cmp.Or(written.Baseline, names[0])
		}
		if err := e.validateArm(name, &written, names); err != nil {
			return err
		}
		e.File.Arms[name] = written
	}
	for _, c := range cells {
		for _, name := range names {
			arm := Arm{ArmFile: e.File.Arms[name], Name: name, Cell: c.labels}
			arm.Subject = arm.over(c.Subject)
			if err := errors.Join(e.completeArm(&arm, getenv), e.completeStack(&arm)); err != nil {
				return err
			}
			e.Arms = append(e.Arms, arm)
		}
	}
	return nil
}

func (e *Experiment) validateArm(name string, arm *ArmFile, names []string) error {
	key := "arms." + name
	odd := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-+", r)
	}
	if name == "" || len(name) > 64 || strings.ContainsFunc(name, odd) || strings.ContainsAny(name[:1], ".-+") {
		return hint.With(e.Doc.Errorf(key, "an arm cannot be called %q", name), "start with a letter or digit, and use only those and . _ - +")
	}
	if other := names[slices.IndexFunc(names, func(n string) bool { return strings.EqualFold(n, name) })]; other != name {
		return hint.With(e.Doc.Errorf(key, "the arms %s and %s differ only in case", other, name), "rename one")
	}
	for _, axis := range e.Axes {
		if e.Doc.Has(key + "." + axis) {
			return hint.With(e.Doc.Errorf(key+"."+axis, "both the matrix and the arm %s set %s", name, axis), "keep one of the two")
		}
	}
	for at, steps := arm.Baseline, 0; at != ""; at, steps = e.File.Arms[at].Baseline, steps+1 {
		if !slices.Contains(names, at) {
			return hint.With(e.Doc.Errorf(key+".baseline", "there is no arm %q", at), "%s", hint.Choices(at, names))
		}
		if name == names[0] || at == name || steps > len(names) {
			return hint.With(e.Doc.Errorf(key+".baseline", "the baselines of %s lead in a circle", name),
				"the first arm has no baseline, and each other arm's must lead to it")
		}
	}
	context := &arm.Context
	if strings.HasPrefix(context.Path, stackPrefix) {
		context = &Source{} // it depends on the cell
	}
	err := errors.Join(
		context.locate(e.Doc, key+".context", e.Dir()),
		arm.locate(e.Doc, key, e.Dir()),
		e.locateFiles(key+".files", arm.Files),
		e.validateServers(key, arm),
		e.variableNames(key+".requires", arm.Requires),
		e.variableNames(key+".env", slices.Collect(maps.Keys(arm.Env))),
	)
	for _, what := range arm.Differs {
		if known := []string{DiffersInModel, DiffersInTools}; !slices.Contains(known, what) {
			return hint.With(e.Doc.Errorf(key+".differs", "differs cannot be %q", what), "%s", hint.Choices(what, known))
		}
	}
	e.Private = append(e.Private, arm.Paths()...)
	e.hideAnswers(slices.Concat(arm.Skills, arm.Plugins))
	if context.Path != "" {
		e.Private = append(e.Private, arm.Context.Path)
		// Its neighbours there are other drafts of the change, whether or not an arm names them today.
		if drafts := filepath.Join(e.Dir(), "contexts"); filepath.Dir(arm.Context.Path) == drafts {
			e.Private = append(e.Private, drafts)
		}
	}
	return err
}

func (e *Experiment) locateFiles(key string, files map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if !filepath.IsLocal(name) || path.Clean(name) != name || name == "." || slices.Contains(strings.Split(name, "/"), ".git") {
			return hint.With(e.Doc.Errorf(key+"."+name, "no file can be put at %q", name), "give its path in the workspace, as in docs/AGENTS.md: drafts/short.md")
		}
		file := resolve(e.Dir(), files[name])
		if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
			return hint.With(e.Doc.Errorf(key+"."+name, "there is no file %s", files[name]), "paths are relative to this file, and a folder belongs under context")
		}
		files[name], e.Private = file, append(e.Private, file)
	}
	return nil
}

func (e *Experiment) completeArm(arm *Arm, getenv func(string) string) error {
	arm.Missing = slices.DeleteFunc(slices.Clone(arm.Requires), func(name string) bool { return getenv(name) != "" })
	switch key := e.Key(*arm, "agent"); {
	case strings.TrimSpace(string(arm.Agent.Command)) != "":
		arm.Agent.Name = CommandAgent
	case arm.Agent.Name == CommandAgent || arm.Agent.Name == "" && len(e.Doc.Keys(key)) > 0 && strings.HasSuffix(key, "agent"):
		return hint.With(e.Doc.Errorf(key, "the command agent has no command"), `write agent: {command: "sh agent.sh"}`)
	case arm.Agent.Name == "":
		arm.Agent.Name = DefaultAgent
	}
	if written := arm.Model.Script; written != "" {
		arm.Model.Script = resolve(e.Dir(), written)
		if _, err := os.Stat(arm.Model.Script); err != nil {
			return hint.With(e.Doc.Errorf(e.Key(*arm, "model"), "there is no script %s", written), "paths are relative to this file")
		}
		e.Private = append(e.Private, arm.Model.Script)
	}
	if p, key := arm.Provider, e.Key(*arm, "provider"); p != nil {
		if p.Protocol == "" || p.URL == "" {
			return hint.With(e.Doc.Errorf(key, "a provider needs a protocol and a url"),
				`write provider: {protocol: openai, url: "http://localhost:8080/v1", key_env: MY_KEY}`)
		}
		if p.KeyEnv != "" {
			return e.variableNames(key+".key_env", []string{p.KeyEnv})
		}
	}
	return nil
}

// chooseArms keeps the named arms. One whose baseline is left out is compared with the first that stays.
func (e *Experiment) chooseArms(chosen []string) error {
	names := e.armNames
	if names == nil {
		return nil
	}
	for _, name := range chosen {
		if !slices.Contains(names, name) {
			return hint.With(fmt.Errorf("there is no arm %q", name), "%s", hint.Choices(name, names))
		}
	}
	if len(chosen) == 0 {
		return nil
	}
	all := len(e.Arms)
	e.Arms = slices.DeleteFunc(e.Arms, func(a Arm) bool { return !slices.Contains(chosen, a.Name) })
	e.Subset = e.Subset || len(e.Arms) < all
	for i, arm := range e.Arms {
		if arm.Name == e.Arms[0].Name {
			e.Arms[i].Baseline = ""
		} else if !slices.Contains(chosen, arm.Baseline) {
			e.Arms[i].Baseline = e.Arms[0].Name
		}
	}
	return nil
}
