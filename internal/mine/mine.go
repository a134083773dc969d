// Package mine makes an experiment of a repository: Init writes its ablate.yaml, and Tasks makes tasks of its commits.
// It only reads the repository, whose code runs in the runner's sandboxes alone.
package mine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/mine/project"
	"github.com/ablate/ablate/internal/runner"
	"github.com/ablate/ablate/internal/scratch"
	"github.com/ablate/ablate/internal/tree"
)

// Why a commit is passed over, besides the runner's SetupFails, CheckBroken and Flaky.
const (
	Merge        = "merge"
	Root         = "root"
	Shallow      = "shallow"
	Submodule    = "submodule"
	NoTests      = "no_tests"
	NoSource     = "no_source"
	TooLarge     = "too_large"
	NoMessage    = "no_message"
	PassesBefore = "passes_before"
	FailsAfter   = "fails_after"
	NoTestFixed  = "no_test_fixed"
	BreaksTests  = "breaks_tests"
)

// Reasons says what each reason means.
var Reasons = map[string]string{
	Merge:              "a merge, whose own commits are looked at",
	Root:               "the first commit, which has no parent",
	Shallow:            "the shallow clone lacks its parent",
	Submodule:          "changes a submodule",
	NoTests:            "changes no test",
	NoSource:           "changes tests and no source",
	TooLarge:           "too large for its message to describe",
	NoMessage:          "has no message to make a prompt of",
	PassesBefore:       "its tests pass without its change",
	FailsAfter:         "its tests fail with its change too",
	NoTestFixed:        "no test fails before it and passes after",
	BreaksTests:        "breaks tests that passed before",
	runner.SetupFails:  "its dependencies could not be installed",
	runner.CheckBroken: "its tests could not be started",
	runner.Flaky:       "its tests do not give the same result each time",
}

const (
	// DefaultLimit is how many tasks are sought.
	DefaultLimit = 20
	// After so many commits in a row whose tests cannot be run, the older ones are not tried.
	patience = 8
)

// Options say what to mine. All but Limit and Runner may be empty.
type Options struct {
	Repo, Out string
	Test      string
	Path      string // a folder of the repository
	Since     string // as git takes it
	Limit     int
	Timeout   time.Duration // of the tests
	Runner    runner.Options
}

// A Result tells of each commit that was looked at, the newest first.
type Result struct {
	Out        string       `json:"out" doc:"The folder of the tasks."`
	Test       string       `json:"test" doc:"The test command."`
	Commits    int          `json:"commits" doc:"How many were looked at."`
	Tasks      []Task       `json:"tasks"`
	PassedOver []PassedOver `json:"passed_over"`
	Warnings   []string     `json:"warnings"`
}

// A Task is a commit that became one.
type Task struct {
	ID         string    `json:"id"`
	Commit     string    `json:"commit"`
	Subject    string    `json:"subject"`
	Existed    bool      `json:"existed,omitempty" doc:"It was mined before, and is left as it is."`
	FailToPass int       `json:"fail_to_pass,omitempty" doc:"How many tests fail before the commit and pass after."`
	PassToPass int       `json:"pass_to_pass,omitempty" doc:"How many pass on both sides."`
	Warnings   []Warning `json:"warnings,omitempty"`
}

// A PassedOver is a commit that did not.
type PassedOver struct {
	Commit  string `json:"commit"`
	Subject string `json:"subject"`
	Reason  string `json:"reason" enum:"merge,root,shallow,submodule,no_tests,no_source,too_large,no_message,passes_before,fails_after,no_test_fixed,breaks_tests,setup_fails,check_broken,flaky"`
	Detail  string `json:"detail,omitempty"`
}

// Broken reports whether the commit's tests could not be run at all, which is seldom the commit's own fault.
func (p PassedOver) Broken() bool {
	return p.Reason == runner.SetupFails || p.Reason == runner.CheckBroken || p.Reason == FailsAfter
}

type miner struct {
	Options
	repo    *repository
	exp     *experiment.Experiment
	scratch *scratch.Dir

	newest         project.Files
	project        project.Project
	tests, harness []string // patterns
	result         *Result
}

// Tasks makes tasks of the newest commits that can be. Each is written as soon as it is verified, and one that is
// there already is left alone, so the same command resumes. There is a result if any commit could be looked at.
func Tasks(ctx context.Context, o Options) (_ *Result, err error) {
	m := &miner{Options: o}
	if m.repo, err = openRepository(ctx, cmp.Or(o.Repo, ".")); err != nil {
		return nil, err
	}
	defer m.repo.Close()
	if err := m.settle(ctx); err != nil {
		return nil, err
	}
	if m.scratch, err = scratch.New(); err != nil {
		return nil, err
	}
	defer m.scratch.Close()
	history, err := m.repo.log(ctx, m.Since, m.Path)
	if err != nil {
		return nil, err
	}
	if len(history) == 0 {
		return nil, hint.With(errors.New("no commit is as recent as --since asks"), "give an earlier date")
	}
	m.result = &Result{Out: shown(m.Out), Test: m.Test, Tasks: []Task{}, PassedOver: []PassedOver{}, Warnings: []string{}}
	if err := m.walk(ctx, history); err != nil {
		return m.result, err
	}
	return m.result, m.conclude()
}

