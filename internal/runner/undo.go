package runner

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"golang.org/x/sync/errgroup"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/evidence/patch"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/tree"
)

// An Undoing has the grades of a task's reference solution, whole and with each of some parts undone.
type Undoing struct {
	Task     string // with its stack
	Untested string // why it has no grades
	Broken   bool   // that is because its reference fails, or could not be graded
	Whole    evidence.Grade
	Parts    []Part
	LeftOut  int // parts past the limit
}

// A Part is one that was undone.
type Part struct {
	What  string
	Grade evidence.Grade

	path    string       // of the file, or "" for the answer
	instead []tree.Entry // of the reference's version
}

// Undo grades each task's reference solution without each of its parts in turn, or without so many that are spread over it.
func Undo(ctx context.Context, e *experiment.Experiment, o Options, most int) ([]Undoing, error) {
	var v Verifier
	defer v.Close()
	tasks, err := v.open(ctx, e, o)
	if err != nil {
		return nil, err
	}
	all := make([]Undoing, len(tasks))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(o.Jobs)
	for i, task := range tasks {
		group.Go(func() (err error) {
			all[i], err = v.r.undo(ctx, task, most)
			return err
		})
	}
	return all, group.Wait()
}

func (r *runner) undo(ctx context.Context, whole *evidence.Task, most int) (u Undoing, _ error) {
	u.Task = verificationOf(whole).Name()
	task, _ := withoutToolChecks(whole)
	switch {
	case !task.HasReference() || whole.Unfounded(whole.Stack) != nil:
		u.Untested = "it has no reference solution"
	case len(task.Checks) == 0:
		u.Untested = "it has only tool checks, which take an agent to try"
	}
	if u.Untested != "" {
		return u, nil
	}
	start, limits, err := r.bareStart(ctx, whole)
	if err == nil {
		task, err = r.host.Solved(ctx, task, limits, start.Layers)
	}
	if err == nil {
		u.Whole, err = r.host.GradeReference(ctx, task, limits, start.Layers)
	}
	if err != nil {
		u.Untested, u.Broken = err.Error(), true
		return u, ctx.Err()
	}
	if u.Whole.Status != evidence.Passed {
		u.Untested, u.Broken = "the answer and the files that its reference leaves do not pass: "+u.Whole.Detail, true
		return u, nil
	}
	parts, err := r.partsOf(task, start.Layers)
	if err != nil {
		return u, err
	}
	n := min(len(parts), most)
	for i := range n {
		part, lesser := parts[i*len(parts)/n], *task
		if part.path == "" {
			lesser.Solution = &experiment.Solution{}
		} else {
			rest := tree.Edit(r.host.Inputs.Read(task.SolutionFiles, r.host.Secrets), func(e *tree.Entry) bool { return e.Path != part.path })
			lesser.SolutionFiles, err = r.host.Inputs.Put(tree.Join(rest, tree.Of(part.instead...)), evidence.Compressed, nil)
		}
		if err == nil {
			part.Grade, err = r.host.GradeReference(ctx, &lesser, limits, start.Layers)
		}
		if err != nil {
			return u, err
		}
		u.Parts = append(u.Parts, part)
	}
	u.LeftOut = len(parts) - n
	return u, nil
}

// partsOf lists the answer, each file, and in place of a text that is changed in several places each of those.
func (r *runner) partsOf(task *evidence.Task, start []evidence.Placed) (parts []Part, _ error) {
	// What a solution's command prints need not be meant for an answer.
	if task.Solution.Answer != "" && slices.ContainsFunc(task.Checks, func(c experiment.Check) bool {
		return c.Answer != nil || strings.Contains(c.Run, "ABLATE_ANSWER_FILE")
	}) {
		parts = append(parts, Part{What: "the answer"})
	}
	files, err := patch.ReadWork(r.host.Inputs, patch.Limits{File: 8 << 20, Trial: 256 << 20, Skip: func(name string) bool {
		return tree.IsCache(name) || tree.Within(name, ".git") || experiment.MatchesPath(name, task.Generated)
	}}, patch.Work{Layers: start, Changes: r.host.Inputs.ReadMarked(task.SolutionFiles)})
	if err != nil {
		return nil, err
	}
	for _, f := range files[0] {
		switch {
		case f.Old == nil:
			parts = append(parts, Part{What: "the new file " + f.Path, path: f.Path})
		case f.Unread():
		case f.New == nil:
			parts = append(parts, Part{What: "the removal of " + f.Path, path: f.Path, instead: entryOf(f.Path, f.Old, string(f.Old.Content))})
		case f.Binary() || f.Old.Link || f.New.Link || slices.Equal(f.Old.Content, f.New.Content):
			parts = append(parts, Part{What: "the change to " + f.Path, path: f.Path, instead: entryOf(f.Path, f.Old, string(f.Old.Content))})
		default:
			parts = append(parts, hunks(f)...)
		}
	}
	return parts, nil
}

// hunks passes over those that change only space.
func hunks(f patch.File) (parts []Part) {
	text := string(f.New.Content)
	for _, edit := range udiff.Lines(text, string(f.Old.Content)) {
		if !slices.Equal(strings.Fields(text[edit.Start:edit.End]), strings.Fields(edit.New)) {
			parts = append(parts, Part{
				What: fmt.Sprintf("the change at %s:%d", f.Path, 1+strings.Count(text[:edit.Start], "\n")), path: f.Path,
				instead: entryOf(f.Path, f.New, text[:edit.Start]+edit.New+text[edit.End:]),
			})
		}
	}
	return parts
}

func entryOf(name string, like *patch.Version, content string) []tree.Entry {
	if like.Link {
		return []tree.Entry{{Path: name, Kind: tree.Link, Target: content}}
	}
	e := tree.Text(name, content)
	e.Mode = like.Mode
	return []tree.Entry{e}
}
