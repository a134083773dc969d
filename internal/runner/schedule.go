package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/gateway"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/trial"
)

const (
	// retries is how often a trial that ended in an error is run again.
	retries = 2
	// After so many trials in a row have ended in errors, something is broken that trying on will not mend.
	errorsInARow = 10

	// Where the provider does not say when a quota is renewed, it is asked at growing intervals.
	firstQuotaWait, longestQuotaWait = 5 * time.Second, 15 * time.Minute
)

// A scheduler hands the jobs to its workers in order, and commits what they bring back.
type scheduler struct {
	*runner
	purse *purse
	// execute is all that the scheduler knows of where and how a trial runs.
	execute func(context.Context, trial.Spec, gateway.Budget) (*evidence.Trial, *gateway.Stop, error)
	commit  func(*evidence.Trial) error

	resetting sync.Mutex // held by a trial that has a remote server to itself

	mu        sync.Mutex
	waiting   []job
	unsettled map[evidence.Slot]bool // the jobs of the batch that are waiting or in progress
	settled   sync.Cond
	done      int
	stop      string // the reason for which no further trial starts
	cause     error
	errors    int // in a row
	quotaEnds time.Time
	quotaWait time.Duration
}

func newScheduler(r *runner) (*scheduler, error) {
	p, _, err := openPurse(r.run, r.draft.Budget, nil)
	if err != nil {
		return nil, err
	}
	r.work.table = roundsOf(r.run)
	s := &scheduler{runner: r, purse: p, commit: r.run.Commit}
	if r.site != nil { // as it is where there is anything to do
		s.execute = r.site.Run
	}
	return s, nil
}

// drain returns why it did not get through all the jobs, or nil.
func (s *scheduler) drain(ctx context.Context) error {
	s.Progress.Begin(s.work.total, s.work.total-len(s.work.todo), s.status)
	due := 0
	for todo := slices.Clone(s.work.todo); len(todo) > 0; {
		n := s.work.batch(todo)
		s.waiting, todo, due = todo[:n], todo[n:], due+n
		s.unsettled, s.settled.L = map[evidence.Slot]bool{}, &s.mu
		for _, j := range s.waiting {
			s.unsettled[j.Slot] = true
		}
		var workers sync.WaitGroup
		for range min(s.Jobs, n) {
			workers.Go(func() {
				for j, ok := s.take(); ok; j, ok = s.take() {
					if err := s.do(ctx, j); err != nil {
						s.halt(evidence.ReasonAborted, err)
					}
					s.settle(j)
				}
			})
		}
		if workers.Wait(); s.done < due {
			continue // with only what costs nothing, if even that
		}
		if wanted, err := s.work.prune(todo); err != nil {
			s.halt(evidence.ReasonAborted, err)
		} else {
			todo = wanted
		}
	}
	switch {
	case s.done == due:
		s.stop, s.cause = "", nil
	case ctx.Err() != nil:
		s.stop, s.cause = evidence.ReasonInterrupted, ctx.Err()
	}
	return s.cause
}

func (s *scheduler) status() Status {
	status := Status{Spend: s.purse.tally().Spend}
	if s.host != nil {
		status.WaitingUntil = s.host.Throttle.Until()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.quotaEnds.After(time.Now()) {
		status.WaitingUntil = s.quotaEnds
	}
	return status
}

// take returns the next job that need not wait for its parent. After a stop it returns only those that cost nothing.
// A parent is scheduled before its child, so where all that are left must wait, some parent is in progress.
func (s *scheduler) take() (job, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.waiting) > 0 {
		i := slices.IndexFunc(s.waiting, func(j job) bool { return j.Parent == nil || !s.unsettled[j.Parent.Slot] })
		// What runs ahead of an unfinished round is wasted if the budget then ends the run.
		if i < 0 || s.waiting[i].Slot.Repeat > s.waiting[0].Slot.Repeat && s.draft.Budget != (experiment.Budget{}) {
			s.settled.Wait()
			continue
		}
		j := s.waiting[i]
		copy(s.waiting[1:], s.waiting[:i])
		if s.waiting = s.waiting[1:]; s.stop == "" || s.stop == evidence.ReasonBudget && j.free() {
			return j, true
		}
		delete(s.unsettled, j.Slot)
		s.settled.Broadcast()
	}
	return job{}, false
}

// settle lets the children of a job be taken.
func (s *scheduler) settle(j job) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.unsettled, j.Slot)
	s.settled.Broadcast()
}

// halt lets the trials in progress end, and starts no other. The first cause stands, unless that was only the budget.
func (s *scheduler) halt(reason string, cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stop == "" || s.stop == evidence.ReasonBudget && reason != s.stop {
		s.stop, s.cause = reason, cause
	}
}

