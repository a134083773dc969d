package trial

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/ablate/ablate/internal/capped"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/sandbox"
	"github.com/ablate/ablate/internal/secret"
)

const setupTimeout = time.Hour

// Where the workspace is a repository, what setup and the arm add is folded into its last commit. Otherwise one arm
// would find untracked files that another does not, and could be told by them or clean them away.
const (
	gitPrelude = `export GIT_AUTHOR_DATE=2020-01-01T00:00:00Z GIT_COMMITTER_DATE=2020-01-01T00:00:00Z
g() { git -c init.defaultBranch=main -c core.hooksPath=/dev/null -c gc.auto=0 -c maintenance.auto=false -c core.logAllRefUpdates=false -c commit.gpgSign=false "$@"; }
`
	gitStart = gitPrelude + `g init -q --template= && g add -A $FORCE && g commit -q --allow-empty -m "Initial commit" && g repack -adq`
	// A repository with its own history may be meant to have uncommitted work, which must stay so.
	gitNoteDirty = gitPrelude + `g rev-parse -q --verify HEAD || exit 0
{ g diff HEAD --name-only --no-renames -z && g ls-files --others --exclude-standard -z; } >.git/uncommitted`
	gitFold = gitPrelude + `g rev-parse -q --verify HEAD || exit 0
g add -A && { test ! -s .git/uncommitted || g --literal-pathspecs reset -q --pathspec-from-file=.git/uncommitted --pathspec-file-nul; } &&
{ g diff --cached --quiet || g commit -q --allow-empty --amend --no-edit; } && rm -f .git/ORIG_HEAD .git/uncommitted`
)

// A Preparer makes the state that trials start from. Each command runs once, in a sandbox of its own, and its result
// is kept among the run's inputs. It is safe for concurrent use.
type Preparer struct {
	*Host
	Install experiment.Install
	// Cache keeps the results of shared setups for later commands. It may be empty.
	Cache evidence.Store
	// Running is told of each set-up command of the user's that has to run.
	Running func(what string)
	// Arbiter, if set, keeps the results in place of the inputs and the Cache.
	Arbiter Arbiter

	results  memo[[]evidence.Placed]
	removals memo[evidence.Layer]
	loads    memo[loaded]
}

// A step is a command that prepares a workspace.
type step struct {
	what    string
	line    experiment.Template
	dir     string
	env     map[string]experiment.Template
	install bool     // it is the user's, and gets the network and variables of Install
	lasting bool     // its result may be kept in the Cache
	mayFail bool     // with a commandFailure, what it has made is returned too
	allow   []string // further hosts
	needs   []string // programs, with which a lasting result changes
}

// A Start is what the trials of one task and arm start from.
type Start struct {
	Layers []evidence.Placed `json:"layers,omitempty"`
	// Servers holds the home folder of each local MCP server.
	Servers map[string][]evidence.Placed `json:"servers,omitempty"`
	// Warnings are for each trial to record.
	Warnings []string `json:"warnings,omitempty"`
}

// Start runs the setup commands of a task, of an arm and of its servers.
func (p *Preparer) Start(ctx context.Context, task *evidence.Task, arm *evidence.Arm) (s Start, err error) {
	if ctx, err = p.enter(ctx, task); err != nil {
		return s, err
	}
	if s.Layers, err = p.workspace(ctx, task, arm); err != nil {
		return s, err
	}
	for _, server := range arm.Servers {
		if server.Remote() {
			continue
		}
		layers := homeOf(server.Program, s.Layers)
		if server.Setup != "" {
			line := `mkdir -p "$HOME/` + filesDir + `" && cd "$HOME/` + filesDir + `" || exit; export ` + evidence.FilesVariable + `="$PWD"` + "\n"
			made, err := p.run(ctx, layers, step{what: "the setup of the MCP server " + server.Name, line: experiment.Literal(line) + server.Setup, install: true}, arm.Limits)
			if err != nil {
				return s, err
			}
			layers = append(layers, only(sandbox.Home, made)...)
		}
		if s.Servers == nil {
			s.Servers = map[string][]evidence.Placed{}
		}
		s.Servers[server.Name] = layers
	}
	return s, nil
}

