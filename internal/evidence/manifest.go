package evidence

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/version"
)

// Format is the version of the run folder that this program writes, and the latest that it reads.
const Format = version.Current

// A Manifest is run.json.
type Manifest struct {
	Format int    `json:"format"`
	ID     string `json:"id" doc:"Random. Each seal repeats it."`
	State  State  `json:"state"`
	// Observer only tells a writer that it needs a key. Nothing is believed for it.
	Observer string `json:"observer,omitempty" doc:"The fingerprint of the key that signs it."`
	// Stop is the reason given for the trials that were not run.
	Stop         string              `json:"stop,omitempty" doc:"Why an unfinished run stopped, if that is known."`
	Judged       bool                `json:"judged,omitempty" doc:"The run has ended with a verdict at least once."`
	Extended     bool                `json:"extended,omitempty" doc:"Trials were added or dropped after results could be seen."`
	StoppedAfter map[string]int      `json:"stopped_after,omitempty" doc:"For each arm that the stopping rule has ended, its last repeat."`
	Reused       []Reuse             `json:"reused,omitempty" doc:"The runs whose trials stand in this one."`
	Experiment   string              `json:"experiment,omitempty" doc:"The experiment file, relative to the run folder."`
	Choice       experiment.Choice   `json:"choice,omitzero" doc:"The flags that narrowed or changed the experiment. The fixture and a stack's folder are relative to the run folder."`
	Source       *Source             `json:"source,omitempty" doc:"For a signed run, the state of the repository that its plan and its trials come from."`
	Import       *Import             `json:"import,omitempty" doc:"For a run that was read from the files of other tools, which those were."`
	Review       *Review             `json:"review,omitempty" doc:"Of the contract, if the experiment names one."`
	Plan         Plan                `json:"plan" doc:"The plan as last amended."`
	Amendments   []Amendment         `json:"amendments,omitempty"`
	Warnings     map[string][]string `json:"warnings,omitempty" doc:"About each task, and under the empty name about the plan as a whole."`
	Starts       []Start             `json:"starts" doc:"Each time that the run was started or resumed."`
}

// A Source is the state of a git repository.
type Source struct {
	Commit string `json:"commit"`
	Dirty  bool   `json:"dirty,omitempty" doc:"Files had been changed or added since, at some start or grading."`
	Base   string `json:"base,omitempty" doc:"The commit that --against named."`
}

// The states of a review.
const (
	ReviewMissing  = "missing"
	ReviewOutdated = "outdated"
	ReviewCurrent  = "current"
)

// A Review says whether an owner has approved a contract as it is.
type Review struct {
	State    string `json:"state" enum:"missing,outdated,current"`
	Reviewer string `json:"reviewer,omitempty"`
	At       string `json:"at,omitempty"`
	Detail   string `json:"detail"`
}

// Stopped reports whether the stopping rule ended an arm before this slot.
func (m *Manifest) Stopped(s Slot) bool {
	last, ok := m.StoppedAfter[s.Arm]
	return ok && s.Repeat > last
}

// Image returns the digest of the experiment's image, if the run was made in one.
func (m *Manifest) Image() string {
	for _, start := range m.Starts {
		for _, c := range start.Conditions {
			return c.Sandbox.Image
		}
	}
	return ""
}

// A Start records one start of a run.
type Start struct {
	Time   time.Time `json:"time"`
	Ablate string    `json:"ablate" doc:"The program's version."`
	Jobs   int       `json:"jobs"`
	Image  string    `json:"image,omitempty" doc:"The name by which the experiment's image was asked for."`
	// Conditions are by arm ID.
	Conditions map[string]Conditions `json:"conditions"`
	Canaries   []Canary              `json:"canaries,omitempty" doc:"The quick ones, which a signed run repeats."`
}

// Conditions are what a trial ran under besides its inputs. They may change when a run is resumed.
type Conditions struct {
	AgentVersion string   `json:"agent_version,omitempty"`
	AgentProgram string   `json:"agent_program,omitempty" doc:"On a fleet, the digest of a command agent's own program, which the arm's hash may lack."`
	Upstreams    []string `json:"upstreams,omitempty" doc:"The origin of each model API, or scripted or replayed."`
	Auth         string   `json:"auth,omitempty" doc:"subscription, where one pays."`
	Sandbox      Sandbox  `json:"sandbox"`
}

