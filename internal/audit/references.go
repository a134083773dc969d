package audit

import (
	"context"
	"slices"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/runner"
)

// References undoes parts of each task's reference solution, at most so many, and finds those whose lack no check notices.
func References(ctx context.Context, e *experiment.Experiment, most int, o runner.Options) (*Report, error) {
	all, err := runner.Undo(ctx, e, o, most)
	if err != nil {
		return nil, err
	}
	r := newReport("references", "the tasks of "+e.Name, nil)
	var survivors, broken, failing, lacking []string
	var survived, idle, untested [][]string
	parts, leftOut := 0, 0
	for _, u := range all {
		if u.Untested == "" && u.Parts == nil {
			u.Untested = "its reference changes nothing"
		}
		if u.Broken {
			failing = append(failing, u.Task)
		} else if u.Untested != "" {
			lacking = append(lacking, u.Task)
		}
		if u.Untested != "" {
			untested = append(untested, []string{u.Task, u.Untested})
			continue
		}
		parts, leftOut = parts+len(u.Parts), leftOut+u.LeftOut
		for _, part := range u.Parts {
			switch part.Grade.Status {
			case evidence.Passed:
				survivors, survived = append(survivors, part.What+" in "+u.Task), append(survived, []string{u.Task, part.What})
			case evidence.Error:
				broken = append(broken, part.What+" in "+u.Task)
			}
		}
		for i, check := range u.Whole.Checks {
			if !slices.ContainsFunc(u.Parts, func(part runner.Part) bool {
				return i < len(part.Grade.Checks) && part.Grade.Checks[i].Passed != nil && !*part.Grade.Checks[i].Passed
			}) {
				idle = append(idle, []string{u.Task, check.Name, check.Kind})
			}
		}
	}
	r.none("references_pass", failing, Failed, "No reference solution fails its own checks", "The references of these fail their own checks, or could not be graded")
	r.none("tested", lacking, Open, "Each task has a reference solution to undo", "These have no reference with a part to undo, so add one, or choose others with --task")
	r.none("killed", survivors, Failed, "Some check notices each part that is undone", "The checks still pass without these")
	r.none("graded", broken, Failed, "No check broke", "A check broke without these")
	if leftOut > 0 {
		r.note("Another %d parts were not tried; --limit takes more.", leftOut)
	}
	if survivors != nil {
		r.note("A part that changes no behaviour, such as a comment, survives too.")
	}
	r.Figures = append(r.Figures, share("kill_rate", parts-len(survivors)-len(broken), parts), number("idle_checks", len(idle)), number("untested_tasks", len(untested)))
	r.table("Survivors", "Task|Undone", survived)
	r.table("Checks that noticed nothing", "Task|Check|Kind", idle)
	r.table("Tasks that were not tested", "Task|Why", untested)
	return r.settled(Pass, InsufficientEvidence, Fail), nil
}
