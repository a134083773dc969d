package bundle

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/runner"
	"github.com/ablate/ablate/internal/runner/plan"
	"github.com/ablate/ablate/internal/testkit"
	"github.com/ablate/ablate/internal/tree"
	"github.com/ablate/ablate/internal/wire"
)

const simple = "agent: {command: 'true'}\nrepeats: 1\narms: {a: {}}"

type quiet struct{ runner.Progress }

func (quiet) Note(string) {}

// planned makes a run of an experiment, with no trials yet.
func planned(t *testing.T, files map[string]string, variables ...string) *evidence.Run {
	t.Helper()
	dir := testkit.Files(t, map[string]string{"ablate.yaml": simple, "tasks/t/task.yaml": "{prompt: Go., checks: [{answer: {contains: x}}]}"})
	testkit.Write(t, dir, files)
	e, err := experiment.Load(dir, experiment.Choice{}, testkit.Getenv(variables...))
	testkit.Must(t, err)
	draft, err := plan.Build(t.Context(), e, "", testkit.Getenv(variables...))
	testkit.Must(t, err)
	defer draft.Close()
	run := &evidence.Run{Dir: t.TempDir(), Manifest: evidence.Manifest{Format: 1, ID: "id", State: evidence.Unfinished, Plan: draft.Plan}}
	testkit.Must(t, run.Inputs().Import(draft.Store, draft.Layers()...))
	testkit.Must(t, run.Save())
	return run
}

func record(t *testing.T, run *evidence.Run, write func(*evidence.Recorder)) *evidence.Trial {
	t.Helper()
	r, err := evidence.NewRecorder(run.Staging(), nil)
	testkit.Must(t, err)
	write(r)
	p := run.Plan.Schedule()[0]
	trial, err := r.Seal(evidence.Seal{Run: run.ID, Slot: p.Slot, TaskHash: p.Task.Hash, ArmHash: p.Arm.Hash})
	testkit.Must(t, err)
	testkit.Must(t, run.Commit(trial))
	return trial
}

func options(t *testing.T) Options {
	return Options{Options: runner.Options{Out: filepath.Join(t.TempDir(), "new/bundle"), Jobs: 1, Getenv: testkit.Getenv(), Progress: quiet{}}}
}

func export(t *testing.T, run *evidence.Run) (*Record, *evidence.Run) {
	t.Helper()
	o := options(t)
	r, err := Export(t.Context(), run.Dir, o)
	testkit.Must(t, err)
	copied, err := evidence.Open(o.Out)
	testkit.Must(t, err)
	return r, copied
}

func TestAValueIsMaskedAcrossTheEventsOfAStream(t *testing.T) {
	run, pieces := planned(t, nil), []string{"write to some", "one@co", "rp.org\n"}
	shapes := map[string]string{ // by the path of the piece
		"delta.text":         `{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":%q}}`,
		"delta.partial_json": `{"type":"content_block_delta","index":1,"delta":{"partial_json":%q}}`,
		"choices.0.delta.tool_calls.0.function.arguments": `{"choices":[{"index":0,"delta":{"tool_calls":[{"index":0,"function":{"arguments":%q}}]}}]}`,
		"delta":                             `{"type":"response.output_text.delta","output_index":0,"delta":%q}`,
		"candidates.0.content.parts.0.text": `{"candidates": [{"content": {"parts": [{"text": %q}]}}]}`,
	}
	record(t, run, func(r *evidence.Recorder) {
		for path, shape := range shapes {
			x := &wire.Exchange{Path: path, Request: []byte("\xff someone@corp.org")}
			for _, piece := range pieces {
				x.Response = fmt.Appendf(x.Response, "event: e\r\ndata: "+shape+"\r\n\r\n", piece)
			}
			testkit.Must(t, r.Exchange(x))
		}
	})
	r, copied := export(t, run)
	trial, err := copied.Trial(copied.Plan.Schedule()[0])
	testkit.Must(t, err)
	seen := 0
	testkit.Must(t, trial.Exchanges(func(x *wire.Exchange) {
		text := ""
		for line := range bytes.Lines(x.Response) {
			if event, ok := bytes.CutPrefix(line, []byte("data: ")); ok && json.Valid(event) {
				text += gjson.GetBytes(event, x.Path).Str
			}
		}
		if seen++; !strings.HasSuffix(text, "@m.invalid\n") || string(x.Request) != "\xff"+text[8:len(text)-1] {
			t.Errorf("%s has %q, after the request %q", x.Path, text, x.Request)
		}
	}))
	if seen != len(shapes) || len(r.Masked) != 1 || r.Masked[0].Values != 1 {
		t.Errorf("%d exchanges, and masked %+v", seen, r.Masked)
	}
}

