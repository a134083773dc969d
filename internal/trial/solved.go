package trial

import (
	"context"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/sandbox"
)

// Solved returns the task with a reference that runs nothing: the answer that its own gives, and the files that it leaves.
func (h *Host) Solved(ctx context.Context, task *evidence.Task, limits experiment.Limits, layers []evidence.Placed) (*evidence.Task, error) {
	env, filled, err := h.open(ctx, limits, layers)
	if err != nil {
		return nil, err
	}
	defer env.Close()
	answer, _, err := h.solve(ctx, task, layers, env) // a failure shows when it is graded
	if err != nil {
		return nil, err
	}
	solved := *task
	solved.Solution, solved.SolutionFiles = &experiment.Solution{Answer: answer}, ""
	kept, err := h.keep(ctx, env, sandbox.Workspace, filled)
	for _, placed := range kept {
		solved.SolutionFiles = placed.Layer
	}
	return &solved, err
}
