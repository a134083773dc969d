package experiment

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/textfile"
	"github.com/ablate/ablate/internal/tree"
	"github.com/ablate/ablate/internal/yamlfile"
)

// The files and folders of a task.
const (
	TaskFileName = "task.yaml"
	promptFile   = "prompt.md"
	workspaceDir = "workspace"
	OverlayDir   = "overlay"
	HiddenDir    = "hidden"
	SolutionDir  = "solution"
	SolutionsDir = "solutions" // holds one for each stack
)

// TaskFile is task.yaml as it is written.
type TaskFile struct {
	yamlfile.Versioned
	Prompt     string             `json:"prompt,omitempty" doc:"What the agent is asked. Or put it in prompt.md beside this file."`
	Workspace  Workspace          `json:"workspace,omitzero" doc:"The folder that the agent gets a copy of, {git, ref} or {from}. By default workspace/."`
	Workdir    string             `json:"workdir,omitempty" doc:"The folder of the workspace in which the agent, setup and run checks start."`
	Image      *Image             `json:"image,omitempty" doc:"A container image of its own: a name, or {name or build, workspace, user, ...}."`
	Timeout    Duration           `json:"timeout,omitempty" doc:"The agent's time, in place of the default of limits.time, and at most that if it is given."`
	Tags       []string           `json:"tags,omitempty" doc:"Labels by which --tag chooses tasks."`
	Setup      Setup              `json:"setup,omitzero" doc:"A shell line run once, before the clock starts, or {run, inputs, then}. Its result is reused."`
	Services   map[string]Service `json:"services,omitempty" doc:"Databases and servers that the agent and the checks can reach, by name."`
	AnswerFile string             `json:"answer_file,omitempty" doc:"The file that holds the answer, for first_correct_file_turn."`
	Checks     []Check            `json:"checks" doc:"A trial passes when all those without an outcome pass."`
	Solution   *Solution          `json:"solution,omitempty" doc:"The reference solution, with solution/ laid over the workspace."`
	Commit     *Commit            `json:"commit,omitempty" doc:"A later commit of the workspace's repository, which supplies hidden files and the solution."`
	Workflow   *Case              `json:"workflow,omitempty" doc:"How the experiment's contract bears on it."`
}

// A Setup prepares a task's workspace.
type Setup struct {
	Run    string   `json:"run" scalar:"too" doc:"A shell line."`
	Inputs []string `json:"inputs,omitempty" doc:"Paths or patterns. The line sees these files alone, and tasks that have the same share its result, across commands too."`
	Then   string   `json:"then,omitempty" doc:"With inputs, a shell line that is run afterwards in the whole workspace."`
}

// A Commit is one that solved a task.
type Commit struct {
	Ref   string   `json:"ref" doc:"The commit."`
	Tests []string `json:"test_files,omitempty" doc:"Paths or patterns. What it changes in these is hidden, under hidden/. The rest is the solution, under solution/."`
}

// A Solution is the reference for a task.
type Solution struct {
	Answer string `json:"answer,omitempty" doc:"The reference answer."`
	Run    string `json:"run,omitempty" doc:"A shell line that solves the task."`
}

// A Task is a task folder, read and valid. Its prompt is filled in, and its workspace's path is absolute.
type Task struct {
	ID  string
	Dir string
	TaskFile
	Doc *yamlfile.Doc
	// Hidden is the folder of its hidden files, which need not exist.
	Hidden string
	// Unsupported names what a Harbor task uses that keeps it from running.
	Unsupported []string
	// Parent is the task that it starts from, once an experiment has found that.
	Parent *Task
}

// LoadTask reads the task in a folder.
func LoadTask(dir string) (Task, error) {
	abs, err := filepath.Abs(dir)
	if err != nil {
		return Task{}, err
	}
	t := Task{ID: filepath.Base(abs), Dir: abs, Hidden: filepath.Join(abs, HiddenDir)}
	t.Doc, err = yamlfile.Read(filepath.Join(dir, TaskFileName), &t.TaskFile, nil)
	if errors.Is(err, fs.ErrNotExist) && IsTask(abs) {
		err := t.readHarbor(dir)
		return t, err
	} else if errors.Is(err, fs.ErrNotExist) {
		return t, hint.With(fmt.Errorf("%s has no %s", dir, TaskFileName),
			"a task is a folder with a %s, or Harbor's %s; for all the tasks inside a folder, write FOLDER/*", TaskFileName, HarborFileName)
	}
	if err != nil {
		return t, err
	}
	if t.Workspace.IsZero() && tree.IsDir(filepath.Join(abs, workspaceDir)) {
		t.Workspace.Path = workspaceDir
	}
	return t, errors.Join(
		t.readPrompt(), t.validateFrom(),
		t.Workspace.locate(t.Doc, "workspace", abs),
		localPath(t.Doc, "workdir", &t.Workdir),
		localPath(t.Doc, "answer_file", &t.AnswerFile),
		validateChecks(t.Doc, t.Checks),
		validateListeners(t.Doc, t.Checks),
		t.Setup.validate(t.Doc, "setup"), t.validateCommit(), t.findLists(), t.validateCase(), t.validateServices(), t.validateImage(),
	)
}

