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
func (l Limits) addFiles(run *evidence.Run, details []*Trial, trials []*evidence.Trial, tasks []*evidence.Task) {
	var changed []*evidence.Trial
	var whose []*Trial
	var generated []string
	for i, t := range trials {
		if t == nil {
			continue
		}
		if slices.Contains(t.Cut, evidence.ChangesFile) {
			details[i].Gaps["files"] = "The changes passed their limit, and the largest files were not kept."
		}
		if t.Files[evidence.ChangesFile] != "" {
			changed, whose, generated = append(changed, t), append(whose, details[i]), append(generated, tasks[i].Generated...)
		} else if t.Imported != nil {
			details[i].Gaps["files"] = "Its workspace was not recorded."
		}
	}
	generated = slices.Compact(slices.Sorted(slices.Values(generated)))
	all, err := patch.Read(run.Inputs(), changed, patch.Limits{File: 1 << 20, Trial: 64 * int64(l.Output), Skip: func(name string) bool {
		return tree.Within(name, ".git") || tree.IsCache(name) || experiment.MatchesPath(name, generated)
	}})
	for i, d := range whose {
		if err != nil {
			d.Gaps["files"] = show("The changes cannot be read: "+strings.ReplaceAll(err.Error(), run.Dir, "RUN"), l.Text)
			continue
		}
		room := 4 * l.Output
		for _, f := range first(d, "files", all[i], l.Items) {
			file := l.file(f, room)
			d.Files, room = append(d.Files, file), room-len(file.Diff)
		}
	}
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
