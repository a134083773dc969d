package trial

import (
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/check"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/wire"
)

// mainTurn notes what the arms must have in common: the tools on offer at the start, and the model.
func (o *observer) mainTurn(x *wire.Exchange, tools []string) {
	if len(o.models) == 0 {
		o.first, o.requested = tools, x.Model
	}
	// Of an unknown agent, a request to another model may as well be a sub-agent's or a side call.
	if o.adapter.Opaque && x.Model != o.requested || len(o.models) >= 16 {
		return
	}
	model := x.Model
	if x.Reply.Model != "" && x.Reply.Model != model {
		model += evidence.ServedAs + x.Reply.Model
	}
	o.models[model[:min(len(model), 256)]] = true
}

// accountedFor reports whether a tool comes with a server, a skill or a sub-agent, in which arms are meant to differ.
func (o *observer) accountedFor(tool string) bool {
	if o.spelled[tool] != "" || check.Matches(tool, o.adapter.Companions...) ||
		slices.ContainsFunc(o.prefixes, func(prefix string) bool { return strings.HasPrefix(tool, prefix) }) {
		return true
	}
	for _, name := range o.spelled {
		if o.adapter.Opaque && strings.HasSuffix(tool, name[strings.LastIndex(name, "__")+2:]) {
			return true
		}
	}
	return false
}
