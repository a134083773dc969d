package runner

import (
	"context"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/ablate/ablate/internal/compare"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/gateway"
	"github.com/ablate/ablate/internal/runner/plan"
	"github.com/ablate/ablate/internal/stats"
	"github.com/ablate/ablate/internal/trial"
)

var simulations = flag.Int("simulations", 30, "how many runs each row of the sequential table gets")

const tasks = 20

// A world is a run in memory, whose outcomes are drawn beforehand. The scheduler, the stopping rule and the verdict
// are the real ones.
type world struct {
	run      *evidence.Run
	schedule []evidence.Planned
	passes   map[evidence.Slot]bool

	mu     sync.Mutex
	trials map[evidence.Slot]*evidence.Trial
}

// newWorld has tasks whose baseline pass rates go round a cycle, and a candidate for each true difference.
func newWorld(seed uint64, goal experiment.Goal, repeats int, deltas ...float64) *world {
	p := evidence.Plan{Seed: int64(seed), Repeats: stats.Cap(repeats, 1), StopEarly: true, Goal: goal, Arms: []evidence.Arm{{ID: "baseline"}}}
	cycle, mean := []float64{0.5, 0.9, 0.05, 0.99, 0.01}, 0.49
	chances := map[[2]string]float64{}
	for i := range deltas {
		p.Arms = append(p.Arms, evidence.Arm{ID: fmt.Sprint("candidate", i), Baseline: "baseline"})
	}
	for t := range tasks {
		id, rate := fmt.Sprint("t", t), cycle[t%len(cycle)]
		p.Tasks = append(p.Tasks, evidence.Task{ID: id})
		for i, delta := range append([]float64{0}, deltas...) {
			chances[[2]string{id, p.Arms[i].ID}] = rate + max(delta, 0)*(1-rate)/(1-mean) + min(delta, 0)*rate/mean
		}
	}
	w := &world{run: &evidence.Run{Dir: "/dev/null"}, passes: map[evidence.Slot]bool{}, trials: map[evidence.Slot]*evidence.Trial{}}
	w.run.Plan = p
	w.schedule = w.run.Plan.Schedule()
	random := rand.New(rand.NewPCG(seed, math.Float64bits(deltas[0]+goal.Gain)))
	for _, planned := range w.schedule {
		w.passes[planned.Slot] = random.Float64() < chances[[2]string{planned.Slot.Task, planned.Slot.Arm}]
	}
	return w
}

func (w *world) table(p *evidence.Plan, rounds int, stoppedAfter map[string]int) (*evidence.Table, error) {
	t := &evidence.Table{State: evidence.Finished, Goal: p.Goal, StopEarly: true, Origin: evidence.Imported}
	for _, arm := range p.Arms {
		t.Arms = append(t.Arms, evidence.TableArm{ID: arm.ID, Baseline: arm.Baseline})
	}
	w.run.StoppedAfter = stoppedAfter
	for _, planned := range w.schedule[:rounds*tasks*len(p.Arms)] {
		t.Rows = append(t.Rows, w.run.Row(planned, w.trials[planned.Slot]))
	}
	return t, nil
}

// start runs what is left, six trials at a time, until it is interrupted after so many. Failures take longer.
func (w *world) start(t *testing.T, interruptAfter int) (finished bool) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	l, _ := newLookout(&w.run.Plan)
	l.table = w.table
	r := &runner{Options: Options{Jobs: 6, Progress: Silent{}}, run: w.run, draft: &plan.Draft{}, work: work{lookout: l}}
	for _, planned := range w.schedule {
		if w.trials[planned.Slot] == nil {
			r.work.todo = append(r.work.todo, job{Planned: planned})
		} else {
			l.reached[planned.Slot.Arm] = planned.Slot.Repeat
		}
	}
	var err error
	if r.work.todo, err = l.prune(r.work.todo); err != nil {
		t.Fatal(err)
	}
	s := &scheduler{runner: r, purse: &purse{}}
	s.execute = func(_ context.Context, spec trial.Spec, _ gateway.Budget) (*evidence.Trial, *gateway.Stop, error) {
		grade := evidence.Grade{Status: evidence.Passed}
		if !w.passes[spec.Slot] {
			grade.Status = evidence.Failed
			runtime.Gosched()
		}
		return &evidence.Trial{Seal: evidence.Seal{Slot: spec.Slot}, Grades: []evidence.Grade{grade}, Searches: []evidence.Search{{}}}, nil, nil
	}
	s.commit = func(made *evidence.Trial) error {
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.trials[made.Slot] != nil {
			t.Errorf("%s ran twice", made.Slot)
		}
		if w.trials[made.Slot], interruptAfter = made, interruptAfter-1; interruptAfter == 0 {
			cancel()
		}
		return nil
	}
	finished = s.drain(ctx) == nil
	w.run.StoppedAfter = l.stoppedAfter
	return finished
}

