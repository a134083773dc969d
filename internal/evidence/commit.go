package evidence

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
)

// Staging returns the folder in which to record trials, so that Commit need only rename them.
func (r *Run) Staging() string { return filepath.Join(r.Dir, stagingDir) }

// Trial returns the trial that stands in a planned slot. It returns nil if there is none, or only one that ran on
// other inputs, or that started from another trial than now stands in its parent's slot.
func (r *Run) Trial(p Planned) (*Trial, error) {
	t, err := r.open(filepath.Join(r.Dir, trialsDir, p.Slot.path()))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case !r.admits(t.Run) || t.Slot != p.Slot:
		return nil, fmt.Errorf("%s: %w: its seal is for another run or slot", t.Dir, ErrDamaged)
	case t.TaskHash != p.Task.Hash || t.ArmHash != p.Arm.Hash:
		return nil, nil
	case p.Parent != nil:
		if parent, err := r.Trial(*p.Parent); !t.ChildOf(parent) {
			return nil, err
		}
	}
	return t, nil
}

// open reads one of the run's trials, and checks any signature that it must have.
func (r *Run) open(dir string) (*Trial, error) {
	t, err := OpenTrial(dir)
	if err == nil && r.Checker != nil {
		t.notary, err = r.notary, r.Checker.Check(t)
	}
	return t, err
}

// Attempts counts the attempts that a slot has had.
func (r *Run) Attempts(s Slot) int {
	earlier, _ := os.ReadDir(filepath.Join(r.Dir, attemptsDir, s.path()))
	if _, err := os.Stat(filepath.Join(r.Dir, trialsDir, s.path())); err == nil {
		return len(earlier) + 1
	}
	return len(earlier)
}

// Commit moves a sealed trial from the staging folder into the run. It takes its slot, unless the run stopped it
// before its end. What stood there is kept among the attempts. Calls for one slot must not overlap.
func (r *Run) Commit(t *Trial) error {
	if !r.admits(t.Run) {
		return fmt.Errorf("%s is a trial of another run", t.Dir)
	}
	slot := filepath.Join(r.Dir, trialsDir, t.path())
	if _, err := os.Lstat(slot); err == nil {
		if _, err := r.retire(slot, t.Slot); err != nil {
			return err
		}
	}
	var err error
	if t.Status == NotRun && t.Imported == nil {
		slot, err = r.retire(t.Dir, t.Slot)
	} else {
		err = move(t.Dir, slot)
	}
	if err == nil {
		t.Dir = slot
	}
	return err
}

// retire moves a trial's folder to the first free number among its slot's attempts.
func (r *Run) retire(dir string, s Slot) (string, error) {
	for n := 1; ; n++ {
		to := filepath.Join(r.Dir, attemptsDir, s.path(), strconv.Itoa(n))
		if _, err := os.Lstat(to); err != nil {
			return to, move(dir, to)
		}
	}
}

func move(from, to string) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}
	return os.Rename(from, to)
}

// Staged returns, oldest first, the trials that were sealed but not yet committed when the last process died.
func (r *Run) Staged() []*Trial {
	entries, _ := os.ReadDir(r.Staging())
	var found []*Trial
	for _, entry := range entries {
		t, err := OpenTrial(filepath.Join(r.Staging(), entry.Name()))
		if err == nil && t.Run == r.ID && t.Verify() == nil {
			found = append(found, t)
		}
	}
	slices.SortFunc(found, func(a, b *Trial) int { return a.Started.Compare(b.Started) })
	return found
}

// adopt commits them, in a run that is not signed.
func (r *Run) adopt() error {
	for _, t := range r.Staged() {
		if err := r.Commit(t); err != nil {
			return err
		}
	}
	return nil
}
