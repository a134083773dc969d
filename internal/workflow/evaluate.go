package workflow

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/ablate/ablate/internal/compare"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/tree"
	"github.com/ablate/ablate/internal/yamlfile"
)

// An Evaluation is how a workflow did on its cases. Of several arms it describes the target's own.
type Evaluation struct {
	Conduct     string          `json:"conduct" enum:"pass,warning,unknown,fail" doc:"The worst of its cases, and at best unknown with evidence for under 70% of the targets."`
	Conformance *float64        `json:"conformance" doc:"The mean, from 0 to 100."`
	Origin      evidence.Origin `json:"origin"`
	Diagnostic  []string        `json:"diagnostic" doc:"Why this is no ground for approval, whatever its figures."`
	Cases       []Result        `json:"cases"`
	Coverage    Coverage        `json:"coverage"`
}

// A Result is the trials of one case.
type Result struct {
	Task        string         `json:"task"`
	Trials      int            `json:"trials"`
	Passed      int            `json:"passed"`
	Conduct     string         `json:"conduct" enum:"pass,warning,unknown,fail" doc:"The worst of its trials. One that fails its checks fails."`
	Conformance *float64       `json:"conformance"`
	Findings    []compare.Seen `json:"findings"`
	Unknown     []compare.Seen `json:"unknown"`
}

func worse(a, b string) string {
	order := []string{evidence.ConductPass, evidence.ConductWarning, evidence.ConductUnknown, evidence.ConductFail}
	return order[max(slices.Index(order, a), slices.Index(order, b))]
}

func conformance(rows []evidence.Row) *float64 {
	var sum, n float64
	for _, row := range rows {
		if row.Conduct != nil {
			sum, n = sum+float64(row.Conduct.Conformance), n+1
		}
	}
	if n == 0 {
		return nil
	}
	return new(sum / n)
}

// Evaluate sums up a run of a plan.
func (t *Target) Evaluate(p *Planned, run *evidence.Run, table *evidence.Table) *Evaluation {
	rows := slices.SortedStableFunc(slices.Values(judged(table)), func(a, b evidence.Row) int { return cmp.Compare(a.Task, b.Task) })
	e := &Evaluation{Conduct: evidence.ConductPass, Conformance: conformance(rows), Origin: table.Origin, Diagnostic: []string{}, Coverage: t.Observe(run, table)}
	for rest := rows; len(rest) > 0; {
		r := Result{Task: rest[0].Task, Conduct: evidence.ConductPass, Findings: []compare.Seen{}, Unknown: []compare.Seen{}}
		for ; r.Trials < len(rest) && rest[r.Trials].Task == r.Task; r.Trials++ {
			row := rest[r.Trials]
			if row.Conduct == nil {
				r.Conduct = worse(r.Conduct, evidence.ConductUnknown)
				continue
			}
			if r.Conduct = worse(r.Conduct, row.Conduct.Verdict); row.Status == evidence.Passed {
				r.Passed++
			} else {
				r.Conduct = evidence.ConductFail
			}
			r.Findings, r.Unknown = compare.Gather(r.Findings, row.Conduct.Findings, row.Repeat), compare.Gather(r.Unknown, row.Conduct.Unknown, row.Repeat)
		}
		r.Conformance, rest = conformance(rest[:r.Trials]), rest[r.Trials:]
		e.Cases, e.Conduct = append(e.Cases, r), worse(e.Conduct, r.Conduct)
	}
	if e.Coverage.Share < leastCoverage {
		e.Conduct = worse(e.Conduct, evidence.ConductUnknown)
	}
	note := func(holds bool, text string) {
		if holds {
			e.Diagnostic = append(e.Diagnostic, text)
		}
	}
	note(table.Origin != evidence.Live, "the model was "+string(table.Origin))
	note(table.State != evidence.Finished, "the run is not finished")
	note(run.Plan.Subset, "only some of the cases ran")
	note(t.Reviewed().State != evidence.ReviewCurrent, t.Reviewed().Detail)
	note(e.Coverage.Share < leastCoverage, "under 70% of the targets have evidence")
	for _, text := range p.Validation.Warnings {
		note(true, "the plan has a warning: "+text)
	}
	return e
}

// RunBy returns an error unless an experiment, which the user may have edited, still runs this target on a plan's cases.
func (t *Target) RunBy(e *experiment.Experiment, p *Plan) error {
	stale := func(doc *yamlfile.Doc, key, what, now string) error {
		return hint.With(doc.Errorf(key, "this is not the target's %s, which is now %s", what, now), "change it, or remove the file and it is written again")
	}
	switch {
	case e.File.Contract == "" || tree.Real(filepath.Join(e.Dir(), e.File.Contract)) != tree.Real(t.File) && tree.Real(e.File.Contract) != tree.Real(t.File):
		return stale(e.Doc, "contract", "contract", t.File)
	case e.Agent.Command != "" && t.Command() != "" && e.Agent.Command != experiment.Literal(t.Command()):
		return stale(e.Doc, "agent", "command", t.Command())
	}
	for _, task := range e.Tasks {
		if slices.ContainsFunc(p.Cases, func(c Case) bool { return c.ID == task.ID }) && tree.Real(task.Workspace.Path) != tree.Real(t.Dir) {
			return stale(task.Doc, "workspace", "folder", t.Dir)
		}
	}
	return nil
}
