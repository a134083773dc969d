package importer

import (
	"cmp"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
)

func isSkillCreator(in *input) bool {
	first := in.object().Get("runs.0")
	return first.Get("eval_id").Exists() && first.Get("configuration").Exists()
}

// readSkillCreator reads a benchmark.json, in which a model has judged each expectation.
func readSkillCreator(in *input, yield func(*Trial) error) error {
	doc, lost, err := in.document()
	if err != nil {
		return err
	}
	if lost != "" {
		in.warn("Some trials are lost, since %s.", lost)
	}
	in.run.Plan.Goal.Metric = experiment.MetricScore
	runs := doc.Get("runs").Array()
	// The first arm is the baseline.
	for _, baseline := range []bool{true, false} {
		for _, r := range runs {
			if arm := r.Get("configuration").Str; baseline == (arm == "without_skill" || arm == "old_skill") {
				if err := yield(skillCreatorTrial(r, doc.Get("metadata.executor_model").Str)); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func skillCreatorTrial(r gjson.Result, model string) *Trial {
	result := r.Get("result")
	t := &Trial{Task: cmp.Or(r.Get("eval_name").Str, "eval-"+r.Get("eval_id").String()), Arm: r.Get("configuration").Str, Metrics: map[string]float64{}}
	if model != "<model-name>" { // as its script leaves it
		t.Model = model
	}
	// It writes 0 for what it does not know, and may give a count of characters for the tokens.
	for metric, key := range map[string]string{experiment.MetricWallSeconds: "time_seconds", experiment.MetricToolCalls: "tool_calls", "reported_tokens": "tokens"} {
		if n, _ := count(result.Get(key)); n > 0 {
			t.Metrics[metric] = result.Get(key).Num
		}
	}
	rate, total := result.Get("pass_rate"), result.Get("total")
	if rate.Type != gjson.Number || rate.Num < 0 || rate.Num > 1 || total.Exists() && total.Num == 0 {
		t.Ending = evidence.Ending{Status: evidence.Error, Reason: evidence.ReasonCheck, Detail: "no expectation was graded"}
		return t
	}
	if t.Grade = (&evidence.Grade{Status: evidence.Passed, Score: &rate.Num}); rate.Num < 1 {
		t.Grade.Status, t.Grade.Detail = evidence.Failed, fmt.Sprintf("it met %.0f%% of the expectations", 100*rate.Num)
	}
	for _, e := range r.Get("expectations").Array() {
		t.Grade.Checks = append(t.Grade.Checks, evidence.CheckResult{Name: e.Get("text").Str, Kind: "expectation", Passed: new(e.Get("passed").Bool()), Detail: e.Get("evidence").Str})
	}
	return t
}