// settle fills in what the options leave open, from ablate.yaml and then from the repository.
func (m *miner) settle(ctx context.Context) (err error) {
	cwd := tree.Real(".")
	home := cwd
	if !exists(filepath.Join(cwd, experiment.FileName)) && (tree.Within(cwd, m.repo.top) || m.Out == "" && exists(filepath.Join(m.repo.top, experiment.FileName))) {
		home = m.repo.top
	}
	if m.exp, err = experiment.Settings(shown(filepath.Join(home, experiment.FileName)), m.Runner.Getenv); err != nil {
		return err
	}
	m.Out = tree.Real(cmp.Or(m.Out, m.defaultOut()))
	if info, err := os.Stat(m.Out); err == nil && !info.IsDir() {
		return hint.With(fmt.Errorf("%s is a file", shown(m.Out)), "name a folder with --out")
	}
	if m.newest, err = m.repo.files(ctx, "HEAD"); err != nil {
		return err
	}
	if err := m.findPath(cwd); err != nil {
		return err
	}
	// The file's command is for the repository's main project.
	if m.project = project.Find(m.newest, m.Path); m.Test == "" && (m.Path == "." || m.project == project.Find(m.newest, ".")) {
		m.Test = m.exp.Mine.Test
	}
	if m.Test = strings.TrimSpace(cmp.Or(m.Test, m.project.Test(m.newest))); m.Test == "" {
		return hint.With(errors.New("the repository shows no test command"), "name one with --test COMMAND, or as mine.test in %s", experiment.FileName)
	}
	m.tests, m.harness = slices.Concat(m.project.Tests(), m.exp.Mine.TestFiles), m.project.Harness(m.Test)
	return nil
}

// findPath makes Path relative to the repository's top. It may be written so, or from the working directory.
func (m *miner) findPath(cwd string) error {
	written := m.Path
	fromHere := written
	if !filepath.IsAbs(written) {
		fromHere = filepath.Join(cwd, written)
	}
	fromHere, _ = filepath.Rel(m.repo.top, fromHere)
	for _, m.Path = range []string{fromHere, path.Clean(written)} {
		if written == "" {
			m.Path = "."
		}
		if m.Path == "." || slices.ContainsFunc(m.newest.Names, func(name string) bool { return strings.HasPrefix(name, m.Path+"/") }) {
			return nil
		}
	}
	return hint.With(fmt.Errorf("the last commit has no folder %s", written), "--path takes a folder of the repository")
}

// defaultOut is the folder from which the experiment takes its tasks.
func (m *miner) defaultOut() string {
	for _, pattern := range m.exp.File.Tasks {
		if dir, ok := strings.CutSuffix(pattern, "/*"); ok && filepath.IsAbs(dir) {
			return dir
		} else if ok && !strings.ContainsAny(dir, "*?[{~") {
			return filepath.Join(m.exp.Dir(), dir)
		}
	}
	return filepath.Join(m.exp.Dir(), tasksFolder(m.exp.Dir()))
}

// tasksFolder names the folder for tasks in dir: the usual one, unless the project has its own use for that.
func tasksFolder(dir string) string {
	entries, err := os.ReadDir(filepath.Join(dir, "tasks"))
	if err != nil && !errors.Is(err, os.ErrNotExist) || slices.ContainsFunc(entries, func(e os.DirEntry) bool {
		return e.Name()[0] != '.' && !exists(filepath.Join(dir, "tasks", e.Name(), experiment.TaskFileName))
	}) {
		return "ablate-tasks"
	}
	return "tasks"
}

