package bundle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/agent"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/tree"
)

// absentVariable keeps an arm skipped. A run does not store the files of one that it skips, and without them it
// would pass for a change that does nothing.
const absentVariable = "NOT_IN_THE_BUNDLE"

// noServers stands where a file has given its servers to the arm.
var noServers = tree.Text(".mcp.json", `{"mcpServers": {}}`+"\n")

// arms returns the keys that say who does the tasks, and the arms.
func (a *author) arms(ctx context.Context) (top, arms fields, err error) {
	p := a.plan
	subjects := make([]fields, len(p.Arms))
	for i, arm := range p.Arms {
		if subjects[i], err = a.subject(arm); err != nil {
			return nil, nil, err
		}
		stack, err := a.stack(ctx, arm)
		if err = errors.Join(err, a.lay(".", a.entries(ctx, arm.AgentFiles))); err != nil {
			return nil, nil, err
		}
		subjects[i] = append(subjects[i], field{"stack", stack})
	}
	// What all arms share goes at the top, where --agent and --model can replace it.
	settled := slices.Clone(p.Axes)
	for i, f := range subjects[0] {
		if !slices.Contains(settled, f.key) && !slices.ContainsFunc(subjects, func(s fields) bool { return evidence.Hash(s[i].value) != evidence.Hash(f.value) }) {
			top, settled = append(top, f), append(settled, f.key)
		}
	}
	var matrix fields
	for n, axis := range p.Axes {
		var labels []string
		var values []any
		for i, arm := range p.Arms {
			if at := slices.IndexFunc(subjects[i], func(f field) bool { return f.key == axis }); at >= 0 && (axis != "stack" || arm.Stack != nil) && !slices.Contains(labels, arm.Cell[n]) {
				labels, values = append(labels, arm.Cell[n]), append(values, subjects[i][at].value)
			}
		}
		matrix = append(matrix, field{axis, values})
	}
	for i, arm := range p.Arms {
		if !slices.Equal(arm.Cell, p.Arms[0].Cell) {
			break
		}
		// Claude Code takes a change as it was written, and other agents a translation.
		if plain := slices.IndexFunc(p.Arms, func(b evidence.Arm) bool { return b.Name == arm.Name && b.Agent.Name == "claude-code" }); plain >= 0 {
			arm = p.Arms[plain]
		}
		keys, err := a.arm(ctx, arm)
		if err != nil {
			return nil, nil, fmt.Errorf("arm %s: %w", arm.Name, err)
		}
		own := slices.DeleteFunc(subjects[i], func(f field) bool { return slices.Contains(settled, f.key) })
		arms = append(arms, field{arm.Name, present{append(own, keys...)}})
	}
	return append(top, field{"matrix", matrix}), arms, nil
}

func (a *author) subject(arm evidence.Arm) (_ fields, err error) {
	var program, model any = arm.Agent.Name, arm.Model
	if arm.Agent.Command != "" {
		program = fields{{"command", arm.Agent.Command}}
	}
	if arm.Script != nil {
		name := cmp.Or(a.written[string(arm.Script)], path.Join("models", arm.Name+".yaml"))
		if axis := slices.Index(a.plan.Axes, "model"); axis >= 0 {
			name = path.Join("models", arm.Cell[axis]+".yaml") // which gives the cell its label
		}
		a.written[string(arm.Script)], model, err = name, fields{{"script", name}}, a.file(name, arm.Script)
	}
	return fields{{"agent", program}, {"model", model}, {"provider", arm.Provider}, {"auth", arm.Auth}}, err
}

func (a *author) arm(ctx context.Context, arm evidence.Arm) (_ fields, err error) {
	baseline, _, _ := strings.Cut(arm.Baseline, "@")
	if baseline == a.plan.Arms[0].Name {
		baseline = ""
	}
	dir, err := a.context(ctx, arm)
	needs := func(p evidence.Program) experiment.Needs {
		files, failure := a.programFiles(ctx, p.Files)
		err = errors.Join(err, failure)
		return experiment.Needs{Env: p.Env, Allow: p.Allow, Files: files}
	}
	servers := map[string]experiment.Server{}
	for _, s := range arm.Servers {
		servers[s.Name] = experiment.Server{
			URL: s.URL, Type: s.Type, Headers: s.Headers, Command: s.Command, Args: s.Args, Setup: s.Setup, Needs: needs(s.Program),
			Services: s.Services, StartTimeout: s.StartTimeout, CallTimeout: s.CallTimeout,
		}
	}
	var prepare *experiment.Prepare
	if p := arm.Prepare; p != nil {
		prepare = &experiment.Prepare{Run: p.Command, Optional: p.Optional, Per: p.Per, Needs: needs(p.Program)}
	}
	var requires []string
	if arm.Skipped() {
		requires = append(slices.Clone(arm.Missing), absentVariable)
	}
	change, failure := a.change(ctx, arm)
	return slices.Concat(fields{{"context", dir}, {"replaces_agent_files", arm.Replaces}}, change, fields{
		{"mcp", servers}, {"prepare", prepare}, {"env", arm.Env}, {"prompt", arm.Prompt}, {"setup", arm.Setup},
		{"requires", requires}, {"baseline", baseline}, {"differs", arm.Differs},
	}), errors.Join(err, failure)
}

func (a *author) layContext(ctx context.Context, dir string, l evidence.Layer) error {
	return a.lay(dir, tree.Edit(a.entries(ctx, l), func(e *tree.Entry) bool {
		if e.Kind == tree.Gone && e.Path == noServers.Path {
			*e = noServers
		}
		return true
	}))
}

// programFiles writes the files of a server or of prepare, and lists those at their top. They lie beside the
// experiment's folder, since from within it they would be copied under their paths from that.
func (a *author) programFiles(ctx context.Context, l evidence.Layer) (names []string, _ error) {
	if l == "" {
		return nil, nil
	}
	dir := fmt.Sprintf("../%s/%.12s", serversDir, l)
	err := a.lay(dir, tree.Edit(a.entries(ctx, l), func(e *tree.Entry) bool {
		if top, _, _ := strings.Cut(e.Path, "/"); !slices.Contains(names, dir+"/"+top) {
			names = append(names, dir+"/"+top)
		}
		return true
	}))
	return names, err
}

// change writes an arm's instructions, skills, plugins, hooks and sub-agents.
func (a *author) change(ctx context.Context, arm evidence.Arm) (_ fields, err error) {
	home, err := tree.Hold(a.entries(ctx, arm.Home))
	if err != nil {
		return nil, err
	}
	c, dir := agent.Recover(arm.Agent.Name, home, arm.Plugins), path.Join("changes", arm.Name)
	file := func(name, text string) string {
		if text == "" {
			return ""
		}
		err = errors.Join(err, a.lay(dir, tree.Of(tree.Text(name, text))))
		return path.Join(dir, name)
	}
	folders := func(kind string, all []agent.Folder, more ...tree.Entry) (paths []string) {
		for _, f := range all {
			paths = append(paths, path.Join(dir, kind, f.Name))
			err = errors.Join(err, a.lay(paths[len(paths)-1], tree.Of(slices.Concat(f.Entries, more)...)))
		}
		return paths
	}
	var subagents []string
	for _, s := range c.Subagents {
		subagents = append(subagents, file("agents/"+s.Name+".md", s.Text))
	}
	keys := fields{
		{"instructions", file("instructions.md", c.Instructions)}, {"skills", folders("skills", c.Skills)},
		{"plugins", folders("plugins", c.Plugins, noServers)}, {"hooks", file("hooks.json", string(c.Hooks))}, {"subagents", subagents},
	}
	return keys, err
}