func (s Setup) validate(doc *yamlfile.Doc, key string) error {
	switch {
	case s.Run == "" && (s.Inputs != nil || s.Then != ""):
		return hint.With(doc.Errorf(key, "the setup has nothing to run"), "add run: LINE")
	case s.Then != "" && s.Inputs == nil:
		return hint.With(doc.Errorf(key+".then", "then follows a line that has inputs"), "add inputs, or join the two lines with &&")
	}
	return validatePatterns(doc, key+".inputs", s.Inputs)
}

func (t *Task) validateCommit() error {
	switch {
	case t.Commit == nil:
		return nil
	case t.Workspace.Git == "" || t.Workspace.Only != nil || !filepath.IsAbs(t.Workspace.Git):
		return hint.With(t.Doc.Errorf("commit", "a commit needs a whole local repository for the workspace"), "write workspace: {git: PATH, ref: PARENT}")
	case t.Commit.Ref == "" || strings.HasPrefix(t.Commit.Ref, "-"):
		return hint.With(t.Doc.Errorf("commit", "no commit is named"), "write commit: {ref: COMMIT, test_files: [PATHS]}")
	}
	return nil
}

// findLists sees that each list of tests or of requests is among the hidden files.
func (t *Task) findLists() error {
	for i, c := range t.Checks {
		var key, name, mend string
		switch {
		case c.Tests != nil && c.Tests.MustPass != "":
			key, name, mend = "tests.must_pass", c.Tests.MustPass, "list the tests in one, a name to a line, and write must_pass: hidden/FILE"
		case c.HTTP != nil:
			key, name, mend = "http", c.HTTP.File, "put the requests in one, and write http: hidden/FILE"
		default:
			continue
		}
		if !isFile(filepath.Join(t.Dir, name)) || !strings.HasPrefix(path.Clean(name), HiddenDir+"/") {
			return hint.With(t.Doc.Errorf(fmt.Sprintf("checks.%d.%s", i, key), "%s is not a file in the task's hidden folder", name), "%s", mend)
		}
	}
	return nil
}

// MatchesTask reports whether one of the patterns is a task's id, or matches it. A malformed one matches only itself.
func MatchesTask(id string, patterns ...string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		ok, _ := path.Match(pattern, id)
		return ok || pattern == id
	})
}

// MatchesPath reports whether a path of the workspace is one of the patterns, matches one, or lies below such a path.
func MatchesPath(name string, patterns []string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		pattern = path.Clean(pattern)
		return tree.Within(name, pattern) || strings.ContainsAny(pattern, "*?[{") && doublestar.MatchUnvalidated(pattern+"/**", name) ||
			doublestar.MatchUnvalidated(pattern, name)
	})
}

func validatePatterns(doc *yamlfile.Doc, key string, patterns []string) error {
	for _, pattern := range patterns {
		if !doublestar.ValidatePattern(pattern) {
			return hint.With(doc.Errorf(key, "%q is not a valid pattern", pattern), "close its brackets")
		}
		if !filepath.IsLocal(pattern) || path.Clean(pattern) == "." {
			return hint.With(doc.Errorf(key, "%q is not inside the workspace", pattern), "write it relative to the workspace's top folder, or ** for all")
		}
	}
	return nil
}

func (t *Task) readPrompt() error {
	text, err := textfile.Read(filepath.Join(t.Dir, promptFile), 4<<20)
	switch {
	case err == nil && t.Prompt != "":
		return hint.With(t.Doc.Errorf("prompt", "the task has both a prompt and a %s", promptFile), "keep one of the two")
	case err == nil:
		t.Prompt = string(text)
	case !errors.Is(err, fs.ErrNotExist):
		return err
	}
	if strings.TrimSpace(t.Prompt) == "" {
		return hint.With(t.Doc.Errorf("prompt", "the task has no prompt"), "add prompt: TEXT, or write it in %s beside this file", promptFile)
	}
	return nil
}

