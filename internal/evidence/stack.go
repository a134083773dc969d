package evidence

import (
	"cmp"
	"slices"

	"github.com/ablate/ablate/internal/experiment"
)

// A Stack is the part of one that the agent gets.
type Stack struct {
	Name       string            `json:"name"`
	Label      string            `json:"label" doc:"Its name, with any pinned commit."`
	Prompt     string            `json:"prompt,omitempty"`
	Needs      []string          `json:"needs,omitempty"`
	Programs   []string          `json:"programs,omitempty"`
	Env        map[string]string `json:"env,omitempty"`
	Scaffold   Layer             `json:"scaffold,omitempty"`
	Setup      string            `json:"setup,omitempty"`
	Framework  *Framework        `json:"framework,omitempty"`
	Registries []string          `json:"registries,omitempty"`
	Allow      []string          `json:"allow,omitempty"`
	Generated  []string          `json:"generated,omitempty"`
}

// A Framework is a commit that takes the place of a stack's pinned release.
type Framework struct {
	Commit string `json:"commit"`
	Files  Layer  `json:"files"`
	Setup  string `json:"setup"`
}

// A Service is one of a task's, as it ran.
type Service struct {
	Name         string              `json:"name"`
	Kind         string              `json:"kind" enum:"postgres,stub,command"`
	Port         int                 `json:"port"`
	Files        Layer               `json:"files,omitempty" doc:"The seeds in order, the stub's rules, or the command's folder."`
	Command      string              `json:"command,omitempty"`
	Ready        experiment.Ready    `json:"ready,omitzero"`
	StartTimeout experiment.Duration `json:"start_timeout,omitempty"`
}

// In returns the task as an arm has it: with the checks of its stack, and the reference for that. Its ChecksHash is the
// one that the arm's trials are graded under.
func (t *Task) In(arm *Arm) *Task {
	if arm.Stack == nil || t.Stack != nil {
		return t
	}
	own := *t
	own.Stack, own.Generated, own.Reinstall, own.StartTimeout = arm.Stack, arm.Stack.Generated, arm.StackGrading.Reinstall, arm.StackGrading.StartTimeout
	own.Checks, own.ChecksHash = slices.Concat(t.Checks, arm.StackGrading.Checks), Hash(t.ChecksHash, arm.StackGrading)
	own.SolutionFiles = cmp.Or(t.Solutions[arm.Stack.Name], t.SolutionFiles)
	return &own
}

// InStack is what [Task.In] adds to a task. No plan stores it.
type InStack struct {
	Stack        *Stack               `json:"stack,omitempty"`
	Generated    []string             `json:"generated,omitempty"`
	Reinstall    experiment.Reinstall `json:"reinstall,omitzero"`
	StartTimeout experiment.Duration  `json:"start_timeout,omitempty"`
}
