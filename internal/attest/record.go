package attest

import (
	"slices"

	"github.com/ablate/ablate/internal/evidence"
)

// A TrialRecord is the predicate of a trial's signature, whose subjects are its seal, its grades and its searches.
type TrialRecord struct {
	Run       string              `json:"run" doc:"The ID of the run in which it stands, even if it was reused from another."`
	Signing   string              `json:"signing" doc:"That of the run's record when it was signed."`
	Observers []evidence.Observer `json:"observers" doc:"All that have run or graded it."`
}

// A RunRecord is the predicate of a run's signature, whose subjects are its manifest, its account, the results of its
// set-up commands, and the signature of each trial and attempt.
type RunRecord struct {
	Run       string              `json:"run"`
	Signing   string              `json:"signing" doc:"Random, and new for each process that writes to the run."`
	Open      bool                `json:"open,omitempty" doc:"That process has not ended, so trials with this signing count although they are not listed."`
	Observers []evidence.Observer `json:"observers" doc:"All that have written to it."`
	Workers   []string            `json:"workers,omitempty" doc:"The further keys that its writer trusted to sign trials. A verifier believes none for being here."`
	// The provenance repeats the manifest, for those who read only the statement.
	Provenance Provenance `json:"provenance"`
}

// Provenance says what was run, and on what.
type Provenance struct {
	Source   *evidence.Source `json:"source,omitempty"`
	Tasks    []TaskSource     `json:"tasks"`
	Arms     []ArmSource      `json:"arms"`
	Contract string           `json:"contract,omitempty" doc:"The hash of its rules."`
	Review   *evidence.Review `json:"review,omitempty"`
	Starts   []evidence.Start `json:"starts" doc:"Each with its agent versions, upstreams, isolation and canaries."`
}

// A TaskSource fixes a task.
type TaskSource struct {
	ID     string `json:"id"`
	Hash   string `json:"hash"`
	Checks string `json:"checks_hash"`
	Commit string `json:"commit,omitempty"`
}

// An ArmSource fixes an arm.
type ArmSource struct {
	ID     string           `json:"id"`
	Hash   string           `json:"hash"`
	Agent  string           `json:"agent"`
	Model  string           `json:"model,omitempty"`
	Layers []evidence.Layer `json:"layers,omitempty" doc:"Its contents."`
}

func provenance(m *evidence.Manifest) Provenance {
	p := Provenance{Source: m.Source, Review: m.Review, Starts: m.Starts}
	if m.Plan.Contract != nil {
		p.Contract = evidence.Hash(m.Plan.Contract)
	}
	for _, t := range m.Plan.Tasks {
		p.Tasks = append(p.Tasks, TaskSource{t.ID, t.Hash, t.ChecksHash, t.Commit})
	}
	for _, a := range m.Plan.Arms {
		layers := slices.DeleteFunc((&evidence.Plan{Arms: []evidence.Arm{a}}).Layers(), func(l evidence.Layer) bool { return l == "" })
		p.Arms = append(p.Arms, ArmSource{a.ID, a.Hash, a.Agent.Name, string(a.Model), layers})
	}
	return p
}

// with returns a list that has the items too.
func with[T comparable](list []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(slices.Clip(list), item)
		}
	}
	return list
}
