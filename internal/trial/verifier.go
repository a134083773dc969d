package trial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/ablate/ablate/internal/agent"
	"github.com/ablate/ablate/internal/capped"
	"github.com/ablate/ablate/internal/check"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/sandbox"
	"github.com/ablate/ablate/internal/tree"
)

// Harbor's folders, below the root.
const (
	testsDir    = "tests"
	solutionDir = "solution"
	rewardDir   = "logs/verifier"
)

// A machine is the one container in which a task with a reward check is both worked on and graded.
type machine struct {
	*sandbox.Machine
	host  *Host
	image *container
	task  *evidence.Task
	dir   string   // in which commands start, from the workspace
	local []string // the names by which it knows itself
}

// boot readies a filled sandbox as the task's image expects. It returns nil for a task with no reward check.
func (h *Host) boot(ctx context.Context, task *evidence.Task, layers []evidence.Placed, env sandbox.Env) (*machine, error) {
	if task.Verifier == nil {
		return nil, nil
	}
	m := &machine{host: h, image: containerOf(ctx), task: task, dir: task.Workdir, local: []string{"0.0.0.0", "::1"}}
	if m.Machine, _ = env.(*sandbox.Machine); m.Machine == nil {
		return nil, errors.New("a reward check needs the task's own image")
	}
	files := tree.Of(shared("logs"), shared("logs/agent"), shared("logs/artifacts"), shared(rewardDir))
	if m.image.AtRoot() { // which no area can cover
		files, m.dir = tree.Join(files, h.files(layers)), path.Join(strings.Repeat("../", strings.Count(env.Path(sandbox.Workspace), "/")), task.Workdir)
	}
	if err := m.Lay(ctx, files); err != nil {
		return nil, err
	}
	if err := m.RestoreOwners(ctx); err != nil {
		return nil, err
	}
	if err := m.startEntrypoint(ctx); err != nil {
		return nil, err
	}
	if err := m.awaitReady(ctx); err != nil {
		return nil, err
	}
	hosts, _, err := m.Read("/etc/hosts", 1<<15)
	for line := range strings.Lines(string(hosts)) {
		line, _, _ = strings.Cut(line, "#")
		if words := strings.Fields(line); len(words) > 1 && strings.HasPrefix(words[0], "127.") {
			m.local = append(m.local, slices.DeleteFunc(words[1:], func(name string) bool { return name == "localhost" })...)
		}
	}
	return m, errors.Join(err, m.Spare())
}

func shared(dir string) tree.Entry { return tree.Entry{Path: dir, Kind: tree.Dir, Mode: 0o777} }

// inBash runs a line in bash, as Harbor does, if the image has that.
func inBash(line string) []string {
	return append(sandbox.Shell(`command -v bash >/dev/null && exec bash -c "$0"; eval "$0"`), line)
}

// direct adds the machine's own names to those that a door's variables keep from its proxy. The machine may be nil.
func (m *machine) direct(env []string) []string {
	env = slices.Clone(env)
	for i, entry := range env {
		if m != nil && strings.HasPrefix(strings.ToUpper(entry), "NO_PROXY=") {
			env[i] += "," + strings.Join(m.local, ",")
		}
	}
	return env
}

// fit has a command of the agent's start where the task does. The machine may be nil.
func (m *machine) fit(cmd sandbox.Cmd) sandbox.Cmd {
	if m != nil {
		cmd.Dir, cmd.Env = m.dir, m.direct(cmd.Env)
	}
	return cmd
}

// root returns the folder that the agent takes for its workspace.
func (m *machine) root() string {
	if m.image.AtRoot() {
		return "/"
	}
	return m.Path(sandbox.Workspace)
}

