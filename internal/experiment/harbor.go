package experiment

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"

	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/textfile"
	"github.com/ablate/ablate/internal/yamlfile"
)

// The files and folders of a Harbor task. Its solution's folder has the name of ours.
const (
	HarborFileName    = "task.toml"
	HarborInstruction = "instruction.md"
	HarborEnvironment = "environment"
	HarborTests       = "tests"
	HarborTestScript  = "test.sh"
	HarborSolveScript = "solve.sh"
)

// harborFile is what we read of task.toml. Like Harbor, we pass over the keys that it does not define.
type harborFile struct {
	Schema   any `toml:"schema_version"`
	Version  any
	Task     struct{ Keywords []string }
	Metadata struct{ Tags any }
	Steps    []any
	Solution struct{ Env map[string]string }
	Agent    harborPhase
	Verifier struct {
		harborPhase
		Env         map[string]string
		Mode        string `toml:"environment_mode"`
		Environment map[string]any
		Collect     []any
	}
	Environment harborEnvironment
}

type harborPhase struct {
	Timeout float64 `toml:"timeout_sec"`
	User    any
	Network string `toml:"network_mode"`
}

type harborEnvironment struct {
	Image         string  `toml:"docker_image"`
	BuildTimeout  float64 `toml:"build_timeout_sec"`
	OS, Workdir   string
	CPUs, GPUs    float64
	MemoryMB      float64 `toml:"memory_mb"`
	Memory        string
	TPU           any
	Env           map[string]string
	Network       string `toml:"network_mode"`
	AllowInternet *bool  `toml:"allow_internet"`
	Skills        string `toml:"skills_dir"`
	Servers       []any  `toml:"mcp_servers"`
	Healthcheck   *struct {
		Command     string
		Interval    float64 `toml:"interval_sec"`
		Timeout     float64 `toml:"timeout_sec"`
		StartPeriod float64 `toml:"start_period_sec"`
		Retries     float64
	}
}

// IsTask reports whether a folder is a task, of ours or of Harbor's.
func IsTask(dir string) bool {
	return isFile(filepath.Join(dir, TaskFileName)) || isFile(filepath.Join(dir, HarborFileName))
}

// readHarbor fills in the task from a Harbor task's folder. What it cannot say goes to Unsupported.
func (t *Task) readHarbor(dir string) error {
	t.Doc, t.Hidden = &yamlfile.Doc{File: filepath.Join(dir, HarborFileName)}, filepath.Join(t.Dir, HarborTests)
	text, err := textfile.Read(t.Doc.File, 4<<20)
	if err != nil {
		return err
	}
	var f harborFile
	if err := toml.Unmarshal(text, &f); err != nil {
		if at, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := at.Position()
			// The library names our own types, which tell the reader nothing.
			problem := regexp.MustCompile(`cannot decode TOML (.+?) into .*`).ReplaceAllString(at.Error(), "this key takes no $1")
			return fmt.Errorf("%s:%d: %s", t.Doc.File, line, strings.TrimPrefix(problem, "toml: "))
		}
		return t.Doc.Errorf("", "%w", err)
	}
	t.Tags = f.Task.Keywords
	tags, _ := f.Metadata.Tags.([]any)
	for _, tag := range tags {
		if name, ok := tag.(string); ok && !slices.Contains(t.Tags, name) {
			t.Tags = append(t.Tags, name)
		}
	}
	prompt, err := textfile.Read(filepath.Join(t.Dir, HarborInstruction), 4<<20)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	// Harbor too keeps from the agent the lines that mark a file as a benchmark's.
	t.Prompt = regexp.MustCompile(`(?i)\A(?:[ \t]*(?:<!--.*canary.*-->|#.*canary.*)[ \t\r]*\n)+(?:[ \t\r]*\n)*`).ReplaceAllString(string(prompt), "")
	t.refuseHarbor(&f)
	t.Timeout = seconds(f.Agent.Timeout)
	t.takeHarborScripts(&f)
	if err := t.takeHarborImage(&f); err != nil || t.Unsupported != nil {
		return err
	}
	switch {
	case strings.TrimSpace(t.Prompt) == "":
		return hint.With(t.Doc.Errorf("", "the task has no prompt"), "write it in %s beside this file", HarborInstruction)
	case !isFile(filepath.Join(t.Hidden, HarborTestScript)):
		return hint.With(t.Doc.Errorf("", "the task has no %s/%s", HarborTests, HarborTestScript), "write one that puts a number in /logs/verifier/reward.txt")
	case t.Image.Build != "" && !isFile(filepath.Join(t.Dir, HarborEnvironment, Dockerfile)):
		return hint.With(t.Doc.Errorf("", "the task has no %s/%s", HarborEnvironment, Dockerfile), "add one, or set environment.docker_image")
	}
	return t.validateImage()
}

