package tasks

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/plainjson"
	"github.com/ablate/ablate/internal/textfile"
	"github.com/ablate/ablate/internal/tree"
	"github.com/ablate/ablate/internal/yamlfile"
)

// The files of a case of claude plugin eval.
const (
	caseFile   = "case.yaml"
	casePrompt = "prompt.md"
	gradersDir = "graders"
	mocksDir   = "mocks"
	resultsDir = "results"
	// scaffoldDir holds a scaffold script and its files in a workspace, until the setup has run it.
	scaffoldDir = ".scaffold"
)

type pluginCase struct {
	*draft
	dir, evals string
	top        string       // the plugin, out of which no path may lead
	settings   gjson.Result // of both files, with those of execution and context at the top
}

func isCase(dir string) bool {
	return isFile(filepath.Join(dir, caseFile)) || isFile(filepath.Join(dir, casePrompt)) && !isFile(filepath.Join(dir, experiment.TaskFileName))
}

// owner returns the nearest plugin that holds a folder, or else the nearest skill, or "".
func owner(dir string) (found string) {
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, ok := experiment.PluginManifest(dir); ok {
			return dir
		}
		if found == "" && isFile(filepath.Join(dir, experiment.SkillFile)) {
			found = dir
		}
	}
	return found
}

func readPluginEvals(at string, s *suite) error {
	if name := filepath.Base(at); name == caseFile || name == casePrompt {
		at = filepath.Dir(at)
	}
	plugin := owner(at)
	if own := filepath.Join(at, experiment.EvalsOf(at)); tree.IsDir(own) && !isCase(at) {
		at = own
	}
	evals := at
	for dir := at; dir != filepath.Dir(dir) && dir != plugin; dir = filepath.Dir(dir) {
		if filepath.Base(dir) == experiment.EvalsDir || plugin != "" && dir == filepath.Join(plugin, experiment.EvalsOf(plugin)) {
			evals = dir
			break
		}
	}
	if !tree.IsDir(at) || evals == at && !isCase(at) && filepath.Base(at) != experiment.EvalsDir && (plugin == "" || at == plugin) {
		return nil
	}
	return fs.WalkDir(os.DirFS(at), ".", func(name string, entry fs.DirEntry, err error) error {
		dir := filepath.Join(at, name)
		switch {
		case err != nil || !entry.IsDir():
			return err
		case name != "." && (entry.Name()[0] == '.' || dir == filepath.Join(evals, resultsDir) || entry.Name() == mocksDir && !isCase(dir)):
			return fs.SkipDir
		case !isCase(dir) || !tree.IsDir(filepath.Join(dir, gradersDir)) && !isFile(filepath.Join(dir, caseFile)) && isFile(filepath.Join(evals, evalsFile)):
			return nil
		}
		c := pluginCase{draft: &draft{from: shown(dir)}, dir: dir, evals: evals, top: cmp.Or(plugin, filepath.Dir(evals))}
		if err := c.read(s); err != nil {
			return fmt.Errorf("%s: %w", c.from, err)
		}
		s.drafts = append(s.drafts, c.draft)
		return fs.SkipDir
	})
}

func asJSON(v any) gjson.Result { return gjson.ParseBytes(plainjson.Line(v)) }

// text reads one of the case's own files, which a link must not replace by any other of the user's.
func (c *pluginCase) text(name string) (string, error) {
	file, err := inside(c.top, filepath.Join(c.dir, name))
	if err != nil {
		return "", err
	}
	text, err := textfile.Read(file, maxText)
	return string(text), err
}

