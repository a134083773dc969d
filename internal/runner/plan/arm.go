package plan

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/agent"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/gateway"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/sandbox"
	"github.com/ablate/ablate/internal/scripted"
	"github.com/ablate/ablate/internal/secret"
	"github.com/ablate/ablate/internal/tree"
	"github.com/ablate/ablate/internal/trial"
	"github.com/ablate/ablate/internal/yamlfile"
)

func (b *builder) arm(ctx context.Context, arm experiment.Arm) (a evidence.Arm, err error) {
	e := b.exp
	a = evidence.Arm{
		ID: evidence.ArmID(arm.Name, arm.Cell), Name: arm.Name, Cell: arm.Cell, Missing: arm.Missing, Differs: arm.Differs,
		Candidate: e.File.Arms[arm.Name].Baseline != "",
		Setting: evidence.Setting{
			Agent: arm.Agent, Model: arm.Model.Name, Provider: arm.Provider, Auth: arm.Auth, Env: arm.Env, Prompt: arm.Prompt,
			Setup: arm.Setup, Limits: e.Limits, Allow: e.Sandbox.Allow, ProviderTools: e.ProviderTools, Replay: b.replay, Replaces: arm.Replaces,
		},
	}
	if arm.Agent.Name == experiment.CommandAgent && !e.Doc.Has("limits.stall") {
		a.Limits.Stall = 0 // nothing tells its silent work from a stall, unless the user does
	}
	if arm.Baseline != "" {
		a.Baseline = evidence.ArmID(arm.Baseline, arm.Cell)
	}
	if arm.Model.Script != "" {
		if a.Script, err = readScript(arm.Model.Script); err != nil {
			return a, err
		}
	}
	if err := b.validateArm(arm, a); err != nil || a.Skipped() {
		return a, err
	}
	files, err := b.source(ctx, arm.Context, asOverlay)
	if err == nil && files.layer == "" && !arm.Context.IsZero() && !arm.Replaces {
		b.warn("The context of %s holds no files.", arm.Name)
	}
	if a.Context = files.layer; err != nil {
		return a, e.Doc.Errorf(e.Key(arm, "context"), "%w", err)
	}
	if a.Context, err = b.withFiles(a.Context, arm.Files); err != nil {
		return a, e.Doc.Errorf(e.Key(arm, "files"), "%w", err)
	}
	b.warnOfEvals(arm.Name, a.Context)
	if err := b.GiveStack(ctx, &a, arm.Stack); err != nil {
		return a, e.Doc.Errorf(e.Key(arm, "stack"), "%w", err)
	}
	if err := b.servers(ctx, arm, &a); err != nil {
		return a, err
	}
	if err := b.takeContextServers(&a); err != nil {
		return a, e.Doc.Errorf(e.Key(arm, "context"), "%w", err)
	}
	if err := b.place(ctx, arm, &a); err != nil {
		return a, err
	}
	if a.AgentFiles, err = b.agentFiles(arm); err != nil {
		return a, err
	}
	variables := experiment.Variables(slices.Concat(slices.Collect(maps.Values(arm.Templates())), a.Allow, a.ServerTemplates())...)
	a.Hash = evidence.Hash(a.Setting, secret.Fingerprint(variables, b.getenv), HostProgram(arm.Agent, b.getenv))
	return a, nil
}

func readScript(file string) (json.RawMessage, error) {
	var script scripted.Script
	if _, err := yamlfile.Read(file, &script, nil); err != nil {
		return nil, err
	}
	if _, err := scripted.New(script); err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return json.Marshal(script)
}

// agentFiles takes the scripts that a command agent runs from the experiment's folder, which the sandbox cannot see.
func (b *builder) agentFiles(arm experiment.Arm) (evidence.Layer, error) {
	line, _ := arm.Agent.Command.Expand(b.getenv) // an unset variable is reported when the run starts
	var entries []tree.Entry
	for _, script := range Scripts(line) {
		file := tree.Real(filepath.Join(b.exp.Dir(), script))
		info, err := os.Stat(file)
		if !filepath.IsLocal(script) || err != nil || !info.Mode().IsRegular() ||
			slices.ContainsFunc(b.exp.Private, func(dir string) bool { return tree.Within(file, tree.Real(dir)) }) {
			continue
		}
		text, err := os.ReadFile(file)
		if err != nil {
			return "", err
		}
		e := tree.Text(filepath.Clean(script), string(text))
		e.Mode = info.Mode()
		entries = append(entries, e)
	}
	return b.Store.Put(tree.Plain(tree.Of(entries...)), evidence.Plain, b.Secrets)
}

