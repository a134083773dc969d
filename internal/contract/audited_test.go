package contract_test

import (
	"slices"
	"testing"

	"github.com/ablate/ablate/internal/audit"
	"github.com/ablate/ablate/internal/audit/corpus"
	"github.com/ablate/ablate/internal/contract"
	"github.com/ablate/ablate/internal/gate"
	"github.com/ablate/ablate/internal/testkit"
)

func TestTheAuditFailsWithoutAnyOneDetector(t *testing.T) {
	c, err := corpus.Open("")
	testkit.Must(t, err)
	defer c.Close()
	policy, err := gate.LoadPolicy("")
	testkit.Must(t, err)
	all := *contract.Detectors
	defer func() { *contract.Detectors = all }()
	for i := range len(all) + 1 {
		*contract.Detectors = slices.Concat(all[:i], all[min(i+1, len(all)):])
		r, err := audit.Corpus(c, policy)
		testkit.Must(t, err)
		missed := slices.ContainsFunc(r.Checks, func(c audit.Check) bool { return c.Name == "p0_recall" && c.Result == audit.Failed })
		if whole := i == len(all); whole != (r.Status == audit.Pass) || whole == missed {
			t.Errorf("without detector %d of %d:\n%s", i+1, len(all), r.Markdown())
		}
	}
}