// localPath cleans a path that must stay inside the workspace.
func localPath(doc *yamlfile.Doc, key string, name *string) error {
	if *name == "" {
		return nil
	}
	if !filepath.IsLocal(*name) {
		return hint.With(doc.Errorf(key, "%q is outside the workspace", *name), "write it relative to the workspace's top folder")
	}
	*name = path.Clean(*name)
	return nil
}

func isFile(name string) bool {
	info, err := os.Stat(name)
	return err == nil && !info.IsDir()
}

// locate checks a source, and makes its path absolute.
func (s *Source) locate(doc *yamlfile.Doc, key, dir string) error {
	for _, pattern := range s.Only {
		if !doublestar.ValidatePattern(pattern) {
			return hint.With(doc.Errorf(key+".only", "%q is not a valid pattern", pattern), "close its brackets")
		}
	}
	local := &s.Path
	switch {
	case s.Git == "" && (s.Ref != "" || s.Only != nil):
		return hint.With(doc.Errorf(key, "%s names no repository", key), "add git: PATH_OR_URL")
	case strings.HasPrefix(s.Git, "-") || strings.HasPrefix(s.Ref, "-"):
		return doc.Errorf(key, "a repository or ref cannot start with a dash")
	case s.IsZero(), strings.Contains(s.Git, ":") && !tree.IsDir(resolve(dir, s.Git)): // a URL, or host:path
		return nil
	case s.Git != "":
		local = &s.Git
	}
	written := *local
	*local = resolve(dir, written)
	if _, err := os.Stat(*local); err == nil && !tree.IsDir(*local) && s.Git == "" {
		return hint.With(doc.Errorf(key, "%s is a file", written), "put it in a folder of its own, and name that folder")
	} else if err != nil {
		return hint.With(doc.Errorf(key, "there is no folder %s", written), "paths are relative to this file, so that is %s", *local)
	}
	return nil
}

// resolve makes a path in a file absolute. It may start at the user's home folder, with ~/.
func resolve(dir, name string) string {
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(dir, name)
}

// loadTasks reads the tasks that the file's patterns name, sorted by id.
func (e *Experiment) loadTasks(patterns []string) error {
	var errs []error
	for i, pattern := range patterns {
		key := fmt.Sprintf("tasks.%d", i)
		base := e.shownDir
		if suite, ok := strings.CutPrefix(pattern, suitePrefix); ok {
			var err error
			if base, err = e.unpack(suite); err != nil {
				return e.Doc.Errorf(key, "%w", err)
			}
			// Its cases name the rules of its contract.
			if file := filepath.Join(base, ContractFileName); e.File.Contract == "" && isFile(file) {
				e.File.Contract = file
			}
			pattern = strings.Repeat("../", strings.Count(suite, "/")) + "tasks/*"
		}
		dirs := taskDirs(base, pattern)
		if len(dirs) == 0 {
			errs = append(errs, hint.With(e.Doc.Errorf(key, "no task folder matches %s", pattern),
				"`ablate tasks mine` makes tasks from git history; a task is a folder with a %s, and paths are relative to this file", TaskFileName))
		}
		for _, dir := range dirs {
			task, err := LoadTask(dir)
			same := slices.IndexFunc(e.Tasks, func(t Task) bool { return strings.EqualFold(t.ID, task.ID) })
			switch {
			case err != nil:
				errs = append(errs, err)
			case same < 0:
				e.Tasks = append(e.Tasks, task)
			case e.Tasks[same].Dir != task.Dir:
				errs = append(errs, hint.With(e.Doc.Errorf(key, "two tasks are called %s: %s and %s", task.ID, e.Tasks[same].Dir, task.Dir),
					"a task's id is its folder's name: rename one"))
			}
		}
	}
	slices.SortFunc(e.Tasks, func(a, b Task) int { return strings.Compare(a.ID, b.ID) })
	return errors.Join(errs...)
}

func taskDirs(base, pattern string) []string {
	if dir := resolve(base, pattern); tree.IsDir(dir) {
		return []string{dir}
	}
	start, rest := doublestar.SplitPattern(path.Clean(pattern))
	start = resolve(base, start+"/")
	matches, _ := doublestar.Glob(os.DirFS(start), rest) // a malformed pattern matches nothing
	var dirs []string
	for _, match := range matches {
		dir := filepath.Join(start, match)
		// A folder that * names and that lacks the file is reported, since leaving it out would shrink the suite
		// unseen. Under ** most folders are not meant.
		if IsTask(dir) || tree.IsDir(dir) && !strings.Contains(rest, "**") && !strings.HasPrefix(filepath.Base(dir), ".") {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}
