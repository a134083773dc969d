// Package stats holds the mathematics behind a verdict, as pure functions. Start with [Fixed], which compares two
// arms whose number of pairs was chosen beforehand, and [Estimate.Verdict]. [Anytime] takes its place when the
// number of pairs depended on the results, [CostRatio] compares costs, and [Plan] sizes a run.
//
// Every claim is one-sided. A function that takes alpha gives an interval with that error on each side.
package stats
