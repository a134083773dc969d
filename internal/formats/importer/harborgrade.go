package importer

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
)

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
	data, err := file.whole()
	if err != nil {
		return "[" + err.Error() + "]"
	}
	if len(data) > most {
		data = append([]byte("[the start is left out]\n"), data[len(data)-most:]...)
	}
	return strings.ToValidUTF8(string(data), "")
}
