package trial

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/agent"
	"github.com/ablate/ablate/internal/capped"
	"github.com/ablate/ablate/internal/check"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/sandbox"
)

// GradeReference grades a task's reference solution, in the agent's place and with no more than the agent has.
func (h *Host) GradeReference(ctx context.Context, task *evidence.Task, limits experiment.Limits, layers []evidence.Placed) (evidence.Grade, error) {
	ctx, err := h.enter(ctx, task)
	if err != nil {
		return evidence.Grade{}, err
	} else if task.Verifier != nil {
		return h.gradeInPlace(ctx, task, limits, layers, nil, nil)
	}
	env, filled, err := h.openIn(ctx, task.Stack, "", limits, layers)
	if err != nil {
		return evidence.Grade{}, err
	}
	defer env.Close()
	answer, failure, err := h.solve(ctx, task, layers, env)
	if err != nil {
		return evidence.Grade{}, err
	}
	if failure != "" {
		return check.FailAll(task, failure), nil
	}
	left := workspace{start: filled[sandbox.Workspace], root: env.Path(sandbox.Workspace)}
	if left.folder, err = env.Snapshot(ctx, sandbox.Workspace); err != nil {
		return evidence.Grade{}, err
	}
	work := h.toGrade(task, limits, layers, left)
	work.Answer = &answer
	grade, err := check.Grade(ctx, task, work)
	return grade.Redacted(h.Secrets), err
}

// solve applies a task's reference solution in a sandbox that holds the layers. A failure is that of its command.
func (h *Host) solve(ctx context.Context, task *evidence.Task, layers []evidence.Placed, env sandbox.Env) (answer, failure string, _ error) {
	solution := cmp.Or(task.Solution, &experiment.Solution{})
	if err := env.CopyIn(ctx, sandbox.Workspace, h.Inputs.Read(task.SolutionFiles, h.Secrets)); err != nil || solution.Run == "" {
		return solution.Answer, "", err
	}
	services, err := h.startServices(ctx, task, layers, env)
	if err != nil {
		return "", "", err
	}
	defer services.Close()
	printed, stderr := capped.NewBuffer(agent.MaxAnswer/2, agent.MaxAnswer/2, nil), capped.NewBuffer(0, 512, h.Secrets)
	limited, cancel := context.WithTimeout(ctx, setupTimeout)
	defer cancel()
	exit, err := env.Exec(limited, sandbox.Cmd{
		Args: sandbox.Shell(solution.Run), Dir: task.Workdir,
		Env:   slices.Concat(stackEnv(task.Stack), services.Env(), []string{"ABLATE_TASK=" + task.ID, "ABLATE_WORKSPACE=" + env.Path(sandbox.Workspace)}),
		Stdin: strings.NewReader(task.Prompt), Stdout: printed, Stderr: stderr,
	})
	if err == nil {
		err = env.Sweep(ctx)
	}
	if err == nil && exit.Code != 0 {
		failure = end{stderr: stderr.Text()}.lastWords("the solution's own command failed")
	}
	return cmp.Or(solution.Answer, printed.Text()), failure, err
}
