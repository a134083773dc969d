package gateway

import (
	"context"
	"errors"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/wire"
)

// A Charge is what one request to the provider costs.
type Charge = evidence.Charge

// A Budget is what a run may spend, over all its trials.
type Budget interface {
	// Reserve is called before each billable request is sent, and may block. If it succeeds, settle is called
	// exactly once. An error that wraps ErrBudget means that the budget is spent; any other stops the run.
	Reserve(ctx context.Context, estimate Charge) (settle func(actual Charge) error, err error)
}

// ErrBudget says that a run's budget is spent.
var ErrBudget = errors.New("the run's budget is spent")

// ceiling estimates the most that a request can cost: its size in, and all the output that it allows.
func ceiling(x *wire.Exchange) wire.Usage {
	const unstated, most = 4096, 1 << 20
	output := min(x.Parsed.MaxTokens, most)
	if output == 0 {
		output = unstated
	}
	return wire.Usage{Input: wire.EstimateTokens(len(x.Request)), Output: output}
}

// guess estimates what a request cost when the provider did not say. What usage did arrive is the floor.
func guess(x *wire.Exchange, o wire.Outcome) wire.Usage {
	u, top := o.Floor, ceiling(x)
	if u.Total() == u.Output {
		u.Input = top.Input
	}
	u.Output = max(u.Output, wire.EstimateTokens(o.Generated))
	// Where nothing shows how much was generated, assume the worst: this is how a cap comes to be overrun.
	if o.Err != nil && (!x.Parsed.Stream || errors.Is(o.Err, wire.ErrMalformed)) {
		u.Output = max(u.Output, top.Output)
	}
	return u
}

func (g *Gateway) charge(model string, u wire.Usage, estimated bool) Charge {
	if u.Total() == 0 {
		return Charge{USD: new(0.0)}
	}
	c := Charge{Tokens: u.Total(), Estimated: estimated}
	if price, ok := g.config.Prices[model]; ok {
		c.USD = new(price.Cost(u))
	}
	return c
}
