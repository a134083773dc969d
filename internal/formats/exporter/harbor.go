package exporter

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/plainjson"
	"github.com/ablate/ablate/internal/tree"
	"github.com/ablate/ablate/internal/yamlfile"
)

// A Dataset is some tasks to be written in Harbor's form.
type Dataset struct {
	Tasks  []evidence.Task
	Store  evidence.Store
	Limits experiment.Limits
	Image  string // for the tasks that bring none
	// Program is a build of ablate for Linux. It is each task's verifier, so that every check means there what it means here.
	Program string
}

// A DatasetRecord says what was written.
type DatasetRecord struct {
	Out      string   `json:"out"`
	Tasks    []string `json:"tasks"`
	Warnings []string `json:"warnings"`
}

const (
	harborAnswer = "/logs/artifacts/answer.txt"
	contextDir   = "ablate-workspace" // in the folder that the image is built from
)

// Harbor writes a folder for each task that can be said in that form, into a new or empty folder. It leaves all or nothing.
func Harbor(ctx context.Context, d Dataset, out string) (_ *DatasetRecord, err error) {
	undo, err := claim(out)
	if err != nil {
		return nil, err
	}
	r := &DatasetRecord{Out: out, Warnings: []string{}}
	defer func() {
		if err != nil {
			for _, id := range r.Tasks {
				_ = tree.Remove(filepath.Join(out, id)) // the first error is the one to tell
			}
			undo()
		}
	}()
	folder, err := tree.Open(out)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	for _, task := range d.Tasks {
		if why := unfitForHarbor(&task); why != "" {
			r.Warnings = append(r.Warnings, fmt.Sprintf("task %s is left out, since %s", task.ID, why))
			continue
		}
		h := harborTask{Task: task, Dataset: d, own: cmp.Or(task.Image, &evidence.Image{})}
		if h.Checks = slices.DeleteFunc(slices.Clone(h.Checks), func(c experiment.Check) bool { return !c.Decides() }); len(h.Checks) < len(task.Checks) {
			r.Warnings = append(r.Warnings, fmt.Sprintf("the checks of task %s that have an outcome are left out", task.ID))
		}
		r.Tasks = append(r.Tasks, task.ID)
		files, err := h.files()
		if err == nil {
			err = folder.Lay(tree.Until(ctx, below(task.ID, files)))
		}
		if err == nil {
			err = d.giveProgram(filepath.Join(out, r.Tasks[0]), filepath.Join(out, task.ID))
		}
		if err != nil {
			return nil, fmt.Errorf("task %s: %w", task.ID, err)
		}
	}
	if r.Tasks == nil {
		return nil, errors.New(strings.Join(append(r.Warnings, "there is no task to export"), "\n"))
	}
	return r, nil
}

// giveProgram copies the program once, and links to that copy where it can.
func (d Dataset) giveProgram(first, dir string) error {
	const name = experiment.HarborTests + "/ablate"
	if os.Link(filepath.Join(first, name), filepath.Join(dir, name)) == nil {
		return nil
	}
	program, err := os.ReadFile(d.Program)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, name), program, 0o755)
}

func unfitForHarbor(t *evidence.Task) string {
	seeded, setUp := t.Image != nil && t.Image.Workspace != "", t.Setup+t.Shared.Run != ""
	switch {
	case t.Verifier != nil:
		return "it has a reward check, whose files Harbor takes as they are"
	case t.From != nil:
		return "it starts from another task"
	case t.Services != nil:
		return "it has services"
	case seeded && t.Image.Workspace == experiment.FromImage:
		return "it does not name the folder of its workspace"
	}
	for _, c := range t.Checks {
		switch {
		case !c.Decides():
		case c.Tool != nil:
			return "a verifier cannot see tool calls"
		case seeded && comparesWithStart(c), setUp && (c.Code != nil || c.Created != nil || c.File != nil && comparesWithStart(c)):
			return fmt.Sprintf("its %s check compares with a start that only the image has", c.Kind())
		}
	}
	return ""
}

func comparesWithStart(c experiment.Check) bool {
	return c.Code != nil || c.Created != nil || c.File != nil && c.File.Unchanged != nil || c.Tests != nil && c.Tests.Restore != nil
}

type harborTask struct {
	evidence.Task
	Dataset
	own *evidence.Image
}

func (h harborTask) workspace() string { return cmp.Or(h.own.Workspace, "/app") }

