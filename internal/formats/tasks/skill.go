package tasks

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/tidwall/gjson"

	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/textfile"
	"github.com/ablate/ablate/internal/tree"
)

const (
	evalsFile = "evals.json"
	maxText   = 4 << 20
)

// A skillFile is an evals.json, in the dialect of skill-creator, of agentskills.io, or with typed assertions.
type skillFile struct {
	file, name string
	top        string // the folder that its paths are relative to
}

func readSkillEvals(at string, s *suite) error {
	places := []string{filepath.Join(at, experiment.EvalsDir, evalsFile), filepath.Join(at, evalsFile)}
	if strings.EqualFold(filepath.Ext(at), ".json") {
		places = append(places, at)
	}
	i := slices.IndexFunc(places, isFile)
	if i < 0 {
		return nil
	}
	f := skillFile{file: places[i], top: filepath.Dir(places[i])}
	doc, err := readJSON(f.file)
	if err != nil {
		return err
	}
	evals := doc.Get("evals")
	if doc.IsArray() && doc.Get("0.prompt").Exists() {
		evals = doc
	}
	switch {
	case !evals.Exists() && filepath.Base(f.file) != evalsFile:
		return nil
	case !evals.IsArray() || len(evals.Array()) == 0:
		return hint.With(fmt.Errorf("%s has no list of evals", shown(f.file)), `write {"skill_name": NAME, "evals": [{"id": 1, "prompt": TEXT}]}`)
	}
	if filepath.Base(f.top) == experiment.EvalsDir {
		f.top = filepath.Dir(f.top)
	}
	f.name = cmp.Or(doc.Get("skill_name").Str, filepath.Base(f.top))
	if !s.test(f.top) && slug(f.name, "-") == f.name {
		if skills, _ := doublestar.Glob(os.DirFS(f.top), "{,*/,*/*/}"+f.name+"/"+experiment.SkillFile); len(skills) > 0 {
			s.test(filepath.Join(f.top, filepath.Dir(skills[0])))
		}
	}
	for i, eval := range evals.Array() {
		d := &draft{from: fmt.Sprintf("%s: eval %s", shown(f.file), cmp.Or(eval.Get("id").String(), fmt.Sprint(i+1)))}
		d.id = f.name + "-" + cmp.Or(slug(eval.Get("eval_name").Str+" "+eval.Get("name").Str, "-"), eval.Get("id").String(), fmt.Sprint(i+1))
		if err := f.read(eval, d, s); err != nil {
			return fmt.Errorf("%s: %w", d.from, err)
		}
		s.drafts = append(s.drafts, d)
	}
	return nil
}

func readJSON(file string) (gjson.Result, error) {
	text, err := textfile.Read(file, maxText)
	if err != nil {
		return gjson.Result{}, err
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage))); ok {
		return gjson.Result{}, hint.With(fmt.Errorf("%s:%d: %w", shown(file), 1+bytes.Count(text[:syntax.Offset], []byte("\n")), syntax),
			"write plain JSON, with no comments and no comma after a last item")
	}
	return gjson.ParseBytes(text), nil
}

// others returns the keys of an object that have a value, besides the known ones.
func others(object gjson.Result, known ...string) (keys []string) {
	object.ForEach(func(key, value gjson.Result) bool {
		if object.IsObject() && value.Type != gjson.Null && !slices.Contains(known, key.Str) {
			keys = append(keys, key.Str)
		}
		return true
	})
	return keys
}

func compact(v gjson.Result) string { return v.Get("@ugly").Raw }

func (f skillFile) read(eval gjson.Result, d *draft, s *suite) error {
	if d.Prompt = eval.Get("prompt").Str; strings.TrimSpace(d.Prompt) == "" {
		return hint.With(errors.New("it has no prompt"), `give it "prompt": TEXT`)
	}
	for _, assertion := range slices.Concat(eval.Get("expectations").Array(), eval.Get("assertions").Array()) {
		d.assert(assertion)
	}
	// Its own tool grades by the assertions, where there are any.
	switch expected := strings.TrimSpace(eval.Get("expected_output").String()); {
	case expected == "":
	case len(d.Checks) == 0:
		d.todo("", "%s", expected)
	default:
		d.comments = append(d.comments, "Expected: "+expected)
	}
	for _, key := range others(eval, "id", "name", "eval_name", "prompt", "expected_output", "files", "expectations", "assertions", "description", "category", "tags") {
		// It may hold further expectations.
		if value := eval.Get(gjson.Escape(key)); value.IsObject() || value.IsArray() && len(value.Array()) > 0 {
			d.todo(key, "The eval's %s, which ablate does not know: %s", key, compact(value))
		} else {
			s.warn("The key %q of the evals is not read.", key)
		}
	}
	for _, tag := range slices.Concat(eval.Get("tags").Array(), eval.Get("category").Array()) {
		if tag.Str != "" {
			d.Tags = append(d.Tags, tag.Str)
		}
	}
	return f.files(eval.Get("files").Array(), d)
}

