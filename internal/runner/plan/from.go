package plan

import (
	"context"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
)

// chainedTask stores one of the run's tasks, whose trials may start from those of another.
func (d *Draft) chainedTask(ctx context.Context, e *experiment.Experiment, task experiment.Task) (evidence.Task, error) {
	t, err := d.task(ctx, task)
	if err != nil || !e.Chained(&task) {
		return t, err
	}
	parent, err := d.chainedTask(ctx, e, *task.Parent)
	// No trial gets the reference, so an edit to that runs none again.
	t.From = &evidence.From{Task: parent.ID, Hash: parent.Hash}
	t.Hash = evidence.Hash(t.Given)
	return t, err
}

// startFromReference has a task start from the reference of another.
func (d *Draft) startFromReference(ctx context.Context, t *evidence.Task, parent experiment.Task) error {
	e, err := d.task(ctx, parent)
	t.Earlier, t.Git = &e, e.Git
	t.From = &evidence.From{Task: e.ID, Reference: true, Hash: evidence.Hash(e.Hash, e.Solution, e.SolutionFiles, e.Solutions)}
	return err
}

// validateReferences sees that each arm has the references that its trials start from.
func (b *builder) validateReferences() error {
	for i, task := range b.Tasks {
		if task.From == nil || task.Chained() {
			continue
		}
		written := b.exp.Tasks[i]
		for _, arm := range b.Arms {
			if err := task.Unfounded(arm.Stack); err != nil && !arm.Skipped() {
				return written.Doc.Errorf("workspace.from", "%w", err)
			}
		}
		if !written.Workspace.Reference {
			b.warn("Task %s starts from the reference of %s, since that task is not in the run.", task.ID, task.From.Task)
		}
	}
	return nil
}