// walk tries the commits, a few at a time, until there are tasks enough.
func (m *miner) walk(ctx context.Context, history []commit) error {
	known, r, broken := m.existing(), m.result, 0
	for len(history) > 0 && len(r.Tasks) < m.Limit {
		var seen, batch []*candidate
		for wanted := m.Limit - len(r.Tasks); len(history) > 0 && wanted > 0 && len(batch) < m.Runner.Jobs; history = history[1:] {
			c := &candidate{commit: history[0]}
			if seen = append(seen, c); known[c.id] != "" {
				wanted--
				continue
			}
			if err := m.sift(ctx, c); err != nil {
				return err
			}
			if c.passed == nil {
				if err := m.review(ctx, c); err != nil {
					return err
				}
				m.Runner.Progress.Note(fmt.Sprintf("trying %.8s %s", c.id, c.subject))
				batch, wanted = append(batch, c), wanted-1
			}
		}
		if err := m.try(ctx, batch); err != nil {
			return err
		}
		for _, c := range seen {
			if err := m.record(ctx, c, known[c.id]); err != nil {
				return err
			}
		}
		for _, c := range batch {
			if broken++; c.passed == nil || !c.passed.Broken() {
				broken = 0
			}
			if c.passed != nil {
				m.Runner.Progress.Note(fmt.Sprintf("passed over %.8s: %s", c.id, Reasons[c.passed.Reason]))
			}
		}
		if broken >= patience && len(history) > 0 {
			r.Warnings = append(r.Warnings, fmt.Sprintf("The tests of %d commits in a row could not be run, so the %d older ones were not tried.", broken, len(history)))
			break
		}
	}
	return nil
}

// existing returns the tasks in the folder, by their commits.
func (m *miner) existing() map[string]string {
	known := map[string]string{}
	entries, _ := os.ReadDir(m.Out) // it need not be there yet
	for _, entry := range entries {
		if task, _ := experiment.LoadTask(filepath.Join(m.Out, entry.Name())); task.Commit != nil && entry.Name()[0] != '.' {
			known[task.Commit.Ref] = task.ID
		}
	}
	return known
}

// record adds a commit to the result, and writes its task if it has a new one.
func (m *miner) record(ctx context.Context, c *candidate, existing string) error {
	r := m.result
	switch {
	case existing != "":
		r.Tasks = append(r.Tasks, Task{ID: existing, Commit: c.id, Subject: c.subject, Existed: true})
	case c.passed != nil:
		r.PassedOver = append(r.PassedOver, *c.passed)
	default:
		repo := m.repo.top
		if tree.Within(m.Out, repo) { // so that the tasks can be committed, and work in any clone
			repo, _ = filepath.Rel(filepath.Join(m.Out, c.name()), repo)
		}
		if _, err := m.write(ctx, c, m.Out, repo); err != nil {
			return hint.With(err, "choose another folder with --out")
		}
		r.Tasks = append(r.Tasks, Task{ID: c.name(), Commit: c.id, Subject: c.subject, FailToPass: len(c.fixed), PassToPass: len(c.kept), Warnings: c.warnings})
		m.Runner.Progress.Note(fmt.Sprintf("kept %s, task %d of %d", c.name(), len(r.Tasks), m.Limit))
	}
	r.Commits++
	return nil
}

// conclude names the cause where there are fewer tasks than were sought.
func (m *miner) conclude() error {
	r := m.result
	passed := func(reasons ...string) bool {
		return slices.ContainsFunc(r.PassedOver, func(p PassedOver) bool { return slices.Contains(reasons, p.Reason) })
	}
	if passed(Shallow) {
		r.Warnings = append(r.Warnings, "This is a shallow clone; `git fetch --unshallow` brings the older commits.")
	}
	broken := slices.IndexFunc(r.PassedOver, PassedOver.Broken)
	if broken >= 0 && slices.Contains(m.newest.Names, ".gitmodules") {
		r.Warnings = append(r.Warnings, "Submodules are empty folders in a task's workspace, so tests that need them fail.")
	}
	err := errors.New("no commit became a task")
	switch {
	case len(r.Tasks) > 0:
		return nil
	case broken >= 0:
		p := r.PassedOver[broken]
		return hint.With(fmt.Errorf("%w; of %.8s, %s:\n%s", err, p.Commit, Reasons[p.Reason], p.Detail),
			"tests run with no network: correct the command with --test, or what is installed with mine.setup in %s", experiment.FileName)
	case passed(Shallow):
		return hint.With(fmt.Errorf("%w, as the clone is shallow", err), "run git fetch --unshallow")
	case !slices.ContainsFunc(m.newest.Names, func(name string) bool { return experiment.MatchesPath(name, m.tests) }):
		return hint.With(fmt.Errorf("%w, as the repository has no tests", err), "if it has them under other names, list those as mine.test_files in %s", experiment.FileName)
	}
	return hint.With(err, "it takes a commit that changes both source and tests, and whose tests fail before it and pass after")
}

func exists(name string) bool {
	_, err := os.Lstat(name)
	return err == nil
}

// shown spells an absolute path from the working directory, if it lies below that.
func shown(name string) string {
	if rel, err := filepath.Rel(tree.Real("."), name); err == nil && filepath.IsLocal(rel) {
		return rel
	}
	return name
}
