// Package audit tests the benchmark itself, a file for each audit. Each opens the evidence and takes it through the
// detectors and the gate that judge real runs, and all give the one kind of report.
package audit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/gate"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/secret"
)

// A Status is an audit's conclusion.
type Status string

// The statuses.
const (
	Pass            Status = "PASS"
	Packaged        Status = "PACKAGED"
	Reliable        Status = "RELIABLE"
	ReleaseEligible Status = "RELEASE_ELIGIBLE"

	Fail    Status = "FAIL"
	Invalid Status = "INVALID"
	Blocked Status = "BLOCKED"

	PendingHoldout       Status = "PENDING_HOLDOUT"
	PendingHumanInput    Status = "PENDING_HUMAN_INPUT"
	InsufficientSample   Status = "INSUFFICIENT_SAMPLE"
	InsufficientEvidence Status = "INSUFFICIENT_EVIDENCE"
	Quarantined          Status = "QUARANTINED"
	Reproducible         Status = "DIAGNOSTIC_REPRODUCIBLE"
	PolicyComplete       Status = "POLICY_COMPLETE"
	Draft                Status = "DRAFT"
	Diagnostic           Status = "DIAGNOSTIC_ONLY"
)

// Decision returns the gate's that has the same exit code.
func (s Status) Decision() gate.Decision {
	switch s {
	case Pass, Packaged, Reliable, ReleaseEligible:
		return gate.Pass
	case Fail, Invalid, Blocked:
		return gate.Block
	}
	return gate.Diagnostic
}

// The results of a check.
const (
	Held   = "held"
	Failed = "failed"
	Open   = "open"   // the evidence or the input that it takes is lacking
	Absent = "absent" // so is this, and nothing depends on it
)

// A Report is what any audit gives.
type Report struct {
	Format          int           `json:"format"`
	Audit           string        `json:"audit" enum:"corpus,mutations,references,calibrate,holdout,reliability,validity,governance,conformance,curate,health,qualification"`
	Subject         string        `json:"subject" doc:"What was audited."`
	Status          Status        `json:"status" enum:"PASS,PACKAGED,RELIABLE,RELEASE_ELIGIBLE,FAIL,INVALID,BLOCKED,PENDING_HOLDOUT,PENDING_HUMAN_INPUT,INSUFFICIENT_SAMPLE,INSUFFICIENT_EVIDENCE,QUARANTINED,DIAGNOSTIC_REPRODUCIBLE,POLICY_COMPLETE,DRAFT,DIAGNOSTIC_ONLY"`
	ReleaseEligible bool          `json:"release_eligible" doc:"Only health can be."`
	Reasons         []string      `json:"reasons" doc:"The detail of each check that failed or is open."`
	Checks          []Check       `json:"checks"`
	Figures         []Figure      `json:"figures"`
	Tables          []Table       `json:"tables,omitempty"`
	Notes           []string      `json:"notes" doc:"What the evidence is, and what was written."`
	Policy          *gate.Edition `json:"policy,omitempty" doc:"The one that was applied, or fitted."`
	Parts           []*Report     `json:"parts,omitempty" doc:"Of health, the audits that it ran."`
}

// A Check is one thing that an audit asks.
type Check struct {
	Name   string `json:"name" doc:"Stable."`
	Result string `json:"result" enum:"held,failed,open,absent"`
	Detail string `json:"detail"`
}

// A Figure is a number that an audit measured.
type Figure struct {
	Name  string   `json:"name" doc:"Stable."`
	Value *float64 `json:"value" doc:"Null where there was nothing to measure."`
	Count *int     `json:"count,omitempty" doc:"Of a share, its part."`
	Of    int      `json:"of,omitempty" doc:"And its whole."`
	Lower *float64 `json:"lower,omitempty" doc:"The lower end of a 95% interval: Wilson's for a share, and otherwise a bootstrap's."`
	Upper *float64 `json:"upper,omitempty"`
}

// A Table lists the items behind the figures.
type Table struct {
	Title  string     `json:"title"`
	Header []string   `json:"header"`
	Rows   [][]string `json:"rows"`
}

