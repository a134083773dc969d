package ci

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/gate"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/runner"
)

// The decisions: the gate's, and two for a change that did not come before it.
const (
	Pass           = string(gate.Pass)
	Block          = string(gate.Block)
	DiagnosticOnly = string(gate.Diagnostic)
	Unchanged      = "UNCHANGED"
	Error          = "ERROR"
)

// The rules that decide DIAGNOSTIC_ONLY without a run.
const (
	RuleNoKey        = "no_model_key"
	RuleNoExperiment = "no_experiment"
)

// The values of FailOn.
const (
	OnBlock      = "block"
	OnDiagnostic = "diagnostic"
	Never        = "never"
)

// fails reports whether a decision fails the job. An error counts as BLOCK, or to break the run would be a way past it.
func fails(decision, failOn string) bool {
	return failOn != Never && (decision == Block || decision == Error || decision == DiagnosticOnly && failOn == OnDiagnostic)
}

// A Result is what became of a change.
type Result struct {
	Format     int      `json:"format"`
	Decision   string   `json:"decision" enum:"PASS,BLOCK,DIAGNOSTIC_ONLY,UNCHANGED,ERROR"`
	Rule       string   `json:"rule,omitempty" doc:"The gate's, or no_model_key or no_experiment."`
	Reasons    []string `json:"reasons"`
	Fails      bool     `json:"fails" doc:"Whether that fails the job, under --fail-on."`
	Commit     string   `json:"commit,omitempty" doc:"The change."`
	BaseCommit string   `json:"base,omitempty" doc:"The commit that the test was taken from."`
	Changed    []string `json:"changed" doc:"The files of the agent set-up that it changes."`
	Unused     []string `json:"unused" doc:"Its edits to the test, which were not used."`
	Warnings   []string `json:"warnings,omitempty"`
	Error      string   `json:"error,omitempty"`
	Hints      []string `json:"hints,omitempty"`

	Run       string                          `json:"run,omitempty" doc:"The run's folder."`
	Gate      *gate.Result                    `json:"gate,omitempty"`
	Preflight map[string]*runner.ArmPreflight `json:"preflight,omitempty" doc:"By arm, where there was no key."`
}

// Headline is the decision with its rule.
func (r *Result) Headline() string {
	if r.Rule == "" || r.Decision == Pass {
		return r.Decision
	}
	return fmt.Sprintf("%s (%s)", r.Decision, r.Rule)
}

// Notes are the sentences to read beside the decision.
func (r *Result) Notes() []string {
	notes := r.Warnings
	if len(r.Unused) > 0 {
		notes = append([]string{fmt.Sprintf("The change edits its own test. These edits were not used, and will count once they are merged: %s.", hint.Some(r.Unused, 20))}, notes...)
	}
	if r.Gate != nil {
		notes = append(slices.Clip(notes), fmt.Sprintf("The policy is %s, %.19s.", r.Gate.Policy.Version, r.Gate.Policy.Hash))
	}
	return notes
}

// explanation says in lines why the decision is what it is.
func (r *Result) explanation() string {
	text := strings.Join(r.Reasons, "\n")
	if r.Error != "" {
		text += "\nerror: " + r.Error
	}
	for _, mend := range r.Hints {
		text += "\nhint: " + mend
	}
	return text
}
