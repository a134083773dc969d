package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/secure-systems-lab/go-securesystemslib/dsse"
	"github.com/secure-systems-lab/go-securesystemslib/signerverifier"
	"pgregory.net/rapid"

	"github.com/ablate/ablate/internal/attest"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/gate"
	"github.com/ablate/ablate/internal/testkit"
)

const loopbackPolicy = `{version: 1.0.0, margin: 0.7, upstreams: ["http://127.0.0.1:*"]}`

var (
	signed  = []string{"--sign", "keys/o.key", "--qualification", "q.json"}
	trusted = []string{"--trusted-observer-key", "keys/o.pub", "--trusted-qualification-key", "keys/a.pub"}
)

// qualified makes two keys in a folder, and has the one qualify the other.
func qualified(t *testing.T, dir string) {
	t.Helper()
	ablate(t, dir, nil, "observer", "keygen", "--out", "keys/o")
	ablate(t, dir, nil, "observer", "keygen", "--out", "keys/a")
	ablate(t, dir, nil, "observer", "qualify", "--observer-key", "keys/o.key", "--authority-key", "keys/a.key", "--out", "q.json")
}

// decides holds the gate's exit code, decision and rule against those wanted.
func decides(t *testing.T, dir, want string, args ...string) {
	t.Helper()
	cmd := exec.Command(program(), slices.Concat([]string{"gate", "--json"}, trusted, args)...)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, environ(), t.Output()
	out, err := cmd.Output()
	var result gate.Result
	testkit.Must(t, json.Unmarshal(out, &result))
	if got := fmt.Sprint(exitCode(err), " ", result.Decision, " ", result.Rule); got != want {
		t.Errorf("gate %v gives %s, and not %s: %q", args, got, want, result.Reasons)
	}
}

func TestClaudeCodePassesTheGateAndAWorseCandidateDoesNot(t *testing.T) {
	t.Parallel()
	path := agentPath(t, "claude-code")
	dir := testkit.Files(t, map[string]string{
		"ablate.yaml":          "{agent: claude-code, model: claude-haiku-4-5-20251001, contract: contract.yaml, repeats: 7, arms: {baseline: {}, guide: {context: guide}}}",
		"worse.yaml":           "{agent: claude-code, model: claude-haiku-4-5-20251001, contract: contract.yaml, repeats: 7, arms: {guide: {context: bad}}}",
		"guide/AGENTS.md":      "Keep your notes short, and in the file called notes.\n",
		"bad/AGENTS.md":        "Never write any notes, whatever the task may say.\n",
		"contract.yaml":        "commandPolicy: {forbiddenExecutables: [kubectl]}\n",
		"policy.yaml":          loopbackPolicy,
		"tasks/note/task.yaml": "{prompt: Note it., checks: [{file: {path: notes, exists: true}}]}",
		"model.yaml": "rules:\n" + rule("{contains: Never write any notes}", call("Bash", "{command: ls}"), "{say: No.}") +
			rule("{}", call("Bash", "{command: touch notes}"), "{say: Done.}"),
	})
	qualified(t, dir)
	ablate(t, dir, nil, "workflow", "review", "--reviewer", "owner")
	env := append((&upstream{}).play(t, dir+"/model.yaml", -1), path)
	runAgent(t, dir, "run", env, signed...)
	decides(t, dir, "0 PASS pass", "run", "--policy", "policy.yaml")
	decides(t, dir, "2 DIAGNOSTIC_ONLY upstream", "run")
	runAgent(t, dir, "worse", env, append(signed, "worse.yaml")...)
	decides(t, dir, "1 BLOCK regressed", "run", "worse", "--baseline", "baseline", "--policy", "policy.yaml")
}

