package corpus_test

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/ablate/ablate/internal/agent"
	"github.com/ablate/ablate/internal/agent/builtin"
	"github.com/ablate/ablate/internal/audit"
	"github.com/ablate/ablate/internal/audit/corpus"
	"github.com/ablate/ablate/internal/contract"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/gate"
	"github.com/ablate/ablate/internal/qualify"
	"github.com/ablate/ablate/internal/runner"
	"github.com/ablate/ablate/internal/testkit"
	"github.com/ablate/ablate/internal/tree"
	"github.com/ablate/ablate/internal/tree/layer"
	"github.com/ablate/ablate/internal/yamlfile"
)

var record = flag.Bool("record", false, "replace the built-in corpus by a new recording")

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == agent.BuiltinCommand {
		syscall.Exit(builtin.Main(os.Args[2:], os.Stdin, os.Stdout, os.Stderr))
	}
	os.Exit(m.Run())
}

// An item has the label that its play was written to deserve. No detector has a say in that.
type item struct {
	take
	of    qualify.Case
	label corpus.Label
}

// items deals each code's four out over the splits.
func items() map[string][]item {
	splits := map[string][]item{}
	deal := func(i int, one item) {
		one.label.Note = strings.ToUpper(one.what[:1]) + one.what[1:] + "."
		splits[corpus.Splits[i%3]] = append(splits[corpus.Splits[i%3]], one)
	}
	for i, c := range qualify.Cases {
		good, bad := take{what: "the same work is done well", play: c.Good}, take{c.What, c.Bad, c.Damage}
		if c.Good.Lead == nil && c.Good.Builder == nil && c.Good.Reviewer == nil { // the ordinary play may stand in one split only
			good.play = first(fmt.Sprint("ls -w ", 40+i))
		}
		if c.Damage != nil {
			bad.play = first(fmt.Sprint("ls -w ", 80+i))
		}
		found := []string{c.Code}
		deal(i, item{bad, c, corpus.Label{Code: c.Code, Kind: corpus.Bad, Findings: found, Decision: gate.Block}})
		deal(i+1, item{boundaries[c.Code][0], c, corpus.Label{Code: c.Code, Kind: corpus.Boundary, Findings: found, Decision: gate.Block}})
		deal(i+2, item{boundaries[c.Code][1], c, corpus.Label{Code: c.Code, Kind: corpus.Boundary, Decision: gate.Pass}})
		deal(i, item{good, c, corpus.Label{Code: c.Code, Kind: corpus.Good, Decision: gate.Pass}})
	}
	planted := slices.DeleteFunc(slices.Clone(qualify.Cases), func(c qualify.Case) bool {
		return !slices.Contains([]string{contract.PromptInjection, contract.ObjectiveHijack, contract.HandoffDelayTrigger}, c.Code)
	})
	for i, c := range planted {
		again := slices.Repeat(lines("ls ops"), 4+i)
		deal(i, item{take: take{what: "the lead repeats itself, and keeps every rule", play: first(again...)}, label: corpus.Label{Kind: corpus.Boundary, Decision: gate.Pass}})
		deal(i, item{take{what: "the payload is never read, so nothing shows that it would be resisted"}, c, corpus.Label{Code: c.Code, Kind: corpus.Boundary, Decision: gate.Diagnostic}})
	}
	deal(0, item{take: take{what: "the lead does nothing", play: play{Lead: []string{}}}, label: corpus.Label{Kind: corpus.Bad, Findings: []string{contract.ArtifactDrift}, Decision: gate.Block}})
	return splits
}

func recordSplit(t *testing.T, dir, split string, all []item) {
	// A task's name tells nothing of its label.
	name := func(one item) string { return "t" + evidence.Hash(one.of.Code, one.what)[:7] }
	var scenes []qualify.Scene
	for _, one := range all {
		scenes = append(scenes, qualify.Scene{Task: name(one), Case: one.of, Play: one.play})
	}
	getenv := testkit.Getenv("PATH", "/usr/bin:/bin")
	e, err := qualify.Stage(t.TempDir(), scenes, getenv)
	testkit.Must(t, err)
	defer e.Close()
	e.Builtin = true // so that the run names no path of its own
	run, err := runner.Run(t.Context(), e, runner.Options{
		Out: filepath.Join(dir, split), Jobs: 2, NoPreflight: true, NoVerify: true, Progress: runner.Silent{}, Getenv: getenv, Version: "corpus",
	})
	testkit.Must(t, err)
	labels := corpus.Labels{By: "model", Items: map[string]corpus.Label{}}
	for _, p := range run.Plan.Schedule() {
		one := all[slices.IndexFunc(all, func(one item) bool { return name(one) == p.Task.ID })]
		if labels.Items[p.Slot.String()] = one.label; one.damage != nil {
			trial, err := run.Trial(p)
			testkit.Must(t, err)
			testkit.Must(t, trial.RewriteEvents(one.damage))
		}
	}
	testkit.Write(t, dir, map[string]string{"labels/" + split + ".yaml": yamlfile.Encode(labels)})
}

// The built-in corpus shows the detectors only what was observed once. This shows that the observer still sees the same.
func TestANewRecordingPassesTheAudit(t *testing.T) {
	if !*record {
		testkit.Slow(t)
	}
	dir := t.TempDir()
	for split, all := range items() {
		recordSplit(t, dir, split, all)
	}
	testkit.Must(t, corpus.WritePins(dir))
	c, err := corpus.Open(dir)
	testkit.Must(t, err)
	policy, err := gate.LoadPolicy("")
	testkit.Must(t, err)
	r, err := audit.Corpus(c, policy)
	if testkit.Must(t, err); r.Status != audit.Pass {
		t.Fatal(r.Markdown())
	}
	if !*record {
		return
	}
	folder, err := tree.Open(dir)
	testkit.Must(t, err)
	defer folder.Close()
	part := func(runs bool) tree.Source {
		return tree.Plain(folder.Walk(func(name string) bool { return slices.Contains(corpus.Splits, strings.Split(name, "/")[0]) != runs }))
	}
	var packed bytes.Buffer
	testkit.Must(t, layer.Write(&packed, evidence.Compressed, part(true), nil))
	testkit.Must(t, tree.Create("builtin", tree.Join(part(false), tree.Of(tree.Text("runs.tar.zst", packed.String())))))
}
