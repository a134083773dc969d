package compare

import (
	"slices"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/stats"
)

// A Verdict says what a comparison shows about the candidate.
type Verdict string

// The verdicts.
const (
	Improved     = Verdict(stats.Improved)
	NoWorse      = Verdict(stats.NoWorse)
	Regressed    = Verdict(stats.Regressed)
	Inconclusive = Verdict(stats.Inconclusive)

	Incomparable Verdict = "incomparable" // the arms were not what the experiment says
)

// The reasons that a verdict can give. An Invalid trial also adds its own, such as not_delivered.
const (
	// Why there is no claim.
	ReasonInvalid      = "invalid"
	ReasonUnfinished   = "unfinished"
	ReasonNoPairs      = "no_pairs"
	ReasonNoOutcome    = "no_outcome"
	ReasonFloor        = "floor"
	ReasonAllLimited   = "all_limited"
	ReasonTooFew       = "too_few"
	ReasonGainRuledOut = "gain_ruled_out"
	ReasonNotReached   = "not_reached"
	ReasonFutile       = "futile"
	ReasonCostUnknown  = "cost_unknown"
	ReasonCostConstant = "cost_constant"
	ReasonRunaway      = "runaway"
	ReasonGuardrail    = "guardrail"

	// What to know beside any verdict.
	ReasonMissing           = "missing"
	ReasonMayHideRegression = "may_hide_regression"
	ReasonCeiling           = "ceiling"
	ReasonWithinMargin      = "decline_within_margin"
	ReasonLimitsDecide      = "limits_decide"
	ReasonJudgedOnScore     = "judged_on_score"
	ReasonExtended          = "extended"
	ReasonSequential        = "sequential"
	ReasonReused            = "reused"
	ReasonBudgetCut         = "budget_cut"
)

// The claims about a cost.
const (
	Lower  = "lower"
	Higher = "higher"
)

// A Result is the document that compare --json prints.
type Result struct {
	Name        string          `json:"name" doc:"The experiment or file."`
	Origin      evidence.Origin `json:"origin" doc:"live, simulated (on the scripted model), replayed, or imported (from a file)."`
	State       evidence.State  `json:"state" doc:"finished, budget_cut or unfinished."`
	Arms        map[string]Arm  `json:"arms" doc:"Descriptive figures for each arm. In a matrix the key is ARM@VALUE."`
	Comparisons []Comparison    `json:"comparisons" doc:"One for each candidate in each cell of the matrix."`
	Warnings    []string        `json:"warnings" doc:"About the evidence as a whole. Each comparison repeats them."`
}

// An Arm describes one arm's trials. It makes no claim.
type Arm struct {
	Trials       int                `json:"trials" doc:"Graded trials."`
	Passed       int                `json:"passed" doc:"Those that passed."`
	Lower        float64            `json:"lower" doc:"The lower end of the 95% Wilson interval for the pass rate."`
	Upper        float64            `json:"upper" doc:"Its upper end."`
	PassAtK      []float64          `json:"pass_at_k" doc:"The chance that any of k trials of a task passes, from k = 1."`
	PassHatK     []float64          `json:"pass_hat_k" doc:"The chance that all of k trials of a task pass, from k = 1."`
	Limited      int                `json:"limited" doc:"Graded trials that a limit stopped."`
	Missing      int                `json:"missing" doc:"Trials lost to an error, which are filled against the claim."`
	Invalid      int                `json:"invalid" doc:"Trials in which the arm was not what it should be."`
	Skipped      int                `json:"skipped" doc:"Trials left out because the arm could not run."`
	NotRun       int                `json:"not_run" doc:"Trials left out because the run ended first, or stopped early."`
	NoOutcome    int                `json:"no_outcome,omitempty" doc:"Imported trials of which only the costs are known."`
	PastCut      int                `json:"past_cut" doc:"Trials that ran, but are left out since the budget cut one scheduled with or before them."`
	Means        map[string]float64 `json:"means" doc:"The mean of the score and of each outcome and metric, over the graded trials that have it; a metric's also over those with no outcome."`
	CacheHitRate *float64           `json:"cache_hit_rate,omitempty" doc:"The share of all input tokens that were read from the cache."`

	// Partial has, for each cost that some trials have and others lack, how many have it.
	Partial map[string]int `json:"-"`
}

