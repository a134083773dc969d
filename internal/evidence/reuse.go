package evidence

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// reusesFile lists the runs that have taken trials of this one.
const reusesFile = "reuses.jsonl"

// A Reuse names a run whose trials stand in another. They keep the seals that it gave them.
type Reuse struct {
	Run  string   `json:"run" doc:"Its ID."`
	Path string   `json:"path,omitempty" doc:"Where it was, relative to this run's folder."`
	By   []string `json:"by" doc:"The IDs of the runs that had reused its trials, this one last."`
}

func (r *Run) reuse(id string) *Reuse {
	if i := slices.IndexFunc(r.Reused, func(from Reuse) bool { return from.Run == id }); i >= 0 {
		return &r.Reused[i]
	}
	return nil
}

// admits reports whether a trial that this run sealed may stand in r.
func (r *Run) admits(id string) bool { return id == r.ID || r.reuse(id) != nil }

// Take copies a trial of another run into its slot, with the layers that grading needs. It leaves the grades, which
// other toolchains may have made.
func (r *Run) Take(from *Run, t *Trial) error {
	if !r.admits(t.Run) {
		r.Reused = append(r.Reused, r.countReuse(from, t.Run))
		if err := r.Save(); err != nil {
			return err
		}
	}
	placed := slices.Clone(t.Layers)
	for _, more := range t.ServerLayers {
		placed = append(placed, more...)
	}
	for _, p := range placed {
		if err := r.Inputs().Import(from.Inputs(), p.Layer); err != nil {
			return err
		}
	}
	dir := filepath.Join(r.Staging(), "reused")
	if err := errors.Join(os.RemoveAll(dir), os.CopyFS(dir, os.DirFS(t.Dir)),
		os.RemoveAll(filepath.Join(dir, gradesFile)), os.RemoveAll(filepath.Join(dir, TrialSignatureFile))); err != nil {
		return err
	}
	copied := *t
	copied.Dir, copied.Grades, copied.stored = dir, nil, maps.Clone(t.stored)
	delete(copied.stored, gradesFile)
	if err := copied.SignWith(r.notary); err != nil {
		return err
	}
	return r.Commit(&copied)
}

// countReuse enters r among those that have reused the trials of origin, which from may itself have reused. The list
// is kept with the origin, where all of them find it, and with from, in case the origin goes.
func (r *Run) countReuse(from *Run, origin string) Reuse {
	reuse, keeper := Reuse{Run: origin}, from
	if earlier := from.reuse(origin); earlier != nil {
		reuse.By = slices.Clone(earlier.By)
		if first, err := Open(filepath.Join(from.Dir, earlier.Path)); err == nil && first.ID == origin {
			keeper = first
		}
	}
	here, _ := filepath.Abs(r.Dir) // a path that cannot be told is left out
	there, _ := filepath.Abs(keeper.Dir)
	reuse.Path, _ = filepath.Rel(here, there)

	type line struct {
		Of string `json:"of"`
		By string `json:"by"`
	}
	for _, dir := range slices.Compact([]string{keeper.Dir, from.Dir}) {
		file := filepath.Join(dir, reusesFile)
		_ = readLines(file, func(l line) { // a run that is read-only can still be reused, if not counted
			if l.Of == origin && l.By != r.ID && !slices.Contains(reuse.By, l.By) {
				reuse.By = append(reuse.By, l.By)
			}
		})
		if f, err := openLines(file); err == nil {
			_ = errors.Join(appendLine(f, encode(line{origin, r.ID})), f.Close())
		}
	}
	reuse.By = append(reuse.By, r.ID)
	return reuse
}

func (from Reuse) warning(started []time.Time) string {
	times := fmt.Sprint(len(from.By), " times")
	if len(from.By) == 1 {
		times = "once"
	}
	return fmt.Sprintf("%d of the baseline's trials are reused from a run of %s, and were not interleaved with the candidate's, so any drift since counts as an effect. "+
		"They have been reused %s, counting this run, and each comparison with them shares their luck.",
		len(started), slices.MinFunc(started, time.Time.Compare).Format(time.DateOnly), times)
}