func (p *Preparer) workspace(ctx context.Context, task *evidence.Task, arm *evidence.Arm) (layers []evidence.Placed, err error) {
	lay := func(l evidence.Layer, under string) { layers = with(layers, l, under) }
	run := func(wanted bool, s step) {
		if wanted && err == nil {
			var made []evidence.Placed
			made, err = p.run(ctx, layers, s, arm.Limits)
			layers = append(layers, made...)
		}
	}
	// A task that starts from another's reference is set up after that one.
	stages := []*evidence.Task{task}
	for e := task.Earlier; e != nil; e = e.Earlier {
		stages = slices.Insert(stages, 0, e.In(arm))
	}
	unfounded := task.Unfounded(arm.Stack)
	if unfounded != nil && !task.Chained() {
		return nil, unfounded
	}
	root := stages[0]
	first := step{what: "making a repository for task " + root.ID, line: gitStart}
	if root.Commit != "" {
		first.env = map[string]experiment.Template{"FORCE": "--force"} // all of it was tracked, whatever is ignored
	}
	if layers, err = p.Scaffold(ctx, arm); err != nil {
		return nil, err
	}
	seeds, err := p.seeds(ctx, task, arm)
	if layers = append(seeds, layers...); err != nil {
		return nil, err
	}
	brought := only(sandbox.Workspace, layers)
	lay(root.Workspace, "")
	adds := task.Git != "" && (task != root || task.Setup != "" || task.Shared.Run != "" || arm.Replaces || arm.AgentFiles != "" || arm.Context != "" || arm.Setup != "")
	run(task.Git == evidence.OneCommit, first)
	run(task.Git == evidence.OwnHistory && adds, step{what: "reading the repository of task " + task.ID, line: gitNoteDirty})
	if root.Shared.Run != "" && err == nil {
		var made []evidence.Placed
		made, err = p.shared(ctx, root, arm.Limits)
		layers = append(layers, made...)
	}
	run(root.Setup != "", setupOf(root))
	for i, stage := range stages[1:] {
		// With no reference, what is left still shows how the arms differ, and no trial starts from it.
		if unfounded == nil && err == nil {
			layers, err = p.withReference(ctx, stages[i], arm.Limits, layers)
		}
		lay(stage.Workspace, "")
		run(unfounded == nil && stage.Setup != "", setupOf(stage))
	}
	if arm.Replaces && err == nil {
		for _, stage := range stages {
			brought = with(brought, stage.Workspace, "")
		}
		var removal evidence.Layer
		removal, err = p.withoutSetup(brought, task.In(arm).Generated)
		lay(removal, "")
	}
	lay(arm.AgentFiles, task.Workdir)
	lay(arm.Context, "")
	if arm.Home != "" {
		layers = append(layers, evidence.Placed{Area: string(sandbox.Home), Layer: arm.Home})
	}
	run(arm.Setup != "", step{what: fmt.Sprintf("the setup of arm %s on task %s", arm.Name, task.ID), line: arm.Setup, env: arm.Env, install: true})
	run(adds, step{what: "committing the set-up of task " + task.ID, line: gitFold})
	return layers, err
}

func setupOf(task *evidence.Task) step {
	return step{what: "the setup of task " + task.ID, line: experiment.Literal(task.Setup), dir: task.Workdir, install: true}
}

// with adds a layer of the workspace, unless it is empty.
func with(layers []evidence.Placed, l evidence.Layer, under string) []evidence.Placed {
	if l == "" {
		return layers
	}
	return append(slices.Clip(layers), evidence.Placed{Area: string(sandbox.Workspace), Under: under, Layer: l})
}

func (p *Preparer) run(ctx context.Context, layers []evidence.Placed, s step, limits experiment.Limits) ([]evidence.Placed, error) {
	variables := experiment.Variables(append(slices.Collect(maps.Values(s.env)), s.line)...)
	if s.install {
		variables = append(variables, p.Install.Env...)
	}
	key := evidence.Hash(layers, s.line, s.dir, s.env, secret.Fingerprint(variables, p.Getenv))
	return p.kept(inImage(ctx, key), s, func() (evidence.Prepared, error) { return p.execute(ctx, layers, s, limits) })
}

// kept makes some layers once in a run.
func (p *Preparer) kept(key string, s step, execute func() (evidence.Prepared, error)) ([]evidence.Placed, error) {
	return p.results.get(key, func() ([]evidence.Placed, error) {
		if kept, ok := p.Inputs.Prepared(key); ok && p.Arbiter == nil {
			return kept.Layers, nil
		}
		made, err := once(p.Arbiter, key, func() (evidence.Prepared, error) { return p.cached(key, s, execute) })
		if err == nil && p.Arbiter != nil {
			return made.Layers, nil
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", s.what, err)
		}
		return made.Layers, p.Inputs.KeepPrepared(key, made)
	})
}