// A Comparison sets one candidate against its baseline. Its Effect is that on the goal's metric.
type Comparison struct {
	Baseline  string `json:"baseline" doc:"A key of arms."`
	Candidate string `json:"candidate" doc:"A key of arms."`
	Effect
	Candidates int               `json:"candidates" doc:"How many candidates share the baseline. P-values and intervals are corrected for them."`
	Anytime    bool              `json:"anytime" doc:"Whether the anytime-valid rule judged it, as it does a run that was extended or could stop early."`
	Reused     int               `json:"times_reused,omitempty" doc:"How often the trials that were taken from an earlier run have been reused, counting this one."`
	Guardrail  *Effect           `json:"guardrail,omitempty" doc:"The effect on passing, when the goal is a cost."`
	Outcomes   map[string]Effect `json:"outcomes" doc:"The named outcomes, each with a verdict of its own."`
	Ratios     map[string]Ratio  `json:"ratios" doc:"The costs, by metric."`
	Changes    []Change          `json:"changes,omitempty" doc:"The delivery and uptake of each piece in which the arms differ."`
	Conduct    *Conduct          `json:"conduct,omitempty" doc:"Under a contract: conformance, and a label and the findings for each task."`
	Needs      *Needs            `json:"needs,omitempty" doc:"What it would take to settle a run that is too small."`
	Warnings   []string          `json:"warnings" doc:"Sentences to read before acting on the verdict."`
}

// An Effect is the candidate's difference from the baseline on one metric. Figures that the evidence does not
// support are nil.
type Effect struct {
	Metric       string   `json:"metric" doc:"What the verdict is about."`
	Verdict      Verdict  `json:"verdict" enum:"improved,no_worse,regressed,inconclusive,incomparable" doc:"What is shown about the candidate. Inconclusive is no evidence that the arms are equal."`
	Reasons      []string `json:"reasons" doc:"Stable codes for why there is no claim, and for what to know beside one."`
	Margin       float64  `json:"margin" doc:"The largest decline that counts as no worse; 0 when a gain is sought."`
	Pairs        int      `json:"pairs" doc:"Repeats of a task that both arms have, missing trials included."`
	Tasks        int      `json:"tasks" doc:"Tasks with a pair."`
	SettledAfter int      `json:"settled_after,omitempty" doc:"The pairs after which the stopping rule was met. The run finishes that round."`

	BaselineMean  *float64 `json:"baseline_mean" doc:"Over the known trials, with every task given the same weight."`
	CandidateMean *float64 `json:"candidate_mean" doc:"Over the known trials, with every task given the same weight."`
	Delta         *float64 `json:"delta" doc:"Candidate less baseline. For a cost, the ratio less one."`
	Pessimistic   *float64 `json:"delta_pessimistic,omitempty" doc:"With every missing trial counted against the candidate."`
	Optimistic    *float64 `json:"delta_optimistic,omitempty" doc:"With every missing trial counted for the candidate."`
	Lower         *float64 `json:"lower" doc:"The lower end of the 95% interval for delta, on these tasks."`
	Upper         *float64 `json:"upper" doc:"Its upper end."`
	PUp           *float64 `json:"p_up" doc:"The p-value for the metric being higher in the candidate; less than 0.025 shows it."`
	PDown         *float64 `json:"p_down" doc:"The p-value for the metric being lower in the candidate."`

	AcrossTasks *Interval `json:"across_tasks" doc:"The interval for tasks in general, taking these as a random sample."`
}

// Has reports whether the verdict gives the reason.
func (e *Effect) Has(reason string) bool { return slices.Contains(e.Reasons, reason) }

func (e *Effect) because(reason string) {
	if !e.Has(reason) {
		e.Reasons = append(e.Reasons, reason)
	}
}

// An Interval holds the true value 95% of the time.
type Interval struct {
	Lower float64 `json:"lower"`
	Upper float64 `json:"upper"`
}

// A Ratio is the candidate's cost over the baseline's, failed trials included.
type Ratio struct {
	Pairs         int      `json:"pairs" doc:"Pairs in which both costs are known."`
	Unknown       int      `json:"unknown" doc:"Paired trials whose cost is not known."`
	Zero          int      `json:"zero" doc:"Paired trials that cost nothing, of which no ratio can be taken."`
	Idle          int      `json:"idle,omitempty" doc:"Further pairs, in which a code metric is zero in both arms. They count only in the means."`
	BaselineMean  *float64 `json:"baseline_mean" doc:"For a trial."`
	CandidateMean *float64 `json:"candidate_mean" doc:"For a trial."`
	Ratio         *float64 `json:"ratio" doc:"The geometric mean over pairs."`
	Lower         *float64 `json:"lower" doc:"The lower end of its 95% interval. There is none if any cost is unknown or zero, under six pairs, or if all have one ratio."`
	Upper         *float64 `json:"upper" doc:"Its upper end."`
	Totals        *float64 `json:"ratio_of_totals" doc:"The ratio of the bills, in which a rare runaway counts in full."`
	Claim         string   `json:"claim,omitempty" doc:"lower or higher, when the interval and the totals both show it."`
}

// Needs is the size at which a comparison would probably be settled, if its results went on as they are. Trials are
// counted over its two arms.
type Needs struct {
	FreshRepeats int `json:"fresh_repeats" doc:"Repeats for a new run."`
	FreshTrials  int `json:"fresh_trials" doc:"Trials in that run."`
	Repeats      int `json:"repeats,omitempty" doc:"Repeats to extend this run to, under the stricter anytime rule. Absent if no number would do."`
	MoreTrials   int `json:"more_trials,omitempty" doc:"Trials which that would add."`
}