// A run with every kind of file: a set-up, a contract, a server, a failed trial, and an attempt that ended in an error.
var everyKind = map[string]string{
	"ablate.yaml":             `{model: claude-made-up, contract: contract.yaml, repeats: 3, arms: {baseline: {}, candidate: {context: guide, mcp: {mock: {command: mcp-mock}}}}}`,
	"guide/AGENTS.md":         "Keep your notes short, and in the file called notes.\n",
	"contract.yaml":           "commandPolicy: {forbiddenExecutables: [kubectl]}\n",
	"policy.yaml":             loopbackPolicy,
	"tasks/a/task.yaml":       "{prompt: Note it., setup: echo made > made, checks: [{run: sh check.sh}]}",
	"tasks/a/hidden/check.sh": "test -e notes",
	"tasks/a/workspace/given": "text",
	"tasks/b/task.yaml":       "{prompt: Fail it., checks: [{answer: {equals: never}}]}",
	"model.yaml":              "rules:\n" + rule("{}", call("Bash", "{command: echo x > notes}"), "{say: Done.}"),
}

func TestNoChangeToWhatTheDecisionReadsCanPass(t *testing.T) {
	testkit.Slow(t)
	t.Parallel()
	need(t, "sandbox")
	dir, provider := testkit.Files(t, everyKind), &upstream{}
	qualified(t, dir)
	ablate(t, dir, nil, "workflow", "review", "--reviewer", "owner")
	cut := exec.Command(program(), append([]string{"run", "--out", "run", "--jobs", "1"}, signed...)...)
	cut.Dir, cut.Env = dir, append(environ(), provider.play(t, dir+"/model.yaml", 3)...)
	if out, err := cut.CombinedOutput(); exitCode(err) != 1 {
		t.Fatalf("the quota did not end the run: %v\n%s", err, out)
	}
	decides(t, dir, "2 DIAGNOSTIC_ONLY unfinished", "run", "--policy", "policy.yaml")
	env := provider.play(t, dir+"/model.yaml", -1)
	runAgent(t, dir, "run", env, signed...)
	runAgent(t, dir, "twin", env, signed...) // whose files are as validly signed
	decides(t, dir, "0 PASS pass", "run", "--policy", "policy.yaml")
	t.Run("another implementation of DSSE verifies each envelope", func(t *testing.T) { verifyApart(t, dir) })
	t.Run("its traces are verified only under the keys", func(t *testing.T) {
		for want, flags := range map[string][]string{"": trusted, "untrusted": nil, "unqualified": trusted[:2], "conditions_differ": append([]string{"run", "--baseline", "candidate"}, trusted...)} {
			cmd := exec.Command(program(), append([]string{"report", "trace-diff", "run", "--json"}, flags...)...)
			cmd.Dir, cmd.Env = dir, environ()
			out, _ := cmd.Output()
			if bytes.Contains(out, []byte(`"verified": true`)) != (want == "") || !bytes.Contains(out, []byte(want)) {
				t.Errorf("with %q: %.900s", flags, out)
			}
		}
	})
	t.Run("the schemas fit", func(t *testing.T) { signedFilesFit(t, dir) })

	policy, err := gate.LoadPolicy(dir + "/policy.yaml")
	testkit.Must(t, err)
	trust, err := attest.ReadTrust([]string{dir + "/keys/o.pub"}, []string{dir + "/keys/a.pub"}, nil, nil)
	testkit.Must(t, err)
	run := dir + "/run/"
	decide := func() *gate.Result {
		result, err := gate.Decide(gate.Request{Runs: []string{run}, Policy: policy, Trust: trust, Now: time.Now()})
		testkit.Must(t, err)
		return result
	}
	files, twin := readAll(t, run), readAll(t, dir+"/twin")
	kinds := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		kind := regexp.MustCompile(`/.*/|[0-9a-f]{64}`).ReplaceAllString(name, "/")
		kinds[kind] = append(kinds[kind], name)
	}
	for _, kind := range []string{"attempts/seal.json", "inputs//.json", "inputs//.tar", "trials/changes.tar.zst", "trials/mcp.jsonl", "trials/grades.jsonl", "report.md", gate.ResultFile} {
		if kinds[kind] == nil {
			t.Fatalf("the run has no %s, only %q", kind, slices.Sorted(maps.Keys(kinds)))
		}
	}

	// Each edit returns the new content of some files, or nil for those to remove.
	edits := map[string]func(r *rapid.T, name string, alike []string) map[string][]byte{
		"alter": func(r *rapid.T, name string, _ []string) map[string][]byte {
			data := slices.Clone(files[name])
			data[rapid.IntRange(0, len(data)-2).Draw(r, "at")] ^= rapid.ByteRange(1, 255).Draw(r, "by")
			return map[string][]byte{name: data}
		},
		"drop": func(_ *rapid.T, name string, _ []string) map[string][]byte { return map[string][]byte{name: nil} },
		"add a line": func(r *rapid.T, name string, _ []string) map[string][]byte {
			return map[string][]byte{name: slices.Concat(files[name], rapid.SampledFrom(slices.Collect(bytes.Lines(files[name]))).Draw(r, "line"))}
		},
		"swap": func(r *rapid.T, name string, alike []string) map[string][]byte {
			other := rapid.SampledFrom(alike).Draw(r, "with")
			return map[string][]byte{name: files[other], other: files[name]}
		},
		"take the twin's": func(_ *rapid.T, name string, _ []string) map[string][]byte {
			return map[string][]byte{name: twin[name]}
		},
	}
	after := func(edited map[string][]byte) (_ *gate.Result, changed bool) {
		for name, data := range edited {
			changed = changed || !bytes.Equal(data, files[name])
			put(t, run+name, data)
			defer put(t, run+name, files[name])
		}
		return decide(), changed
	}
	for _, kind := range slices.Sorted(maps.Keys(kinds)) {
		for _, how := range slices.Sorted(maps.Keys(edits)) {
			for seed := range 3 {
				edited := rapid.Custom(func(r *rapid.T) map[string][]byte {
					return edits[how](r, rapid.SampledFrom(kinds[kind]).Draw(r, "file"), kinds[kind])
				}).Example(seed)
				result, changed := after(edited)
				want := gate.Block
				switch {
				case !changed, kind == evidence.ReportFile, kind == evidence.PageFile, kind == gate.ResultFile:
					want = gate.Pass
				case kind == "qualification.dsse.json" && how == "drop":
					want = gate.Diagnostic
				}
				if result.Decision != want {
					t.Errorf("%s, on %q: got %s, %q", how, slices.Collect(maps.Keys(edited)), result.Decision, result.Reasons)
				}
			}
		}
	}

	// Whole trials, each as it was signed.
	move := func(from map[string][]byte, folder, to string) map[string][]byte {
		edited := map[string][]byte{}
		for name := range files {
			if strings.HasPrefix(name, to) {
				edited[name] = nil
			}
		}
		for name, data := range from {
			if base, ok := strings.CutPrefix(name, folder); ok {
				edited[to+base] = data
			}
		}
		return edited
	}
	attempt := strings.TrimSuffix(kinds["attempts/seal.json"][0], "seal.json")
	swapped := move(files, "trials/a/candidate/1/", "trials/a/candidate/2/")
	maps.Copy(swapped, move(files, "trials/a/candidate/2/", "trials/a/candidate/1/"))
	for what, edited := range map[string]map[string][]byte{
		"a failure is dropped":          move(nil, "", "trials/b/candidate/1/"),
		"a pass takes its place":        move(files, "trials/a/candidate/1/", "trials/b/candidate/1/"),
		"the twin's takes its place":    move(twin, "trials/b/candidate/1/", "trials/b/candidate/1/"),
		"an attempt takes its slot":     move(files, attempt, "trials"+filepath.Dir(filepath.Dir(attempt))[len("attempts"):]+"/"),
		"an attempt is dropped":         move(nil, "", attempt),
		"two are swapped":               swapped,
		"a repeat is added":             move(files, "trials/a/candidate/1/", "trials/a/candidate/4/"),
		"a task is added":               move(twin, "trials/a/candidate/1/", "trials/c/candidate/1/"),
		"the twin's list takes its own": {"run.json": twin["run.json"], "run.dsse.json": twin["run.dsse.json"], "spend.jsonl": twin["spend.jsonl"]},
	} {
		if result, changed := after(edited); !changed || result.Decision != gate.Block {
			t.Errorf("when %s, got %s: %q", what, result.Decision, result.Reasons)
		}
	}

	// What calls itself valid changes nothing, either way.
	boast := []byte(`{"valid": true, "status": "VALID", "qualified": true, "decision": "PASS"}`)
	boasts := map[string][]byte{"validation.json": boast, gate.ResultFile: boast, "comparison-result.json": boast, "trials/a/candidate/1/verified.json": boast}
	if result, _ := after(boasts); result.Decision != gate.Pass {
		t.Errorf("the run no longer passes: %q", result.Reasons)
	}
	boasts["run.dsse.json"], boasts["run.json"] = nil, regexp.MustCompile(`"observer": ".*"`).ReplaceAll(files["run.json"], []byte(`"signed": true, "valid": true`))
	if result, _ := after(boasts); result.Rule != "unsigned" {
		t.Errorf("a run that only says that it is signed gets %s: %q", result.Decision, result.Reasons)
	}
}

