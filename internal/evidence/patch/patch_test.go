package patch

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/testkit"
	"github.com/ablate/ablate/internal/tree"
)

func TestEachTrialIsSetAgainstWhatItGot(t *testing.T) {
	inputs := evidence.Store(t.TempDir())
	put := func(area, under string, entries ...tree.Entry) evidence.Placed {
		l, err := inputs.Put(tree.Of(entries...), evidence.Plain, nil)
		testkit.Must(t, err)
		return evidence.Placed{Area: area, Under: under, Layer: l}
	}
	layers := []evidence.Placed{
		put("workspace", "", tree.Text("a", "first\n"), tree.Text("d/x", "x\n"), tree.Text("d/y", "y\n"), tree.Text("e/z", "z\n"), tree.Text("was", "w\n")),
		put("workspace", "", tree.Text("a", "one\ntwo\n"), tree.Entry{Path: "was", Kind: tree.Gone}),
		put("workspace", "sub", tree.Text("b", "b\n")),
		put("home", "", tree.Text("a", "at home\n")),
	}
	var trials []*evidence.Trial
	for _, changes := range [][]tree.Entry{
		{tree.Text("a", "one\n2"), tree.Text("was", "back\n"), {Path: "d", Kind: tree.Gone}, {Path: "e", Kind: tree.Dir}},
		{tree.Text("sub/b", "far too long for the limit"), tree.Text("e", "\x00"), tree.Text("skipped", "s")},
		nil,
	} {
		recorder, err := evidence.NewRecorder(t.TempDir(), nil)
		testkit.Must(t, err)
		recorder.Changes(changes)
		trial, err := recorder.Seal(evidence.Seal{Layers: layers})
		testkit.Must(t, err)
		trials = append(trials, trial)
	}
	all, err := Read(inputs, trials, Limits{Skip: func(name string) bool { return name == "skipped" }, File: 20, Trial: 100})
	testkit.Must(t, err)
	var got []string
	for i, files := range all {
		for _, f := range files {
			text := f.Hunks()
			if f.Binary() || f.Unread() {
				text = fmt.Sprint("binary ", f.Binary(), ", unread ", f.Unread())
			}
			got = append(got, fmt.Sprintf("%d %s %s", i, f.Path, text))
		}
	}
	if diff := cmp.Diff([]string{
		"0 a @@ -1,2 +1,2 @@\n one\n-two\n+2\n\\ No newline at end of file\n",
		"0 d/x @@ -1 +0,0 @@\n-x\n",
		"0 d/y @@ -1 +0,0 @@\n-y\n",
		"0 was @@ -0,0 +1 @@\n+back\n",
		"1 e binary true, unread false",
		"1 e/z @@ -1 +0,0 @@\n-z\n",
		"1 sub/b binary false, unread true",
	}, got); diff != "" {
		t.Error(diff)
	}
	all, err = Read(inputs, trials[:1], Limits{File: 20, Trial: 3})
	if testkit.Must(t, err); !all[0][2].Old.Unread {
		t.Errorf("removed files are read past the limit: %+v", all[0])
	}
}
