package plan

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/secret"
)

const (
	defaultStartTimeout = experiment.Duration(30 * time.Second)
	defaultCallTimeout  = experiment.Duration(5 * time.Minute)
)

// servers gives an arm the MCP servers that it names itself, and its prepare.
func (b *builder) servers(ctx context.Context, arm experiment.Arm, a *evidence.Arm) (err error) {
	for _, name := range slices.Sorted(maps.Keys(arm.MCP)) {
		s := arm.MCP[name]
		var files evidence.Layer
		if s.Command, s.Args, files, err = b.bring(ctx, s.Dir, s.Command, s.Args, s.Files); err == nil {
			err = b.addServer(a, name, s, files)
		}
		if err != nil {
			return b.exp.Doc.Errorf(b.exp.Key(arm, "mcp."+name), "the MCP server %q: %w", name, err)
		}
	}
	if p := arm.Prepare; p != nil {
		if p.Per != experiment.PerTrial && slices.ContainsFunc(a.Servers, func(s evidence.Server) bool { return s.Services }) {
			return hint.With(b.exp.Doc.Errorf(b.exp.Key(arm, "prepare"), "prepare must be for each trial, since a server has the task's services"), "add per: trial")
		}
		a.Prepare = &evidence.Prepare{Program: evidence.Program{Env: p.Env, Allow: p.Allow}, Optional: p.Optional, Per: p.Per}
		if a.Prepare.Command, _, a.Prepare.Files, err = b.bring(ctx, b.exp.Dir(), p.Run, nil, p.Files); err != nil {
			return b.exp.Doc.Errorf(b.exp.Key(arm, "prepare"), "%w", err)
		}
		a.Prepare.Program = b.liftProgram(a.Prepare.Program, a.Name)
	}
	return nil
}

// addServer adds a server, unless the arm has one of that name: its own go first, and so replace a context's.
func (b *builder) addServer(a *evidence.Arm, name string, s experiment.Server, files evidence.Layer) error {
	if slices.ContainsFunc(a.Servers, func(other evidence.Server) bool { return other.Name == name }) {
		return nil
	}
	server := evidence.Server{
		Name: name, URL: b.lift("", s.URL, a.Name, name, "url"), Headers: b.liftEach(s.Headers, a.Name, name, "headers"),
		Type: strings.TrimPrefix(s.Type, "stdio"), Setup: s.Setup, Services: s.Services,
		Program:      b.liftProgram(evidence.Program{Command: s.Command, Args: s.Args, Env: s.Env, Allow: s.Allow, Files: files}, a.Name, name),
		StartTimeout: cmp.Or(s.StartTimeout, defaultStartTimeout),
		CallTimeout:  cmp.Or(s.CallTimeout, min(defaultCallTimeout, a.Limits.Time/2)),
	}
	if pkg := npxPackage(s); pkg != "" && s.Setup == "" && len(s.Allow) == 0 {
		server.Setup = experiment.Template(fmt.Sprintf("npm exec --yes --package='%s' -- true", pkg))
		server.Env = maps.Clone(server.Env)
		if server.Env == nil {
			server.Env = map[string]experiment.Template{}
		}
		server.Env["npm_config_offline"] = "true"
	}
	for _, t := range server.Templates() {
		if text, _ := t.Expand(b.getenv); b.holdsKey(text) {
			return keyInFile(fmt.Errorf("this would give %s a provider's key", name))
		}
	}
	a.Servers = append(a.Servers, server)
	return nil
}

// npxPackage returns the package that a server's command has npx fetch, or "". It is fetched once, in a setup.
func npxPackage(s experiment.Server) string {
	words := strings.Fields(string(s.Command))
	for _, arg := range s.Args {
		words = append(words, string(arg))
	}
	if len(words) == 0 || path.Base(words[0]) != "npx" {
		return ""
	}
	for _, word := range words[1:] {
		if word = strings.Trim(strings.TrimPrefix(word, "--package="), `"'`); !strings.HasPrefix(word, "-") {
			return word
		}
	}
	return ""
}

// lift turns the credentials that a file spells out into variables, so that they are kept out of the evidence too.
// label stands before the text, and place says where it is.
func (b *builder) lift(label string, t experiment.Template, place ...any) experiment.Template {
	for i, credential := range secret.Credentials(label + string(t)) {
		variable := fmt.Sprintf("%s%.8s_SECRET", secret.LiteralPrefix, strings.ToUpper(evidence.Hash(place, i)))
		b.lifted[variable], t = credential, experiment.Template(strings.ReplaceAll(string(t), credential, "${"+variable+"}"))
	}
	return t
}

func (b *builder) liftEach(values map[string]experiment.Template, place ...any) map[string]experiment.Template {
	values = maps.Clone(values)
	for name, value := range values {
		values[name] = b.lift(name+"=", value, place, name)
	}
	return values
}

func (b *builder) liftProgram(p evidence.Program, place ...any) evidence.Program {
	p.Command, p.Env, p.Args = b.lift("", p.Command, place), b.liftEach(p.Env, place), slices.Clone(p.Args)
	for i, flag := 0, ""; i < len(p.Args); i++ {
		if p.Args[i], flag = b.lift(flag, p.Args[i], place, i), string(p.Args[i])+" "; !strings.HasPrefix(flag, "-") || strings.Contains(flag, "=") {
			flag = ""
		}
	}
	return p
}