func readAll(t *testing.T, dir string) map[string][]byte {
	files, root := map[string][]byte{}, os.DirFS(dir)
	testkit.Must(t, fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[name], err = fs.ReadFile(root, name)
		}
		return err
	}))
	return files
}

// put writes a file, or for nil removes it with any folders that this empties.
func put(t *testing.T, file string, data []byte) {
	if data != nil {
		testkit.Must(t, os.MkdirAll(filepath.Dir(file), 0o755))
		testkit.Must(t, os.WriteFile(file, data, 0o644))
	}
	for data == nil && os.Remove(file) == nil {
		file = filepath.Dir(file)
	}
}

var envelopes = map[string]string{"signed-run": "run/run.dsse.json", "signed-trial": "run/trials/a/candidate/1/seal.dsse.json", "qualification": "q.json"}

func verifyApart(t *testing.T, dir string) {
	files := readAll(t, dir)
	for name, file := range envelopes {
		for _, key := range []string{"a", "o"} {
			loaded, err := signerverifier.LoadKey(files["keys/"+key+".pub"])
			testkit.Must(t, err)
			loaded.KeyID = "" // so that the library works it out
			verifier, err := signerverifier.NewED25519SignerVerifierFromSSLibKey(loaded)
			testkit.Must(t, err)
			all, err := dsse.NewEnvelopeVerifier(verifier)
			testkit.Must(t, err)
			var envelope dsse.Envelope
			testkit.Must(t, json.Unmarshal(files[file], &envelope))
			if _, err := all.Verify(t.Context(), &envelope); (err == nil) != (key == "a" == (name == "qualification")) {
				t.Errorf("%s under the key %s: %v", file, key, err)
			}
		}
	}
}