func TestWhatIsLeftIsSaid(t *testing.T) {
	run := planned(t, map[string]string{"tasks/t/workspace/users": "ann@example.com", "tasks/t/workspace/a.gz": "\x1f\x8b"})
	record(t, run, func(r *evidence.Recorder) {
		r.Text(evidence.AnswerFile, "bob@example.com", false)
		r.Changes([]tree.Entry{tree.Text("node_modules/x/package.json", "author@corp.org ghp_madeup0123456789madeup")})
	})
	r, _ := export(t, run)
	var got []string
	for _, tally := range slices.Concat(r.Masked, r.Left) {
		for file := range tally.Files {
			got = append(got, fmt.Sprintf("%s %s %s", tally.Reason, tally.Kind, file[strings.LastIndexAny(file, "/:")+1:]))
		}
	}
	want := []string{" credential node_modules", " email answer.txt", "dependency email node_modules", "example email users", "unsearched file a.gz"}
	if !slices.Equal(got, want) || len(r.Differences) > 0 {
		t.Errorf("got %q, and %q", got, r.Differences)
	}
}

func TestTheFieldsAroundAnAddressInABinaryFileStay(t *testing.T) {
	_, copied := export(t, planned(t, map[string]string{
		"tasks/t/workspace/a.txt": "someone@corp.io", "tasks/t/workspace/b.db": "\x00namesomeone@corp.ionext\x00other@corp.orgnext",
	}))
	data, err := os.ReadFile(filepath.Join(copied.Dir, "experiment/tasks/t/workspace/b.db"))
	if got := string(data); !strings.HasPrefix(got, "\x00namem") || strings.Count(got, "@m.invalidnext") != 2 {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestOnlyEvidenceIsCopiedAndNoSignature(t *testing.T) {
	run := planned(t, nil)
	run.Observer = "fingerprint"
	testkit.Must(t, run.Save())
	damaged := record(t, run, func(r *evidence.Recorder) { r.Text(evidence.AnswerFile, "x", false) })
	testkit.Write(t, damaged.Dir, map[string]string{evidence.AnswerFile: "altered"})
	record(t, run, func(r *evidence.Recorder) { r.Text(evidence.AnswerFile, "someone@corp.org", false) })
	record(t, run, func(*evidence.Recorder) {})
	others := map[string]string{}
	for _, name := range []string{
		evidence.RunSignatureFile, evidence.QualificationFile, "trials/t/a/1/" + evidence.TrialSignatureFile, "gate-result.json", "unsealed/1/answer.txt",
		"reuses.jsonl", "trials/t/a/1/notes.txt",
	} {
		others[name] = name
	}
	testkit.Write(t, run.Dir, others)
	r, copied := export(t, run)
	others["attempts/t/a/1/1"] = ""
	for name := range others {
		if _, err := os.Stat(filepath.Join(copied.Dir, name)); err == nil {
			t.Errorf("%s was copied", name)
		}
	}
	attempt, err := evidence.OpenTrial(filepath.Join(copied.Dir, "attempts/t/a/1/2"))
	testkit.Must(t, err)
	testkit.Must(t, attempt.Verify())
	manifest, _ := evidence.Digest(filepath.Join(run.Dir, evidence.ManifestFile))
	if answer, _ := attempt.StoredAnswer(); strings.Contains(answer, "corp") || copied.Observer != "" || len(copied.Warnings[""]) != 2 ||
		r.Original[evidence.ManifestFile] != manifest || r.Original[evidence.RunSignatureFile] != evidence.Sum([]byte(evidence.RunSignatureFile)) {
		t.Errorf("got %q, %+v and %+v", answer, copied.Manifest, r)
	}
}

func TestAFailedExportLeavesNothing(t *testing.T) {
	run, o := planned(t, map[string]string{"tasks/t/workspace/file": "text"}), options(t)
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	_, interrupted := Export(ended, run.Dir, o)
	locked, err := evidence.Lock(run.Dir, nil)
	testkit.Must(t, err)
	_, busy := Export(t.Context(), run.Dir, o)
	locked.Close()
	testkit.Write(t, run.Dir, map[string]string{evidence.LayersDir + "/" + string(run.Plan.Tasks[0].Workspace): "other"})
	_, damaged := Export(t.Context(), run.Dir, o)
	for want, err := range map[string]error{"canceled": interrupted, "is running": busy, "was altered": damaged} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, and not %s", err, want)
		}
	}
	if _, err := os.Stat(filepath.Dir(o.Out)); err == nil {
		t.Error("a folder is left")
	}
}

