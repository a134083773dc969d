package audit

import (
	"testing"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
)

func TestRunsOfAnotherExperimentAreForeign(t *testing.T) {
	e := &experiment.Experiment{}
	e.Subject = experiment.Subject{Agent: experiment.Agent{Name: "codex"}, Model: experiment.Model{Name: "large"}}
	planned := func() *evidence.Plan {
		return &evidence.Plan{
			Repeats: 4, Tasks: []evidence.Task{{ID: "a", Hash: "1"}, {ID: "b", Hash: "2"}},
			Arms: []evidence.Arm{{Setting: evidence.Setting{Agent: e.Agent, Model: "large"}}},
		}
	}
	for i, c := range []struct {
		want   string
		change func(*evidence.Plan)
	}{
		{"", func(p *evidence.Plan) { p.Arms[0].Context = "another guide" }},
		{"tasks and checks", func(p *evidence.Plan) { p.Tasks = p.Tasks[:1] }},
		{"tasks and checks", func(p *evidence.Plan) { p.Tasks[1].ChecksHash = "3" }},
		{"contract", func(p *evidence.Plan) { p.Contract = &experiment.Contract{} }},
		{"goal", func(p *evidence.Plan) { p.Goal.Margin = 0.5 }},
		{"repeats", func(p *evidence.Plan) { p.Repeats = 40 }},
		{"agent and model", func(p *evidence.Plan) { p.Arms[0].Model = "small" }},
		{"agent and model", func(p *evidence.Plan) { p.Arms[0].Agent.Name = "gemini" }},
	} {
		then := planned()
		c.change(then)
		if got := (Charter{Experiment: e}).foreign(planned(), then, &then.Arms[0]); got != c.want {
			t.Errorf("case %d: got %q, want %q", i, got, c.want)
		}
	}
}