// script runs one of the task's, with a way to some hosts if there are any. Then it ends all that the script started.
func (m *machine) script(ctx context.Context, user string, cmd sandbox.Cmd, timeout time.Duration, allow []experiment.Template) (*evidence.VerifierRun, error) {
	x, way := expander{getenv: m.host.Getenv}, (*hatch)(nil)
	if hosts := x.list(allow); x.err != nil {
		return nil, x.err
	} else if len(hosts) > 0 {
		var err error
		if way, err = openHatch(ctx, m, hosts, nil); err != nil {
			return nil, err
		}
		defer way.Close()
		cmd.Env = append(m.direct(way.env), cmd.Env...)
	}
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	cmd.Dir = m.dir
	exit, err := m.ExecAs(limited, user, cmd)
	v := &evidence.VerifierRun{ExitCode: exit.Code, TimedOut: limited.Err() != nil && exit.Code != 0, OutOfMemory: exit.OutOfMemory}
	if way != nil {
		v.Refused, v.Unreached = way.refusals(), way.Unreached()
	}
	if exit.DiskFull {
		err = syscall.ENOSPC
	}
	return v, cmp.Or(ctx.Err(), err, m.Sweep(ctx))
}

// place returns a layer's files below a folder, with one of them made a program.
func (m *machine) place(l evidence.Layer, dir, program string) tree.Source {
	return tree.Edit(m.host.Inputs.Place(evidence.Placed{Layer: l, Under: dir}, m.host.Secrets), func(e *tree.Entry) bool {
		if e.Path == path.Join(dir, program) {
			e.Mode = 0o755
		}
		return true
	})
}

// verify runs the reward check's script. By then no process of the agent's is alive, and nothing of the agent's is
// among the tests or where the reward goes.
func (m *machine) verify(ctx context.Context) (*evidence.VerifierRun, error) {
	c := experiment.RewardOf(m.task.Checks)
	own, err := m.image.tests.get("", func() ([]tree.Entry, error) {
		return tree.Hold(tree.Edit(m.image.Files(context.WithoutCancel(ctx), "/"+testsDir), func(e *tree.Entry) bool { e.Path = path.Join(testsDir, e.Path); return true }))
	})
	if err = errors.Join(err, m.Sweep(ctx)); err != nil {
		return nil, err
	}
	swept := m.Swept()
	// With logs shut to all but root, nobody else can put another folder in the place of the reward's.
	fresh := tree.Of(
		tree.Entry{Path: "logs", Kind: tree.Dir, Mode: 0o755}, tree.Entry{Path: rewardDir, Kind: tree.Gone}, shared(rewardDir),
		tree.Entry{Path: testsDir, Kind: tree.Gone},
	)
	if err := m.Lay(ctx, tree.Join(fresh, tree.Of(own...), m.place(m.task.Hidden, testsDir, c.Reward.File()))); err != nil {
		return nil, err
	}
	output := capped.NewBuffer(16<<10, 16<<10, m.host.Secrets)
	// Scripts may read their own output where Harbor has it.
	line := experiment.Quote(path.Join("/", testsDir, c.Reward.File())) + " >/" + rewardDir + "/test-stdout.txt 2>&1"
	v, err := m.script(ctx, cmp.Or(c.Reward.User, sandbox.FromImage), sandbox.Cmd{Args: inBash(line), Env: environOf(c.Reward.Env), Stdout: output, Stderr: output},
		time.Duration(cmp.Or(c.Timeout, experiment.DefaultCheckTimeout)), m.task.Verifier.Allow)
	if sandbox.Unable(err) { // The agent has wrecked the container, and an error of the sandbox would earn it another try.
		return &evidence.VerifierRun{ExitCode: 127, Output: err.Error(), Swept: swept}, nil
	} else if err != nil {
		return nil, err
	}
	printed, _, err := m.Read("/"+rewardDir+"/test-stdout.txt", 16<<20)
	_, _ = output.Write(printed) // to memory
	v.Output, v.Swept = output.Text(), swept
	for _, name := range m.rewardFiles() {
		if text, found, failed := m.Read("/"+rewardDir+"/"+name, 64<<10); found || failed != nil {
			v.File, v.Text = name, string(text)
			return v, errors.Join(err, failed)
		}
	}
	return v, err
}