func (c *pluginCase) readSettings() error {
	all := map[string]any{}
	if isFile(filepath.Join(c.dir, caseFile)) {
		text, err := c.text(caseFile)
		if err == nil {
			_, err = yamlfile.Parse(caseFile, []byte(text), &all, nil)
		}
		if err != nil {
			return err
		}
		for _, group := range []string{"execution", "context"} {
			inner, _ := all[group].(map[string]any)
			delete(all, group)
			maps.Copy(all, inner)
		}
	}
	if isFile(filepath.Join(c.dir, casePrompt)) {
		text, err := c.text(casePrompt)
		if err != nil {
			return err
		}
		front, body := yamlfile.FrontMatter(text)
		if maps.Copy(all, front); strings.TrimSpace(body) != "" {
			all["prompt"] = body
		}
	}
	c.settings = asJSON(all)
	if version := c.settings.Get("schema_version").String(); version != "" && version != "1" && !strings.HasPrefix(version, "1.") {
		return hint.With(fmt.Errorf("the case has schema_version %s, and this ablate reads 1.x", version), "upgrade ablate")
	}
	return nil
}

func (c *pluginCase) read(s *suite) error {
	if err := c.readSettings(); err != nil {
		return err
	}
	get := c.settings.Get
	c.id, _ = filepath.Rel(c.evals, c.dir) // both are absolute
	if c.id == "." {
		c.id = filepath.Base(c.dir)
	}
	if c.Prompt = get("prompt").String(); get("history_file").Exists() {
		c.Prompt = cmp.Or(c.Prompt, "Continue.")
		c.need("history_file", "The case continues the conversation in %s, and a trial starts afresh. Put what the agent needs of it in prompt.md.", get("history_file"))
	}
	if strings.TrimSpace(c.Prompt) == "" {
		return hint.With(errors.New("the case has no prompt"), "write it in %s, below the front matter", casePrompt)
	}
	if more := get("append_system_prompt").String(); more != "" {
		c.Prompt = strings.TrimSpace(c.Prompt) + "\n\n" + more
		c.warn("Its append_system_prompt is at the end of prompt.md.")
	}
	if len(get("env").Map()) > 0 {
		c.need("env", "The case sets the variables %s. Set them under env in both arms.", compact(get("env")))
	}
	if tree.IsDir(filepath.Join(c.dir, mocksDir)) || tree.IsDir(filepath.Join(c.evals, mocksDir)) {
		c.need("mocks", "The case has mocks for MCP servers, and a trial starts the plugin's real servers. See that they can serve it.")
	}
	for _, key := range []string{"description", "expected_outcome"} {
		if text := get(key).String(); text != "" {
			c.comments = append(c.comments, text)
		}
	}
	for _, tag := range get("tags").Array() {
		c.Tags = append(c.Tags, tag.String())
	}
	for _, key := range others(c.settings, strings.Fields(`schema_version name description expected_outcome tags plugins runs graders prompt model
		max_turns timeout_seconds allowed_tools append_system_prompt env scaffold_script history_file add_dirs`)...) {
		s.warn("The key %q of the cases is not read.", key)
	}
	c.join(s)
	return errors.Join(c.readFiles(), c.readGraders(s.change.Plugins))
}

// join adds to the experiment what the case asks of it.
func (c *pluginCase) join(s *suite) {
	get, before := c.settings.Get, len(s.change.Paths())
	for _, name := range get("plugins").Array() {
		if !s.test(filepath.Join(c.dir, name.Str)) {
			c.warn("Its plugin %s was not found.", name.Str)
		}
	}
	if len(get("plugins").Array()) == 0 {
		s.test(c.top)
	}
	if before > 0 && len(s.change.Paths()) > before {
		s.warn("The cases name different plugins, and the arm has them all.")
	}
	s.agent, s.repeats = claudeCode, max(s.repeats, int(cmp.Or(get("runs").Int(), 3)))
	s.limits.Turns = max(s.limits.Turns, int(get("max_turns").Int()))
	s.limits.Time = max(s.limits.Time, experiment.Duration(time.Duration(min(get("timeout_seconds").Int(), 1<<20))*time.Second))
	if model := get("model").Str; strings.HasPrefix(model, "claude-") && (s.model == "" || s.model == model) {
		s.model = model
	} else if model != "" {
		s.warn("A case asks for the model %s. An experiment has one, by its full name, in %s.", model, experiment.FileName)
	}
	s.warn("The agent has all its tools and the experiment's limits, whatever allowed_tools, max_turns and timeout_seconds say.")
}