func newReport(audit, subject string, policy *gate.Policy) *Report {
	r := &Report{Format: evidence.Format, Audit: audit, Subject: secret.Mask(subject), Reasons: []string{}, Checks: []Check{}, Figures: []Figure{}, Notes: []string{}}
	if policy != nil {
		r.Policy = new(policy.Edition())
	}
	return r
}

func (r *Report) add(name, result, format string, args ...any) {
	detail := secret.Mask(strings.TrimSuffix(fmt.Sprintf(format, args...), ".") + ".")
	if r.Checks = append(r.Checks, Check{name, result, detail}); result == Failed || result == Open {
		r.Reasons = append(r.Reasons, detail)
	}
}

// none adds a check that holds if there are no faults. Otherwise it has the result, and they follow its words.
func (r *Report) none(name string, faults []string, result, held, otherwise string) {
	if len(faults) == 0 {
		r.add(name, Held, "%s", held)
	} else {
		r.add(name, result, "%s: %s", otherwise, hint.Some(faults, 5))
	}
}

// whether adds a check that holds or fails.
func (r *Report) whether(name string, ok bool, held, failed string, args ...any) {
	if ok {
		r.add(name, Held, "%s", held)
	} else {
		r.add(name, Failed, failed, args...)
	}
}

// reaches adds a figure, and a check that it is so high. One that could not be measured is not.
func (r *Report) reaches(f Figure, least float64) {
	r.Figures = append(r.Figures, f)
	name := strings.Replace(strings.ReplaceAll(f.Name, "_", " "), "p0", "P0", 1)
	switch {
	case f.Value == nil:
		r.add(f.Name, Failed, "The %s cannot be measured on these items, and must be at least %v", name, least)
	case *f.Value < least:
		r.add(f.Name, Failed, "The %s is %s, and must be at least %v", name, f.text(), least)
	default:
		r.add(f.Name, Held, "The %s is %s, and must be at least %v", name, f.text(), least)
	}
}

// within adds a share, and a check that it is no higher.
func (r *Report) within(f Figure, most float64, faults []string, what string) {
	r.Figures = append(r.Figures, f)
	if *f.Value > most {
		r.add(f.Name, Failed, "The share of %s is %s, and may be at most %v: %s", what, f.text(), most, hint.Some(faults, 3))
	} else {
		r.add(f.Name, Held, "The share of %s is %s, and may be at most %v", what, f.text(), most)
	}
}

// lacks reports whether any of these checks, or with no names any at all, failed or is open.
func (r *Report) lacks(names ...string) bool {
	return slices.ContainsFunc(r.Checks, func(c Check) bool {
		return (c.Result == Failed || c.Result == Open) && (names == nil || slices.Contains(names, c.Name))
	})
}

// settled gives the report the first status if every check held, the last if one failed, and otherwise the second.
func (r *Report) settled(whole, open, failed Status) *Report {
	if slices.ContainsFunc(r.Checks, func(c Check) bool { return c.Result == Failed }) {
		open = failed
	}
	return r.conclude(whole, open)
}

// conclude gives the report the first status if every check held.
func (r *Report) conclude(whole, otherwise Status) *Report {
	if r.Status = whole; r.lacks() {
		r.Status = otherwise
	}
	return r
}

func (r *Report) note(format string, args ...any) {
	if text := secret.Mask(fmt.Sprintf(format, args...)); text != "" && !slices.Contains(r.Notes, text) {
		r.Notes = append(r.Notes, text)
	}
}

// table takes its header as names between bars, and adds none that is empty.
func (r *Report) table(title, header string, rows [][]string) {
	for _, row := range rows {
		for i := range row {
			row[i] = secret.Mask(row[i])
		}
	}
	if len(rows) > 0 {
		r.Tables = append(r.Tables, Table{title, strings.Split(header, "|"), rows})
	}
}

func names[T any](items []T, name func(T) string) (list []string) {
	for _, item := range items {
		list = append(list, name(item))
	}
	return list
}