// rewardFiles lists them by rank. Harbor's first is the JSON. Where the tests speak only of the other, a JSON beside that
// can only be from the agent's code, which they ran.
func (m *machine) rewardFiles() []string {
	const plain, json = "reward.txt", "reward.json"
	named := map[string]bool{}
	for e, err := range m.host.Inputs.Read(m.task.Hidden, m.host.Secrets) {
		var text strings.Builder
		if err == nil && e.Kind == tree.File && e.Size < 1<<20 && e.WriteTo(&text) == nil {
			for _, name := range []string{plain, json} {
				named[name] = named[name] || strings.Contains(text.String(), name)
			}
		}
	}
	if named[plain] && !named[json] {
		return []string{plain, json}
	}
	return []string{json, plain}
}

// solve runs the reference in the agent's place, with its files at /solution. As in Harbor, its exit status plays no part.
func (m *machine) solve(ctx context.Context) (answer, failure string, _ error) {
	solution := cmp.Or(m.task.Solution, &experiment.Solution{})
	if err := m.Lay(ctx, m.place(m.task.SolutionFiles, solutionDir, experiment.HarborSolveScript)); err != nil || solution.Run == "" {
		return solution.Answer, "", err
	}
	printed, stderr := capped.NewBuffer(agent.MaxAnswer/2, agent.MaxAnswer/2, nil), capped.NewBuffer(0, 512, m.host.Secrets)
	v, err := m.script(ctx, m.task.Image.User, sandbox.Cmd{Args: inBash(solution.Run), Stdout: printed, Stderr: stderr},
		cmp.Or(time.Duration(m.task.Timeout), setupTimeout), m.task.Verifier.AgentAllow)
	if err == nil && v.ExitCode != 0 {
		failure = end{stderr: stderr.Text()}.lastWords(fmt.Sprint("the solution exited with status ", v.ExitCode))
	}
	return cmp.Or(solution.Answer, printed.Text()), failure, err
}

// verify has the task's reward check run in the agent's container, if it has one.
func (a *attempt) verify(ctx context.Context) error {
	if a.machine == nil || a.seal.Reason == evidence.ReasonWorkspaceLimit {
		return nil
	}
	v, err := a.machine.verify(ctx)
	if err == nil {
		a.record.VerifierRun(v)
	}
	// The script has been at the workspace, and no other check looks at it.
	a.left, a.thinned = workspace{root: a.left.root}, false
	return err
}

// gradeInPlace grades by a reward check: after some files are laid, if there are any, or after the reference.
func (h *Host) gradeInPlace(ctx context.Context, task *evidence.Task, limits experiment.Limits, layers []evidence.Placed,
	files func(tree.Index) tree.Source, answer *string,
) (grade evidence.Grade, _ error) {
	env, filled, err := h.open(ctx, limits, layers)
	if err != nil {
		return grade, err
	}
	defer env.Close()
	if files != nil {
		if err := env.CopyIn(ctx, sandbox.Workspace, files(filled[sandbox.Workspace])); err != nil {
			return grade, err
		}
	}
	work, failure := h.toGrade(task, limits, layers, workspace{}), ""
	m, err := h.boot(ctx, task, layers, env)
	if work.Answer = answer; err == nil && files == nil {
		work.Answer = new("")
		*work.Answer, failure, err = m.solve(ctx)
	}
	if err == nil {
		work.Verifier, err = m.verify(ctx)
	}
	if err != nil {
		return grade, fmt.Errorf("task %s: %w", task.ID, err)
	}
	if grade, err = check.Grade(ctx, task, work); grade.Status != evidence.Passed && failure != "" {
		grade.Detail += "; " + failure
	}
	return grade.Redacted(h.Secrets), err
}
