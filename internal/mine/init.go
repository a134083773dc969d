package mine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/agent"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/mine/project"
	"github.com/ablate/ablate/internal/sandbox"
	"github.com/ablate/ablate/internal/textfile"
	"github.com/ablate/ablate/internal/tree"
)

// Found is what Init found, and wrote down.
type Found struct {
	File       string   `json:"file"`
	AgentFiles []string `json:"agent_files"`
	Agent      string   `json:"agent"`
	Model      string   `json:"model"`
	Language   string   `json:"language,omitempty"`
	Test       string   `json:"test,omitempty" doc:"The test command."`
	Image      string   `json:"image,omitempty" doc:"For a sandbox on Docker."`
	Against    string   `json:"against,omitempty" doc:"The default branch. There is none outside a git repository."`
	Warnings   []string `json:"warnings"`
}

// A guess is an agent, with what shows that a repository is set up for it, and a model to start with.
type guess struct {
	agent, model, key string
	signs             []string
}

var guesses = []guess{
	{"claude-code", "claude-haiku-4-5-20251001", "ANTHROPIC_API_KEY", []string{"**/{CLAUDE.md,.claude}", ".mcp.json"}},
	{"codex", "gpt-5.5", "OPENAI_API_KEY", []string{"**/{.codex,AGENTS.override.md}"}},
	{"gemini", "gemini-2.5-pro", "GEMINI_API_KEY", []string{"**/{GEMINI.md,.gemini}"}},
	{"opencode", "", "", []string{".opencode", "opencode.json{,c}"}},
}

// Init writes an ablate.yaml at the top of the repository that holds dir, or else in dir. It never overwrites.
// Of choice it takes the agent and the model. For containers it picks an image, unless it is given one.
func Init(ctx context.Context, dir string, choice experiment.Choice, backend, image string, getenv func(string) string) (*Found, error) {
	dir = tree.Real(dir)
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, hint.With(fmt.Errorf("there is no folder %s", dir), "name your repository's folder, or run this in it")
	}
	f := &Found{AgentFiles: []string{}, Warnings: []string{}}
	files := project.Files{Read: func(name string) string {
		text, _ := textfile.Read(filepath.Join(dir, name), 64<<20) // what cannot be read shows nothing
		return string(text)
	}}
	if top, err := gitIn(ctx, dir, "rev-parse", "--show-toplevel"); err == nil {
		listing, err := gitIn(ctx, top, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
		if err != nil {
			return nil, err
		}
		dir, files.Names, f.Against = top, strings.FieldsFunc(listing, func(r rune) bool { return r == 0 }), defaultBranch(ctx, top)
		if _, err := gitIn(ctx, top, "rev-parse", "--quiet", "--verify", "HEAD"); err != nil {
			f.warn("The repository has no commit yet, so there is nothing to mine or to compare with.")
		} else if shallow, _ := gitIn(ctx, top, "rev-parse", "--is-shallow-repository"); shallow == "true" {
			f.warn("This is a shallow clone, with few commits to mine; `git fetch --unshallow` brings the rest.")
		}
	} else {
		files.Names, _ = fs.Glob(os.DirFS(dir), "*")
		f.warn("The file names the built-in tasks, since there is no history to make tasks of (%v).", err)
	}
	slices.Sort(files.Names)
	f.File = shown(filepath.Join(dir, experiment.FileName))
	f.AgentFiles = append(f.AgentFiles, slices.DeleteFunc(slices.Compact(slices.Clone(files.Names)), func(name string) bool { return !agent.InSetup(name) })...)
	p := project.Find(files, ".")
	if backend == sandbox.Auto {
		backend = sandbox.Best(ctx, sandbox.Host{Getenv: getenv, Image: image})
	}
	if backend == sandbox.Docker {
		f.Image = cmp.Or(image, p.Image(files), sandbox.UsualImage)
	}
	if err := f.chooseAgent(choice, getenv); err != nil {
		return nil, err
	}
	if f.Language, f.Test = p.Language(), p.Test(files); f.Test == "" && f.Against != "" {
		f.warn("No test command was found: write it as mine.test in %s.", f.File)
	}
	file, err := os.OpenFile(f.File, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return nil, hint.With(fmt.Errorf("%s is there already, and is left as it is", f.File), "go on with `ablate tasks mine`, or remove the file to start anew")
	} else if err != nil {
		return nil, err
	}
	_, err = file.WriteString(f.text(tasksFolder(dir)))
	if err = errors.Join(err, file.Close()); err != nil {
		os.Remove(f.File)
	}
	return f, err
}

func (f *Found) warn(format string, args ...any) {
	f.Warnings = append(f.Warnings, fmt.Sprintf(format, args...))
}

