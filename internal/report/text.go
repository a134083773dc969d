package report

import (
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/report/prose"
)

const simulated = prose.Simulated

// Every format is written in these.
var (
	plain, brief, plural    = prose.Plain, prose.Brief, hint.Plural
	percent, points, factor = prose.Percent, prose.Points, prose.Factor
	amount, figures, pValue = prose.Amount, prose.Figures, prose.PValue
)
