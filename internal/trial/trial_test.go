package trial

import (
	"encoding/json"
	"errors"
	"testing"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/sandbox"
	"github.com/ablate/ablate/internal/testkit"
	"github.com/ablate/ablate/internal/tree"
)

func TestATrialNeedsOnlyItsSpecAndItsLayers(t *testing.T) {
	getenv := testkit.Getenv("PATH", "/usr/bin:/bin", "WORD", "there")
	backend, err := sandbox.New(t.Context(), sandbox.Auto, sandbox.Host{Getenv: getenv})
	if errors.Is(err, sandbox.ErrNoIsolation) {
		testkit.Skip(t, "needs user namespaces: %v", err)
	}
	testkit.Must(t, err)
	defer backend.Close()
	host := &Host{Backend: backend, Inputs: evidence.Store(t.TempDir()), Staging: t.TempDir(), Getenv: getenv}
	files, err := host.Inputs.Put(tree.Of(tree.Text("greeting", "hello ")), evidence.Plain, nil)
	testkit.Must(t, err)

	sent, err := json.Marshal(Spec{
		Run: "r", Slot: evidence.Slot{Task: "t", Arm: "a", Repeat: 2},
		Start: Start{Layers: []evidence.Placed{{Area: "workspace", Layer: files}}},
		Task: evidence.Task{Given: evidence.Given{Prompt: "Greet."}, Grading: evidence.Grading{
			Checks: []experiment.Check{{Run: `test "$(cat out)" = "hello there 2"`}},
		}},
		Arm: evidence.Arm{Setting: evidence.Setting{
			Agent: experiment.Agent{Name: "command", Command: "echo $(cat greeting) ${WORD} $ABLATE_REPEAT >out"}, Limits: experiment.DefaultLimits,
		}},
	})
	testkit.Must(t, err)
	var spec Spec
	testkit.Must(t, json.Unmarshal(sent, &spec))
	made, stop, err := host.Run(t.Context(), spec, nil)
	testkit.Must(t, err)

	bundle, err := evidence.OpenTrial(made.Dir)
	testkit.Must(t, errors.Join(err, bundle.Verify()))
	if stop != nil || len(bundle.Grades) != 1 || bundle.Grades[0].Status != evidence.Passed {
		t.Errorf("got %+v, stopped by %v", bundle, stop)
	}
}