func TestResultsThatDifferAreFound(t *testing.T) {
	const was = `{"trials": [{"status": "passed", "detail": "a", "findings": ["X"]}]}`
	for now, want := range map[string]string{
		`{"trials": [{"status": "passed", "detail": "b", "findings": ["X"]}]}`:           "",
		`{"trials": [{"status": "failed", "findings": ["X"]}]}`:                          "trials.0.status",
		`{"trials": [{"status": "passed"}]}`:                                             "trials.0.findings",
		`{"trials": [{"status": "passed", "findings": ["X"], "metrics": {"turns": 1}}]}`: "trials.0.metrics",
	} {
		if got := difference([]byte(was), []byte(now), "detail"); got != want {
			t.Errorf("%s differs at %q", now, got)
		}
	}
}

func TestTheExperimentIsWrittenBack(t *testing.T) {
	run := planned(t, map[string]string{
		"ablate.yaml": `
matrix: {agent: [codex, claude-code], model: [large, {script: fast.yaml}]}
repeats: 5
stop_early: true
limits: {time: 90s, memory: 1GB}
prices: {large: {input: 1, output: 2, cache_read: 0}}
contract: rules.yaml
sandbox: {mounts: [tools, "${TOOLS}/more"], allow: "${HOST}"}
arms:
  "1.10": {env: {A: "${A_TOKEN:-made-up-0a1b2c3d}"}}
  kit: {plugins: kit, hooks: hooks.json, subagents: rev.md, context: ctx, prepare: sh load.sh, prompt: "no: $${x}\n\n  yes "}
  remote: {baseline: kit, mcp: {graph: {url: "https://example.com/mcp", headers: {Authorization: Bearer made-up-0123456789}}}}
  absent: {requires: UNSET, context: ctx}`,
		"fast.yaml": "rules: [{steps: [{say: 'null', usage: {input: 2000000}}]}]", "rules.yaml": "roles: [{id: lead}]", "load.sh": "true",
		"hooks.json":                     `{"hooks": {"PreToolUse": [{"matcher": "Edit", "hooks": [{"type": "command", "command": "true"}]}]}}`,
		"rev.md":                         "---\nname: rev\ndescription: Reviews.\n---\nReview.\n",
		"ctx/.mcp.json":                  `{"mcpServers": {"memory": {"command": "npx", "args": ["-y", "memory"]}}}`,
		"kit/.claude-plugin/plugin.json": `{"name": "kit"}`, "kit/server.js": "",
		"kit/.mcp.json":          `{"s": {"command": "node", "args": ["${CLAUDE_PLUGIN_ROOT}/server.js"]}}`,
		"tasks/t/task.yaml":      "{prompt: ' Go. ', workspace: ../u/workspace, solution: {}, workflow: {when: []}, checks: [{answer: {equals: ''}}]}",
		"tasks/u/task.yaml":      "{prompt: '007', setup: {run: a, inputs: b, then: c}, workflow: {}, checks: [{file: {path: b, exists: false}}]}",
		"tasks/u/workspace/.git": "gitdir: elsewhere", "tasks/u/workspace/b": "",
	}, "TOOLS", "/opt/made/up", "HOST", "example.com")
	r, _ := export(t, run)
	var needs []string
	for _, n := range r.Needs {
		needs = append(needs, n.Kind+" "+strings.TrimRight(n.Name[:min(len(n.Name), 9)], "0123456789"))
	}
	want := []string{
		"variable ABLATE_LI", "variable A_TOKEN", "variable BUNDLE_", "variable HOST", "variable TOOLS", "mount ${BUNDLE_", "mount ${TOOLS}/", "model large", "server graph",
	}
	if !slices.Equal(needs, want) || len(r.Differences) != 1 || !strings.HasSuffix(r.Differences[0], "they stay skipped: absent.") {
		t.Errorf("it needs %q, and differs in %q", needs, r.Differences)
	}
}
