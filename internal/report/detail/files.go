package detail

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/evidence/patch"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/tree"
)

// A File is one that the agent changed.
type File struct {
	Path    string `json:"path"`
	Change  string `json:"change"` // in words
	Diff    string `json:"diff,omitempty"`
	Added   int    `json:"added"`
	Removed int    `json:"removed"`
}

// addFiles gives the trials their diffs. A run whose layers are gone still has all the rest to show.
func (r *Reader) addFiles(details []*Trial, trials []*evidence.Trial, tasks []*evidence.Task) {
	var changed []*evidence.Trial
	var whose []*Trial
	var generated []string
	l, paid := r.Limits, map[evidence.Layer]bool{}
	for i, t := range trials {
		if t == nil {
			continue
		}
		if slices.Contains(t.Cut, evidence.ChangesFile) || t.Reason == evidence.ReasonWorkspaceLimit {
			details[i].Gaps["files"] = "The changes passed their limit, and the largest files were not kept."
		}
		switch {
		case t.Imported != nil:
			details[i].Gaps["files"] = "Its workspace was not recorded."
		case t.Files[evidence.ChangesFile] == "":
		case r.afford(t, paid):
			changed, whose, generated = append(changed, t), append(whose, details[i]), append(generated, tasks[i].Generated...)
		default:
			details[i].Gaps["files"] = "The workspaces are too large for this file to have every trial's changes. ablate view shows them."
		}
	}
	generated = slices.Compact(slices.Sorted(slices.Values(generated)))
	all, err := patch.Read(r.Run.Inputs(), changed, patch.Limits{File: 1 << 20, Trial: 64 * int64(l.Output), Skip: func(name string) bool {
		return tree.Within(name, ".git") || tree.IsCache(name) || experiment.MatchesPath(name, generated)
	}})
	for i, d := range whose {
		if err != nil {
			d.Gaps["files"] = r.unreadable("The changes", err)
			continue
		}
		room := 4 * l.Output
		for _, f := range first(d, "files", all[i], l.Items) {
			file := l.file(f, room)
			d.Files, room = append(d.Files, file), room-len(file.Diff)
		}
	}
}

// afford reports whether a trial's workspace may be read, and counts those of its layers that are not yet paid for.
func (r *Reader) afford(t *evidence.Trial, paid map[evidence.Layer]bool) bool {
	spent := r.Workspaces <= 0
	for _, placed := range t.Layers {
		if placed.Area == "workspace" && !paid[placed.Layer] {
			if spent {
				return false
			}
			r.Workspaces, paid[placed.Layer] = r.Workspaces-r.Run.Inputs().Size(placed.Layer), true
		}
	}
	return true
}

func (l Limits) file(f patch.File, room int) File {
	file := File{Path: show(f.Path, maxName), Change: "changed"}
	switch {
	case f.Old == nil:
		file.Change = "added"
	case f.New == nil:
		file.Change = "removed"
	case f.Old.Mode != f.New.Mode && !f.Old.Link && !f.New.Link:
		file.Change = fmt.Sprintf("mode %o to %o", f.Old.Mode, f.New.Mode)
	}
	switch {
	case f.Unread() || room <= 0:
		file.Change += ", too much to show"
	case f.Binary():
		file.Change += ", binary"
	default:
		if f.New != nil && f.New.Link {
			file.Change += ", a link"
		}
		hunks := f.Hunks()
		file.Diff, file.Added, file.Removed = show(hunks, l.Output), strings.Count(hunks, "\n+"), strings.Count(hunks, "\n-")
	}
	return file
}
