package bundle

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/tree"
)

// repositoryDir holds the workspaces that were commits. Each is a branch, with no history.
const repositoryDir = "workspaces.git"

func (a *author) tasks(ctx context.Context) error {
	// A task that is not in the run is written too, if one that is starts from its reference.
	tasks := slices.Clone(a.plan.Tasks)
	for i := 0; i < len(tasks); i++ {
		task := tasks[i]
		if e := task.Earlier; e != nil && !slices.ContainsFunc(tasks, func(t evidence.Task) bool { return t.ID == e.ID }) {
			tasks = append(tasks, *e)
		}
		if err := a.task(ctx, task); err != nil {
			return fmt.Errorf("task %s: %w", task.ID, err)
		}
	}
	return nil
}

func (a *author) task(ctx context.Context, task evidence.Task) error {
	dir := path.Join("tasks", task.ID)
	workspace, err := a.workspace(ctx, task)
	if err != nil {
		return err
	}
	services, err := a.services(ctx, task)
	for stack, l := range task.Solutions {
		err = errors.Join(err, a.lay(path.Join(dir, experiment.SolutionsDir, stack), a.entries(ctx, l)))
	}
	// Only a commit can say that a file is to be removed.
	removed := map[string][]string{}
	for name, l := range map[string]evidence.Layer{experiment.HiddenDir: task.Hidden, experiment.SolutionDir: task.SolutionFiles} {
		if l != "" {
			err = errors.Join(err, a.lay(path.Join(dir, name), tree.Edit(a.entries(ctx, l), func(e *tree.Entry) bool {
				if e.Kind == tree.Gone {
					removed[name] = append(removed[name], e.Path)
				}
				return true
			})))
		}
	}
	var commit *experiment.Commit
	if source, ok := workspace.(experiment.Source); ok && len(removed) > 0 && err == nil {
		commit = &experiment.Commit{Ref: fmt.Sprint("removals-", len(a.written)), Tests: removed[experiment.HiddenDir]}
		a.written[commit.Ref] = commit.Ref
		var gone []tree.Entry
		for _, name := range slices.Concat(commit.Tests, removed[experiment.SolutionDir]) {
			gone = append(gone, tree.Entry{Path: name, Kind: tree.Gone})
		}
		err = a.commit(ctx, repositoryDir, commit.Ref, source.Ref, tree.Of(gone...))
	}
	var setup, solution any = task.Setup, nil
	if task.Shared.Run != "" {
		setup = experiment.Setup{Run: task.Shared.Run, Inputs: task.Shared.Inputs, Then: task.Setup}
	}
	if s := task.Solution; s != nil {
		solution = present{fields{{"answer", s.Answer}, {"run", s.Run}}}
	}
	var workflow any = task.Case
	if task.Case != nil && evidence.Hash(task.Case) == evidence.Hash(experiment.Case{}) {
		workflow = present{}
	}
	var image *experiment.Image
	if task.Image != nil {
		if image = new(task.Image.Image); task.Image.Context != "" {
			image.Build = experiment.HarborEnvironment
			err = errors.Join(err, a.lay(path.Join(dir, image.Build), a.entries(ctx, task.Image.Context)))
		}
	}
	var timeout any
	if task.Timeout > 0 {
		timeout = task.Timeout
	}
	return errors.Join(err, a.file(path.Join(dir, experiment.TaskFileName), fields{
		{"prompt", task.Prompt}, {"workspace", workspace}, {"workdir", task.Workdir}, {"tags", task.Tags}, {"setup", setup}, {"services", services},
		{"answer_file", task.AnswerFile}, {"checks", task.Checks}, {"solution", solution}, {"commit", commit}, {"workflow", workflow},
		{"image", image}, {"timeout", timeout},
	}))
}

// workspace writes a task's workspace, unless another task has the same, and returns what names it.
func (a *author) workspace(ctx context.Context, task evidence.Task) (_ any, err error) {
	key := fmt.Sprint(task.Workspace, task.Git, task.Commit != "")
	known := a.written[key] != ""
	switch {
	case task.From != nil:
		if task.Workspace != "" {
			err = a.lay(path.Join("tasks", task.ID, experiment.OverlayDir), a.entries(ctx, task.Workspace))
		}
		return fields{{"from", task.From.Task}, {"reference", task.From.Reference}}, err
	case task.Commit != "":
		if !known {
			a.written[key] = fmt.Sprint("workspace-", len(a.written))
			err = a.commit(ctx, repositoryDir, a.written[key], "", a.entries(ctx, task.Workspace))
		}
		return experiment.Source{Git: "../../" + repositoryDir, Ref: a.written[key]}, err
	case known:
		return path.Join("..", a.written[key], "workspace"), nil
	case task.Workspace == "" && task.Git == "":
		return nil, nil
	}
	a.written[key] = task.ID
	files := a.entries(ctx, task.Workspace)
	if task.Git == evidence.OneCommit {
		files = tree.Join(files, tree.Of(tree.Text(".git", "This file has ablate make a repository of one commit of this folder.\n")))
	}
	return nil, a.lay(path.Join("tasks", task.ID, "workspace"), files)
}

// commit makes a branch of some files, laid over those of another branch if one is named.
func (a *author) commit(ctx context.Context, repository, branch, parent string, files tree.Source) error {
	dir := filepath.Join(a.dir, repository)
	if err := initBare(ctx, dir); err != nil {
		return err
	}
	r, w := io.Pipe()
	written := make(chan error)
	go func() {
		err := writeCommit(w, branch, parent, files)
		w.CloseWithError(err)
		written <- err
	}()
	_, err := inBare(ctx, dir, r, "fast-import", "--quiet")
	r.Close()
	return errors.Join(err, <-written)
}

// writeCommit writes the input of git fast-import.
func writeCommit(to io.Writer, branch, parent string, files tree.Source) error {
	w, quote := bufio.NewWriter(to), strings.NewReplacer(`"`, `\"`, `\`, `\\`, "\n", `\n`)
	fmt.Fprintf(w, "commit refs/heads/%s\ncommitter ablate <ablate@bundle.invalid> 0 +0000\ndata 0\n", branch)
	if parent != "" {
		fmt.Fprintf(w, "from refs/heads/%s^0\n", parent)
	}
	for e, err := range files {
		if err != nil {
			return err
		}
		switch name := `"` + quote.Replace(e.Path) + `"`; e.Kind {
		case tree.Gone:
			fmt.Fprintf(w, "D %s\n", name)
		case tree.Dir: // a submodule
			fmt.Fprintf(w, "M 160000 %s %s\n", strings.Repeat("1", 40), name)
		case tree.Link:
			fmt.Fprintf(w, "M 120000 inline %s\ndata %d\n%s\n", name, len(e.Target), e.Target)
		default:
			fmt.Fprintf(w, "M 100%o inline %s\ndata %d\n", uint32(e.Mode), name, e.Size)
			if err := e.WriteTo(w); err != nil {
				return err
			}
			fmt.Fprintln(w)
		}
	}
	return w.Flush()
}
