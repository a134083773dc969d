package mutation

import (
	"fmt"
	"path"
	"strings"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/runner/plan"
	"github.com/ablate/ablate/internal/tree"
)

// Apply makes the edits in a plan of one arm. That has its own copy of every file, so the user's stay as they are.
func (m Mutation) Apply(d *plan.Draft) error {
	arm := &d.Arms[0]
	for _, edit := range m.Edits {
		layers := []*evidence.Layer{&arm.Home}
		name, inHome := strings.CutPrefix(edit.File, "~/")
		if !inHome {
			layers = []*evidence.Layer{&arm.Context, &arm.AgentFiles}
			for i := range d.Tasks {
				layers = append(layers, &d.Tasks[i].Workspace)
			}
		}
		var found, changed bool
		for _, l := range layers {
			was := *l
			there, err := edit.apply(d, l, path.Clean(name))
			if err != nil {
				return err
			}
			found, changed = found || there, changed || *l != was
		}
		if !found {
			return hint.With(fmt.Errorf("the mutation %s edits %s, which the arm %s does not get", m.ID, edit.File, arm.ID),
				"give its path in the workspace, or after ~/ in the home folder; `ablate preflight --json` has those of an arm's pieces")
		} else if !changed {
			return hint.With(fmt.Errorf("the mutation %s leaves %s as it is", m.ID, edit.File), "see that the file holds the text to replace, exactly")
		}
	}
	for i := range d.Tasks {
		d.Tasks[i].Hash = evidence.Hash(d.Tasks[i].Hash, d.Tasks[i].Workspace)
	}
	arm.Hash = evidence.Hash(arm.Hash, arm.Setting, m.Edits)
	return nil
}

// apply replaces a layer if the edit changes a file in it.
func (e Edit) apply(d *plan.Draft, l *evidence.Layer, name string) (found bool, err error) {
	var old strings.Builder
	for entry, err := range d.Store.Read(*l, d.Secrets) {
		if err == nil && entry.Path == name && entry.Kind == tree.File {
			found, err = true, entry.WriteTo(&old)
		}
		if err != nil {
			return false, err
		}
	}
	text := e.edited(old.String())
	if !found || text == old.String() && !e.Remove {
		return found, nil
	}
	*l, err = d.Store.Put(tree.Edit(d.Store.Read(*l, d.Secrets), func(entry *tree.Entry) bool {
		if entry.Path != name {
			return true
		}
		mode := entry.Mode
		*entry = tree.Text(name, text)
		entry.Mode = mode
		return !e.Remove
	}), evidence.Plain, d.Secrets)
	return true, err
}

func (e Edit) edited(text string) string {
	switch {
	case e.Replace != "":
		return strings.ReplaceAll(text, e.Replace, *e.With)
	case e.With != nil:
		return *e.With
	}
	return strings.TrimSuffix(text, "\n") + "\n" + strings.TrimSuffix(e.Append, "\n") + "\n"
}
