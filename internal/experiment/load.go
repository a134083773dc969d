package experiment

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/scratch"
	"github.com/ablate/ablate/internal/stats"
	"github.com/ablate/ablate/internal/tree"
	"github.com/ablate/ablate/internal/yamlfile"
)

// FileName is the usual name of an experiment file.
const FileName = "ablate.yaml"

const (
	defaultRepeats = 3
	// MaxTrials bounds a plan far above real use, so that a slip of the keyboard is refused and not scheduled.
	MaxTrials = 1_000_000
)

// An Experiment is an experiment file with its tasks, valid, and with defaults filled in and paths made absolute.
type Experiment struct {
	File
	Path string // of the file, absolute
	Doc  *yamlfile.Doc
	Axes []string
	// Arms and Tasks are those chosen. The arms are in the file's order, cell after cell.
	Arms  []Arm
	Tasks []Task
	// AllTasks counts the tasks before any choice among them.
	AllTasks int
	// Contract is nil unless the file names one, or a task has a case.
	Contract *Contract
	// ContractPath is absolute, or empty if the file names none.
	ContractPath string
	// Repository, if set, is a folder of the repository whose commit a signed run records, in place of its own.
	// Only its commits are read, so what lies in its working tree does not make the run dirty.
	Repository string
	// Subset is set when the choice left out a task or an arm.
	Subset bool
	// Private lists the files and folders that make up the experiment, chosen or not. No agent may see them.
	Private []string
	// Variables names each ${VAR} that the file uses.
	Variables []string
	Warnings  []string
	Choice    Choice
	// Answers holds the files of its built-in tasks, which ablate's own program has too.
	Answers [][]byte
	// Builtin is set for a suite's own experiment, whose Path is temporary.
	Builtin bool

	armNames []string
	lone     bool // it is a task's folder, in which nothing is to be written
	cwd      string
	shownDir string // its folder, as the user named it
	scratch  *scratch.Dir
}

// A Choice narrows an experiment or overrides it, as flags do. The zero Choice takes it as written.
type Choice struct {
	Arms      []string `json:"arms,omitempty"`
	Tasks     []string `json:"tasks,omitempty"`
	Tags      []string `json:"tags,omitempty"`
	Agent     string   `json:"agent,omitempty"`
	Model     string   `json:"model,omitempty"`
	Stack     string   `json:"stack,omitempty"`
	Repeats   int      `json:"repeats,omitempty"`
	StopEarly bool     `json:"stop_early,omitempty"`
	Suite     string   `json:"suite,omitempty" doc:"A built-in suite: the tasks, and with no experiment file the arms too."`
	Fixture   string   `json:"fixture,omitempty" doc:"The workspace of every task."`
	Against   string   `json:"against,omitempty" doc:"The git ref whose agent set-up is the baseline."`
	Each      bool     `json:"each,omitempty" doc:"Each piece that differs from that is an arm."`
	MCP       []string `json:"mcp,omitempty" doc:"Further arms, each as NAME=URL_OR_COMMAND."`
	// Armless admits a file with no arms, for a caller that makes its own or needs none.
	Armless bool `json:"-"`
}

// Locate returns the experiment file that a command line means: the file itself, or the one in a folder.
func Locate(name string) string {
	if name == "" || tree.IsDir(name) {
		return filepath.Join(name, FileName)
	}
	return name
}

// Load reads an experiment file, or the one in a folder. With no name it reads the chosen suite's, or else the one
// in the working directory. Close the experiment after use.
func Load(name string, choice Choice, getenv func(string) string) (*Experiment, error) {
	e := &Experiment{Choice: choice, File: File{Repeats: defaultRepeats, Limits: DefaultLimits, Tasks: []string{"tasks/*"}}}
	err := e.read(name, getenv)
	if err == nil {
		err = e.complete(getenv)
	}
	if err != nil {
		e.Close()
		return nil, err
	}
	return e, nil
}

// Settings reads an experiment file, if it is there, for those who bring their own tasks and need no arms.
func Settings(file string, getenv func(string) string) (*Experiment, error) {
	e := &Experiment{File: File{Limits: DefaultLimits}}
	if _, err := os.Stat(file); errors.Is(err, fs.ErrNotExist) {
		e.Path, err = filepath.Abs(file)
		return e, err
	}
	if err := e.read(file, getenv); err != nil {
		return nil, err
	}
	return e, e.completeSettings()
}

func (e *Experiment) completeSettings() error {
	for i, mount := range e.Sandbox.Mounts {
		e.Sandbox.Mounts[i] = resolve(e.Dir(), mount)
	}
	e.Private = []string{e.Path}
	e.hideStacks()
	return errors.Join(e.validateNumbers(), e.Mine.Setup.validate(e.Doc, "mine.setup"), validatePatterns(e.Doc, "mine.test_files", e.Mine.TestFiles))
}