func (p *Preparer) execute(ctx context.Context, layers []evidence.Placed, s step, limits experiment.Limits) (made evidence.Prepared, err error) {
	x := expander{getenv: p.Getenv}
	cmd := sandbox.Cmd{Args: sandbox.Shell(x.text(s.line)), Dir: s.dir, Env: x.environ(s.env)}
	var allow []string
	if s.install {
		if p.Running != nil {
			p.Running(s.what)
		}
		settings := p.registry(ctx)
		allow, cmd.Env = slices.Concat(settings.For(x.text(s.line)), x.list(p.Install.Allow), s.allow), slices.Concat(settings.Env, cmd.Env)
		for _, name := range p.Install.Env {
			cmd.Env = append(cmd.Env, name+"="+p.Getenv(name))
		}
	}
	if x.err != nil {
		return made, x.err
	}
	// Installing may need more than an agent is meant to have.
	limits.Memory, limits.Processes = max(limits.Memory, experiment.DefaultLimits.Memory), max(limits.Processes, experiment.DefaultLimits.Processes)
	limits.Disk = max(limits.Disk, experiment.DefaultDisk)
	env, filled, err := p.open(ctx, limits, layers)
	if err != nil {
		return made, err
	}
	defer env.Close()
	var failure error
	if made.Output, failure = p.exec(ctx, env, cmd, allow); failure != nil && (!s.mayFail || !errors.As(failure, &commandFailure{})) {
		return made, failure
	}
	if err := env.Sweep(ctx); err != nil {
		return made, err
	}
	made.Command = p.Secrets.Keys().Text(string(s.line))
	for _, area := range []sandbox.Area{sandbox.Workspace, sandbox.Home} {
		kept, err := p.keep(ctx, env, area, filled)
		if err != nil {
			return made, err
		}
		made.Layers = append(made.Layers, kept...)
	}
	return made, failure
}

// A commandFailure is a command's own, and not the sandbox's or a registry's.
type commandFailure struct{ error }

func (f commandFailure) Unwrap() error { return f.error }

// exec runs a command with a proxy to the hosts, and no way to any model. It returns the command's output.
func (p *Preparer) exec(ctx context.Context, env sandbox.Env, cmd sandbox.Cmd, allow []string) (string, error) {
	h, err := openHatch(ctx, env, allow, nil)
	if err != nil {
		return "", err
	}
	defer h.Close()
	cmd.Env = slices.Concat(h.env, []string{
		"ABLATE_WORKSPACE=" + env.Path(sandbox.Workspace),
		"npm_config_prefix=" + env.Path(sandbox.Home) + "/.local", // since the usual place for npm install -g is read-only
	}, cmd.Env)
	text, failure, err := p.runToEnd(ctx, env, cmd)
	if failure == nil {
		return text, err
	}
	if !h.cutOff(text) {
		failure = commandFailure{failure}
	}
	if h.refusals() != "" {
		return text, hint.With(failure, "it was refused %s: add what it needs to install.allow", h.refusals())
	}
	return text, hint.With(failure, "it runs in a sandbox that holds the workspace and your toolchains; give it hosts with install.allow, and variables with install.env")
}

// runToEnd runs a command of the user's. A failure is the command's own, and quotes its output; err is the sandbox's.
func (h *Host) runToEnd(ctx context.Context, env sandbox.Env, cmd sandbox.Cmd) (text string, failure, err error) {
	output := capped.NewBuffer(2<<10, 2<<10, h.Secrets)
	cmd.Stdout, cmd.Stderr = output, output
	limited, cancel := context.WithTimeout(ctx, setupTimeout)
	defer cancel()
	exit, err := env.Exec(limited, cmd)
	switch text = output.Text(); {
	case ctx.Err() != nil:
		return text, nil, ctx.Err()
	case err != nil || exit.Code == 0:
		return text, nil, err
	case exit.OverDisk:
		failure = errors.New("it wrote more than limits.disk")
	case exit.DiskFull:
		return text, nil, syscall.ENOSPC
	case limited.Err() != nil:
		failure = fmt.Errorf("still running after %v", setupTimeout)
	default:
		failure = fmt.Errorf("exit status %d", exit.Code)
	}
	return text, fmt.Errorf("%w\n%s", failure, strings.TrimRight(text, "\n")), nil
}

// lastWords words such a failure in one line.
func lastWords(failure error, output string) string {
	status, _, _ := strings.Cut(failure.Error(), "\n")
	return strings.TrimSuffix(status+": "+lastLine(output), ": ")
}