// do runs one job to its end, with its retries, or until the run stops.
func (s *scheduler) do(ctx context.Context, j job) error {
	if ctx.Err() != nil {
		return nil
	}
	if j.free() {
		row, err := revisit(s.run, j.Planned, s.Progress, func(t *evidence.Trial) (err error) {
			if j.search {
				err = trial.Search(t, j.Arm, s.starts[startKey{j.Slot.Task, j.Slot.Arm}].pieces)
			}
			if j.grade && err == nil {
				err = s.site.Regrade(ctx, j.Task, j.Arm, t)
			}
			return err
		})
		if err == nil {
			s.count(row)
		}
		return err
	}
	spec, ok, err := s.spec(j)
	if !ok {
		return err
	}
	// A reset for one trial would wipe what another is in the middle of.
	if p := j.Arm.Prepare; p != nil && p.Per == experiment.PerTrial && slices.ContainsFunc(j.Arm.Servers, evidence.Server.Remote) {
		s.resetting.Lock()
		defer s.resetting.Unlock()
	}
	for failures := 0; ; {
		if !s.mayStart(ctx) {
			return nil
		}
		s.Progress.Started(j.Slot)
		spec.Attempt = s.run.Attempts(j.Slot) + 1
		t, stop, err := s.execute(ctx, spec, Lease{s.purse, j.Slot, spec.Attempt})
		if err == nil {
			err = s.commit(t)
		}
		if err != nil {
			s.Progress.Finished(s.run.Row(j.Planned, nil), false)
			return fmt.Errorf("trial %s: %w", j.Slot, err)
		}
		row := s.run.Row(j.Planned, t)
		if t.Status == evidence.Error {
			failures++
		}
		final := row.Status != evidence.NotRun && (t.Status != evidence.Error || failures > retries || t.Reason == evidence.ReasonDeparted)
		s.Progress.Finished(row, final)
		if stop != nil {
			s.stopped(stop)
		}
		if final {
			s.count(row)
			return nil
		}
		if row.Reason == evidence.ReasonUngraded && stop == nil { // its worker was stopped, and the agent's work stands
			return s.do(ctx, job{j.Planned, t.Grade(j.Task.ChecksHash) == nil, t.Search(j.Arm.RivalsHash) == nil})
		}
	}
}

// spec reports false for a trial whose parent has left it nothing to start from.
func (s *scheduler) spec(j job) (spec trial.Spec, ok bool, _ error) {
	spec = trial.Spec{
		Run: s.run.ID, Slot: j.Slot, Task: *j.Task, Arm: *j.Arm, Prices: s.draft.Prices,
		Start: s.starts[startKey{j.first().Slot.Task, j.Slot.Arm}].Start, Pieces: s.starts[startKey{j.Slot.Task, j.Slot.Arm}].pieces,
	}
	if j.Parent == nil {
		return spec, true, nil
	}
	parent, barred, err := s.run.Inheritance(j.Planned)
	if barred != "" {
		row := s.run.Row(j.Planned, nil)
		s.Progress.Started(j.Slot)
		s.Progress.Finished(row, true)
		s.mu.Lock()
		s.done++ // its parent's error has been counted
		s.mu.Unlock()
	}
	if parent == nil {
		return spec, false, err // or else what stopped the parent has stopped the run
	}
	spec.Layers = parent.Layers
	spec.Inheritance, err = s.preparer.Bequeath(parent, j.Arm)
	return spec, err == nil, err
}

// count notes that a job is done.
func (s *scheduler) count(row evidence.Row) {
	s.mu.Lock()
	s.done, s.quotaWait = s.done+1, 0
	if s.errors++; row.Status != evidence.Error || row.Reason == evidence.ReasonDeparted {
		s.errors = 0
	}
	broken := s.errors >= errorsInARow
	s.mu.Unlock()
	if broken {
		s.halt(evidence.ReasonAborted, hint.With(fmt.Errorf("%d trials in a row ended in errors, the last with: %s", errorsInARow, row.Detail),
			"mend that, or wait until the provider is back"))
	}
}

// stopped acts on a trial's news that the run cannot go on as it is.
func (s *scheduler) stopped(stop *gateway.Stop) {
	switch {
	case stop.Kind == gateway.OutOfBudget:
		s.halt(evidence.ReasonBudget, stop.Err)
	case stop.Kind != gateway.Quota:
		s.halt(evidence.ReasonAborted, stop.Err)
	case !s.WaitForQuota:
		s.halt(evidence.ReasonQuota, hint.With(stop.Err, "with --wait-for-quota, the run waits and goes on by itself"))
	default:
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.quotaEnds.After(time.Now()) {
			return // another trial has met it already
		}
		s.quotaWait = min(max(2*s.quotaWait, firstQuotaWait), longestQuotaWait)
		if s.quotaEnds = stop.RetryAt; !s.quotaEnds.After(time.Now()) {
			s.quotaEnds = time.Now().Add(s.quotaWait)
		}
		s.Progress.Note(fmt.Sprintf("waiting until %s: %v", s.quotaEnds.Format(time.DateTime), stop.Err))
	}
}

// mayStart waits out a quota, and reports whether the run still goes on.
func (s *scheduler) mayStart(ctx context.Context) bool {
	for ctx.Err() == nil {
		if err := s.purse.check(); errors.Is(err, gateway.ErrBudget) {
			s.halt(evidence.ReasonBudget, err)
		}
		s.mu.Lock()
		stopped, wait := s.stop != "", time.Until(s.quotaEnds)
		s.mu.Unlock()
		if stopped || wait <= 0 {
			return !stopped
		}
		select {
		case <-ctx.Done():
		case <-time.After(min(wait, time.Second)):
		}
	}
	return false
}
