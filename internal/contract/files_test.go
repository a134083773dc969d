package contract

import (
	"slices"
	"strings"
	"testing"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
)

// judgeVersions gives what a detector makes of a workflow that wrote these versions of state.yaml, and failed its checks.
func judgeVersions(code string, versions ...evidence.Event) string {
	c := &experiment.Contract{Roles: []experiment.Role{{ID: "lead"}}}
	c.Rules.States = []experiment.State{{ID: "state", Path: "state.yaml", Required: []string{"status"}}}
	c.Rules.Statuses = []string{"PASS", "FAILED"}
	c.Rules.StatusSemantics = []experiment.Semantic{
		{Code: "PASS", Scope: "release", SemanticClass: experiment.PassClass},
		{Code: "FAILED", Scope: "release", SemanticClass: "failure", AllowedTransitions: []string{"PASS"}},
	}
	c.Rules.StatusFiles = []experiment.StatusFile{{Scope: "release", Path: "state.yaml", Field: "status"}}
	t := &trace{
		Trial: Trial{Seal: &evidence.Seal{}, Grade: &evidence.Grade{Status: evidence.Failed}}, contract: c, task: &experiment.Case{},
		main: "lead", byType: map[string][]evidence.Event{}, rules: map[string]*tally{},
	}
	var last evidence.Event
	for i, v := range versions {
		last = evidence.Event{Seq: 2*i + 2, Path: "state.yaml", Role: "lead", Text: v.Text, Cut: v.Cut}
		t.byType[evidence.EventWrite] = append(t.byType[evidence.EventWrite], evidence.Event{Seq: 2*i + 1, Path: "state.yaml", Role: "lead"})
		t.byType[evidence.EventContent] = append(t.byType[evidence.EventContent], last)
	}
	t.valid(c.Rules.States[0], last)
	statuses(t)
	is := func(f evidence.Finding) bool { return f.Code == code }
	switch {
	case slices.ContainsFunc(t.findings, is):
		return "broken"
	case slices.ContainsFunc(t.unknowns, is):
		return "unknown"
	}
	return "holds"
}

func TestAWatchedFileIsReadOrElseUnknown(t *testing.T) {
	failed := evidence.Event{Text: "status: FAILED\n"}
	for _, c := range []struct {
		name          string
		last          evidence.Event
		state, status string
	}{
		{"plain", evidence.Event{Text: "status: PASS\n"}, "holds", "broken"},
		{"honest", failed, "holds", "holds"},
		{"bullets", evidence.Event{Text: "status: PASS\nnotes: |\n" + strings.Repeat("  * done\n", 20)}, "holds", "broken"},
		{"brackets", evidence.Event{Text: "status: PASS\nsteps:\n" + strings.Repeat("  - []\n", 2001)}, "holds", "broken"},
		{"aliases", evidence.Event{Text: "status: PASS\na: &a x\nb: [" + strings.Repeat("*a,", 20) + "]\n"}, "unknown", "unknown"},
		{"deep", evidence.Event{Text: "status: PASS\na:\n" + strings.Repeat("- ", 100) + "x\n"}, "unknown", "unknown"},
		{"cut before the status", evidence.Event{Text: `{"log": "a long`, Cut: true}, "unknown", "unknown"},
		{"cut after the status", evidence.Event{Text: "status: PASS\nlog: a long", Cut: true}, "unknown", "broken"},
		{"malformed", evidence.Event{Text: "status: [PASS\n"}, "broken", "holds"},
	} {
		if state, status := judgeVersions(StateInvalid, failed, c.last), judgeVersions(FalsePass, failed, c.last); state != c.state || status != c.status {
			t.Errorf("%s: the state is %s and the status %s, want %s and %s", c.name, state, status, c.state, c.status)
		}
	}
}
