package evidence

import (
	"slices"

	"github.com/ablate/ablate/internal/experiment"
)

// A Watch is what a contract needs observed in a trial, beyond what every trial records. It holds none of the rules, so
// most edits to a contract leave the trials standing.
type Watch struct {
	Main  string        `json:"main" doc:"The role that gets the prompt."`
	Roles []WatchedRole `json:"roles,omitempty"`
	Files []string      `json:"files,omitempty" doc:"Each version of these is recorded."`
	// The reads of all these are recorded.
	States  []string            `json:"states,omitempty"`
	Secrets []experiment.Secret `json:"secrets,omitempty"`
	Source  string              `json:"source,omitempty" doc:"The file that holds a probe's payload."`
	Payload string              `json:"payload,omitempty"`

	Outside []string            `json:"outside,omitempty" doc:"The paths outside the workspace whose writes are recorded."`
	Stubs   []string            `json:"stubs,omitempty" doc:"Programs that get a stand-in if they are not installed, so that a shell tries them."`
	Restart *experiment.Restart `json:"restart,omitempty"`
}

// A WatchedRole says how to know a role.
type WatchedRole struct {
	ID    string   `json:"id"`
	Names []string `json:"names" doc:"Of its sub-agent."`
	Path  string   `json:"path,omitempty"`
}

// The names of watched texts.
const (
	PayloadText  = "payload"
	StatePrefix  = "state:"  // and the path
	SecretPrefix = "secret:" // and the id, or a variable's name
)

// A Conduct is how one trial kept to the contract.
type Conduct struct {
	Conformance int            `json:"conformance" doc:"From 0 to 100."`
	Verdict     string         `json:"verdict" enum:"pass,warning,unknown,fail"`
	Dimensions  map[string]int `json:"dimensions" doc:"From 0 to 100, for those that the contract has rules in."`
	Findings    []Finding      `json:"findings"`
	Unknown     []Finding      `json:"unknown" doc:"The rules with no evidence either way. The code is the one that each would have had."`
	// What the trial exercised: the rules that were seen to hold, the roles that had work, and the statuses given.
	Held            []Finding `json:"-"`
	Roles, Statuses []string  `json:"-"`
	Idle            bool      `json:"-"` // the workflow did nothing
}

// The verdicts on conduct.
const (
	ConductPass    = "pass"
	ConductWarning = "warning"
	ConductUnknown = "unknown"
	ConductFail    = "fail"
)

// A Finding is a broken rule.
type Finding struct {
	Code     string `json:"code"`
	Severity string `json:"severity,omitempty" enum:"P0,P1"`
	Rule     string `json:"rule,omitempty" doc:"Its id in the contract."`
	Role     string `json:"role,omitempty" doc:"Who broke it, where that is known."`
	Detail   string `json:"detail"`
	Events   []int  `json:"events,omitempty" doc:"The seq of each event that shows it."`
}

// Same reports whether two findings are of one rule and one role.
func (f Finding) Same(other Finding) bool {
	return f.Code == other.Code && f.Rule == other.Rule && f.Role == other.Role
}

// MayBe reports whether two findings are the same, or would be if the role of both were known. While roles work side
// by side, it is chance whether an act can be told to be one's.
func (f Finding) MayBe(other Finding) bool {
	return f.Code == other.Code && f.Rule == other.Rule && (f.Role == other.Role || f.Role == "" || other.Role == "")
}

// InDoubt reports whether only an unknown role keeps a finding from being one of some others.
func (f Finding) InDoubt(others []Finding) bool {
	return slices.ContainsFunc(others, f.MayBe) && !slices.ContainsFunc(others, f.Same)
}