// defaultBranch returns the branch into which work is merged, by a name that the repository has.
func defaultBranch(ctx context.Context, top string) string {
	remote, _ := gitIn(ctx, top, "symbolic-ref", "--quiet", "--short", "refs/remotes/origin/HEAD")
	for _, name := range []string{strings.TrimPrefix(remote, "origin/"), remote, "main", "master", "trunk", "origin/main", "origin/master"} {
		if _, err := gitIn(ctx, top, "rev-parse", "--quiet", "--verify", "--end-of-options", name); err == nil {
			return name
		}
	}
	current, _ := gitIn(ctx, top, "symbolic-ref", "--quiet", "--short", "HEAD")
	return cmp.Or(current, "HEAD")
}

// GuessAgent returns the agent and the model that Init would write for a repository with these agent files.
func GuessAgent(files []string, choice experiment.Choice, getenv func(string) string) (agent, model string, err error) {
	f := &Found{AgentFiles: files}
	err = f.chooseAgent(choice, getenv)
	return f.Agent, f.Model, err
}

// chooseAgent prefers an agent for which the repository is set up, then one that is installed, then one with a key.
func (f *Found) chooseAgent(choice experiment.Choice, getenv func(string) string) error {
	best, most := guess{agent: experiment.DefaultAgent}, 1
	for _, g := range guesses {
		adapter, _ := agent.Lookup(g.agent)
		_, missing := exec.LookPath(adapter.VersionCommand[0])
		marks := map[int]bool{
			4: slices.ContainsFunc(f.AgentFiles, func(name string) bool { return experiment.MatchesPath(name, g.signs) }),
			2: missing == nil, 1: g.key != "" && getenv(g.key) != "", 8: g.agent == choice.Agent,
		}
		weight := 0
		for mark, has := range marks {
			if has {
				weight += mark
			}
		}
		if weight > most && (choice.Agent == "" || marks[8]) {
			best, most = g, weight
		}
	}
	f.Agent = cmp.Or(choice.Agent, best.agent)
	adapter, err := agent.Lookup(f.Agent)
	if err != nil || f.Agent == experiment.CommandAgent {
		return cmp.Or(err, hint.With(errors.New("a command agent needs its command"), `leave out --agent, and then write agent: {command: "..."} in the file`))
	}
	if adapter.VersionCommand != nil && f.Image == "" {
		if _, err := exec.LookPath(adapter.VersionCommand[0]); err != nil {
			f.warn("%s is not on the PATH: install it with `%s`, or write agent: %s.", adapter.VersionCommand[0], adapter.Install, experiment.DefaultAgent)
		}
	}
	if f.Model = cmp.Or(choice.Model, best.model); f.Model == "" {
		i := slices.IndexFunc(guesses[:2], func(g guess) bool { return getenv(g.key) != "" })
		f.Model = guesses[max(i, 0)].model
	}
	if len(f.AgentFiles) == 0 && f.Against != "" {
		f.warn("There are no agent files yet. Write %s, and the run compares it with having none.", path.Base(adapter.Looks[agent.Instructions][0]))
	}
	return nil
}

func (f *Found) text(tasks string) string {
	var y yamlText
	y.comment("`ablate schema experiment` describes every key.")
	y.line(0, "agent: %s", f.Agent)
	y.text(0, "model", string(experiment.Literal(f.Model)))
	y.line(0, "repeats: 3")
	y.comment("budget: {tokens: 50000000}")
	if f.Image != "" {
		y.line(0, "sandbox:")
		y.text(1, "image", f.Image)
	}
	y.line(0, "")
	if f.Against == "" {
		y.comment("Or folders of your own, as in [tasks/*].")
		y.line(0, `tasks: ["suite:lite"]`)
		y.line(0, "arms:")
		y.line(1, "baseline: {}")
		y.line(1, "candidate:")
		if i := slices.IndexFunc(f.AgentFiles, func(name string) bool { return path.Ext(name) == ".md" }); i >= 0 {
			y.text(2, "instructions", f.AgentFiles[i])
		} else {
			y.line(2, "prompt: Be brief.   # or instructions: AGENTS.md, or context: FOLDER")
		}
		return y.String()
	}
	y.comment("The baseline is the agent set-up at this ref, and the candidate is the working tree's.")
	y.text(0, "against", string(experiment.Literal(f.Against)))
	y.line(0, "")
	y.comment("`ablate tasks mine` makes these from commits that change both source and tests.")
	y.line(0, "tasks: [%s/*]", tasks)
	y.line(0, "mine:")
	if y.text(1, "test", string(experiment.Literal(f.Test))); f.Test == "" {
		y.line(1, "test:   # the command that runs the tests, with no network")
	}
	if f.Language == "" {
		y.line(1, "# setup: {run: ./install.sh, inputs: [install.sh]}   # what installs their dependencies, and the files that it reads")
	}
	return y.String()
}
