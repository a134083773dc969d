package experiment

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/tree"
)

// Dockerfile is the file that an image is built by.
const Dockerfile = "Dockerfile"

// FromImage stands for the user or the folder that an image itself names, as it does in a sandbox.
const FromImage = "image"

// An Image is a task's own container image, with what its containers need.
type Image struct {
	Name         string            `json:"name,omitempty" scalar:"too" doc:"An image of the engine's, or one to pull."`
	Build        string            `json:"build,omitempty" doc:"In place of a name, a folder with a Dockerfile."`
	BuildTimeout Duration          `json:"build_timeout,omitempty" doc:"How long the build may take. By default 10m."`
	Workspace    string            `json:"workspace,omitempty" doc:"The folder of the image that is the workspace, with all that it holds, or image for its WORKDIR. By default a new one."`
	User         string            `json:"user,omitempty" doc:"Who the agent and the checks run as: a name, a number, or image for its USER. By default one with no rights."`
	Writable     bool              `json:"writable,omitempty" doc:"Lets the root folder be written. What is outside the workspace reaches only a reward check."`
	CPUs         float64           `json:"cpus,omitempty" doc:"The processors that it may use. By default all."`
	Memory       Size              `json:"memory,omitempty" doc:"In place of limits.memory."`
	Env          map[string]string `json:"env,omitempty" doc:"Variables, over the image's own."`
	Skills       string            `json:"skills,omitempty" doc:"A folder of the image whose skills the agent gets in every arm."`
	Ready        string            `json:"ready,omitempty" doc:"With a reward check, a shell line that is tried until it succeeds, before the agent starts."`
	ReadyTimeout Duration          `json:"ready_timeout,omitempty" doc:"How long that may take. By default 2m."`
}

// A RewardCheck runs a script in the container that the agent worked in, and reads the reward that it writes.
type RewardCheck struct {
	Script  string            `json:"script" scalar:"too" doc:"A file in hidden/, all of which is put at /tests. It writes /logs/verifier/reward.txt or reward.json."`
	User    string            `json:"user,omitempty" doc:"Who runs it. By default the image's USER."`
	Env     map[string]string `json:"env,omitempty" doc:"Its variables."`
	Offline bool              `json:"offline,omitempty" doc:"Keeps it from the hosts of install.allow."`
}

// File returns the path of Script among the hidden files.
func (c RewardCheck) File() string { return amongHidden(c.Script) }

// RewardOf returns the check that runs in the agent's own container, or nil.
func RewardOf(checks []Check) *Check {
	if i := slices.IndexFunc(checks, func(c Check) bool { return c.Reward != nil }); i >= 0 {
		return &checks[i]
	}
	return nil
}

func (t *Task) validateImage() error {
	i, reward := t.Image, RewardOf(t.Checks)
	switch {
	case i == nil && reward != nil:
		return hint.With(t.Doc.Errorf("checks", "a reward check runs in the task's own image, and it has none"), "add image: NAME")
	case i == nil:
		return nil
	case (i.Name == "") == (i.Build == ""):
		return hint.With(t.Doc.Errorf("image", "an image has either a name or a build"), "write image: NAME, or image: {build: FOLDER}")
	case i.Build != "" && !isFile(filepath.Join(resolve(t.Dir, i.Build), Dockerfile)):
		return hint.With(t.Doc.Errorf("image.build", "there is no %s", path.Join(i.Build, Dockerfile)), "name its folder, relative to this file")
	case i.Workspace != "" && i.Workspace != FromImage && !path.IsAbs(i.Workspace), i.Skills != "" && !path.IsAbs(i.Skills):
		return hint.With(t.Doc.Errorf("image", "a folder of the image has an absolute path"), "write it as in /app")
	case i.CPUs < 0 || i.CPUs > 0 && i.CPUs < 0.01:
		return t.Doc.Errorf("image.cpus", "cpus must be 0.01 or more")
	case t.Workspace.From != "":
		return hint.With(t.Doc.Errorf("image", "a task that starts from another's work cannot bring an image"), "set sandbox.image for all the tasks")
	case i.Ready != "" && reward == nil:
		return hint.With(t.Doc.Errorf("image.ready", "without a reward check no entry point is started, so there is nothing to wait for"), "list what must run under services")
	}
	if i.Build != "" {
		i.Build = resolve(t.Dir, i.Build)
	}
	if reward == nil {
		return t.validateVariables(i.Env)
	}
	i.User, i.Writable = cmp.Or(i.User, FromImage), true
	return errors.Join(t.validateVariables(i.Env), t.validateVariables(reward.Reward.Env), t.validateReward(reward))
}

func (t *Task) validateVariables(env map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if name == "" || strings.Contains(name, "=") || strings.Contains(name+env[name], "\x00") {
			return t.Doc.Errorf("image", "there can be no variable %q", name)
		}
	}
	return nil
}

func (t *Task) validateReward(reward *Check) error {
	for i, c := range t.Checks {
		if &t.Checks[i] != reward && c.Answer == nil && c.Tool == nil && c.Todo == "" {
			return hint.With(t.Doc.Errorf(fmt.Sprint("checks.", i), "beside a reward check there can be only answer and tool checks"), "move this one into the reward's script")
		}
	}
	switch script := path.Clean(reward.Reward.Script); {
	case len(t.Services) > 0:
		return hint.With(t.Doc.Errorf("services", "a task with a reward check has no services"), "start them from the image's ENTRYPOINT")
	case !tree.Within(script, HiddenDir) || !isFile(filepath.Join(t.Hidden, reward.Reward.File())):
		return hint.With(t.Doc.Errorf("checks", "%s is not a file in the task's hidden folder", script), "write reward: hidden/test.sh")
	}
	return nil
}