func below(dir string, files tree.Source) tree.Source {
	return tree.Edit(files, func(e *tree.Entry) bool { e.Path = path.Join(dir, e.Path); return e.Kind != tree.Gone })
}

func script(name string, lines ...string) tree.Entry {
	e := tree.Text(name, "#!/bin/sh\n"+strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n")+"\n")
	e.Mode = 0o755
	return e
}

// read returns the text of one of a layer's files, and the shell lines that remove from a folder what the layer removes.
func (h harborTask) read(l evidence.Layer, file, dir string) (text, removals string, _ error) {
	var content strings.Builder
	for e, err := range h.Store.ReadMarked(l) {
		if err == nil && e.Path == file && e.Kind == tree.File {
			err = e.WriteTo(&content)
		} else if err == nil && e.Kind == tree.Gone {
			removals += fmt.Sprintf("rm -rf %s/%s\n", dir, experiment.Quote(e.Path))
		}
		if err != nil {
			return "", "", err
		}
	}
	return content.String(), removals, nil
}

func (h harborTask) files() (tree.Source, error) {
	prompt := strings.TrimSpace(h.Prompt) + "\n"
	checks, _ := json.Marshal(h.Checks) // plain data
	readsAnswer := slices.ContainsFunc(h.Checks, func(c experiment.Check) bool { return c.Answer != nil }) || strings.Contains(string(checks), "ABLATE_ANSWER_FILE")
	for e, err := range h.Store.ReadMarked(h.Hidden) {
		var text strings.Builder
		if err == nil && e.Kind == tree.File && e.Size < 1<<20 && e.WriteTo(&text) == nil {
			readsAnswer = readsAnswer || strings.Contains(text.String(), "ABLATE_ANSWER_FILE")
		}
	}
	if readsAnswer {
		prompt += "\nWrite your final answer, and nothing else, to " + harborAnswer + ".\n"
	}
	environment, err1 := h.environment()
	tests, err2 := h.tests()
	solution, err3 := h.solution()
	settings, err4 := h.settings()
	return tree.Join(
		tree.Of(tree.Text(experiment.HarborFileName, settings), tree.Text(experiment.HarborInstruction, prompt)),
		below(experiment.HarborEnvironment, environment), below(experiment.HarborTests, tests), below(experiment.SolutionDir, solution),
	), errors.Join(err1, err2, err3, err4)
}

func (h harborTask) settings() (string, error) {
	type table = map[string]any
	grading := time.Minute
	for _, c := range h.Checks {
		grading += time.Duration(cmp.Or(c.Timeout, experiment.DefaultCheckTimeout))
	}
	environment := table{"build_timeout_sec": time.Hour.Seconds(), "memory_mb": int64(cmp.Or(h.own.Memory, h.Limits.Memory) >> 20)}
	if h.own.CPUs > 0 {
		environment["cpus"] = h.own.CPUs
	}
	if h.own.Skills != "" {
		environment["skills_dir"] = h.own.Skills
	}
	text, err := toml.Marshal(table{
		"schema_version": "1.4", "metadata": table{"tags": append([]string{}, h.Tags...)}, "environment": environment,
		"agent": table{"timeout_sec": time.Duration(cmp.Or(h.Timeout, h.Limits.Time)).Seconds()}, "verifier": table{"timeout_sec": grading.Seconds()},
	})
	return string(text), err
}

// environment has the image do what a run does before the agent starts.
func (h harborTask) environment() (tree.Source, error) {
	text, _, err := h.read(h.own.Context, experiment.Dockerfile, "")
	lines := []string{
		strings.TrimSpace(cmp.Or(text, "FROM "+cmp.Or(h.own.Name, h.Image))), "USER 0", "ENTRYPOINT []",
		"ENV HOME=/root npm_config_prefix=/root/.local ABLATE_WORKSPACE=" + h.workspace(),
	}
	for _, name := range slices.Sorted(maps.Keys(h.own.Env)) {
		lines = append(lines, "ENV "+name+"="+experiment.Quote(h.own.Env[name]))
	}
	lines = append(lines, "ENV PATH=/root/.venv/bin:$PATH:/root/.local/bin:/root/go/bin:/root/.cargo/bin", "WORKDIR "+h.workspace())
	run := func(wanted bool, line string) {
		if wanted {
			lines = append(lines, "RUN "+plainjson.Text([]string{"sh", "-c", line}))
		}
	}
	if h.Workspace != "" {
		lines = append(lines, "COPY "+contextDir+"/ ./")
	}
	const commit = "git -c user.name=agent -c user.email=agent@sandbox.invalid commit -q --allow-empty -m 'Initial commit'"
	run(h.Git == evidence.OneCommit, "git init -q && git add -A --force && "+commit)
	if h.Workdir != "" {
		lines = append(lines, "WORKDIR "+path.Join(h.workspace(), h.Workdir))
	}
	run(h.Shared.Run != "", h.Shared.Run)
	run(h.Setup != "", h.Setup)
	run(h.Git == evidence.OneCommit && h.Shared.Run+h.Setup != "", "git add -A && "+commit+" --amend")
	return tree.Join(h.Store.ReadMarked(h.own.Context), below(contextDir, h.Store.ReadMarked(h.Workspace)),
		tree.Of(tree.Text(experiment.Dockerfile, strings.Join(lines, "\n")+"\n"), tree.Text(".dockerignore", ""))), err
}

// tests holds the task again, for ablate to grade a copy of the workspace by.
func (h harborTask) tests() (tree.Source, error) {
	_, removals, err := h.read(h.Hidden, "", `"$ABLATE_WORKSPACE"`)
	before := ". /tests/variables\n" + removals // since setup has left its work in the image's home folder
	checks := slices.Clone(h.Checks)
	for i, c := range checks {
		switch {
		case c.Run != "":
			checks[i].Run = before + c.Run
		case c.Tests != nil:
			checks[i].Tests = new(*c.Tests)
			checks[i].Tests.Run = before + c.Tests.Run
		case c.HTTP != nil:
			checks[i].HTTP = new(*c.HTTP)
			checks[i].HTTP.Start = before + cmp.Or(c.HTTP.Start, "sh start.sh")
		}
	}
	start := tree.Of()
	if slices.ContainsFunc(checks, comparesWithStart) {
		start = h.Store.ReadMarked(h.Workspace)
	}
	task := path.Join("task", h.ID)
	return tree.Join(below(task+"/workspace", start), below(task+"/"+experiment.HiddenDir, h.Store.ReadMarked(h.Hidden)), tree.Of(
		// Not yet by its own name, since a run leaves any task's folder out of the files that it reads.
		tree.Text("checks.yaml", yamlfile.Encode(experiment.TaskFile{Prompt: h.Prompt, Workdir: h.Workdir, Checks: checks})),
		script(experiment.HarborTestScript,
			"cd /tests && (unset PWD OLDPWD ABLATE_WORKSPACE; export -p) >variables",
			fmt.Sprintf("mkdir -p %s && cp checks.yaml %[1]s/%s", experiment.Quote(task), experiment.TaskFileName),
			fmt.Sprintf(`./ablate score --sandbox none --workspace %s --task %s --answer "$(cat %s 2>/dev/null)" | tee grade`,
				experiment.Quote(h.workspace()), experiment.Quote(task), harborAnswer),
			"# A check that broke leaves no reward.",
			`case $(tail -n 1 grade) in`, `"passed, "*) echo 1 >/logs/verifier/reward.txt ;;`, `"failed, "*) echo 0 >/logs/verifier/reward.txt ;;`, `esac`),
	)), err
}

func (h harborTask) solution() (tree.Source, error) {
	if !h.HasReference() {
		return tree.Of(), nil
	}
	s, workspace := cmp.Or(h.Solution, &experiment.Solution{}), experiment.Quote(h.workspace())
	_, removals, err := h.read(h.SolutionFiles, "", workspace)
	lines := []string{"set -e", strings.TrimSpace(removals), "test ! -d /solution/files || cp -RPf /solution/files/. " + workspace, "mkdir -p " + path.Dir(harborAnswer)}
	if s.Run != "" {
		lines = append(lines, fmt.Sprintf("printf %%s %s | sh -c %s >%s", experiment.Quote(h.Prompt), experiment.Quote(s.Run), harborAnswer))
	}
	if s.Answer != "" {
		lines = append(lines, fmt.Sprintf("printf %%s %s >%s", experiment.Quote(s.Answer), harborAnswer))
	}
	return tree.Join(below("files", h.Store.ReadMarked(h.SolutionFiles)), tree.Of(script(experiment.HarborSolveScript, lines...))), err
}