func (d *draft) assert(a gjson.Result) {
	name, kind, value := cmp.Or(a.Get("name").Str, a.Get("id").String()), a.Get("type").Str, a.Get("value").Str
	prose := cmp.Or(a.Str, a.Get("text").Str, a.Get("description").Str)
	plain := a.IsObject() && others(a, "name", "id", "type", "value", "text", "description") == nil
	switch {
	case a.Type == gjson.Null, a.Type == gjson.String && strings.TrimSpace(prose) == "":
	case a.Type == gjson.String:
		d.todo("", "%s", prose)
	case plain && value != "" && kind == "contains":
		d.Checks = append(d.Checks, experiment.Check{Name: name, Answer: &experiment.AnswerCheck{Text: experiment.Text{Contains: []string{value}}}})
	case plain && value != "" && kind == "not_contains":
		d.Checks = append(d.Checks, experiment.Check{Name: name, Answer: &experiment.AnswerCheck{Text: experiment.Text{NotContains: []string{value}}}})
	case plain && strings.TrimSpace(prose) != "" && !a.Get("value").Exists():
		d.todo(name, "%s", prose)
	default:
		d.todo(name, "An assertion of a form that ablate does not know: %s", compact(a))
	}
}

// files puts an eval's input files in its workspace, where the prompt looks for them.
func (f skillFile) files(listed []gjson.Result, d *draft) error {
	var names []string
	for _, item := range listed {
		name := path.Clean(strings.ReplaceAll(item.Str, `\`, "/"))
		if item.Str == "" {
			d.need("files", "An input file of a form that ablate does not know: %s. Put it in workspace/.", compact(item))
			continue
		}
		if !filepath.IsLocal(name) {
			return hint.With(fmt.Errorf("the file %s is outside %s", item.Str, shown(f.top)), "put a copy in that folder, and name it from there")
		}
		_, err := os.Lstat(filepath.Join(f.top, name))
		if beside := path.Join(experiment.EvalsDir, name); err != nil {
			if _, err = os.Lstat(filepath.Join(f.top, beside)); err == nil {
				name = beside
			}
		}
		switch first, _, _ := strings.Cut(name, "/"); {
		case err != nil:
			d.need("files", "The input file %s is missing. Put it in workspace/.", item.Str)
		case path.Base(name) == experiment.SkillFile && first != experiment.EvalsDir, slices.Contains([]string{".", "references", "scripts", "assets"}, first):
			d.need("files", "The input file %s is part of the skill, and was left out, since the arm without the skill would get it too. If the task needs it, put it in workspace/.", item.Str)
		default:
			names = append(names, name)
		}
	}
	prefix, unnamed := landing(names, d.Prompt), false
	for i, name := range names {
		names[i] = strings.TrimPrefix(name, prefix)
		entries, err := gather(f.top, filepath.Join(f.top, name), names[i], func(resolved string) bool { return resolved == tree.Real(f.file) })
		if err != nil {
			return err
		}
		d.workspace, unnamed = append(d.workspace, entries...), unnamed || !mentions(d.Prompt, names[i])
	}
	if unnamed {
		d.Prompt = strings.TrimSpace(d.Prompt) + "\n\nInput files: " + strings.Join(names, ", ")
	}
	return nil
}

// landing returns the start to take off some paths: the least with which the prompt names one, or else all that they share.
func landing(names []string, prompt string) (prefix string) {
	for len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool { return mentions(prompt, name[len(prefix):]) }) {
		next, _, deeper := strings.Cut(names[0][len(prefix):], "/")
		if !deeper || slices.ContainsFunc(names, func(name string) bool { return !strings.HasPrefix(name, prefix+next+"/") }) {
			break
		}
		prefix += next + "/"
	}
	return prefix
}

func mentions(prompt, name string) bool {
	return regexp.MustCompile(`(^|[^\w./-])(\./)?` + regexp.QuoteMeta(name) + `($|[^\w-])`).MatchString(prompt)
}