// Sandbox says what isolation was in force.
type Sandbox struct {
	Backend   string `json:"backend"`
	Isolated  bool   `json:"isolated"`
	Memory    string `json:"memory_limit,omitempty" doc:"What held the limit on memory, if anything did."`
	Processes string `json:"process_limit,omitempty" doc:"What held the limit on processes, if anything did."`
	Image     string `json:"image,omitempty" doc:"The digest of a container's image."`
}

// An Amendment is a change of plan.
type Amendment struct {
	Time    time.Time `json:"time"`
	Changes []string  `json:"changes"`
	// Chosen lists the changes that were made with a verdict in view and that bear on it.
	Chosen   []string `json:"after_verdict,omitempty" doc:"Those of the changes that were made after a verdict, and bear on it."`
	SetAside []string `json:"set_aside,omitempty" doc:"Those that replaced lost results, or changed the question once some could be seen."`
	Previous Plan     `json:"previous"`
}

// A Plan is all that decides which trials run, and how. Its files are in the layers that it names.
type Plan struct {
	Name      string                      `json:"name"`
	Seed      int64                       `json:"seed"`
	Repeats   int                         `json:"repeats" doc:"For a run that may stop early, the most that it may have."`
	StopEarly bool                        `json:"stop_early,omitempty"`
	Goal      experiment.Goal             `json:"goal"`
	Budget    experiment.Budget           `json:"budget,omitzero"`
	Prices    map[string]experiment.Price `json:"prices,omitempty"`
	Install   experiment.Install          `json:"install,omitzero"`
	Mounts    []string                    `json:"mounts,omitempty" doc:"The host's folders that the sandbox shows. Their content is not stored."`
	// Variables lets a later grading put their values back where the evidence has markers.
	Variables []string             `json:"variables,omitempty" doc:"The names of the variables whose values are kept out of the evidence."`
	Keys      []string             `json:"keys,omitempty" doc:"The names of the variables that hold its providers' keys."`
	Subset    bool                 `json:"subset,omitempty" doc:"Flags left out some of the experiment's tasks or arms."`
	LeftOut   int                  `json:"tasks_left_out,omitempty" doc:"How many tasks they left out."`
	Contract  *experiment.Contract `json:"contract,omitempty"`
	Axes      []string             `json:"axes,omitempty"`
	Tasks     []Task               `json:"tasks"`
	Arms      []Arm                `json:"arms"`
	Slots     []Slot               `json:"slots,omitempty" doc:"For an imported run, the trials that it has, in order. No others are planned."`
}

// A Layer names a tar file in the run's inputs/layers folder, by the SHA-256 of its content. Empty means no files.
type Layer string

// A Task is a task as it ran.
type Task struct {
	ID   string   `json:"id"`
	Hash string   `json:"hash" doc:"Of all that the agent gets from the task. A trial with another is run again."`
	Tags []string `json:"tags,omitempty"`
	Given
	Commit string `json:"commit,omitempty" doc:"The commit that the workspace was taken from."`
	// ImageDigest is no part of Hash: a run keeps a task to the image that it began with.
	ImageDigest string `json:"image_digest,omitempty" doc:"Of the image that the task brings."`
	Grading
	Case          *experiment.Case     `json:"workflow,omitempty"`
	Solution      *experiment.Solution `json:"solution,omitempty"`
	SolutionFiles Layer                `json:"solution_files,omitempty"`
	Solutions     map[string]Layer     `json:"solutions,omitempty" doc:"By stack."`
	Earlier       *Task                `json:"earlier,omitempty" doc:"The task that it starts from, for the sake of its reference."`
	InStack
}

// Given is the part of a task that the agent gets.
type Given struct {
	Watch     *Watch              `json:"watch,omitempty"`
	Prompt    string              `json:"prompt"`
	From      *From               `json:"from,omitempty"`
	Workspace Layer               `json:"workspace,omitempty" doc:"With from, only what is laid over the earlier work."`
	Git       History             `json:"git,omitempty" doc:"For a repository: one_commit, or own where it keeps its history."`
	Workdir   string              `json:"workdir,omitempty"`
	Setup     string              `json:"setup,omitempty"`
	Shared    experiment.Setup    `json:"shared_setup,omitzero" doc:"Runs before setup, on its inputs alone."`
	Services  []Service           `json:"services,omitempty"`
	Image     *Image              `json:"image,omitempty"`
	Timeout   experiment.Duration `json:"timeout,omitempty" doc:"In place of the arm's limit on time."`
	Verifier  *Verifier           `json:"verifier,omitempty"`
}

// A History says what kind of git repository a workspace is, if it is one.
type History string

// The histories.
const (
	OneCommit  History = "one_commit" // the true one may hold the solution or the checks
	OwnHistory History = "own"
)

