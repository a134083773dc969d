package evidence

import (
	"strings"

	"github.com/ablate/ablate/internal/experiment"
)

// A Status says what became of a trial.
type Status string

// The statuses. Only Passed and Failed are outcomes.
const (
	Passed  Status = "passed"
	Failed  Status = "failed"
	Error   Status = "error"   // the provider, the sandbox or a check broke: missing, and filled against the claim
	Invalid Status = "invalid" // the change was not delivered, or leaked into another arm
	Skipped Status = "skipped"
	NotRun  Status = "not_run"
	// NoOutcome is that of an imported transcript, which says what the trial cost and not whether it succeeded.
	NoOutcome Status = "no_outcome"
)

// Graded reports whether the trial has an outcome.
func (s Status) Graded() bool { return s == Passed || s == Failed }

// Measured reports whether the trial's costs count.
func (s Status) Measured() bool { return s.Graded() || s == NoOutcome }

// The reasons that a trial can give beside its status.
const (
	// Why a graded trial was stopped, or ended as it did.
	ReasonTimeout         = "timeout"
	ReasonTurnLimit       = "turn_limit"
	ReasonTokenLimit      = "token_limit"
	ReasonMemoryLimit     = "memory_limit"
	ReasonWorkspaceLimit  = "workspace_limit"
	ReasonStalled         = "stalled"
	ReasonContextOverflow = "context_overflow"
	ReasonCrashed         = "crashed"
	ReasonLoop            = "loop_detected"
	ReasonRefused         = "permission_refused"

	// What broke, in an Error.
	ReasonProvider = "provider"
	ReasonSandbox  = "sandbox"
	ReasonAgent    = "agent" // it never got as far as the model
	ReasonCheck    = "check"
	ReasonServer   = "mcp_server"
	ReasonPrepare  = "prepare"
	ReasonService  = "service"
	ReasonWorker   = "worker"
	ReasonParent   = "parent"   // it has no earlier trial to start from, or cannot be set up on that one's work
	ReasonDeparted = "departed" // from the recording that it replays

	// Why a trial is Invalid.
	ReasonNotDelivered = "not_delivered"
	ReasonLeaked       = "leaked"
	ReasonConditions   = "conditions_differ"
	ReasonTaskChanged  = "task_changed" // between two runs that are compared

	// Why a trial is Skipped or NotRun.
	ReasonEnvMissing   = "env_missing"
	ReasonBudget       = "budget"
	ReasonStoppedEarly = "stopped_early"
	ReasonQuota        = "quota"
	ReasonInterrupted  = "interrupted"
	ReasonAborted      = "aborted"  // by what no trial could get past: a refused key, a full disk
	ReasonUngraded     = "ungraded" // the agent has finished, and the checks have not
)

// An Origin says how far evidence can be believed.
type Origin string

// The origins.
const (
	Live      Origin = "live"
	Simulated Origin = "simulated" // some arm ran on the scripted model
	Replayed  Origin = "replayed"  // on another run's recorded replies
	Imported  Origin = "imported"  // read from a file that ablate cannot vouch for
)

// A State says how far a run has come.
type State string

// The states.
const (
	Finished   State = "finished"
	BudgetCut  State = "budget_cut" // its complete scheduled prefix can be judged
	Unfinished State = "unfinished" // in progress, interrupted or out of quota: it has no verdict yet
)

// A Table is a run, or a file of outcomes, with a row for each trial. Comparisons and reports are functions of it.
type Table struct {
	Name   string
	Path   string // by which the user named it, if that is known
	Folder *Run   // nil for a file of outcomes, and for two runs joined
	Origin Origin
	State  State
	Goal   experiment.Goal
	// Extended is set when trials were added or dropped after a verdict had been seen.
	Extended bool
	// StopEarly is set when the run was to end with the round that settled it.
	StopEarly bool
	// Reused is how often the trials that it took from other runs have been reused, or 0 if it took none.
	Reused   int
	Axes     []string   // of the matrix
	Arms     []TableArm // in the experiment's order
	Rows     []Row      // every planned trial, run or not, in scheduled order
	Sandbox  string     // the back end; empty when not known
	Spend    *Spend     // nil when not known
	Warnings []string   // about the evidence as a whole; every report prints them
	// Tasks maps each task to a hash of its inputs and checks. It is nil when they are not known.
	Tasks map[string]string
	// LeftOut counts the experiment's tasks that flags left out.
	LeftOut int
	// Rerun says in what ways results were replaced or dropped by choice.
	Rerun []string
	// Upstreams are those of the trials that made a request.
	Upstreams []string
	// Review is of the contract. It is nil if the experiment named none.
	Review *Review
}

// Anytime reports whether the table's size may have depended on its results.
func (t *Table) Anytime() bool { return t.Extended || t.StopEarly }

// A TableArm is an arm in one cell of the matrix.
type TableArm struct {
	ID       string   // as ArmID gives it
	Name     string   // as the experiment gives it
	Cell     []string // its value on each of the table's axes
	Baseline string   // the ID of the arm to compare it with; empty for a baseline
	Agent    string   // with its version; empty when not known
	Model    string
	Stack    string   // its label; empty if it has none
	Footing  *Footing // nil when not known
}

// ArmID names an arm in a cell of the matrix, as in guide@opus. Without a matrix it is the arm's name.
func ArmID(name string, cell []string) string {
	return strings.Join(append([]string{name}, cell...), "@")
}

// A Row is one trial. Whatever was not observed is absent, never zero.
type Row struct {
	Task   string
	Arm    string // a TableArm's ID
	Repeat int    // from 1
	From   string // the task from whose trial it starts
	Status Status
	Reason string
	Detail string // the cause in words, for a trial that did not pass
	// Log is the file, within the run's folder, with the log of a solution that failed an http check.
	Log string
	// Score is the share of checks passed.
	Score *float64
	// Outcomes holds the named outcomes that the task has: 1 or 0, or nil where it has one that is not known.
	Outcomes map[string]*float64
	// Metrics is keyed by the experiment.Metric names, or by a name of the file's own.
	Metrics  map[string]float64
	Tools    []string // the distinct tools that the model called, sorted
	Findings []string // their codes
	Conduct  *Conduct // nil without a contract
	Pieces   []Piece
	// Acts are the findings of the slot's attempts that have no result. Only the gate looks for them.
	Acts []Finding
}

// LogNote points to the trial's log, if it has one. It is to follow the detail, however that is shortened.
func (r *Row) LogNote() string {
	if r.Log == "" || r.Status != Failed {
		return ""
	}
	return " (log: " + r.Log + ")"
}

// Slot returns the trial's.
func (r *Row) Slot() Slot { return Slot{r.Task, r.Arm, r.Repeat} }

// Cut reports whether the trial was due, and has no result.
func (r *Row) Cut() bool { return r.Status == NotRun && r.Reason != ReasonStoppedEarly }

// Spend is all that a run has cost, with the attempts that no longer count.
type Spend struct {
	Requests int      `json:"requests"`
	Tokens   int64    `json:"tokens"`
	USD      *float64 `json:"usd,omitempty"` // nil unless every request had a price
	// Estimated counts the requests whose usage never arrived, and which stand in the totals at an estimate.
	Estimated int `json:"estimated,omitempty"`
}

// IsCalledBaseline reports whether an arm's name makes it the baseline of results from elsewhere, whose order may be the alphabet's.
func IsCalledBaseline(name string) bool { return strings.EqualFold(name, "baseline") }
