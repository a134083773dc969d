package evidence

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/ablate/ablate/internal/experiment"
)

// Format is the version of the run folder that this program writes, and the latest that it reads.
const Format = 1

// A Manifest is run.json.
type Manifest struct {
	Format int    `json:"format"`
	ID     string `json:"id" doc:"Random. Each seal repeats it."`
	State  State  `json:"state"`
	// Stop is the reason given for the trials that were not run.
	Stop       string      `json:"stop,omitempty" doc:"Why an unfinished run stopped, if that is known."`
	Judged     bool        `json:"judged,omitempty" doc:"The run has ended with a verdict at least once."`
	Extended   bool        `json:"extended,omitempty" doc:"Trials were added or dropped after a verdict."`
	Experiment string      `json:"experiment,omitempty" doc:"The experiment file, relative to the run folder."`
	Plan       Plan        `json:"plan" doc:"The plan as last amended."`
	Amendments []Amendment `json:"amendments,omitempty"`
	Starts     []Start     `json:"starts" doc:"Each time that the run was started or resumed."`
}

// A Start records one start of a run.
type Start struct {
	Time   time.Time `json:"time"`
	Ablate string    `json:"ablate" doc:"The program's version."`
	Jobs   int       `json:"jobs"`
	// Conditions are by arm ID.
	Conditions map[string]Conditions `json:"conditions"`
	Warnings   []string              `json:"warnings,omitempty" doc:"About the plan. Reports print those of the last start."`
}

// Conditions are what a trial ran under besides its inputs. They may change when a run is resumed.
type Conditions struct {
	AgentVersion string   `json:"agent_version,omitempty"`
	Upstreams    []string `json:"upstreams,omitempty" doc:"The origin of each model API, or scripted."`
	Auth         string   `json:"auth,omitempty" doc:"subscription, where one pays."`
	Sandbox      Sandbox  `json:"sandbox"`
}

// Sandbox says what isolation was in force.
type Sandbox struct {
	Backend   string `json:"backend"`
	Isolated  bool   `json:"isolated"`
	Memory    string `json:"memory_limit,omitempty" doc:"What held the limit on memory, if anything did."`
	Processes string `json:"process_limit,omitempty" doc:"What held the limit on processes, if anything did."`
}

// An Amendment is a change of plan.
type Amendment struct {
	Time    time.Time `json:"time"`
	Changes []string  `json:"changes"`
	// Chosen lists the changes that were made with a verdict in view and that bear on it.
	Chosen   []string `json:"after_verdict,omitempty" doc:"Those of the changes that were made after a verdict, and bear on it."`
	Previous Plan     `json:"previous"`
}

// A Plan is all that decides which trials run, and how. With the layers that it names, it is enough to run them.
type Plan struct {
	Name    string                      `json:"name"`
	Seed    int64                       `json:"seed"`
	Repeats int                         `json:"repeats"`
	Goal    experiment.Goal             `json:"goal"`
	Budget  experiment.Budget           `json:"budget,omitzero"`
	Prices  map[string]experiment.Price `json:"prices,omitempty"`
	Install experiment.Install          `json:"install,omitzero"`
	// Variables lets a later grading put their values back where the evidence has markers.
	Variables []string `json:"variables,omitempty" doc:"The names of the variables whose values are kept out of the evidence."`
	Subset    bool     `json:"subset,omitempty" doc:"Flags left out some of the experiment's tasks or arms."`
	Axes      []string `json:"axes,omitempty"`
	Tasks     []Task   `json:"tasks"`
	Arms      []Arm    `json:"arms"`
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
	Grading
	Solution      *experiment.Solution `json:"solution,omitempty"`
	SolutionFiles Layer                `json:"solution_files,omitempty"`
}

// Given is the part of a task that the agent gets.
type Given struct {
	Prompt    string `json:"prompt"`
	Workspace Layer  `json:"workspace,omitempty"`
	Git       bool   `json:"git,omitempty" doc:"The workspace is made a repository of one commit."`
	Workdir   string `json:"workdir,omitempty"`
	Setup     string `json:"setup,omitempty"`
}

// Grading is the part of a task that only its checks get.
type Grading struct {
	ChecksHash string             `json:"checks_hash" doc:"Of the checks and their files. A trial with no grade under it is graded again."`
	Checks     []experiment.Check `json:"checks"`
	Hidden     Layer              `json:"hidden,omitempty"`
	AnswerFile string             `json:"answer_file,omitempty"`
}

// An Arm is an arm, in one cell of the matrix, as it ran.
type Arm struct {
	ID       string   `json:"id"`
	Hash     string   `json:"hash" doc:"Of its set-up, with the values of its variables. A trial with another is run again."`
	Name     string   `json:"name"`
	Cell     []string `json:"cell,omitempty"`
	Baseline string   `json:"baseline,omitempty"`
	Missing  []string `json:"missing,omitempty" doc:"The required variables that were unset, so that the arm was skipped."`
	Setting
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
}

// Hash returns the SHA-256 of the JSON of some values.
func Hash(values ...any) string {
	data, _ := json.Marshal(values) // plain data
	return fmt.Sprintf("%x", sha256.Sum256(data))
}

// A Slot is a trial's place in a run.
type Slot struct {
	Task   string `json:"task"`
	Arm    string `json:"arm"`
	Repeat int    `json:"repeat"`
}

func (s Slot) String() string { return fmt.Sprintf("%s/%s/%d", s.Task, s.Arm, s.Repeat) }

// A Planned trial is a slot with its task and arm.
type Planned struct {
	Slot Slot
	Task *Task
	Arm  *Arm
}

// Schedule lists the trials in the order in which they start. Each round has every task once in each cell, in
// random order, and the arms of a task follow each other, in random order too. So neither drift nor a warm prompt
// cache favours an arm. Adding repeats, tasks or arms leaves the order of the others as it was.
func (p *Plan) Schedule() []Planned {
	type ranked struct {
		Planned
		block, place uint64
	}
	rank := func(parts ...any) uint64 {
		sum := sha256.Sum256(fmt.Appendf(nil, "%d %q", p.Seed, parts))
		return binary.BigEndian.Uint64(sum[:])
	}
	trials := make([]Planned, 0, p.Repeats*len(p.Tasks)*len(p.Arms))
	for repeat := 1; repeat <= p.Repeats; repeat++ {
		var round []ranked
		for t, task := range p.Tasks {
			for a, arm := range p.Arms {
				n := fmt.Sprint(repeat)
				round = append(round, ranked{
					Planned{Slot{task.ID, arm.ID, repeat}, &p.Tasks[t], &p.Arms[a]},
					rank(n, task.ID, ArmID("", arm.Cell)), rank(n, task.ID, arm.ID),
				})
			}
		}
		slices.SortFunc(round, func(a, b ranked) int { return cmp.Or(cmp.Compare(a.block, b.block), cmp.Compare(a.place, b.place)) })
		for _, r := range round {
			trials = append(trials, r.Planned)
		}
	}
	return trials
}

const maxTrials = experiment.MaxTrials

// Size counts the planned trials, those of skipped arms too.
func (p *Plan) Size() int { return min(p.Repeats, maxTrials+1) * len(p.Tasks) * len(p.Arms) }