// secret reports whether a path says how some case is graded.
func (c *pluginCase) secret(resolved string) bool {
	own := func(dir string) bool { return resolved == tree.Real(dir) }
	switch parent := filepath.Dir(resolved); {
	case isCase(parent) && slices.Contains([]string{caseFile, casePrompt, gradersDir, mocksDir}, filepath.Base(resolved)):
		return true
	case parent == tree.Real(c.evals) && slices.Contains([]string{resultsDir, mocksDir, evalsFile}, filepath.Base(resolved)):
		return true
	}
	return !own(c.dir) && tree.IsDir(filepath.Join(resolved, gradersDir)) || isFile(filepath.Join(resolved, experiment.FileName))
}

func (c *pluginCase) readFiles() error {
	for _, name := range c.settings.Get("add_dirs").Array() {
		if !filepath.IsLocal(name.Str) {
			return hint.With(fmt.Errorf("add_dirs names %q, which is outside the case", name.Str), "put a copy in the case's folder")
		}
		entries, err := gather(c.top, filepath.Join(c.dir, name.Str), path.Clean(name.Str), c.secret)
		if err != nil {
			return err
		}
		c.workspace = append(c.workspace, entries...)
		c.warn("Its add_dirs are in the workspace.")
	}
	script := c.settings.Get("scaffold_script").Str
	if script == "" {
		return nil
	}
	text, err := c.text(script)
	if err != nil {
		return fmt.Errorf("scaffold_script: %w", err)
	}
	// It gets the files around it, under the same paths: those that the cases share only if it may mean them.
	from := c.dir
	if strings.Contains(text+script, "..") {
		from = c.evals
	}
	as, _ := filepath.Rel(c.top, from) // both are absolute
	entries, err := gather(c.top, from, path.Join(scaffoldDir, as), c.secret)
	as, _ = filepath.Rel(c.top, filepath.Join(c.dir, script))
	if !slices.ContainsFunc(entries, func(e tree.Entry) bool { return e.Path == path.Join(scaffoldDir, as) }) {
		entries = append(entries, tree.Text(path.Join(scaffoldDir, as), text))
	}
	c.workspace = append(c.workspace, entries...)
	c.Setup.Run = fmt.Sprintf(`away=$(mktemp -d) && mv %s "$away/case" && bash "$away/case/"%s && rm -rf "$away"`, scaffoldDir, experiment.Quote(as))
	return err
}

func (c *pluginCase) readGraders(plugins []string) error {
	var names []string
	for _, dir := range plugins {
		manifest, _ := experiment.PluginManifest(dir)
		names = append(names, cmp.Or(gjson.Get(manifest, "name").Str, filepath.Base(dir)))
	}
	for i, settings := range c.settings.Get("graders").Array() {
		c.grade(grader{settings, cmp.Or(settings.Get("name").String(), fmt.Sprint("grader ", i+1)), "", names})
	}
	files, _ := fs.Glob(os.DirFS(c.dir), gradersDir+"/*.md") // the pattern is valid
	for _, file := range files {
		text, err := c.text(file)
		if err != nil {
			return err
		}
		name, settings := strings.TrimSuffix(path.Base(file), ".md"), map[string]any{}
		body, found, err := yamlfile.ParseFrontMatter(file, text, &settings)
		if g := asJSON(settings); err != nil {
			c.todo(name, "A grader that cannot be read (%v): %s", err, text)
		} else if found {
			c.grade(grader{g, cmp.Or(g.Get("name").String(), name), strings.TrimSpace(body), names})
		} else {
			c.warn("%s has no front matter, so it is no grader.", file)
		}
	}
	return nil
}
