package mine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/tree"
)

const listFile = experiment.HiddenDir + "/.ablate-must-pass.txt"

// name is the task's id.
func (c *candidate) name() string {
	subject, _, _ := strings.Cut(request(c.message), "\n")
	words := regexp.MustCompile(`[a-z0-9]+`).FindAllString(strings.ToLower(subject), 5)
	name := strings.Join(append([]string{c.id[:8]}, words...), "-")
	return name[:min(len(name), 60)]
}

// write makes the task's folder in parent. The files of the commits stay in git.
func (m *miner) write(ctx context.Context, c *candidate, parent, repo string) (dir string, _ error) {
	files, err := m.repo.files(ctx, c.parents[0])
	if err != nil {
		return "", err
	}
	setup := m.exp.Mine.Setup
	if setup.Run == "" {
		setup = m.project.Setup(files, m.newest, m.Test)
	}
	var y yamlText
	y.comment(fmt.Sprintf("Mined from commit %.12s of %s.", c.id, c.date))
	tags := []string{"mined"}
	for _, w := range c.warnings {
		y.comment("Warning: " + w.Detail + ".")
		tags = append(tags, w.Kind)
	}
	if c.warnings == nil {
		tags = append(tags, "no_warning")
	}
	y.line(0, "tags: [%s]", strings.Join(tags, ", "))
	y.line(0, "workspace: {git: %s, ref: %q}", strconv.Quote(repo), c.parents[0])
	y.line(0, "commit:")
	y.text(1, "ref", c.id)
	y.list(1, "test_files", slices.Concat(c.tests, c.harness))
	if setup.Run != "" {
		y.line(0, "setup:")
		y.list(1, "inputs", setup.Inputs)
		y.text(1, "run", setup.Run)
		y.text(1, "then", setup.Then)
	}
	y.line(0, "checks:")
	y.line(1, "- name: tests")
	if m.Timeout > 0 {
		y.text(2, "timeout", m.Timeout.String())
	}
	y.line(2, "tests:")
	y.text(3, "run", m.project.Named(m.Test, files))
	contents := map[string]string{"prompt.md": prompt(c.commit)}
	if c.fixed != nil {
		y.text(3, "must_pass", listFile)
		contents[listFile] = strings.Join(slices.Concat([]string{"# These fail before the change."}, c.fixed, []string{"", "# These pass before it too."}, c.kept, []string{""}), "\n")
	}
	y.list(3, "restore", slices.Concat(m.tests, m.harness))
	contents[experiment.TaskFileName] = y.String()

	// A folder that is there is whole, since tasks/* passes over one that starts with a dot.
	dir = filepath.Join(parent, c.name())
	draft := filepath.Join(parent, "."+c.name())
	defer tree.Remove(draft) //nolint:errcheck // it is gone unless there is an error already
	for name, text := range contents {
		file := filepath.Join(draft, name)
		if err := tree.WriteFile(file, []byte(text)); err != nil {
			return "", err
		}
	}
	if err = os.Rename(draft, dir); errors.Is(err, os.ErrExist) {
		err = fmt.Errorf("%s is there already, and is not this commit's task", dir)
	}
	return dir, err
}

// A yamlText is a file for people to read and edit, which a marshaller could give no comments.
type yamlText struct{ strings.Builder }

func (y *yamlText) line(depth int, format string, args ...any) {
	fmt.Fprintf(y, strings.Repeat("  ", depth)+format+"\n", args...)
}

func (y *yamlText) comment(text string) {
	y.line(0, "# %s", regexp.MustCompile(`[\pC\p{Zl}\p{Zp}]`).ReplaceAllString(text, " "))
}

func (y *yamlText) text(depth int, key, value string) {
	switch {
	case value == "":
	case strings.ContainsAny(value, "\n\"\\") && value == strings.TrimSpace(value) && !regexp.MustCompile(`[^\n -~]`).MatchString(value):
		y.line(depth, "%s: |-", key)
		for line := range strings.SplitSeq(value, "\n") {
			y.line(depth+1, "%s", line)
		}
	default:
		y.line(depth, "%s: %q", key, value)
	}
}

func (y *yamlText) list(depth int, key string, values []string) {
	if len(values) > 0 {
		y.line(depth, "%s:", key)
	}
	for _, value := range values {
		y.line(depth+1, "- %q", value)
	}
}
