package evidence

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/testkit"
	"github.com/ablate/ablate/internal/wire"
)

func somePlan(tasks, repeats int) Plan {
	p := Plan{Repeats: repeats, Arms: []Arm{{ID: "a"}, {ID: "b", Baseline: "a"}}}
	for i := range tasks {
		p.Tasks = append(p.Tasks, Task{ID: fmt.Sprint("t", i)})
	}
	return p
}

func slots(p Plan) (all []Slot) {
	for _, trial := range p.Schedule() {
		all = append(all, trial.Slot)
	}
	return all
}

func TestTheScheduleFavoursNoArmAndNoTask(t *testing.T) {
	const tasks, repeats = 10, 100
	order := slots(somePlan(tasks, repeats))
	baselineFirst, opens := 0, map[string]int{}
	for i := 0; i < len(order); i += 2 {
		one, other := order[i], order[i+1]
		if one.Task != other.Task || one.Arm == other.Arm || one.Repeat != other.Repeat || one.Repeat != 1+i/(2*tasks) {
			t.Fatalf("%v and %v are not a pair of their round", one, other)
		}
		if one.Arm == "a" {
			baselineFirst++
		}
		if i%(2*tasks) == 0 {
			opens[one.Task]++
		}
	}
	if baselineFirst < 450 || baselineFirst > 550 || len(opens) != tasks {
		t.Errorf("the baseline goes first in %d of 1000 pairs, and the rounds open with %v", baselineFirst, opens)
	}
	if !slices.Equal(slots(somePlan(tasks, 3)), order[:2*tasks*3]) {
		t.Error("more repeats changed the order of the earlier ones")
	}
	reseeded := somePlan(tasks, repeats)
	if reseeded.Seed = 1; slices.Equal(slots(reseeded), order) {
		t.Error("the seed changes nothing")
	}
}

// A change to these would run every stored trial again.
func TestHashesStayAsTheyAreStored(t *testing.T) {
	got := Hash(Given{Prompt: "Go."})[:12] + " " + Hash(Setting{Agent: experiment.Agent{Name: "builtin"}, Limits: experiment.DefaultLimits})[:12] +
		" " + Hash(Grading{Checks: []experiment.Check{{Run: "true"}}})[:12]
	if want := "70317dab5d57 8bebd84e71bb 9b84da1957bd"; got != want {
		t.Errorf("got %s", got)
	}
}

func record(t *testing.T, r *Run, seal Seal, write func(*Recorder)) *Trial {
	t.Helper()
	recorder, err := NewRecorder(r.Staging(), nil)
	testkit.Must(t, err)
	write(recorder)
	seal.Run = r.ID
	trial, err := recorder.Seal(seal)
	testkit.Must(t, err)
	return trial
}

func create(t *testing.T, dir string) *Run {
	t.Helper()
	r, err := Create(dir, somePlan(1, 1), nil)
	testkit.Must(t, err)
	t.Cleanup(func() { r.Close() })
	return r
}

func TestAConversationIsStoredWholeInLinearSpace(t *testing.T) {
	var sent [][]byte
	messages := ""
	trial := record(t, create(t, t.TempDir()), Seal{}, func(r *Recorder) {
		for i := range 100 {
			messages += fmt.Sprintf(`{"role":"user","content":"%d \"}]\\ é \xff<%s"}, `, i, strings.Repeat("x", 1000)+"\xff")
			sent = append(sent, []byte(`{"model":"m", "messages":[`+messages+`{}],"n":`+fmt.Sprint(i)+"}"))
			testkit.Must(t, r.Exchange(&wire.Exchange{Seq: i, Request: sent[i], Response: []byte("reply")}))
		}
	})
	read := 0
	testkit.Must(t, trial.Exchanges(func(x *wire.Exchange) {
		if read++; !bytes.Equal(x.Request, sent[x.Seq]) || string(x.Response) != "reply" {
			t.Fatalf("exchange %d came back as %.100q", x.Seq, x.Request)
		}
	}))
	if info, _ := os.Stat(filepath.Join(trial.Dir, ExchangesFile)); read != 100 || info.Size() > 2*int64(len(sent[99])) {
		t.Errorf("%d exchanges take %d bytes, and the last alone has %d", read, info.Size(), len(sent[99]))
	}
}

func TestATrialThatWasSealedBeforeACrashIsKept(t *testing.T) {
	dir := t.TempDir()
	r := create(t, dir)
	planned := r.Plan.Schedule()[0]
	answer := func(text string) func(*Recorder) { return func(r *Recorder) { r.Text(AnswerFile, text, false) } }
	testkit.Must(t, r.Commit(record(t, r, Seal{Slot: planned.Slot, Ending: Ending{Status: Error}}, answer("broken"))))
	record(t, r, Seal{Slot: planned.Slot}, answer("paid for"))
	r.Close()

	r = create(t, dir)
	trial, err := r.Trial(planned)
	testkit.Must(t, err)
	if got, _ := trial.Answer(nil); got != "paid for" || r.Attempts(planned.Slot) != 2 || r.Row(planned, trial).Reason != ReasonUngraded {
		t.Errorf("the slot has %q after %d attempts", got, r.Attempts(planned.Slot))
	}
}

func TestANewerFormatIsRefusedByName(t *testing.T) {
	_, err := Open(testkit.Files(t, map[string]string{ManifestFile: `{"format": 2, "id": "x", "plan": []}`}))
	if err == nil || !strings.Contains(err.Error(), "has format 2") {
		t.Errorf("got %v", err)
	}
}
