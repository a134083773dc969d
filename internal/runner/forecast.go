package runner

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/ablate/ablate/internal/compare"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/runner/plan"
)

// A forecast reads so many earlier runs, and so many trials of each.
const recentRuns, trialsOfEach = 10, 500

// A Forecast says what a run is about to spend, and what that can show.
type Forecast struct {
	Trials    int  `json:"trials" doc:"Those whose agent is to run; for a run that may stop early, at most."`
	Reused    int  `json:"reused_trials,omitempty" doc:"Those that an earlier run gives instead."`
	StopEarly bool `json:"stop_early,omitempty"`

	Reach *compare.Reach `json:"reach" doc:"Null where nothing is compared."`

	Tokens *float64 `json:"tokens" doc:"Expected of those trials. Null unless earlier runs have each arm's agent and model."`
	USD    *float64 `json:"usd" doc:"At the experiment's prices. Null without one for every model."`
	Basis  int      `json:"earlier_trials" doc:"The earlier trials that those figures come from."`
}

func (r *runner) forecast(reused map[evidence.Slot]*evidence.Trial) *Forecast {
	p := &r.draft.Plan
	f := &Forecast{Reused: len(reused), StopEarly: p.StopEarly}
	past := r.past()
	var total spending
	known := true
	for _, j := range r.work.todo {
		if j.free() || reused[j.Slot] != nil {
			continue
		}
		f.Trials++
		like := past.like(j.Planned)
		if known = known && like != nil; known {
			total.tokens, total.dollars = total.tokens+like.tokens/like.trials, total.dollars+like.dollars/like.trials
			total.unpriced = total.unpriced || like.unpriced
		}
	}
	if known && f.Trials > 0 {
		if f.Tokens, f.Basis = &total.tokens, past.trials; !total.unpriced && len(p.Prices) > 0 {
			f.USD = &total.dollars
		}
	}
	size := compare.Size{Tasks: p.Units(), Repeats: p.Repeats, Anytime: p.StopEarly || r.extends(), Goal: p.Goal, Earlier: past.tables}
	candidates := map[string]int{}
	for _, arms := range comparisons(p) {
		candidates[arms[0]]++
		size.Questions = max(size.Questions, candidates[arms[0]])
	}
	if r.Size != nil {
		size = r.Size(size)
	}
	f.Reach = size.Reach()
	return f
}

// spending sums what some trials took.
type spending struct {
	trials, tokens, dollars float64
	unpriced                bool
}

// A past holds the earlier trials of the agents and models that a plan has.
type past struct {
	spent    map[[3]string]*spending // by likeness
	subjects map[*evidence.Arm]string
	trials   int
	tables   []*evidence.Table // of the plan's tasks only
}

// subject is what a trial's cost depends on most.
func (h *past) subject(a *evidence.Arm) string {
	if h.subjects[a] == "" {
		h.subjects[a] = evidence.Hash(a.Agent, a.Model, a.Script, a.Provider, a.Replay)
	}
	return h.subjects[a]
}

// likenesses are the ways in which an earlier trial can be like this one, the closest first.
func (h *past) likenesses(p evidence.Planned) [][3]string {
	s := h.subject(p.Arm)
	stack := "in " + cmp.Or(p.Arm.Stack, &evidence.Stack{}).Name
	return [][3]string{{s, p.Task.Hash, p.Arm.Hash}, {s, p.Task.Hash, stack}, {s, p.Task.Hash}, {s}}
}

func (h *past) like(p evidence.Planned) *spending {
	for _, key := range h.likenesses(p) {
		if s := h.spent[key]; s != nil {
			return s
		}
	}
	return nil
}

// past reads the seals of the latest runs. A forecast decides nothing, so what cannot be read is passed over.
func (r *runner) past() *past {
	h := &past{spent: map[[3]string]*spending{}, subjects: map[*evidence.Arm]string{}}
	subjects, seen := map[string]bool{}, map[[2]string]bool{}
	for i := range r.draft.Arms {
		subjects[h.subject(&r.draft.Arms[i])] = true
	}
	for _, run := range r.earlierRuns(func(a evidence.Arm) bool { return subjects[h.subject(&a)] }) {
		priced := *run
		priced.Plan.Prices = r.draft.Prices
		table := &evidence.Table{}
		for _, arm := range run.Plan.Arms {
			table.Arms = append(table.Arms, evidence.TableArm{ID: arm.ID, Baseline: arm.Baseline})
		}
		priced.Plan.Repeats = min(run.Plan.Repeats, 1+trialsOfEach/max(1, len(run.Plan.Tasks)*len(run.Plan.Arms)))
		for _, p := range priced.Plan.Schedule() {
			t, _ := run.Trial(p)
			if t == nil || !t.Gradable() || !subjects[h.subject(p.Arm)] {
				continue
			}
			row := priced.Row(p, t)
			if task := r.draft.Task(p.Slot.Task); task != nil && task.Hash == p.Task.Hash {
				table.Rows = append(table.Rows, row)
			}
			if id := [2]string{t.Run, p.Slot.String()}; !seen[id] {
				seen[id] = true
				h.add(p, row)
			}
		}
		h.tables = append(h.tables, table)
	}
	return h
}

func (h *past) add(p evidence.Planned, row evidence.Row) {
	tokens, known := row.Metrics[experiment.MetricTokens]
	dollars, priced := row.Metrics[experiment.MetricCost]
	if !known {
		return
	}
	h.trials++
	for _, key := range h.likenesses(p) {
		s := cmp.Or(h.spent[key], &spending{})
		h.spent[key] = &spending{s.trials + 1, s.tokens + tokens, s.dollars + dollars, s.unpriced || !priced && tokens > 0}
	}
}

// earlierRuns opens the latest runs that have a wanted arm: this one, the one to reuse, and those in the
// default place or beside this one.
func (r *runner) earlierRuns(wanted func(evidence.Arm) bool) []*evidence.Run {
	var dirs []string
	for _, parent := range []string{filepath.Join(r.exp.Home(), plan.StateDir, "runs"), filepath.Dir(filepath.Clean(r.Out))} {
		entries, _ := os.ReadDir(parent)
		for _, entry := range entries {
			dirs = append(dirs, filepath.Join(parent, entry.Name()))
		}
	}
	if r.Reuse != nil {
		dirs = append(dirs, r.Reuse.Dir)
	}
	byID := map[string]*evidence.Run{}
	for _, dir := range dirs {
		run, err := evidence.Open(dir)
		if err == nil && len(run.Starts) > 0 && slices.ContainsFunc(run.Plan.Arms, wanted) {
			byID[run.ID] = run
		}
	}
	started := func(run *evidence.Run) time.Time { return run.Starts[len(run.Starts)-1].Time }
	runs := slices.SortedFunc(maps.Values(byID), func(a, b *evidence.Run) int { return started(b).Compare(started(a)) })
	return runs[:min(len(runs), recentRuns)]
}

// extends reports whether this start adds to a run that has had a verdict.
func (r *runner) extends() bool {
	if r.run == nil || r.work.kept == 0 {
		return false
	}
	m := r.run.Manifest
	m.Amendments = nil
	m.Amend(r.draft.Plan, 0)
	return m.Extended
}
