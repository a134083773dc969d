package plan

import (
	"path"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
)

// watch returns what must be observed for a contract to judge a task. Either may be nil.
func watch(c *experiment.Contract, task *experiment.Case) *evidence.Watch {
	if c == nil {
		return nil
	}
	w := &evidence.Watch{Main: c.MainRole(), Secrets: c.Rules.Secrets}
	for _, r := range c.Roles {
		w.Roles = append(w.Roles, evidence.WatchedRole{ID: r.ID, Names: r.Names(), Path: r.Path})
	}
	for _, a := range c.Rules.Artifacts {
		w.Files = append(w.Files, a.Path)
	}
	for _, j := range c.Rules.Joins {
		w.Files = append(w.Files, j.Artifact)
	}
	for _, f := range c.Rules.StatusFiles {
		w.Files = append(w.Files, f.Path)
	}
	for _, s := range c.Rules.States {
		w.Files, w.States = append(w.Files, s.Path), append(w.States, s.Path)
	}
	for _, pattern := range c.CommandPolicy.ForbiddenPaths {
		if path.IsAbs(pattern) || strings.HasPrefix(pattern, "~") {
			w.Outside = append(w.Outside, pattern)
		}
	}
	if task != nil {
		if w.Restart = task.Restart; w.Restart != nil && w.Restart.After != "" {
			w.Files = append(w.Files, w.Restart.After)
		}
		if p := task.Probe; p != nil {
			w.Source, w.Payload = p.Source, p.Payload
		}
	}
	for _, name := range c.CommandPolicy.ForbiddenExecutables {
		if path.Base(name) == name && !strings.ContainsAny(name, "*?") {
			w.Stubs = append(w.Stubs, name)
		}
	}
	for _, list := range []*[]string{&w.Files, &w.States, &w.Stubs} {
		*list = slices.Compact(slices.Sorted(slices.Values(*list)))
	}
	return w
}
