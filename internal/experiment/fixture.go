package experiment

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/tree"
)

// useFixture gives every task another workspace. A task's answers were worked out on its own, so the new one must
// hold all of that unchanged, or the task is refused: graded against the wrong key it would fail in every arm alike.
func (e *Experiment) useFixture(written string) error {
	dir := resolve(e.cwd, written)
	if !tree.IsDir(dir) {
		return hint.With(fmt.Errorf("there is no folder %s", written), "--fixture takes the folder of a repository")
	}
	var refused []string
	var first error
	tasks := slices.DeleteFunc(e.Involved(), func(t *Task) bool { return t.Parent != nil })
	for _, task := range tasks {
		if err := task.fits(dir); err != nil {
			if refused = append(refused, task.ID); first == nil {
				first = err
			}
		} else if !task.Workspace.IsZero() && task.Workspace.Path != dir && len(e.Warnings) == 0 && differs(dir, task.Workspace.Path) != "" {
			e.Warnings = append(e.Warnings, "The fixture has files that the tasks' answers were not worked out on.")
		}
		task.Workspace.Source = Source{Path: dir}
	}
	if len(refused) == 0 {
		return nil
	}
	err := fmt.Errorf("the answers of %d of the %d tasks belong to another repository; for task %s, %w", len(refused), len(tasks), refused[0], first)
	return hint.With(err, "write tasks for this one, with no workspace of their own, and list them in an experiment; or drop --fixture")
}

func (t Task) fits(fixture string) error {
	switch {
	case t.Workspace.Git != "":
		return errors.New("they are those of a commit")
	case t.Workspace.Path != "":
		if name := differs(t.Workspace.Path, fixture); name != "" {
			return fmt.Errorf("the fixture lacks %s as that task has it", name)
		}
	case t.AnswerFile != "":
		if _, err := os.Stat(filepath.Join(fixture, t.AnswerFile)); err != nil {
			return fmt.Errorf("the fixture has no %s", t.AnswerFile)
		}
	}
	return nil
}

// differs returns the first file of a folder that another lacks or has otherwise, or "".
func differs(dir, other string) (found string) {
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && (name == ".git" || name == ".ablate") {
			return fs.SkipDir
		}
		if err != nil || !entry.Type().IsRegular() {
			return nil
		}
		ours, _ := os.ReadFile(filepath.Join(dir, name))
		if theirs, err := os.ReadFile(filepath.Join(other, name)); err != nil || !bytes.Equal(ours, theirs) {
			found = name
			return fs.SkipAll
		}
		return nil
	})
	return found
}