// Grading is the part of a task that only its checks get.
type Grading struct {
	ChecksHash string             `json:"checks_hash" doc:"Of the checks and their files. A trial with no grade under it is graded again."`
	Checks     []experiment.Check `json:"checks"`
	Hidden     Layer              `json:"hidden,omitempty"`
	AnswerFile string             `json:"answer_file,omitempty"`
}

// An Arm is an arm, in one cell of the matrix, as it ran.
type Arm struct {
	ID         string   `json:"id"`
	Hash       string   `json:"hash" doc:"Of its set-up, with the values of its variables. A trial with another is run again."`
	RivalsHash string   `json:"rivals_hash" doc:"Of all the arms in its cell, which decide what is looked for in its requests."`
	Name       string   `json:"name"`
	Cell       []string `json:"cell,omitempty"`
	Baseline   string   `json:"baseline,omitempty"`
	Candidate  bool     `json:"candidate,omitempty" doc:"The experiment gives it a baseline, even if --arm left that out."`
	Missing    []string `json:"missing,omitempty" doc:"The required variables that were unset, so that the arm was skipped."`
	Differs    []string `json:"differs,omitempty" doc:"What it declares that its change alters: model, tools."`
	Setting
	StackGrading  experiment.StackGrading `json:"stack_grading,omitzero" doc:"A trial that was graded under another is graded again."`
	StackUntested bool                    `json:"stack_untested,omitempty"`
}

// Setting is an arm's set-up. Its templates are unexpanded.
type Setting struct {
	Agent         experiment.Agent               `json:"agent"`
	AgentFiles    Layer                          `json:"agent_files,omitempty" doc:"A command agent's script."`
	Model         experiment.Template            `json:"model,omitempty"`
	Script        json.RawMessage                `json:"script,omitempty" doc:"The scripted model's rules."`
	Provider      *experiment.Provider           `json:"provider,omitempty"`
	Auth          string                         `json:"auth,omitempty"`
	Context       Layer                          `json:"context,omitempty"`
	Env           map[string]experiment.Template `json:"env,omitempty"`
	Prompt        experiment.Template            `json:"prompt,omitempty"`
	Setup         experiment.Template            `json:"setup,omitempty"`
	Limits        experiment.Limits              `json:"limits"`
	Allow         []experiment.Template          `json:"allow,omitempty"`
	ProviderTools bool                           `json:"provider_tools,omitempty"`
	Home          Layer                          `json:"home,omitempty" doc:"Its instructions, skills, plugins, hooks and sub-agents, where its agent looks for them."`
	Replaces      bool                           `json:"replaces_agent_files,omitempty" doc:"The workspace's own agent files are removed before the context is laid."`
	Plugins       []string                       `json:"plugins,omitempty"`
	Servers       []Server                       `json:"servers,omitempty"`
	Prepare       *Prepare                       `json:"prepare,omitempty"`
	Stack         *Stack                         `json:"stack,omitempty"`
	Replay        string                         `json:"replay,omitempty" doc:"The ID of the run whose recorded replies stand in for the model."`
}

// Hash returns the SHA-256 of some values as JSON with sorted keys. Hashes are stored, and a changed one runs trials
// again, so a field that is added to a hashed type must be left out of its JSON when it is not used.
func Hash(values ...any) string {
	data, _ := json.Marshal(values) // plain data
	var untyped any
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	_ = decoder.Decode(&untyped)
	data, _ = json.Marshal(untyped)
	return fmt.Sprintf("%x", sha256.Sum256(data))
}

const maxTrials = experiment.MaxTrials

// Size counts the planned trials, those of skipped arms too.
func (p *Plan) Size() int {
	if len(p.Slots) > 0 {
		return len(p.Slots)
	}
	return min(p.Repeats, maxTrials+1) * len(p.Tasks) * len(p.Arms)
}

// Task returns the task with this ID, or nil.
func (p *Plan) Task(id string) *Task {
	if i := slices.IndexFunc(p.Tasks, func(t Task) bool { return t.ID == id }); i >= 0 {
		return &p.Tasks[i]
	}
	return nil
}

// Arm returns the arm with this ID, or nil.
func (p *Plan) Arm(id string) *Arm {
	if i := slices.IndexFunc(p.Arms, func(a Arm) bool { return a.ID == id }); i >= 0 {
		return &p.Arms[i]
	}
	return nil
}

// Skipped reports whether the arm has no trials.
func (a *Arm) Skipped() bool { return len(a.Missing) > 0 }
