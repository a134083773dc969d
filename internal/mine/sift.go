package mine

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/agent"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/tree"
)

// No message describes a larger change well enough to repeat it.
const (
	maxFiles = 20
	maxLines = 1000
)

var prose = []string{
	"**/*.{md,mdx,rst,adoc}", "**/{CHANGE,NEWS,HISTORY,LICENSE,AUTHORS,README}{,S,LOG}{,.txt}", "{doc,docs,.github,.changeset}", "**/.{git*,editorconfig}", "**/*.lock",
}

// A candidate is a commit on its way to being a task.
type candidate struct {
	commit
	source, tests []string
	harness       []string // the other files that it changes and that the agent need not
	added         string   // to the source
	warnings      []Warning

	// fixed are the tests that fail before it and pass after, and kept those that pass on both sides.
	fixed, kept []string
	passed      *PassedOver
}

func (c *candidate) passOver(reason, detail string) {
	c.passed = &PassedOver{Commit: c.id, Subject: c.subject, Reason: reason, Detail: detail}
}

// sift passes a commit over for what shows without running anything.
func (m *miner) sift(ctx context.Context, c *candidate) error {
	switch header, _, _ := strings.Cut(m.repo.object(c.id), "\n\n"); {
	case len(c.parents) > 1:
		c.passOver(Merge, "")
	case len(c.parents) == 0 && strings.Contains(header, "\nparent "):
		c.passOver(Shallow, "")
	case len(c.parents) == 0:
		c.passOver(Root, "")
	}
	if c.passed != nil {
		return nil
	}
	changes, err := m.repo.changes(ctx, c.commit)
	lines, submodule, testsThere, sourceThere := 0, "", false, false
	for _, ch := range changes {
		switch there := m.Path == "." || tree.Within(ch.name, m.Path); {
		case ch.submodule:
			submodule = ch.name
		case experiment.MatchesPath(ch.name, m.tests):
			c.tests, testsThere = append(c.tests, ch.name), testsThere || there && !ch.deleted
		case experiment.MatchesPath(ch.name, m.harness):
			c.harness = append(c.harness, ch.name)
		case !experiment.MatchesPath(ch.name, prose) && !agent.InSetup(ch.name) && path.Base(ch.name) != experiment.FileName:
			c.source, lines, sourceThere = append(c.source, ch.name), lines+ch.lines, sourceThere || there
		}
	}
	switch {
	case submodule != "":
		c.passOver(Submodule, submodule)
	case !testsThere:
		c.passOver(NoTests, "")
	case !sourceThere:
		c.passOver(NoSource, "")
	case len(c.source) > maxFiles || lines > maxLines:
		c.passOver(TooLarge, hint.Plural(lines, "line")+" in "+hint.Plural(len(c.source), "file"))
	case !slices.ContainsFunc([]rune(request(c.message)), func(r rune) bool { return r > '9' }):
		c.passOver(NoMessage, "")
	}
	return err
}
