package tasks

import (
	"bytes"
	"cmp"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/textfile"
	"github.com/ablate/ablate/internal/tree"
)

//go:embed swebench.py
var sweGrader string

const (
	maxInstances = 2 << 30 // in bytes

	sweDir = ".swe-bench" // in the workspace
	// The classic images have the project's Python in an environment that only their .bashrc turns on.
	swePath = "/opt/miniconda3/envs/testbed/bin:/opt/miniconda3/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
)

// readSWEBench reads instances, a line each or in an array.
func readSWEBench(at string, s *suite) error {
	if !isFile(at) || !slices.Contains([]string{".json", ".jsonl"}, strings.ToLower(filepath.Ext(at))) {
		return nil
	}
	text, err := textfile.Read(at, maxInstances)
	if err != nil || !bytes.Contains(text, []byte(`"instance_id"`)) || !bytes.Contains(text, []byte(`"problem_statement"`)) {
		return err
	}
	seen := map[string]bool{}
	for documents := json.NewDecoder(bytes.NewReader(text)); ; {
		var document json.RawMessage
		if err := documents.Decode(&document); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("%s: after %d instances: %w", shown(at), len(seen), err)
		}
		for _, instance := range gjson.ParseBytes(document).Array() { // of an object, just that
			d := &draft{id: instance.Get("instance_id").Str, keepsID: true}
			d.from = fmt.Sprintf("%s: instance %s", shown(at), cmp.Or(d.id, fmt.Sprint(len(seen)+1)))
			if seen[strings.ToLower(d.id)] {
				return hint.With(fmt.Errorf("%s is there twice", d.from), "keep one of the two")
			}
			if err := d.takeInstance(instance); err != nil {
				return fmt.Errorf("%s: %w", d.from, err)
			}
			s.drafts, seen[strings.ToLower(d.id)] = append(s.drafts, d), true
		}
	}
}

func (d *draft) takeInstance(instance gjson.Result) error {
	field := func(name string) string { return instance.Get(name).Str }
	if !regexp.MustCompile(`^\w[\w.-]{0,200}$`).MatchString(d.id) {
		return errors.New("its instance_id cannot be a folder's name")
	}
	for _, name := range []string{"problem_statement", "test_patch"} {
		if strings.TrimSpace(field(name)) == "" {
			return fmt.Errorf("it has no %s", name)
		}
	}
	listed := map[string]any{}
	for _, key := range []string{"FAIL_TO_PASS", "PASS_TO_PASS"} {
		names, list := []string{}, instance.Get(key)
		if list.String() != "" && json.Unmarshal([]byte(list.String()), &names) != nil {
			return fmt.Errorf("its %s is not a list of names", key)
		}
		if listed[key] = names; key == "FAIL_TO_PASS" && len(names) == 0 {
			return fmt.Errorf("its %s names no test, so doing nothing would resolve it", key)
		}
	}
	d.Prompt, d.Tags = field("problem_statement"), slices.DeleteFunc([]string{field("repo")}, func(tag string) bool { return tag == "" })
	d.Image = &experiment.Image{Name: cmp.Or(field("image"), field("docker_image")), Workspace: "/testbed", User: "root", Writable: true}
	if d.Image.Name == "" {
		d.Image.Name = "swebench/sweb.eval.x86_64." + strings.ReplaceAll(strings.ToLower(d.id), "__", "_1776_") + ":latest"
	}
	if strings.Contains(d.Image.Name, "sweb.eval.") {
		d.Image.Env = map[string]string{"PATH": swePath}
	}
	if fix := field("patch"); fix != "" {
		d.Solution = &experiment.Solution{Run: "git apply --whitespace=nowarn " + sweDir + "/fix.patch && rm -r " + sweDir}
		d.files = append(d.files, tree.Text(path.Join(experiment.SolutionDir, sweDir, "fix.patch"), ended(fix)))
	}
	hidden := func(name, text string) {
		d.files = append(d.files, tree.Text(path.Join(experiment.HiddenDir, sweDir, name), text))
	}
	hidden("test.patch", ended(field("test_patch")))
	restore, tests := patched(field("test_patch"))
	if listed["runner"], listed["arguments"] = sweRunner(field("repo"), tests); listed["runner"] == "" {
		d.todo("tests", "Apply %s/test.patch, which changes no Python, and run these tests: %s", sweDir, instance.Get("FAIL_TO_PASS"))
		return nil
	}
	// A conftest.py alone can pass every test, unless the fix itself needs one.
	if fixed, _ := patched(field("patch")); !slices.ContainsFunc(fixed, func(name string) bool { return path.Base(name) == "conftest.py" }) {
		restore = append(restore, "**/conftest.py")
	}
	data, _ := json.MarshalIndent(listed, "", "  ") // plain data
	hidden("instance.json", string(data)+"\n")
	hidden("grade.py", sweGrader)
	d.Checks = []experiment.Check{{Name: "resolved", Timeout: 3 * experiment.DefaultCheckTimeout, Tests: &experiment.TestsCheck{
		Run: `"$(command -v python || echo python3)" -I ` + sweDir + "/grade.py", Restore: restore,
	}}}
	return nil
}

func ended(text string) string { return strings.TrimSuffix(text, "\n") + "\n" }

// patched returns all the paths that a diff touches, and the Python files among those that it leaves.
func patched(diff string) (all, python []string) {
	for _, m := range regexp.MustCompile(`(?m)^diff --git a/(.+) b/(.+)\n(deleted file)?`).FindAllStringSubmatch(diff, -1) {
		if all = append(all, m[1], m[2]); m[3] == "" && path.Ext(m[2]) == ".py" {
			python = append(python, m[2])
		}
	}
	return slices.Compact(all), python
}

// sweRunner says how a repository's Python runs some files of tests. An instance does not.
func sweRunner(repo string, files []string) (runner string, arguments []string) {
	switch {
	case len(files) == 0:
		return "", nil
	case repo == "sympy/sympy":
		return "sympy", append([]string{"bin/test", "-C", "--verbose"}, files...)
	case repo != "django/django":
		return "pytest", append([]string{"-m", "pytest", "-rA", "-v", "--tb=short", "-p", "no:cacheprovider", "--continue-on-collection-errors"}, files...)
	}
	arguments = []string{"tests/runtests.py", "--verbosity", "2", "--settings=test_sqlite", "--parallel", "1"}
	for _, file := range files {
		arguments = append(arguments, strings.ReplaceAll(strings.TrimSuffix(strings.TrimPrefix(file, "tests/"), ".py"), "/", "."))
	}
	return "django", arguments
}
