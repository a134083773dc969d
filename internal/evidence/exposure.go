package evidence

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/ablate/ablate/internal/experiment"
)

// An Exposure is what some trials' requests show of their conditions: each model, and each set of tools on offer.
type Exposure struct {
	models []string
	tools  [][]string
}

// Add takes in a trial.
func (e *Exposure) Add(s *Seal) {
	for _, model := range s.Models {
		if !slices.Contains(e.models, model) {
			e.models = append(e.models, model)
		}
	}
	if len(s.Models) > 0 && !e.has(s.Offered) {
		e.tools = append(e.tools, s.Offered)
	}
}

func (e *Exposure) has(tools []string) bool {
	return slices.ContainsFunc(e.tools, func(other []string) bool { return slices.Equal(other, tools) })
}

func without(names, others []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(others, name) })
}

// Undeclared says how a candidate's trials differ from its baseline's in a way that the experiment does not declare,
// or returns "". The effect of that could not be told from the change's.
func Undeclared(arm, baseline *Arm, ours, theirs *Exposure) string {
	if difference := beyond(arm, baseline, ours, theirs); difference != "" {
		return difference
	}
	return beyond(baseline, arm, theirs, ours)
}

// beyond names a model or a set of tools that one arm had and the other never did, though the two should be alike.
func beyond(a, b *Arm, ours, theirs *Exposure) string {
	if len(ours.models) == 0 || len(theirs.models) == 0 || a.Agent.Name != b.Agent.Name ||
		Hash(a.Model, a.Provider, a.Auth, a.Script == nil) != Hash(b.Model, b.Provider, b.Auth, b.Script == nil) {
		return ""
	}
	declared := slices.Concat(a.Differs, b.Differs)
	const mend = "; if that is part of the change, give the arm differs: [%s]"
	if extra := without(ours.models, theirs.models); len(extra) > 0 {
		if slices.Contains(declared, experiment.DiffersInModel) {
			return "" // and another model may be given other tools
		}
		return fmt.Sprintf("%s ran on the model %s, and %s on %s"+mend,
			a.ID, strings.Join(extra, " and "), b.ID, strings.Join(theirs.models, " and "), experiment.DiffersInModel)
	}
	i := slices.IndexFunc(ours.tools, func(tools []string) bool { return !theirs.has(tools) })
	if i < 0 || a.Agent != b.Agent || a.AgentFiles != b.AgentFiles || slices.Contains(declared, experiment.DiffersInTools) {
		return ""
	}
	// Tasks may differ in their tools, so the nearest set shows the difference best.
	distance := func(tools []string) int {
		return len(without(tools, ours.tools[i])) + len(without(ours.tools[i], tools))
	}
	nearest := slices.MinFunc(theirs.tools, func(x, y []string) int { return distance(x) - distance(y) })
	var parts []string
	for _, side := range []struct {
		id    string
		tools []string
	}{{a.ID, without(ours.tools[i], nearest)}, {b.ID, without(nearest, ours.tools[i])}} {
		if len(side.tools) > 0 {
			parts = append(parts, fmt.Sprintf("only %s offered %s", side.id, strings.Join(side.tools[:min(len(side.tools), 6)], ", ")))
		}
	}
	return fmt.Sprintf("the tools differ: %s"+mend, strings.Join(parts, ", and "), experiment.DiffersInTools)
}

// served lists the models that answered.
func (e *Exposure) served() (models []string) {
	for _, model := range e.models {
		if _, served, ok := strings.Cut(model, ServedAs); ok {
			model = served
		}
		models = append(models, model)
	}
	return slices.Compact(slices.Sorted(slices.Values(models)))
}

// snapshot matches the end of a model's name that only says which release of it is meant.
var snapshot = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`([-@:](\d{3,}|\d\d-\d\d|latest)|-0)+$`) })

// swapped returns a model that was asked for, and another that answered in its place, if there is one.
func (e *Exposure) swapped() (asked, served string) {
	family := func(model string) string { return snapshot().ReplaceAllString(strings.ToLower(path.Base(model)), "") }
	for _, model := range e.models {
		if asked, served, ok := strings.Cut(model, ServedAs); ok && family(asked) != family(served) {
			return asked, served
		}
	}
	return "", ""
}