func (t *Task) refuseHarbor(f *harborFile) {
	has := func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return isFile(filepath.Join(t.Dir, name)) })
	}
	env, schema := f.Environment, fmt.Sprint(cmp.Or(f.Schema, f.Version, "1.0"))
	for what, uses := range map[string]bool{
		"schema_version " + schema + ", as it reads 1.0 to 1.4":      !regexp.MustCompile(`^1(\.[0-4](\.\d+)?)?$`).MatchString(schema),
		"several steps (steps)":                                      len(f.Steps) > 0,
		"several containers (environment/docker-compose.yaml)":       has(HarborEnvironment + "/docker-compose.yaml"),
		"a task's own MCP servers (environment.mcp_servers)":         len(env.Servers) > 0,
		"GPUs (environment.gpus)":                                    env.GPUs > 0,
		"TPUs (environment.tpu)":                                     env.TPU != nil,
		"the system " + env.OS + " (environment.os)":                 env.OS != "" && !strings.EqualFold(env.OS, "linux"),
		"a container for the verifier (verifier.environment_mode)":   cmp.Or(f.Verifier.Mode, "shared") != "shared" || f.Verifier.Environment != nil,
		"commands between agent and verifier (verifier.collect)":     len(f.Verifier.Collect) > 0,
		"leaving files out of the tests or solution (.harborignore)": has(".harborignore", HarborTests+"/.harborignore", SolutionDir+"/.harborignore"),
	} {
		if uses {
			t.Unsupported = append(t.Unsupported, what)
		}
	}
	for _, mode := range []string{env.Network, f.Agent.Network, f.Verifier.Network} {
		if !slices.Contains([]string{"", "public", "allowlist", "no-network"}, mode) {
			t.Unsupported = append(t.Unsupported, "the network_mode "+mode)
		}
	}
	slices.Sort(t.Unsupported)
	t.Unsupported = slices.Compact(t.Unsupported)
}

func (t *Task) takeHarborScripts(f *harborFile) {
	network := cmp.Or(f.Verifier.Network, f.Environment.Network)
	t.Checks = []Check{{Name: "verifier", Timeout: seconds(f.Verifier.Timeout), Reward: &RewardCheck{
		Script: HiddenDir + "/" + HarborTestScript, User: harborUser(f.Verifier.User), Env: t.harborVariables("verifier.env", f.Verifier.Env),
		Offline: network == "no-network" || network == "" && f.Environment.AllowInternet != nil && !*f.Environment.AllowInternet,
	}}}
	if !isFile(filepath.Join(t.Dir, SolutionDir, HarborSolveScript)) {
		return
	}
	line, env := "env DEBIAN_FRONTEND=noninteractive", t.harborVariables("solution.env", f.Solution.Env)
	for _, name := range slices.Sorted(maps.Keys(env)) {
		line += " " + Quote(name+"="+env[name])
	}
	t.Solution = &Solution{Run: line + " bash -c /" + SolutionDir + "/" + HarborSolveScript}
}

func (t *Task) takeHarborImage(f *harborFile) error {
	env := f.Environment
	t.Image = &Image{
		Name: env.Image, Workspace: cmp.Or(env.Workdir, FromImage), User: harborUser(f.Agent.User),
		CPUs: env.CPUs, Env: t.harborVariables("environment.env", env.Env), Skills: env.Skills,
	}
	dir := filepath.Join(t.Dir, HarborEnvironment)
	if files, _ := os.ReadDir(dir); env.Image == "" {
		t.Image.Build, t.Image.BuildTimeout = dir, seconds(env.BuildTimeout)
	} else if len(files) > 0 && !isFile(filepath.Join(dir, Dockerfile)) {
		t.Workspace.Path = dir
	}
	if h := env.Healthcheck; h != nil {
		t.Image.Ready, t.Image.ReadyTimeout = h.Command, seconds(h.StartPeriod+cmp.Or(h.Retries, 3)*cmp.Or(h.Interval, 5)+cmp.Or(h.Timeout, 30))
	}
	if old := strings.ToUpper(strings.TrimSpace(env.Memory)); old != "" {
		n, err := strconv.ParseFloat(old[:len(old)-1], 64)
		mb := float64(int64(n * map[byte]float64{'G': 1024, 'M': 1, 'K': 1.0 / 1024}[old[len(old)-1]]))
		if err != nil || mb <= 0 || env.MemoryMB != 0 && env.MemoryMB != mb {
			return hint.With(t.Doc.Errorf("", "environment.memory is not a size such as \"2G\", or disagrees with memory_mb"), "keep memory_mb alone")
		}
		env.MemoryMB = mb
	}
	if env.MemoryMB != 0 && !(env.MemoryMB >= 16 && env.MemoryMB < 1<<40) {
		return t.Doc.Errorf("", "environment.memory_mb must be 16 or more")
	}
	t.Image.Memory = Size(env.MemoryMB) << 20
	return nil
}

// harborVariables gives a ${VAR} its default. A task from elsewhere may not read the user's environment.
func (t *Task) harborVariables(key string, env map[string]string) map[string]string {
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if m := regexp.MustCompile(`^\$\{([^}:]+)(:-(.*))?\}$`).FindStringSubmatch(env[name]); m != nil && m[2] == "" {
			t.Unsupported = append(t.Unsupported, fmt.Sprintf("reading your variable %s (%s)", m[1], key))
		} else if m != nil {
			env[name] = m[3]
		}
	}
	return env
}

func harborUser(user any) string {
	if user == nil {
		return ""
	}
	return fmt.Sprint(user)
}

// seconds returns none for what is no length of time, or longer than a year.
func seconds(n float64) Duration {
	if n > 0 && n < 365*24*3600 {
		return Duration(n * float64(time.Second))
	}
	return 0
}
