package check

import (
	"testing"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/testkit"
	"github.com/ablate/ablate/internal/tree"
)

func TestAnOutageIsNotTheAgentsFailure(t *testing.T) {
	task := &evidence.Task{Grading: evidence.Grading{Checks: []experiment.Check{{Reward: &experiment.RewardCheck{}}}}}
	for _, c := range []struct {
		run  evidence.VerifierRun
		want evidence.Status
	}{
		{evidence.VerifierRun{TimedOut: true}, evidence.Failed},
		{evidence.VerifierRun{TimedOut: true, Unreached: true}, evidence.Error},
		{evidence.VerifierRun{File: "reward.txt", Text: "0"}, evidence.Failed},
		{evidence.VerifierRun{File: "reward.txt", Text: "0", Unreached: true}, evidence.Error},
		{evidence.VerifierRun{File: "reward.txt", Text: "1", Unreached: true}, evidence.Passed},
	} {
		g, err := Grade(t.Context(), task, Work{Hidden: tree.Of(), Verifier: &c.run})
		testkit.Must(t, err)
		if g.Status != c.want {
			t.Errorf("%+v: %s, want %s (%s)", c.run, g.Status, c.want, g.Detail)
		}
	}
}
