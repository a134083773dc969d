package audit

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/attest"
	"github.com/ablate/ablate/internal/compare"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/gate"
	"github.com/ablate/ablate/internal/hint"
)

// An Attempt is the gate's decision on one comparison: that of a run of two arms, or of two runs of one.
type Attempt struct {
	Runs []string
	*gate.Result
}

// Attempts gates the request's runs one at a time. Those of a single arm are taken two by two, the baseline first.
func Attempts(q gate.Request) (all []Attempt, _ error) {
	for rest := expand(q.Runs); len(rest) > 0; rest = rest[len(q.Runs):] {
		run, err := evidence.Open(rest[0])
		if err != nil {
			return nil, err
		}
		if q.Runs = rest[:1]; len(run.Plan.Arms) == 1 {
			if len(rest) == 1 {
				return nil, hint.With(fmt.Errorf("%s has one arm, and no run follows it to compare with", rest[0]), "name runs of two arms, or an even number of runs of one")
			}
			q.Runs = rest[:2]
		}
		result, err := gate.Decide(q)
		switch {
		case err != nil:
			return nil, err
		case result.Comparison == nil:
			return nil, hint.With(fmt.Errorf("%s: %s", hint.Some(q.Runs, 2), result.Rules[0].Why), "%s", result.Rules[0].Mend)
		case len(result.Comparison.Comparisons) != 1:
			return nil, hint.With(fmt.Errorf("%s has %d comparisons, and an audit takes one", rest[0], len(result.Comparison.Comparisons)), "choose it with --candidate ARM")
		}
		all = append(all, Attempt{q.Runs, result})
	}
	return all, nil
}

// expand puts in place of a folder of runs those that it holds.
func expand(dirs []string) (runs []string) {
	isRun := func(dir string) bool {
		_, err := os.Stat(filepath.Join(dir, evidence.ManifestFile))
		return err == nil
	}
	for _, dir := range dirs {
		entries, _ := os.ReadDir(dir) // to open it will say what is wrong
		inner := names(entries, func(e os.DirEntry) string { return filepath.Join(dir, e.Name()) })
		if inner = slices.DeleteFunc(inner, func(d string) bool { return !isRun(d) }); isRun(dir) || len(inner) == 0 {
			inner = []string{dir}
		}
		runs = append(runs, inner...)
	}
	return runs
}

// Name is that of its runs.
func (a Attempt) Name() string { return strings.Join(a.Runs, " with ") }

func (a Attempt) comparison() *compare.Comparison { return &a.Comparison.Comparisons[0] }

// arms returns the baseline and the candidate.
func (a Attempt) arms() (sides [2]evidence.TableArm) {
	for i, id := range []string{a.comparison().Baseline, a.comparison().Candidate} {
		sides[i] = a.Table.Arms[slices.IndexFunc(a.Table.Arms, func(arm evidence.TableArm) bool { return arm.ID == id })]
	}
	return sides
}

// rows returns the trials of each that were due.
func (a Attempt) rows() (sides [2][]*evidence.Row) {
	arms := a.arms()
	for i, row := range a.Table.Rows {
		for side, arm := range arms {
			if row.Arm == arm.ID && row.Reason != evidence.ReasonStoppedEarly {
				sides[side] = append(sides[side], &a.Table.Rows[i])
			}
		}
	}
	return sides
}

// pairs returns the repeats that both arms have an outcome for.
func (a Attempt) pairs() (pairs [][2]*evidence.Row) {
	sides, baseline := a.rows(), map[evidence.Slot]*evidence.Row{}
	for _, row := range sides[0] {
		baseline[evidence.Slot{Task: row.Task, Repeat: row.Repeat}] = row
	}
	for _, row := range sides[1] {
		if other := baseline[evidence.Slot{Task: row.Task, Repeat: row.Repeat}]; other != nil && other.Status.Graded() && row.Status.Graded() {
			pairs = append(pairs, [2]*evidence.Row{other, row})
		}
	}
	return pairs
}

// aa reports whether the arms have one set-up.
func (a Attempt) aa() bool {
	arms := a.arms()
	return a.Table.Origin != evidence.Imported && arms[0].Footing.Hash() == arms[1].Footing.Hash()
}

// requireAA returns an error unless they have.
func (a Attempt) requireAA() error {
	if a.aa() {
		return nil
	}
	return hint.With(fmt.Errorf("%s is no A/A run: its arms differ", a.Name()), "give both arms the same settings, or run one arm twice with --arm")
}

// vouched reports whether it is live, and signed by a trusted observer that is qualified.
func (a Attempt) vouched() bool {
	return a.Table.Origin == evidence.Live && !a.Applies("upstream") &&
		!slices.ContainsFunc(a.Evidence, func(s *attest.Standing) bool { return !s.Trusted || !s.Qualified })
}

// conditions returns all that must be the same for two attempts to be repeats.
func (a Attempt) conditions() map[string]string {
	all := map[string]string{"number of trials": fmt.Sprint(len(a.Table.Rows)), "origin": string(a.Table.Origin)}
	for _, arm := range a.arms() {
		all["set-up"] += arm.Footing.Hash()
		for _, term := range arm.Footing.Terms() {
			all[term.Name] += term.Value + "\n"
		}
	}
	return all
}

// drift names the attempts that are no repeats of the first.
func drift(attempts []Attempt) (faults []string) {
	first := attempts[0].conditions()
	for _, a := range attempts[1:] {
		own := a.conditions()
		maps.DeleteFunc(own, func(name, value string) bool { return first[name] == value })
		if len(own) > 0 {
			faults = append(faults, fmt.Sprintf("%s (%s)", a.Name(), hint.Some(slices.Sorted(maps.Keys(own)), 3)))
		}
	}
	return faults
}

// duplicates names those that share trials with another. A run is known by its ID, whatever its folder is called.
func duplicates(attempts []Attempt) (faults []string) {
	seen := map[string]bool{}
	for _, a := range attempts {
		again := a.Table.Reused > 0
		for _, s := range a.Evidence {
			again, seen[s.Run] = again || seen[s.Run], true
		}
		if again {
			faults = append(faults, a.Name())
		}
	}
	return faults
}

// those names the attempts of which something is true.
func those(attempts []Attempt, is func(Attempt) bool) []string {
	return names(slices.DeleteFunc(slices.Clone(attempts), func(a Attempt) bool { return !is(a) }), Attempt.Name)
}

// tellVouched adds the check that evidence must meet to say anything of real runs.
func (r *Report) tellVouched(attempts []Attempt) {
	r.none("evidence", those(attempts, func(a Attempt) bool { return !a.vouched() }), Open, "Each attempt is live, and signed by a qualified observer",
		"These are not live from a listed upstream, or not signed by a trusted and qualified observer")
}
