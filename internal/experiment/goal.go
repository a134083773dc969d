package experiment

import (
	"slices"
	"strings"
)

// The metrics that every trial has. A goal may also name an outcome of the tasks' checks.
const (
	MetricPassed = "passed"
	MetricScore  = "score"

	MetricTurns            = "turns"
	MetricToolCalls        = "tool_calls"
	MetricTokensIn         = "tokens_in"
	MetricTokensOut        = "tokens_out"
	MetricCacheCreation    = "cache_creation_tokens"
	MetricCacheRead        = "cache_read_tokens"
	MetricWallSeconds      = "wall_seconds"
	MetricFirstCorrectFile = "first_correct_file_turn"
	MetricTokens           = "tokens"
	MetricCost             = "cost_usd"
	MetricAgentCost        = "agent_cost_usd" // its own claim, on which nothing is judged
)

// What a trial has from its http checks. One that has a name also gives NAME_passed and NAME_total.
const (
	MetricAssertionsPassed = "assertions_passed"
	MetricAssertionsTotal  = "assertions_total"
)

// Tally names the metrics that count an http check's assertions. They are empty if its name gives it none of its own.
func (c Check) Tally() (passed, total string) {
	if c.HTTP == nil || !IsVariableName(c.Name) || c.Name+passedSuffix == MetricAssertionsPassed {
		return "", ""
	}
	return c.Name + passedSuffix, c.Name + totalSuffix
}

const passedSuffix, totalSuffix = "_passed", "_total"

// TotalOf names the metric of which a tally of passes is a share. It is empty for any other name.
func TotalOf(passed string) string {
	if name, ok := strings.CutSuffix(passed, passedSuffix); ok {
		return name + totalSuffix
	}
	return ""
}

// What a trial has under a contract.
const (
	OutcomeConforms     = "conforms"    // every rule was seen to hold, and the conformance is high enough
	MetricConformance   = "conformance" // from 0 to 100
	MetricRepeatedCalls = "repeated_calls"
	MetricRetries       = "retries"
	MetricWastedTokens  = "wasted_tokens"
)

// CostMetrics are those of which less is better, and which are compared as ratios.
var CostMetrics = append([]string{
	MetricTokens, MetricCost, MetricTurns, MetricToolCalls, MetricWallSeconds, MetricTokensIn, MetricTokensOut,
}, CodeMetrics...)

// DefaultMargin is the decline that counts as no worse where the goal names none.
const DefaultMargin = 0.1

// IsCost reports whether a metric is one of the [CostMetrics].
func IsCost(metric string) bool { return slices.Contains(CostMetrics, metric) }

// A Goal is the question that a run sets out to answer. It is fixed before the run.
type Goal struct {
	Metric string  `json:"metric,omitempty" doc:"What the verdict is about: passed (the default), score, a named outcome, the NAME_passed of an http check, or a cost such as tokens."`
	Margin float64 `json:"margin,omitempty" doc:"The largest decline that still counts as no worse: 0.1 is ten points, or for a cost ten percent."`
	Gain   float64 `json:"gain,omitempty" doc:"The improvement sought, in place of a margin. The verdict is then never no_worse."`
}
