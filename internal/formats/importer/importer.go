// Package importer turns the files of other tools into a run folder. A reader knows one format and yields neutral
// trials, and one writer seals them. All that they say is a claim, so the run can be compared and viewed, and never passes the gate.
package importer

import (
	"slices"
	"time"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/wire"
)

// A reader reads one format.
type reader struct {
	name string
	// recognise looks at the input's head, or at a folder's entries.
	recognise func(*input) bool
	// read yields each trial as soon as it has it. What it cannot use it passes over, with a warning on the trial.
	read func(in *input, yield func(*Trial) error) error
	// folders is set if it reads no file.
	folders bool
	// named keeps it from files that were only found in a folder.
	named bool
	// diagnostic makes the command exit 2.
	diagnostic bool
}

// transcripts read a conversation. They also serve for the agent's files in another tool's results.
var transcripts = []reader{
	{name: "atif", recognise: isATIF, read: readATIF},
	{name: "gemini", recognise: isGeminiSession, read: readGeminiSession},
	{name: "gemini-stream", recognise: isGeminiStream, read: readGeminiStream},
	{name: "codex", recognise: isCodexRollout, read: readCodexRollout},
	{name: "codex-stream", recognise: isCodexExec, read: readCodexExec},
	{name: "claude-code", recognise: isClaudeSession, read: readClaudeSession},
	{name: "claude-code-stream", recognise: isClaudeStream, read: readClaudeStream},
	{name: "opencode", recognise: isOpenCodeExport, read: readOpenCodeExport},
	{name: "opencode-stream", recognise: isOpenCodeRun, read: readOpenCodeRun},
}

// readers are tried in order.
var readers = slices.Concat([]reader{{name: "harbor", recognise: isHarbor, read: readHarbor, folders: true}}, transcripts, []reader{
	{name: "otlp", recognise: isOTLP, read: readOTLP, diagnostic: true},
	{name: "skill-creator", recognise: isSkillCreator, read: readSkillCreator},
	{name: "table", recognise: isTable, read: readTable, named: true},
})

// Formats lists the readers by name.
func Formats() (names []string) {
	for _, r := range readers {
		names = append(names, r.name)
	}
	return names
}

// A Trial is what a file says of one. Whatever it does not say is left zero, and stays unknown.
type Trial struct {
	// Task is by default made from the prompt, so that trials of the same prompt pair up.
	Task string
	// Arm is set if the file names it. Otherwise the name given on the command line stands, or Group, or the folder's, or the agent's.
	Arm, Group string
	// Repeat is by default the next that the task has free in the arm.
	Repeat int
	// ID is the other tool's, such as a session's. By it a copy is known, which would count double.
	ID string
	// Session is set by the readers of an agent's own files, of which several may tell of the same one.
	Session string
	// Checksum is the other tool's of the task.
	Checksum string

	Agent, Version string
	// Model, Prompt, Answer and the times are by default those of the main conversation.
	Model, Prompt, Answer string
	Started, Ended        time.Time

	// Messages has one from the model for each request. The writer numbers the turns, so that any Turn but 0 will do
	// and 0 marks a side call, and it gives the calls their keys.
	Messages []evidence.Message
	// Threads says what is known of each sub-agent's conversation.
	Threads map[string]Thread
	// Events are those that the messages do not imply. The writer makes each the agent's claim.
	Events []evidence.Event
	// Cut says that the end or some part of the conversation is lost, so that its sums are not known.
	Cut bool

	// Usage is the total. By default it is the messages' sum, if each of the model's has one.
	Usage *wire.Usage
	// Metrics take the place of what the messages add up to, and Unknown names those sums that would be wrong.
	Metrics map[string]float64
	Unknown []string
	Tools   []string

	// Ending has no Status unless the trial is no result, as after a provider's fault.
	evidence.Ending
	// Grade is nil for a trial with no outcome. Beside a Status it is kept, and does not count.
	Grade *evidence.Grade
	// Outcomes are the named ones that its task has.
	Outcomes []string
	From     string
	Findings []string

	// Warnings each complete the sentence "In 3 of the trials of ARM, ...". What varies goes last, in brackets.
	Warnings []string

	overcounted bool // the totals that its file states count some replies more than once
}

// A Thread is a sub-agent's conversation.
type Thread struct {
	Role string
	Call string // the ID of the tool call that started it
}

func (t *Trial) warn(text string) {
	if !slices.Contains(t.Warnings, text) {
		t.Warnings = append(t.Warnings, text)
	}
}
