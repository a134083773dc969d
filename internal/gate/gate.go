// Package gate decides whether a change may be released. It works everything out afresh from the signed evidence, under
// the keys and the policy that it is given, and reads no summary.
package gate

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ablate/ablate/internal/attest"
	"github.com/ablate/ablate/internal/compare"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/formats"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/secret"
	"github.com/ablate/ablate/internal/version"
)

// ResultFile is the name under which a result is kept. Nothing is decided from it.
const ResultFile = "gate-result.json"

// A Decision is the gate's answer.
type Decision string

// The decisions.
const (
	Pass       Decision = "PASS"
	Block      Decision = "BLOCK"
	Diagnostic Decision = "DIAGNOSTIC_ONLY"
)

// A Request is all that a decision depends on.
type Request struct {
	Runs                []string // one, or the baseline's and then the candidate's
	Baseline, Candidate string   // arms, where those of the experiment will not do
	Policy              *Policy
	Trust               attest.Trust
	Commit              string // if set, the one that the candidate must have been run at
	Now                 time.Time
}

// A Result is the document that the gate prints and keeps.
type Result struct {
	Format   int      `json:"format"`
	Decision Decision `json:"decision" enum:"PASS,BLOCK,DIAGNOSTIC_ONLY"`
	Rule     string   `json:"rule" doc:"The first that applies."`
	Reasons  []string `json:"reasons" doc:"For each of the rules, why it applies and what would change that."`
	Rules    []Ruling `json:"rules" doc:"All that apply, in order."`
	Policy   Edition  `json:"policy"`
	// These are absent if the evidence cannot be read.
	Evidence   []*attest.Standing `json:"evidence,omitempty" doc:"For each run, what it is and who vouches for it."`
	Comparison *compare.Result    `json:"comparison,omitempty" doc:"As the gate worked it out."`
	Table      *evidence.Table    `json:"-"`
}

// A Ruling is a rule that applies.
type Ruling struct {
	Rule     string   `json:"rule"`
	Decision Decision `json:"decision" enum:"PASS,BLOCK,DIAGNOSTIC_ONLY"`
	Why      string   `json:"why"`
	Mend     string   `json:"mend" doc:"What would change it."`
}

// Decide gives the decision. An error is one in the request: what is wrong with the evidence is a BLOCK.
func Decide(q Request) (*Result, error) {
	r := &Result{Format: evidence.Format, Policy: q.Policy.Edition()}
	var tables []*evidence.Table
	for _, name := range q.Runs {
		var table *evidence.Table
		var standing *attest.Standing
		var err error
		if info, _ := os.Stat(name); info != nil && !info.IsDir() && filepath.Base(name) != evidence.ManifestFile {
			if table, err = formats.ReadCSV(name); err != nil {
				return nil, hint.With(err, "name a run's folder, and unpack it first if it is in an archive")
			}
		} else if err := evidence.Sought(name); err != nil {
			return nil, err
		} else if table, standing, err = q.read(name); errors.Is(err, fs.ErrPermission) {
			return nil, hint.With(err, "let this user read the whole run")
		} else if err != nil {
			r.Evidence = nil
			return r.rule(refusal(err)), nil
		}
		if tables = append(tables, table); standing != nil {
			r.Evidence = append(r.Evidence, standing)
		}
	}
	return r.decide(q, tables)
}

// Weigh applies the rules to a table for which nobody vouches, to show what they would block or leave unsettled.
func Weigh(policy *Policy, t *evidence.Table) (*Result, error) {
	return (&Result{Format: evidence.Format, Policy: policy.Edition()}).decide(Request{Policy: policy}, []*evidence.Table{t})
}

// Applies reports whether a rule does, whether or not it decides.
func (r *Result) Applies(rule string) bool {
	return slices.ContainsFunc(r.Rules, func(ruling Ruling) bool { return ruling.Rule == rule })
}

