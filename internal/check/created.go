package check

import (
	"context"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/tree"
)

func checkCreated(_ context.Context, g *grader, c experiment.Check) (finding, error) {
	if g.Result == nil {
		return finding{}, errNoResult
	}
	var made []string
	for e, err := range g.Result.Walk(func(name string) bool { return name == ".git" }) {
		if err != nil {
			return finding{}, err
		}
		if _, given := g.Start[e.Path]; !given && e.Kind != tree.Dir {
			made = append(made, strings.ReplaceAll(e.Path, "\n", " "))
		}
	}
	slices.Sort(made)
	return g.checkText(strings.Join(made, "\n"), *c.Created, strings.TrimSpace)
}
