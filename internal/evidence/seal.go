package evidence

import (
	"time"

	"github.com/ablate/ablate/internal/wire"
)

// The files of a trial. One that would be empty is left out.
const (
	PromptFile       = "prompt.md"
	AnswerFile       = "answer.txt"
	EventsFile       = "events.jsonl"
	ExchangesFile    = "exchanges.jsonl"
	ConversationFile = "conversation.jsonl" // of an imported trial, in place of exchanges
	TranscriptFile   = "transcript.log"     // the agent's standard output
	StderrFile       = "stderr.log"
	ServersFile      = "mcp.jsonl"
	ServerLogFile    = "mcp.log" // the standard error of local servers, and what prepare printed
	VerifierFile     = "verifier.json"
	ChangesFile      = "changes" + Compressed
	sealFile         = "seal.json"
	gradesFile       = "grades.jsonl"
	searchesFile     = "delivery.jsonl"
)

// A Seal says what a trial was and how it ended, and fixes its files. It holds no judgement of the work.
type Seal struct {
	Format int    `json:"format"`
	Run    string `json:"run"`
	Slot
	Attempt      int                 `json:"attempt" doc:"From 1, among this slot's."`
	TaskHash     string              `json:"task_hash"`
	ArmHash      string              `json:"arm_hash"`
	Parent       *Parent             `json:"parent,omitempty" doc:"The trial from whose work it started. It counts only beside that one."`
	Imported     *Provenance         `json:"imported,omitempty" doc:"What it was read from, if ablate did not run it."`
	Layers       []Placed            `json:"layers,omitempty" doc:"What the sandbox held when the agent started, in order."`
	ServerLayers map[string][]Placed `json:"server_layers,omitempty" doc:"What each local server's home folder held."`
	Conditions   Conditions          `json:"conditions"`
	Started      time.Time           `json:"started"`
	Ending
	Refused  string             `json:"refused,omitempty" doc:"Why the gateway refused the first request, if it passed none."`
	ExitCode *int               `json:"exit_code,omitempty" doc:"Absent if ablate ended the agent."`
	Metrics  map[string]float64 `json:"metrics,omitempty" doc:"Only those that were observed."`
	Waited   float64            `json:"waited_seconds,omitempty" doc:"Spent on rate limits and the budget, and not in wall_seconds."`
	// Usage is by the requested model. It is absent unless every turn reported its own.
	Usage    map[string]wire.Usage `json:"usage,omitempty" doc:"By model. Absent unless every turn reported it."`
	Tools    []string              `json:"tools,omitempty"`
	Offered  []string              `json:"offered,omitempty" doc:"The tools of the first main request, less those that the arm's skills, sub-agents and servers account for."`
	Models   []string              `json:"models,omitempty" doc:"Those of the main conversation: as requested, and after an arrow as served if that differs."`
	Warnings []string              `json:"warnings,omitempty" doc:"What reports must say of the trial, such as that an optional prepare failed."`
	Redacted []string              `json:"redacted,omitempty" doc:"The variables whose values were replaced by markers."`
	Restore  []string              `json:"restore,omitempty" doc:"Those of them that grading puts back in the answer."`
	Cut      []string              `json:"cut,omitempty" doc:"The files that a limit on size cut short."`
	Files    map[string]string     `json:"files" doc:"The SHA-256 of each."`
}

// ServedAs parts the requested model from the one that the provider says it served.
const ServedAs = " -> "

// An Ending says how the agent's part of a trial ended.
type Ending struct {
	// Status is empty for a trial that is to be graded.
	Status Status   `json:"status,omitempty" doc:"error or not_run; for an imported trial also invalid, skipped or no_outcome. Absent if the checks decide."`
	Reason string   `json:"reason,omitempty"`
	Detail string   `json:"detail,omitempty"`
	Hints  []string `json:"hints,omitempty" doc:"Ways to mend an error."`
}

// Gradable reports whether the agent had its fair go.
func (e Ending) Gradable() bool { return e.Status == "" }

// A Grade is one grading of a trial.
type Grade struct {
	Time       time.Time           `json:"time"`
	ChecksHash string              `json:"checks_hash"`
	Sandbox    Sandbox             `json:"sandbox,omitzero" doc:"In which the checks ran."`
	Status     Status              `json:"status" doc:"passed, failed or error."`
	Detail     string              `json:"detail,omitempty"`
	Score      *float64            `json:"score,omitempty"`
	Outcomes   map[string]*float64 `json:"outcomes,omitempty"`
	Metrics    map[string]float64  `json:"metrics,omitempty"`
	Checks     []CheckResult       `json:"checks"`
}

// A CheckResult is what one check found.
type CheckResult struct {
	Name       string      `json:"name"`
	Kind       string      `json:"kind"`
	Outcome    string      `json:"outcome,omitempty"`
	Passed     *bool       `json:"passed" doc:"Null if the check broke, or had nothing to go on."`
	Detail     string      `json:"detail,omitempty"`
	Output     string      `json:"output,omitempty"`
	NotFound   string      `json:"not_found,omitempty" doc:"A program that the check itself names, and that its shell did not find."`
	Reward     *float64    `json:"reward,omitempty" doc:"That of a reward check, which is its share in the score."`
	Assertions []Assertion `json:"assertions,omitempty" doc:"Those of an http check, each of which counts in the score."`
	// Tests says of each test that a runner reported whether it passed. It is not stored.
	Tests map[string]bool `json:"-"`
}

// An Assertion is one named step of an http check.
type Assertion struct {
	Name     string `json:"name"`
	Passed   bool   `json:"passed"`
	Expected string `json:"expected,omitempty" doc:"Of one that failed, the first thing that was not so."`
	Actual   string `json:"actual,omitempty"`
}
