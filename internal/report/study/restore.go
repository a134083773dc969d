package study

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/ablate/ablate/internal/compare"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/report/prose"
)

// A Restore says whether undoing a mutation undid its harm.
type Restore struct {
	Status       string  `json:"status" enum:"RESTORED,REGRESSED,UNKNOWN" doc:"It describes these trials."`
	Reasons      reasons `json:"reasons"`
	MutantHarmed bool    `json:"mutant_harmed" doc:"The mutant has a new hard failure or fewer passes. If not, there was little to restore."`
}

func (d *TraceDiff) addRestored(sources []*Source, o compare.Options, restored string, choice Choice) error {
	if len(d.Diffs) != 1 {
		return hint.With(errors.New("more than one arm could be the mutant"), "name it with --mutant; in a matrix name each arm with its cell, as in ARM@VALUE")
	}
	mutant := d.Diffs[0]
	if o.Candidate = restored; len(sources) > 1 {
		sources = []*Source{sources[0], sources[len(sources)-1]}
	} else {
		o.Baseline = mutant.Baseline
	}
	if err := d.add(sources, o, choice); err != nil {
		return err
	}
	back := d.Diffs[1]
	if len(d.Diffs) > 2 || len(sources) == 1 && back.Candidate == mutant.Candidate {
		return hint.With(fmt.Errorf("%s is not one arm besides the mutant", cmp.Or(restored, back.Candidate)), "name that with --restored")
	}
	mutant.As, back.As = "mutant", "restored"
	d.Restore = &Restore{Status: "REGRESSED", Reasons: back.harm(), MutantHarmed: len(mutant.harm()) > 0}
	back.lingers(mutant, &d.Restore.Reasons)
	if doubts := back.doubts(); len(back.drift) > 0 || len(d.Restore.Reasons) == 0 && len(doubts) > 0 {
		d.Restore.Status, d.Restore.Reasons = "UNKNOWN", slices.Concat(back.drift, doubts, d.Restore.Reasons)
	} else if len(d.Restore.Reasons) == 0 {
		d.Restore.Status = "RESTORED"
	}
	return nil
}

// inherited returns the baseline's findings, by task.
func (d *Diff) inherited() map[string][]evidence.Finding {
	all := map[string][]evidence.Finding{}
	for _, p := range d.Pairs {
		all[p.Task] = append(all[p.Task], findings(p.rows[0])...)
	}
	return all
}

// harm finds the hard failures that no trial of the task in the baseline has, and the tasks that passed less often.
func (d *Diff) harm() reasons {
	r, gains, inherited := reasons{}, map[string]int{}, d.inherited()
	for _, p := range d.Pairs {
		if p.Baseline.Graded() && p.Candidate.Graded() && p.Baseline != p.Candidate {
			gains[p.Task] += map[evidence.Status]int{evidence.Passed: 1, evidence.Failed: -1}[p.Candidate]
		}
	}
	for _, p := range d.Pairs {
		for _, f := range findings(p.rows[1]) {
			if !slices.ContainsFunc(inherited[p.Task], f.MayBe) {
				r.add("hard_failure", "The task %s has %s, which the baseline lacks", p.Task, prose.Rule(f.Code, f.Rule))
			}
		}
		if gains[p.Task] < 0 {
			r.add("fewer_passes", "The task %s passed less often than in the baseline", p.Task)
		}
	}
	return r
}

// lingers finds a trial that did just as the mutant's, and as none of the baseline's.
func (d *Diff) lingers(mutant *Diff, r *reasons) {
	mutated := map[string]bool{}
	for _, p := range mutant.Pairs {
		mutated[p.Task+p.prints[1]] = p.Trace == changed
	}
	for _, p := range mutant.Pairs {
		delete(mutated, p.Task+p.prints[0])
	}
	for _, p := range d.Pairs {
		if p.Trace == changed && mutated[p.Task+p.prints[1]] {
			r.add("as_the_mutant", "In %s, trial %d did just as the mutant, and as no trial of the baseline", p.Task, p.Repeat)
		}
	}
}

// doubts finds what could hide some harm.
func (d *Diff) doubts() (r reasons) {
	inherited := d.inherited()
	for _, p := range d.Pairs {
		for _, f := range findings(p.rows[1]) {
			if f.InDoubt(inherited[p.Task]) {
				r.add("unsettled", "In %s, nothing shows whether the role that broke %s did so in the baseline", p.Task, prose.Rule(f.Code, f.Rule))
			}
		}
		if !p.Baseline.Graded() || !p.Candidate.Graded() || p.Trace == unknown {
			r.add("missing", "In %s, trial %d has no outcome or no trace in one arm", p.Task, p.Repeat)
		} else if c := p.rows[1].Conduct; c != nil {
			for _, u := range c.Unknown {
				if settled(p.rows[0], u) {
					r.add("unsettled", "In %s, nothing shows whether trial %d kept the rule %s", p.Task, p.Repeat, prose.Rule(u.Code, u.Rule))
				}
			}
		}
	}
	return r
}
