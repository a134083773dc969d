package detail

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/testkit"
	"github.com/ablate/ablate/internal/tree"
)

func TestWhatIsNoiseTooLargeOrUnreadable(t *testing.T) {
	run, err := evidence.Create(t.TempDir(), evidence.Plan{Repeats: 3, Tasks: []evidence.Task{{ID: "t"}}, Arms: []evidence.Arm{{ID: "a"}}}, nil)
	testkit.Must(t, err)
	defer run.Close()
	var rows []*evidence.Row
	for i, command := range []string{"kill 12", "kill 34", "ls"} {
		layer, err := run.Inputs().Put(tree.Of(tree.Text("f", command)), evidence.Plain, nil)
		testkit.Must(t, err)
		recorder, err := evidence.NewRecorder(run.Staging(), nil)
		testkit.Must(t, err)
		recorder.Text(evidence.AnswerFile, "done", false)
		recorder.Changes([]tree.Entry{tree.Text("f", "new")})
		recorder.Conversation([]evidence.Message{{From: evidence.Model, Turn: 1, Calls: []evidence.Call{{Tool: "Bash", Input: json.RawMessage(`"` + command + `"`)}}}}, false)
		rows = append(rows, &evidence.Row{Task: "t", Arm: "a", Repeat: i + 1})
		trial, err := recorder.Seal(evidence.Seal{Run: run.ID, Slot: rows[i].Slot(), Layers: []evidence.Placed{{Area: "workspace", Layer: layer}}})
		testkit.Must(t, err)
		testkit.Must(t, run.Commit(trial))
	}
	testkit.Must(t, os.Remove(filepath.Join(run.Dir, rows[2].Slot().Folder(), evidence.AnswerFile)))

	reader := Reader{Limits: ForFile, Run: run}
	reader.Workspaces = 1
	got := reader.Read(rows)
	if a, b, c := got[0].Steps[0], got[1].Steps[0], got[2].Steps[0]; a.Action == b.Action || a.Gist != b.Gist || a.Gist == c.Gist {
		t.Errorf("the steps are %+v, %+v and %+v", a, b, c)
	}
	if len(got[0].Files) != 1 || !strings.Contains(got[1].Gaps["files"], "ablate view") {
		t.Errorf("with room for one workspace: %+v and %+v", got[0], got[1])
	}
	if gap := got[2].Gaps["steps"]; !strings.Contains(gap, "cannot be read") || strings.Contains(gap, run.Dir) {
		t.Errorf("the gap is %q", gap)
	}
}