// HostProgram returns the digest of a command agent's own program or script where the sandbox sees that on the host,
// or "". Editing it makes a new arm. The system's programs are not the agent's own.
func HostProgram(a experiment.Agent, getenv func(string) string) string {
	line, _ := a.Command.Expand(getenv)
	program, file := Needs(line)
	for _, dir := range filepath.SplitList(getenv("PATH")) {
		if info, err := os.Stat(filepath.Join(dir, program)); file == "" && err == nil && info.Mode().IsRegular() {
			file = filepath.Join(dir, program)
		}
	}
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() || !filepath.IsAbs(file) || slices.Contains([]string{"/bin", "/usr/bin"}, filepath.Dir(file)) {
		return "" // one that is missing is reported when the run starts
	}
	sum, _ := evidence.Digest(file)
	return sum
}

func (d *Draft) holdsKey(v any) bool {
	data, _ := json.Marshal(v) // plain data
	keys := d.Secrets.Keys()
	keys.Bytes(data)
	return len(keys.Found()) > 0
}

func keyInFile(err error) error {
	return hint.With(err, "take it out: the gateway adds the key to each request, and it never enters a sandbox")
}

func (b *builder) validateArm(arm experiment.Arm, a evidence.Arm) error {
	e := b.exp
	at := func(field, format string, args ...any) error { return e.Doc.Errorf(e.Key(arm, field), format, args...) }
	adapter, err := agent.Lookup(arm.Agent.Name)
	model, unset := a.Model.Expand(b.getenv)
	if a.Script != nil {
		model = trial.ScriptedModel
	}
	_, priced := e.Prices[model]
	switch {
	case err != nil:
		return at("agent", "%w", err)
	case a.Model == "" && a.Script == nil && !adapter.Opaque:
		return hint.With(at("model", "the agent %s needs a model", arm.Agent.Name),
			"add model: NAME, or give --model; model: {script: FILE} runs without a key")
	case arm.Provider != nil && len(trial.Spoken(adapter, arm.Provider.Protocol)) == 0:
		return hint.With(at("provider", "the agent %s does not speak the protocol %q", arm.Agent.Name, arm.Provider.Protocol),
			"%s", hint.Choices(arm.Provider.Protocol, adapter.Protocols))
	case (e.Budget.USD > 0 || e.Goal.Metric == experiment.MetricCost) && !priced && !a.Skipped() && unset == nil && (model != "" || len(e.Prices) == 0):
		return hint.With(e.Doc.Errorf("budget.usd", "dollars cannot be counted without a price for the model of arm %s", a.ID),
			"add prices: {%s: {input: 1, output: 5}} in dollars a million tokens, or count tokens", b.Secrets.Text(cmp.Or(model, "MODEL")))
	case b.holdsKey(a):
		return keyInFile(at("", "arm %s holds a provider's key", a.ID))
	}
	for _, name := range slices.Sorted(maps.Keys(arm.Env)) {
		if trial.Reserved(name) {
			return hint.With(at("env."+name, "an arm cannot set %s, which each trial sets for itself", name),
				"for another model server, give the arm a provider")
		}
	}
	templates := arm.Templates()
	delete(templates, "provider") // used outside the sandbox
	for _, field := range slices.Sorted(maps.Keys(templates)) {
		if text, _ := templates[field].Expand(b.getenv); b.holdsKey(text) {
			return keyInFile(at(field, "this would give the agent a provider's key"))
		}
	}
	return nil
}

// validateShared checks the settings that all arms have.
func (b *builder) validateShared() error {
	e := b.exp
	for key, patterns := range map[string][]experiment.Template{"sandbox.allow": e.Sandbox.Allow, "install.allow": e.Install.Allow} {
		for i, pattern := range patterns {
			host, err := pattern.Expand(b.getenv)
			if err == nil {
				_, err = gateway.Allowlist([]string{host})
			}
			if err != nil {
				return e.Doc.Errorf(fmt.Sprintf("%s.%d", key, i), "%w", err)
			}
		}
	}
	for i, name := range e.Install.Env {
		if b.holdsKey(b.getenv(name)) {
			return keyInFile(e.Doc.Errorf(fmt.Sprint("install.env.", i), "%s holds a provider's key", name))
		}
	}
	if name := e.Sandbox.Backend; name != "" && !slices.Contains(sandbox.Names(), name) {
		return hint.With(e.Doc.Errorf("sandbox.backend", "there is no sandbox called %q", name), "%s", hint.Choices(name, sandbox.Names()))
	}
	var missing []string
	for _, arm := range b.Arms {
		if !arm.Skipped() {
			return nil
		}
		missing = append(missing, arm.Missing...)
	}
	slices.Sort(missing)
	return hint.With(e.Doc.Errorf("arms", "every arm requires a variable that is not set"), "set %s", strings.Join(slices.Compact(missing), ", "))
}
