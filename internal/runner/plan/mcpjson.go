package plan

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/ablate/ablate/internal/agent"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/tree"
)

// serversFile is where contexts and plugins name their MCP servers.
const serversFile = ".mcp.json"

// manifests are the files that make a folder a plugin, of one agent or another.
var manifests = []string{".claude-plugin/plugin.json", ".codex-plugin/plugin.json", "gemini-extension.json"}

// takeContextServers moves the servers of a context's .mcp.json to the arm. The file, with their credentials and
// arguments, leaves the workspace, and so does any that it would have replaced.
func (b *builder) takeContextServers(a *evidence.Arm) error {
	has := false
	for e, err := range b.Store.Read(a.Context, b.Secrets) {
		if has = has || e.Path == serversFile; err != nil {
			return err
		}
	}
	if !has {
		return nil
	}
	entries, err := b.entries(a.Context)
	if err != nil {
		return err
	}
	i, text, err := find(entries, serversFile)
	if i < 0 {
		return hint.With(errors.New(serversFile+" is not a file"), "put a copy of what it leads to in its place")
	}
	if err == nil {
		err = b.takeServers(text, "", "", a)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", serversFile, err)
	}
	entries[i] = tree.Entry{Path: serversFile, Kind: tree.Gone}
	a.Context, err = b.Store.Put(tree.Plain(tree.Of(entries...)), evidence.Plain, b.Secrets)
	return err
}

// plugin reads a plugin, and moves its servers to the arm, under the names that Claude Code would give them.
func (b *builder) plugin(ctx context.Context, dir string, a *evidence.Arm) (f agent.Folder, err error) {
	if f.Entries, err = b.files(ctx, dir); err != nil {
		return f, err
	}
	var lists [][]byte
	files := []string{serversFile}
	for _, name := range manifests {
		i, text, err := find(f.Entries, name)
		if i < 0 {
			continue
		}
		var manifest map[string]json.RawMessage
		if err = cmp.Or(err, checkJSON(text), json.Unmarshal(text, &manifest)); err != nil {
			return f, fmt.Errorf("%s: %w", name, err)
		}
		f.Name = cmp.Or(f.Name, gjson.GetBytes(text, "name").Str)
		for _, servers := range gjson.GetBytes(text, "mcpServers").Array() {
			if servers.IsObject() {
				lists = append(lists, []byte(servers.Raw))
			} else {
				files = append(files, path.Clean(servers.Str))
			}
		}
		if delete(manifest, "mcpServers"); gjson.GetBytes(text, "mcpServers").Exists() {
			text, _ = json.MarshalIndent(manifest, "", "  ") // it was JSON
			f.Entries[i] = tree.Text(name, string(text))
		}
	}
	if f.Name = cmp.Or(f.Name, filepath.Base(dir)); !filepath.IsLocal(f.Name) || f.Name != filepath.Base(f.Name) {
		return f, hint.With(fmt.Errorf("a plugin cannot be called %q", f.Name), "use lower-case letters, digits and -")
	}
	for n, name := range files {
		i, text, err := find(f.Entries, name)
		if err != nil || i < 0 && slices.Index(files, name) == n && n > 0 {
			return f, cmp.Or(err, fmt.Errorf("its manifest names %s for its MCP servers, and it has no such file", name))
		}
		if i >= 0 {
			lists, f.Entries = append(lists, text), slices.Delete(f.Entries, i, i+1)
		}
	}
	if err := f.CheckPlugin(len(lists) > 0); err != nil {
		return f, err
	}
	var whole evidence.Layer
	if len(lists) > 0 {
		if whole, err = b.Store.Put(tree.Plain(tree.Of(f.Entries...)), evidence.Plain, b.Secrets); err != nil {
			return f, err
		}
	}
	for _, list := range lists {
		if err := b.takeServers(list, "plugin_"+f.Name+"_", whole, a); err != nil {
			return f, err
		}
	}
	return f, nil
}

// takeServers adds to an arm the servers of a document in the form of .mcp.json. files is their plugin's, if any.
func (b *builder) takeServers(text []byte, prefix string, files evidence.Layer, a *evidence.Arm) error {
	if err := checkJSON(text); err != nil {
		return err
	}
	text = regexp.MustCompile(`\$\{(CLAUDE_PLUGIN_ROOT|PLUGIN_ROOT|extensionPath)\}`).ReplaceAllLiteral(text, []byte("${"+evidence.FilesVariable+"}"))
	text = regexp.MustCompile(`\$\{(CLAUDE_PROJECT_DIR|workspacePath|workspaceFolder)(:-[^}]*)?\}`).ReplaceAllLiteral(text, []byte("${ABLATE_WORKSPACE}"))
	text = bytes.ReplaceAll(text, []byte("${/}"), []byte("/"))
	if inner := gjson.GetBytes(text, "mcpServers"); inner.Exists() {
		text = []byte(inner.Raw)
	}
	var servers map[string]struct {
		Type                  string
		Command, URL, HTTPURL experiment.Template
		Args                  []experiment.Template
		Env, Headers          map[string]experiment.Template
		Disabled              bool
	}
	if err := json.Unmarshal(text, &servers); err != nil {
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			err = fmt.Errorf("%s cannot be a JSON %s", cmp.Or(wrong.Field, "a server"), wrong.Value)
		}
		return hint.With(err, `write {"mcpServers": {"NAME": {"command": "node", "args": ["server.js"]}}}, with each value in quotes`)
	}
	for _, written := range slices.Sorted(maps.Keys(servers)) {
		j := servers[written]
		if j.Disabled {
			continue
		}
		s := experiment.Server{Command: j.Command, Args: j.Args, URL: cmp.Or(j.URL, j.HTTPURL), Headers: j.Headers, Type: j.Type}
		if s.Env = j.Env; s.Type == "streamable-http" {
			s.Type = "http"
		}
		name := regexp.MustCompile(`[^A-Za-z0-9-]+`).ReplaceAllString(prefix+written, "_")
		err := s.Complete()
		switch {
		case !slices.Contains([]string{"", "stdio", "http", "sse"}, s.Type):
			err = hint.With(fmt.Errorf("the gateway cannot front the type %q", s.Type), "the types are stdio, http and sse")
		case !experiment.IsServerName(name):
			err = hint.With(errors.New("agents cannot use that name"), "make it shorter")
		case err == nil:
			err = b.addServer(a, name, s, files)
		}
		if err != nil {
			return fmt.Errorf("the MCP server %q: %w", written, err)
		}
	}
	return nil
}