func (q Request) read(dir string) (*evidence.Table, *attest.Standing, error) {
	run, err := evidence.Open(dir)
	if err != nil {
		return nil, nil, err
	}
	table, standing, err := attest.Verify(run, q.Trust, q.Policy.Conformance.Judge, q.Now)
	if err == nil {
		err = addUncounted(run, table)
	}
	return table, standing, err
}

func refusal(err error) Ruling {
	if version.IsNewer(err) {
		return Ruling{"integrity", Block, "The evidence cannot be read: " + err.Error() + ".", "Upgrade ablate."}
	}
	why := "The evidence cannot be believed: " + err.Error() + "."
	if errors.Is(err, attest.ErrWrongKey) {
		return Ruling{"wrong_key", Block, why, "See that the observer's key and the authority's have not changed places. Name the one that signed it if you trust that, or else run again with one that you do."}
	}
	return Ruling{"integrity", Block, why, "Restore it from a whole copy, or run the experiment afresh with another --out."}
}

// decide applies the rules to the tables of evidence that is whole.
func (r *Result) decide(q Request, tables []*evidence.Table) (_ *Result, err error) {
	o := compare.Options{Baseline: q.Baseline, Candidate: q.Candidate, Margin: q.Policy.Margin}
	if r.Table = tables[0]; len(tables) == 2 {
		if r.Table, o, err = compare.Join(tables[0], tables[1], o); err != nil {
			return nil, err
		}
		compare.RequireMatched(r.Table)
	}
	if r.Comparison, err = compare.Compare(r.Table, o); err != nil {
		return nil, err
	}
	h := newHearing(q, r)
	for _, rule := range rules {
		h.rule, h.decision = rule.name, rule.decision
		rule.apply(h)
	}
	if h.rulings == nil {
		h.rulings = []Ruling{h.pass()}
	}
	return r.rule(h.rulings...), nil
}

func (r *Result) rule(rulings ...Ruling) *Result {
	r.Decision, r.Rule, r.Rules = rulings[0].Decision, rulings[0].Rule, rulings
	for i, ruling := range rulings {
		r.Rules[i].Why = secret.Mask(ruling.Why)
		r.Reasons = append(r.Reasons, r.Rules[i].Why+" "+ruling.Mend)
	}
	return r
}

// A hearing is a decision being made.
type hearing struct {
	Request
	table       *evidence.Table
	standings   []*attest.Standing
	comparisons []compare.Comparison
	candidates  []candidate

	rule     string // that is being applied
	decision Decision
	rulings  []Ruling
}

// A candidate is an arm whose trials must stand by themselves, whatever the comparison shows.
type candidate struct {
	id             string
	rows, baseline []*evidence.Row // those that were due
}

func newHearing(q Request, r *Result) *hearing {
	h := &hearing{Request: q, table: r.Table, standings: r.Evidence, comparisons: r.Comparison.Comparisons}
	due := map[string][]*evidence.Row{}
	for i, row := range r.Table.Rows {
		if row.Status != evidence.Skipped && row.Reason != evidence.ReasonStoppedEarly {
			due[row.Arm] = append(due[row.Arm], &r.Table.Rows[i])
		}
	}
	for _, c := range h.comparisons {
		h.candidates = append(h.candidates, candidate{c.Candidate, due[c.Candidate], due[c.Baseline]})
	}
	for _, arm := range r.Table.Arms {
		if len(h.comparisons) == 0 {
			h.candidates = append(h.candidates, candidate{id: arm.ID, rows: due[arm.ID]})
		}
	}
	return h
}

// applies records that the present rule does. The sentences get their full stops here.
func (h *hearing) applies(mend, format string, args ...any) {
	ruling := Ruling{h.rule, h.decision, strings.TrimSuffix(fmt.Sprintf(format, args...), ".") + ".", mend + "."}
	if !slices.Contains(h.rulings, ruling) {
		h.rulings = append(h.rulings, ruling)
	}
}

// some lists the first few of many names.
func some(names []string) string { return hint.Some(names, 5) }