func (e *Experiment) read(name string, getenv func(string) string) (err error) {
	if e.cwd, err = os.Getwd(); err != nil {
		return err
	}
	if e.Builtin = name == "" && e.Choice.Suite != ""; e.Builtin {
		if name, err = e.unpack(e.Choice.Suite); err != nil {
			return err
		}
	}
	file := Locate(name)
	e.Path, e.shownDir = resolve(e.cwd, file), filepath.Dir(file)
	e.Doc, err = yamlfile.Read(file, &e.File, func(text string, into reflect.Type) (string, error) {
		e.Variables = append(e.Variables, Variables(Template(text))...)
		if into == reflect.TypeFor[Template]() {
			return text, nil
		}
		return Template(text).Expand(getenv)
	})
	if errors.Is(err, fs.ErrNotExist) {
		mend := "name an experiment file or its folder, or write one with `ablate init`"
		if below, _ := fs.Glob(os.DirFS(filepath.Dir(file)), "*/"+FileName); len(below) == 1 && filepath.Base(file) == FileName {
			mend = fmt.Sprintf("did you mean %s? Or %s", filepath.Join(filepath.Dir(file), filepath.Dir(below[0])), mend)
		}
		return hint.With(fmt.Errorf("there is no %s", file), "%s", mend)
	}
	if err == nil && e.Root != "" {
		if e.shownDir = resolve(e.shownDir, e.Root); !tree.IsDir(e.Dir()) {
			return hint.With(e.Doc.Errorf("root", "there is no folder %s", e.Root), "write it relative to this file")
		}
	}
	if err != nil || !e.Builtin {
		return err
	}
	// A suite's model is no secret, and reports should name it.
	model, err := e.Model.Name.Expand(getenv)
	e.Variables = slices.DeleteFunc(e.Variables, func(name string) bool { return slices.Contains(Variables(e.Model.Name), name) })
	e.Model.Name, e.Doc.File = Literal(model), suitePrefix+e.Choice.Suite
	return err
}

func (e *Experiment) complete(getenv func(string) string) error {
	choice := e.Choice
	e.Name = cmp.Or(e.Name, filepath.Base(e.Dir()))
	e.Repeats, e.StopEarly = cmp.Or(choice.Repeats, e.Repeats), e.StopEarly || choice.StopEarly
	if choice.Suite != "" {
		e.File.Tasks = []string{suitePrefix + choice.Suite}
	}
	if err := errors.Join(e.completeSettings(), e.loadArms(choice, getenv), e.loadTasks(e.File.Tasks)); err != nil {
		return err
	}
	if err := errors.Join(e.findParents(), e.loadContract(), e.chooseArms(choice.Arms), e.chooseTasks(choice)); err != nil {
		return err
	}
	if choice.Fixture != "" {
		if err := e.useFixture(choice.Fixture); err != nil {
			return err
		}
	}
	return errors.Join(e.validateSize(), e.validateGoal())
}

func (e *Experiment) validateSize() error {
	if float64(len(e.Tasks))*float64(len(e.Arms))*float64(e.Rounds()) > MaxTrials {
		return hint.With(e.Doc.Errorf("repeats", "the plan has more than %d trials", MaxTrials), "lower repeats")
	}
	return nil
}

// Rounds is the most repeats that a run may have. One that stops early needs room for more to be as powerful.
func (e *Experiment) Rounds() int {
	if e.StopEarly {
		return stats.Cap(min(e.Repeats, MaxTrials), 1)
	}
	return e.Repeats
}

// OfTask returns an experiment of one task and no arms, which is enough to grade by.
func OfTask(dir string) (*Experiment, error) {
	task, err := LoadTask(dir)
	if err != nil {
		return nil, err
	}
	e := &Experiment{Path: filepath.Join(task.Dir, filepath.Base(task.Doc.File)), Doc: task.Doc, Tasks: []Task{task}, lone: true}
	if e.cwd, err = os.Getwd(); err != nil {
		return nil, err
	}
	return e, e.findParents()
}

// Dir returns the experiment's folder.
func (e *Experiment) Dir() string { return resolve(filepath.Dir(e.Path), cmp.Or(e.Root, ".")) }

// Home returns the folder under which its runs and its cache are kept.
func (e *Experiment) Home() string {
	if e.Builtin || e.lone {
		return e.cwd
	}
	return e.Dir()
}

