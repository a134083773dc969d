package report

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/ablate/ablate/internal/compare"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
)

// What a section of an instruction file is shown to do.
const (
	Helps      = "helps"
	Hurts      = "hurts"
	Saves      = "saves_tokens"
	Negligible = "negligible" // any help is less than the margin
	Unsettled  = "unsettled"
)

// A Pruning is the document that prune --json prints.
type Pruning struct {
	File     string          `json:"file"`
	Run      string          `json:"run"`
	Origin   evidence.Origin `json:"origin"`
	State    evidence.State  `json:"state"`
	Sections []PrunedSection `json:"sections"`
	Proposal *Proposal       `json:"proposal" doc:"Null if every section stays."`
	Spend    *evidence.Spend `json:"spend"`
	Warnings []string        `json:"warnings"`
}

// A PrunedSection is one section with its effects.
type PrunedSection struct {
	Title   string `json:"title"`
	Line    int    `json:"line"`
	Bytes   int    `json:"bytes"`
	Size    int64  `json:"estimated_tokens" doc:"A quarter of the bytes."`
	Verdict string `json:"verdict" enum:"helps,hurts,saves_tokens,negligible,unsettled"`
	Keep    bool   `json:"keep" doc:"Whether the proposal has it."`
	compare.Factor
}

// A Proposal is a shorter file, with the experiment that would confirm it.
type Proposal struct {
	File        string `json:"file"`
	Experiment  string `json:"experiment"`
	MostTrials  int    `json:"most_trials" doc:"Of that experiment, which stops once it is settled."`
	Bytes       int    `json:"bytes"`
	BytesBefore int    `json:"bytes_before"`
}

// Write prints a line for each section.
func (p *Pruning) Write(w io.Writer) error {
	var b strings.Builder
	if p.Origin == evidence.Simulated {
		b.WriteString(simulated + "\n\n")
	}
	first := p.Sections[0].Effect
	fmt.Fprintf(&b, "%s: each of %s, with it against without it   %s, %s\n", plain(p.File), plural(len(p.Sections), "section"),
		origin(&evidence.Table{Origin: p.Origin}), plural(first.Pairs, "pair"))
	table := tabwriter.NewWriter(&b, 0, 0, 3, ' ', 0)
	fmt.Fprintf(table, "  section\tsize\t%s\t\ttokens\t\tverdict\tproposal\n", first.Metric)
	for _, s := range p.Sections {
		effect := effectMeasure(&s.Effect, false)
		cost := costMeasure(&compare.Comparison{Ratios: map[string]compare.Ratio{experiment.MetricTokens: s.Tokens}}, experiment.MetricTokens)
		fmt.Fprintf(table, "  %.40s\t~%s tokens\t%s\t%s\t%s\t%s\t%s\t%s\n", plain(s.Title), amount(experiment.MetricTokens, float64(s.Size)),
			effect.change, effect.interval, cost.change, cost.interval, strings.ReplaceAll(s.Verdict, "_", " "), map[bool]string{true: "keep", false: "drop"}[s.Keep])
	}
	_ = table.Flush() // to memory
	fmt.Fprintf(&b, "The intervals are corrected for the number of sections.\n\n")
	for _, n := range runNotes(Run{&evidence.Table{Spend: p.Spend}, &compare.Result{Warnings: p.Warnings}}) {
		fmt.Fprintf(&b, "%s: %s\n", n.label, plain(n.text))
	}
	switch q := p.Proposal; {
	case q != nil:
		fmt.Fprintf(&b, "Proposed: %s, with %d of the %d bytes. %s is unchanged.\n", plain(q.File), q.Bytes, q.BytesBefore, plain(p.File))
	case p.State == evidence.Unfinished:
		b.WriteString("The run is unfinished, so nothing is proposed yet.\n")
	default:
		b.WriteString("Nothing speaks for dropping any section.\n")
	}
	_, err := io.WriteString(w, b.String())
	return err
}
