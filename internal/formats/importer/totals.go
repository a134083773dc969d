package importer

import (
	"slices"

	"github.com/tidwall/gjson"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/wire"
)

// usageOf parts a count of the whole input, as Harbor has it. It returns nil unless input and output are known.
func usageOf(input, cached, written, output gjson.Result, writesApart bool) *wire.Usage {
	whole, hasInput := count(input)
	out, hasOutput := count(output)
	if !hasInput || !hasOutput {
		return nil
	}
	u := &wire.Usage{Input: whole, Output: out}
	u.CacheRead, _ = count(cached)
	if u.CacheWrite, _ = count(written); u.CacheRead <= u.Input { // or else the count is of fresh input alone
		if u.Input -= u.CacheRead; !writesApart && u.CacheWrite <= u.Input {
			u.Input -= u.CacheWrite
		}
	}
	return u
}

// total settles the sums. The file's own stand where the steps cannot give them, or give less.
func (r *atifReading) total(doc gjson.Result) {
	var sum wire.Usage
	metered, replies := true, 0
	for _, m := range r.Messages {
		if m.From == evidence.Model {
			replies++
		}
		if m.Usage != nil {
			sum = sum.Plus(*m.Usage)
		}
		metered = metered && (m.Usage != nil || m.Turn == 0)
	}
	if r.overcounted {
		r.warn("steps repeat the usage of one reply, which counts once, so the file's own totals are not used")
	}
	stubOutput := slices.ContainsFunc(r.uncounted, func(u *wire.Usage) bool { return u.Output == 0 || u.Output == 1 && r.overcounted })
	r.knowsOnly(gjson.Parse(r.cached), gjson.Parse(r.written))
	final := doc.Get("final_metrics")
	cached, written := final.Get("total_cached_tokens"), final.Get("extra.total_cache_creation_input_tokens")
	stated := usageOf(final.Get("total_prompt_tokens"), cached, written, final.Get("total_completion_tokens"), false)
	// Nothing says whether a file's totals hold those of its sub-agents.
	whole := !r.Cut && !r.overcounted && (len(r.Threads) == 0 || metered || doc.Get("extra.ablate").Exists()) && len(r.seen) == 1
	switch {
	case whole && stated != nil && stated.Total() > 0 && (!metered || stated.Total() > sum.Total()):
		r.takeTotal(stated, cached, written)
	case stubOutput:
		r.Unknown = append(r.Unknown, experiment.MetricTokens, experiment.MetricTokensOut)
		r.warn("the counts of output tokens are placeholders, so the tokens are unknown")
	}
	var cost float64
	for _, part := range r.costs {
		cost += part
	}
	if r.Cut || len(r.costs) < replies {
		cost = 0
	}
	if whole {
		cost = max(cost, final.Get("total_cost_usd").Num)
	}
	r.takeCost(cost)
	if r.split {
		r.Unknown = append(r.Unknown, experiment.MetricTurns)
		r.warn("the trajectory has a step for each tool call, so the turns are unknown")
	} else if !r.Cut && r.requests > 0 {
		r.Metrics[experiment.MetricTurns] = float64(r.requests)
	}
}

// takeTotal sets the usage from totals.
func (t *Trial) takeTotal(u *wire.Usage, cached, written gjson.Result) {
	t.Usage, t.Unknown = u, slices.DeleteFunc(t.Unknown, func(metric string) bool { return metric != experiment.MetricTurns })
	t.knowsOnly(cached, written)
}

// knowsOnly leaves unknown each kind of input of which a file gives no count.
func (t *Trial) knowsOnly(cached, written gjson.Result) {
	if _, ok := count(cached); !ok {
		t.Unknown = append(t.Unknown, experiment.MetricCacheRead, experiment.MetricTokensIn)
	}
	if _, ok := count(written); !ok {
		t.Unknown = append(t.Unknown, experiment.MetricCacheCreation)
	}
}

// takeCost leaves out a cost of nothing, which tools write for one that they do not know.
func (t *Trial) takeCost(dollars float64) {
	if dollars > 0 && dollars < 1e9 {
		t.Metrics[experiment.MetricCost] = dollars
	}
}