func (e *Experiment) validateNumbers() error {
	var errs []error
	positive := map[string]float64{
		"repeats": float64(e.Repeats), "limits.turns": float64(e.Limits.Turns), "limits.tokens": float64(e.Limits.Tokens),
		"limits.processes": float64(e.Limits.Processes), "budget.tokens": float64(e.Budget.Tokens), "budget.usd": e.Budget.USD,
	}
	for _, key := range slices.Sorted(maps.Keys(positive)) {
		if e.Doc.Has(key) && positive[key] <= 0 {
			errs = append(errs, hint.With(e.Doc.Errorf(key, "%s must be above 0", key), "leave it out for the default"))
		}
	}
	for _, model := range e.Doc.Keys("prices") {
		key, price := "prices."+model, e.Prices[model]
		if !e.Doc.Has(key+".input") || !e.Doc.Has(key+".output") || min(price.Input, price.Output, price.CacheWrite, price.CacheRead, *cmp.Or(price.CacheWriteHour, &price.CacheWrite)) < 0 {
			errs = append(errs, hint.With(e.Doc.Errorf(key, "the price of %s needs an input and an output, of 0 or more", model),
				"write it in dollars a million tokens, as in {input: 1, output: 5, cache_write: 1.25, cache_read: 0.1}"))
		}
		if !e.Doc.Has(key + ".cache_write") {
			price.CacheWrite = price.Input
		}
		if !e.Doc.Has(key + ".cache_read") {
			price.CacheRead = price.Input
		}
		e.Prices[model] = price
	}
	errs = append(errs, e.variableNames("install.env", e.Install.Env))
	return errors.Join(errs...)
}

func (e *Experiment) variableNames(key string, names []string) error {
	if slices.ContainsFunc(names, func(name string) bool { return !IsVariableName(name) }) {
		// What stands there may be a secret that was expanded by mistake, so it is not repeated.
		return hint.With(e.Doc.Errorf(key, "%s takes the names of variables", key), "write each as MY_VARIABLE, without $ or a value")
	}
	return nil
}

func (e *Experiment) validateGoal() error {
	g := &e.Goal
	g.Metric = cmp.Or(g.Metric, MetricPassed)
	metrics := append([]string{MetricPassed, MetricScore}, CostMetrics...)
	if e.Contract != nil {
		metrics = append(metrics, OutcomeConforms)
	}
	var checks []Check
	for _, task := range e.Tasks {
		checks = append(checks, task.Checks...)
	}
	for _, arm := range e.Arms {
		if arm.Stack != nil {
			checks = append(checks, arm.Stack.Checks...)
		}
	}
	for _, c := range checks {
		tally, _ := c.Tally()
		for _, name := range []string{c.Outcome, tally} {
			if name != "" && !slices.Contains(metrics, name) {
				metrics = append(metrics, name)
			}
		}
	}
	switch {
	case !slices.Contains(metrics, g.Metric):
		return hint.With(e.Doc.Errorf("goal.metric", "no chosen task measures %q", g.Metric), "%s", hint.Choices(g.Metric, metrics))
	case g.Metric == MetricCost && len(e.Prices) == 0:
		return hint.With(e.Doc.Errorf("goal.metric", "%s needs prices", MetricCost), "add your prices, or make the metric tokens")
	case e.Doc.Has("goal.margin") && e.Doc.Has("goal.gain"):
		return hint.With(e.Doc.Errorf("goal", "the goal has both a margin and a gain"),
			"keep margin to show that the change is no worse, or gain to show that it is better")
	}
	for key, value := range map[string]float64{"goal.margin": g.Margin, "goal.gain": g.Gain} {
		if e.Doc.Has(key) && (value <= 0 || value >= 1) {
			return hint.With(e.Doc.Errorf(key, "%s must lie between 0 and 1", key), "ten points is 0.1")
		}
	}
	if g.Gain == 0 {
		g.Margin = cmp.Or(g.Margin, DefaultMargin)
	}
	return nil
}

func (e *Experiment) chooseTasks(choice Choice) error {
	var ids, tags []string
	for _, task := range e.Tasks {
		ids, tags = append(ids, task.ID), append(tags, task.Tags...)
	}
	slices.Sort(tags)
	for _, pattern := range choice.Tasks {
		if !slices.ContainsFunc(ids, func(id string) bool { return MatchesTask(id, pattern) }) {
			return hint.With(fmt.Errorf("there is no task %q", pattern), "%s", hint.Choices(pattern, ids))
		}
	}
	for _, tag := range choice.Tags {
		if !slices.Contains(tags, tag) {
			return hint.With(fmt.Errorf("no task has the tag %q", tag), "%s",
				cmp.Or(hint.Choices(tag, slices.Compact(tags)), "give tasks tags in their "+TaskFileName))
		}
	}
	e.Tasks = slices.DeleteFunc(e.Tasks, func(t Task) bool {
		return len(choice.Tasks) > 0 && !MatchesTask(t.ID, choice.Tasks...) ||
			len(choice.Tags) > 0 && !slices.ContainsFunc(t.Tags, func(tag string) bool { return slices.Contains(choice.Tags, tag) })
	})
	e.AllTasks, e.Subset = len(ids), e.Subset || len(e.Tasks) < len(ids)
	if len(e.Tasks) == 0 {
		return hint.With(errors.New("no task is both named and tagged as asked"), "drop --task or --tag, or list some tasks")
	}
	return nil
}
