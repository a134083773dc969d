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

// A harborJob is what is known of the folder that holds a trial's.
type harborJob struct {
	name    string // empty if it is no job's
	several bool   // it has more than one agent or model
}

func (j *job) harborJob(trial *input) harborJob {
	path, _ := filepath.Abs(trial.path)
	dir := &input{path: filepath.Dir(path), dir: true, job: j}
	found, ok := j.harborJobs[dir.path]
	if ok {
		return found
	}
	config, planned := dir.start("config.json"), dir.start("result.json").Get("n_total_trials")
	named := trial.path == j.source.path
	if !named || config.Exists() {
		found = harborJob{filepath.Base(dir.path), config.Get("agents.#").Int() > 1}
	}
	entries, _ := os.ReadDir(dir.path) // it has just been walked
	if begun := len(slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return !e.IsDir() })); !named && int64(begun) < planned.Int() {
		j.warn("The job %s has %d of its %d trials, and those that ended first are no fair sample.", found.name, begun, planned.Int())
	}
	j.harborJobs[dir.path] = found
	return found
}

func readHarbor(in *input, yield func(*Trial) error) error {
	var result gjson.Result
	if file := in.child("result.json"); file != nil {
		if doc, lost, err := file.document(); err == nil && lost == "" {
			result = doc
		}
	}
	if version := result.Get("schema_version"); version.Exists() && version.Int() != 1 {
		return hint.With(fmt.Errorf("%s has version %.20s of Harbor's results, and this ablate reads version 1", in.path, version), "upgrade ablate")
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
	job := in.harborJob(in)
	if t.Group = job.name; job.several {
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

// agentsOwn are the exceptions that the agent brought about, with the reason for each. The trial counts.
var agentsOwn = map[string]string{
	"AgentTimeoutError": evidence.ReasonTimeout, "NonZeroAgentExitCodeError": evidence.ReasonCrashed,
	"ContextWindowExceededError": evidence.ReasonContextOverflow, "ContextLengthExceededError": evidence.ReasonContextOverflow,
	"OutputTokenExceededError": evidence.ReasonCrashed, "OutputLengthExceededError": evidence.ReasonCrashed,
	"AgentSafetyRefusalError": "", "ContentPolicyViolationError": "",
}

// faultOf says what broke, by the name of any other exception.
func faultOf(exception string) string {
	for _, kind := range [][2]string{
		{evidence.ReasonCheck, "verifier reward tests"},
		{evidence.ReasonProvider, "api ratelimit authentication model server unavailable network badrequest budget"},
		{evidence.ReasonAgent, "agent"},
		{evidence.ReasonInterrupted, "cancelled"},
	} {
		if slices.ContainsFunc(strings.Fields(kind[1]), func(word string) bool { return strings.Contains(strings.ToLower(exception), word) }) {
			return kind[0]
		}
	}
	return evidence.ReasonSandbox
}

func (in *input) harborOutcome(t *Trial, results []gjson.Result, parts []*input) {
	rewards := results[0].Get("verifier_result.rewards").Map()
	doubt := evidence.Ending{}
	if t.Status != "" {
		doubt = t.Ending // as the reader of its transcript found
	}
	t.Ending, t.Grade = evidence.Ending{}, in.harborGrade(t, rewards, parts)
	var fault evidence.Ending
	for _, r := range results {
		name := r.Get("exception_info.exception_type").Str
		message, _, _ := strings.Cut(r.Get("exception_info.exception_message").Str, "\n")
		detail := strings.TrimSuffix(fmt.Sprintf("%s: %.300s", name, message), ": ")
		if reason, own := agentsOwn[name]; own {
			t.Reason, t.Detail = reason, detail
		} else if name != "" && fault.Status == "" {
			fault = evidence.Ending{Status: evidence.Error, Reason: faultOf(name), Detail: detail}
		}
	}
	switch valid := results[0].Get("reward_valid"); {
	case fault.Status != "":
	case len(rewards) == 0 && t.Detail != "" && t.Reason != evidence.ReasonCrashed:
		t.Grade = &evidence.Grade{Status: evidence.Failed, Score: new(0.0), Detail: "it was not verified"}
	case len(rewards) == 0 && results[0].Get("config.verifier.disable").Bool():
	case len(rewards) == 0 && t.Detail != "":
		fault = evidence.Ending{Status: evidence.Error, Reason: evidence.ReasonAgent, Detail: t.Detail}
	case len(rewards) == 0:
		fault = evidence.Ending{Status: evidence.Error, Reason: evidence.ReasonCheck, Detail: "it has no reward"}
	case valid.Type == gjson.False:
		fault = evidence.Ending{Status: evidence.Error, Reason: evidence.ReasonCheck, Detail: "Harbor says that its reward is not valid"}
	}
	for _, part := range parts {
		if found := readAgentLogs(part.child("agent"), t); found.Status == evidence.Error || doubt.Status == "" {
			doubt = found
		}
	}
	if t.Grade != nil && doubt.Status != evidence.Error && t.Grade.Status == evidence.Failed && len(t.Grade.Checks) > 0 {
		if runner := missingRunner().FindStringSubmatch(t.Grade.Checks[0].Output); runner != nil {
			doubt = evidence.Ending{Status: evidence.Error, Reason: evidence.ReasonCheck, Detail: "the verifier could not run " + runner[1]}
		}
	}
	against := fault
	if fault.Status == "" {
		against = doubt
	}
	reward, published := t.Metrics["reward"]
	switch {
	case against.Status == "":
	case in.AsPublished && published:
		t.warn("the reward counts as published, against the logs (" + against.Detail + ")")
	case published:
		t.Ending = against
		t.Detail += fmt.Sprintf("; its published reward is %v", reward)
		t.warn("the published reward does not count, which --as-published would change")
	default:
		t.Ending = against
	}
}

// harborGrade passes a reward of 1. It returns nil if there is no one reward that is a share.
func (in *input) harborGrade(t *Trial, rewards map[string]gjson.Result, parts []*input) *evidence.Grade {
	for name, v := range rewards {
		if v.Type != gjson.Number || math.Abs(v.Num) > 1e15 {
			continue
		}
		if name == "reward" || len(rewards) == 1 {
			t.Metrics["reward"] = v.Num
		} else {
			t.Metrics["reward_"+name] = v.Num
		}
	}
	reward, ok := t.Metrics["reward"]
	if !ok || reward < 0 || reward > 1 {
		if len(rewards) > 0 {
			t.warn("there is no single reward from 0 to 1, so the rewards are kept as metrics, and --outcomes can say what passed")
		}
		return nil
	}
	grade := &evidence.Grade{Time: t.Started, Status: evidence.Passed, Score: &reward}
	check := evidence.CheckResult{Name: "verifier", Kind: "harbor", Passed: new(reward == 1)}
	var failed []string
	for _, part := range parts {
		check.Output = paragraphs(check.Output, ending(part.child("verifier", "test-stdout.txt")), ending(part.child("verifier", "test-stderr.txt")))
		for _, name := range []string{"ctrf.json", "ctrf-report.json"} {
			if file := part.child("verifier", name); file != nil && !file.dir {
				report, _, _ := file.document() // it only adds to the words
				for _, test := range report.Get(`results.tests.#(status=="failed")#.name`).Array() {
					failed = append(failed, test.Str)
				}
			}
		}
	}
	if reward < 1 {
		if grade.Status, grade.Detail = evidence.Failed, fmt.Sprint("the reward is ", reward); failed != nil {
			grade.Detail += ", and these tests failed: " + hint.Some(failed, 3)
		}
	}
	if reward > 0 && reward < 1 { // tasks with partial credit are judged by it
		in.run.Plan.Goal.Metric = experiment.MetricScore
	}
	check.Detail = grade.Detail
	grade.Checks = []evidence.CheckResult{check}
	return grade
}

// ending returns the end of a log, where a verifier says what failed.
func ending(file *input) string {
	const most = 64 << 10
	if file == nil || file.dir {
		return ""
	}
	data, _, _ := file.bytes(largestText) // it has just been opened
	if len(data) > most {
		data = append([]byte("[the start is left out]\n"), data[len(data)-most:]...)
	}
	return strings.ToValidUTF8(string(data), "")
}