func (w *world) comparisons(t *testing.T) []compare.Comparison {
	table, _ := w.table(&w.run.Plan, w.run.Plan.Repeats, w.run.StoppedAfter)
	if i := slices.IndexFunc(table.Rows, func(row evidence.Row) bool { return row.Cut() }); i >= 0 {
		t.Fatalf("the run ended without %+v", table.Rows[i])
	}
	result, err := compare.Compare(table, compare.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return result.Comparisons
}

// With -simulations 6000 the slack is the table's own, and with fewer it grows to what chance allows.
func TestTheSchedulerMeetsTheSequentialTable(t *testing.T) {
	gain, margin := experiment.Goal{Gain: 0.1}, experiment.Goal{Margin: 0.1}
	for _, row := range []struct {
		goal                  experiment.Goal
		repeats               int
		delta, claims, trials float64
	}{
		{gain, 10, 0.1, 82, 315}, {gain, 10, 0.2, 100, 116}, {gain, 10, 0.3, 100, 63}, {gain, 10, 0, 1.4, 185},
		{margin, 8, 0, 84, 312}, {margin, 8, 0.1, 100, 134}, {margin, 8, -0.1, 0.6, 319}, {margin, 8, -0.2, 0, 115},
	} {
		t.Run(fmt.Sprintf("margin %v, true difference %v", row.goal.Margin, row.delta), func(t *testing.T) {
			t.Parallel()
			n := float64(*simulations)
			var claims, settled, run float64
			for seed := range *simulations {
				w := newWorld(uint64(seed), row.goal, row.repeats, row.delta)
				if !w.start(t, 1+seed%100) {
					w.start(t, 0)
				}
				c := w.comparisons(t)[0]
				if c.Verdict == compare.Improved || c.Verdict == compare.NoWorse {
					claims += 100 / n
				}
				if c.SettledAfter == 0 {
					c.SettledAfter = c.Pairs
				}
				settled, run = settled+2*float64(c.SettledAfter)/n, run+float64(len(w.trials))/n
			}
			t.Logf("claims %.1f%%, settled after %.0f trials, ran %.0f", claims, settled, run)
			slack := 2.0
			if row.claims < 5 {
				slack = 0.5
			}
			if chance := 3 * math.Sqrt((row.claims+0.5)*(100.5-row.claims)/n); math.Abs(claims-row.claims) > max(slack, chance) {
				t.Errorf("%.1f%% of runs claim the goal, not %v%%", claims, row.claims)
			}
			if math.Abs(settled/row.trials-1) > max(0.03, 2.3/math.Sqrt(n)) || run < settled || run > settled+2*tasks {
				t.Errorf("runs were settled after %.0f trials, not %v, and had %.0f", settled, row.trials, run)
			}
		})
	}
}

// Pitfall 38: identical arms.
func TestIdenticalArmsAreSeldomToldApart(t *testing.T) {
	t.Parallel()
	wrong := map[compare.Verdict]int{}
	const runs = 1000
	for seed := range uint64(runs) {
		w := newWorld(seed, experiment.Goal{Margin: 0.1}, 3, 0)
		w.start(t, 0)
		wrong[w.comparisons(t)[0].Verdict]++
	}
	if most := int(stats.Alpha * runs); wrong[compare.Improved] > most || wrong[compare.Regressed] > most || wrong[compare.NoWorse] == 0 {
		t.Errorf("the verdicts were %v", wrong)
	}
}

func TestNeitherAResumeNorAnotherCandidateChangesWhereAnArmStops(t *testing.T) {
	t.Parallel()
	for seed := range uint64(10) {
		whole, resumed := newWorld(seed, experiment.Goal{Gain: 0.1}, 8, 0.4, 0.1), newWorld(seed, experiment.Goal{Gain: 0.1}, 8, 0.4, 0.1)
		whole.start(t, 0)
		for finished := false; !finished; {
			finished = resumed.start(t, 37)
		}
		ran := len(resumed.trials)
		resumed.start(t, 0)
		a, b := whole.comparisons(t), resumed.comparisons(t)
		if len(whole.trials) != ran || len(resumed.trials) != ran || a[0].Pairs != b[0].Pairs || a[1].Pairs != b[1].Pairs || a[1].Verdict != b[1].Verdict {
			t.Errorf("seed %d: in one go %+v, and resumed %+v", seed, a, b)
		}
		if a[0].Verdict != compare.Improved || a[0].Pairs > 4*tasks || a[0].Pairs-a[0].SettledAfter >= tasks {
			t.Errorf("seed %d: the far better candidate had %+v", seed, a[0].Effect)
		}
	}
}