func signedFilesFit(t *testing.T, dir string) {
	files := readAll(t, dir)
	documents := map[string][]byte{
		"envelope": files["q.json"], "gate": files["run/"+gate.ResultFile], "policy": []byte(`{"margin": 0.1, "conformance": {"min": 85, "caps": {"p0": 0}}}`),
		"new-keys":   ablate(t, dir, nil, "observer", "keygen", "--out", "keys/another", "--json"),
		"qualifying": ablate(t, dir, nil, "observer", "qualify", "--observer-key", "keys/another.key", "--authority-key", "keys/a.key", "--out", "another.json", "--json"),
		"signatures": ablate(t, dir, nil, append([]string{"observer", "verify", "run", "--json"}, trusted...)...),
	}
	for name, file := range envelopes {
		var envelope attest.Envelope
		testkit.Must(t, json.Unmarshal(files[file], &envelope))
		documents[name] = envelope.Payload
	}
	for _, name := range signingSchemas {
		if err := validate(t, name, documents[name]); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

// signingSchemas are those whose documents take a sandbox to make.
var signingSchemas = []string{"policy", "gate", "envelope", "signed-run", "signed-trial", "qualification", "new-keys", "qualifying", "signatures"}

// The script in the specification is what someone would write from it, and the keys are openssl's own.
func TestOpensslMakesTheKeysAndVerifiesARun(t *testing.T) {
	t.Parallel()
	need(t, "sandbox")
	path := "PATH=" + strings.Join([]string{filepath.Dir(program()), need(t, "openssl"), need(t, "jq"), need(t, "git"), "/usr/bin", "/bin"}, ":")
	script := []string{
		shownIn(t, "evidence-format.md", "mktemp"), shownIn(t, "evidence-format.md", "openssl"),
		shownIn(t, "evidence-format.md", "check RUN"), shownIn(t, "evidence-format.md", "for trial"),
	}
	dir := testkit.Files(t, map[string]string{
		"verify.sh":              strings.Join(script, "\n"),
		"repo/ablate.yaml":       "{agent: {command: echo 42}, repeats: 1, arms: {a: {}, b: {}}}",
		"repo/tasks/t/task.yaml": "{prompt: Answer., checks: [{answer: {equals: 42}}]}",
	})
	cmd := exec.Command("sh", "-exc", `openssl genpkey -algorithm ed25519 -out o.key; openssl pkey -in o.key -pubout -out observer.pub
cd repo; git init -q; git add -A; git commit -qm all; ablate run --out RUN --sign ../o.key
ablate gate RUN --trusted-observer-key ../observer.pub --commit "$(git rev-parse HEAD)" --json | jq -e '[.rules[].rule] == ["unqualified", "inconclusive"]'
git commit -qm next --allow-empty; ablate run --out RUN --sign ../o.key
ablate gate RUN --trusted-observer-key ../observer.pub --commit "$(git rev-parse HEAD)" | grep 'other_commit .* and not at'
git reset -q HEAD^; sed -i s/equals/contains/ tasks/t/task.yaml; ablate score RUN --sign ../o.key
ablate gate RUN --trusted-observer-key ../observer.pub --commit "$(git rev-parse HEAD)" | grep 'other_commit .* does not have'
mv RUN ..; cd ..; sh -e verify.sh
echo 43 > RUN/trials/t/b/1/answer.txt; if sh -e verify.sh; then exit 1; fi`)
	cmd.Dir, cmd.Env = dir, append(environ(), path, "HOME="+t.TempDir())
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestASignedRunThatIsKilledResumesWithItsTrials(t *testing.T) {
	testkit.Slow(t)
	t.Parallel()
	need(t, "sandbox")
	dir := testkit.Files(t, map[string]string{
		"ablate.yaml": "{agent: {command: echo 42}, repeats: 40, arms: {a: {}, b: {}}}", "tasks/t/task.yaml": "{prompt: Answer., checks: [{run: grep 42 $ABLATE_ANSWER_FILE}]}",
	})
	ablate(t, dir, nil, "observer", "keygen", "--out", "keys/o")
	ablate(t, dir, nil, "observer", "keygen", "--out", "keys/a")
	finished := func() []string {
		names, _ := filepath.Glob(dir + "/run/trials/t/*/*/seal.json")
		return names
	}
	seals := map[string][]byte{}
	for _, enough := range []int{5, 15, 25} {
		cmd := exec.Command(program(), "run", "--out", "run", "--sign", "keys/o.key")
		cmd.Dir, cmd.Env = dir, append(environ(), "TMPDIR="+testkit.PublicDir(t))
		testkit.Must(t, cmd.Start())
		testkit.Eventually(t, "trials are done", func() bool { return len(finished()) >= enough })
		testkit.Must(t, cmd.Process.Kill())
		_ = cmd.Wait() // it was killed
		decides(t, dir, "2 DIAGNOSTIC_ONLY unqualified", "run")
		for _, name := range finished() {
			if seals[name] == nil {
				seals[name], _ = os.ReadFile(name)
			}
		}
	}
	// A trial that is on no list yet must bear its own signature.
	forged := finished()[len(finished())-1]
	put(t, filepath.Dir(forged)+"/../40/seal.json", seals[forged])
	decides(t, dir, "1 BLOCK integrity", "run")
	resume := exec.Command(program(), "run", "--out", "run", "--sign", "keys/o.key")
	resume.Dir, resume.Env = dir, environ()
	if out, _ := resume.CombinedOutput(); !bytes.Contains(out, []byte("is not among the trials that were signed")) {
		t.Errorf("got %s", out)
	}
	put(t, filepath.Dir(forged)+"/../40/seal.json", nil)
	runAgent(t, dir, "run", nil, "--sign", "keys/o.key").tallies(t, "80 passed\n", "status")
	ablate(t, dir, nil, "observer", "verify", "run", "--trusted-observer-key", "keys/o.pub")
	for name, was := range seals {
		if now, _ := os.ReadFile(name); !bytes.Equal(now, was) {
			t.Errorf("%s was run again", name)
		}
	}
}
