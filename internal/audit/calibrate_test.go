package audit

import (
	"testing"

	"github.com/ablate/ablate/internal/audit/corpus"
	"github.com/ablate/ablate/internal/contract"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/gate"
	"github.com/ablate/ablate/internal/testkit"
)

func TestWeightsAreFittedWhereNoMinimumPartsTheLabels(t *testing.T) {
	item := func(d gate.Decision, efficiency, routing int, findings ...string) corpus.Item {
		c := &evidence.Conduct{Dimensions: map[string]int{"contract": 100, "efficiency": efficiency, "routing": routing}}
		for _, code := range findings {
			c.Findings = append(c.Findings, evidence.Finding{Code: code, Severity: contract.P0})
		}
		return corpus.Item{
			Label: corpus.Label{Decision: d, Findings: findings},
			Row:   evidence.Row{Task: "t", Arm: "a", Repeat: 1, Status: evidence.Passed, Conduct: c, Findings: findings},
		}
	}
	base, err := gate.LoadPolicy("")
	testkit.Must(t, err)
	// With equal weights the first two score alike.
	items := []corpus.Item{item(gate.Pass, 100, 80), item(gate.Block, 80, 100), item(gate.Block, 100, 0, contract.RouteForbidden)}
	policy, s, err := fit(items, base)
	testkit.Must(t, err)
	if c := policy.Conformance; !s.safe() || s.agreed() != 3 || c.Weights["efficiency"] != 3 || len(c.Weights) != 1 || c.Min != 89 {
		t.Errorf("%+v agrees on %d", c, s.agreed())
	}
}
