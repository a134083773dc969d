package importer

import (
	"cmp"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
)

// Harbor's results are read a trial's folder at a time. A job is any folder of those.

// start returns the start of a file in a folder, or nothing.
func (in *input) start(name string) gjson.Result {
	if file := in.child(name); file != nil {
		return file.object()
	}
	return gjson.Result{}
}

func isHarbor(in *input) bool {
	return in.dir && (in.start("result.json").Get("trial_name").Exists() || in.start("config.json").Get("trial_name").Exists())
}

func readHarbor(in *input, yield func(*Trial) error) error {
	var result gjson.Result
	if file := in.child("result.json"); file != nil {
		if doc, lost, err := file.document(); err == nil && lost == "" {
			result = doc
		}
	}
	if !knownHarbor(result) {
		return hint.With(fmt.Errorf("%s has version %.20s of Harbor's results, and this ablate reads version 1", in.path, result.Get("schema_version")), "upgrade ablate")
	}
	config := result.Get("config")
	if !config.Exists() {
		config = in.start("config.json")
	}
	// A task with steps has a folder and a result for each.
	parts, steps := []*input{in}, result.Get("step_results").Array()
	for _, step := range steps {
		if dir := in.child("steps", step.Get("step_name").Str); dir != nil {
			parts = append(parts, dir)
		}
	}
	t := harborConversation(parts)
	agent, info := config.Get("agent"), result.Get("agent_info")
	t.ID, t.Checksum, t.Repeat, t.Arm = result.Get("id").Str, result.Get("task_checksum").Str, 0, ""
	task, _, _ := strings.Cut(stem(in.path, true), "__") // which may be cut short
	if path := config.Get("task.path").Str; path != "" {
		task = filepath.Base(path)
	}
	t.Task = cmp.Or(result.Get("task_name").Str, config.Get("task.name").Str, task)
	t.Agent = cmp.Or(info.Get("name").Str, agent.Get("name").Str, t.Agent)
	t.Version = cmp.Or(strings.TrimSuffix(info.Get("version").Str, "unknown"), t.Version)
	t.Model = cmp.Or(agent.Get("model_name").Str, info.Get("model_info.name").Str, t.Model)
	job := in.harborJob(in.up(0))
	if job.config || in.path != in.source.path {
		t.Group = job.name
	}
	if job.several {
		t.Arm = strings.Trim(job.name+"."+t.Agent+"."+t.Model[strings.LastIndex(t.Model, "/")+1:], ".")
	}
	results := append([]gjson.Result{result}, steps...)
	harborCosts(t, results)
	if !result.Exists() {
		t.Grade, t.Ending = nil, evidence.Ending{Status: evidence.Error, Reason: evidence.ReasonInterrupted, Detail: "it has no whole result.json, so it never ended"}
		return yield(t)
	}
	in.harborOutcome(t, results, parts)
	return yield(t)
}

// harborConversation joins those of the steps.
func harborConversation(parts []*input) *Trial {
	all := &Trial{}
	for _, part := range parts {
		t := agentConversation(part.child("agent"))
		switch {
		case t == nil:
		case all.Messages == nil:
			all = t
		default:
			all.Messages, all.Events, all.Warnings = append(all.Messages, t.Messages...), append(all.Events, t.Events...), append(all.Warnings, t.Warnings...)
			all.Cut, all.overcounted, all.Unknown = all.Cut || t.Cut, all.overcounted || t.overcounted, append(all.Unknown, t.Unknown...)
			all.Usage, all.Metrics, all.Answer = nil, nil, t.Answer
		}
	}
	if all.Metrics == nil {
		all.Metrics = map[string]float64{}
	}
	return all
}

// agentConversation reads the trajectory in a folder of an agent's files, or else the agent's own transcript.
func agentConversation(dir *input) (found *Trial) {
	if dir == nil {
		return nil
	}
	names := []string{"trajectory.json"}
	_ = fs.WalkDir(os.DirFS(dir.path), "sessions", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			names = append(names, name)
		}
		return nil
	})
	// A sub-agent's transcript lies deeper than its parent's.
	slices.SortStableFunc(names, func(a, b string) int { return strings.Count(a, "/") - strings.Count(b, "/") })
	var problem error
	for _, name := range append(names, agentLogs(dir)...) {
		file := dir.child(name)
		if file == nil || file.dir {
			continue
		}
		if i := slices.IndexFunc(transcripts, func(r reader) bool { return r.recognise(file) }); i >= 0 {
			problem = cmp.Or(problem, transcripts[i].read(file, func(t *Trial) error {
				found = cmp.Or(found, t)
				return nil
			}))
		} else if name == "trajectory.json" {
			problem = fmt.Errorf("%s is no trajectory", file.path)
		}
		if found != nil {
			return found
		}
	}
	if problem == nil {
		return nil
	}
	return &Trial{Messages: []evidence.Message{}, Warnings: []string{"the conversation could not be read (" + problem.Error() + ")"}}
}

// harborCosts adds up what the results say, in which null is unknown and the input holds what was cached.
func harborCosts(t *Trial, results []gjson.Result) {
	total := func(key string) gjson.Result {
		sum := gjson.Result{}
		for _, r := range results {
			switch v := r.Get("agent_result"); {
			case !v.IsObject():
			case v.Get(key).Type != gjson.Number:
				return gjson.Result{}
			default:
				sum = gjson.Result{Type: gjson.Number, Num: sum.Num + v.Get(key).Num}
			}
		}
		return sum
	}
	stated := usageOf(total("n_input_tokens"), total("n_cache_tokens"), gjson.Result{}, total("n_output_tokens"), false)
	// The conversation's own sums also know the cache writes.
	own, _, _ := t.measure()
	if stated != nil && stated.Total() > 0 && !t.overcounted && own[experiment.MetricTokens] < float64(stated.Total()) {
		t.takeTotal(stated, total("n_cache_tokens"), gjson.Result{})
	}
	t.takeCost(total("cost_usd").Num)
	var seconds float64
	t.Started = timeOf(results[0].Get("started_at"))
	for _, r := range results {
		if from, to := timeOf(r.Get("agent_execution.started_at")), timeOf(r.Get("agent_execution.finished_at")); !from.IsZero() && to.After(from) {
			seconds += to.Sub(from).Seconds()
		}
	}
	if t.Unknown = append(t.Unknown, experiment.MetricWallSeconds); seconds > 0 {
		t.Metrics[experiment.MetricWallSeconds] = math.Round(seconds*1e6) / 1e6
	}
}
