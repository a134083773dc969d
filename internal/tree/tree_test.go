package tree_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ablate/ablate/internal/secret"
	"github.com/ablate/ablate/internal/testkit"
	"github.com/ablate/ablate/internal/tree"
	"github.com/ablate/ablate/internal/tree/layer"
)

func folder(t *testing.T, entries ...tree.Entry) (*tree.Folder, string) {
	t.Helper()
	dir := t.TempDir()
	f, err := tree.Open(dir)
	testkit.Must(t, err)
	t.Cleanup(func() { f.Close() })
	testkit.Must(t, f.Lay(tree.Of(entries...)))
	return f, dir
}

func index(t *testing.T, f *tree.Folder) tree.Index {
	t.Helper()
	x := tree.Index{}
	testkit.Must(t, x.Add(f.Walk(nil)))
	return x
}

func randomEntries(random *rand.Rand, token string) []tree.Entry {
	names := []string{"a", "b", ".wh.a", "é \xff", token}
	var entries []tree.Entry
	for range random.IntN(12) {
		var parts []string
		for range 1 + random.IntN(3) {
			parts = append(parts, names[random.IntN(len(names))])
		}
		e := tree.Text(strings.Join(parts, "/"), fmt.Sprint(random.IntN(3), names[random.IntN(len(names))]))
		switch random.IntN(6) {
		case 0:
			e = tree.Entry{Path: e.Path, Kind: tree.Dir, Mode: 0o755}
		case 1:
			e = tree.Entry{Path: e.Path, Kind: tree.Link, Target: "../" + names[random.IntN(len(names))]}
		case 2:
			e = tree.Entry{Path: e.Path, Kind: tree.Gone}
		case 3:
			e.Mode = 0o700
		}
		entries = append(entries, e)
	}
	return entries
}

func TestStoredChangesRebuildTheTreeAndHoldNoSecret(t *testing.T) {
	const token = "a-made-up-token"
	secrets := secret.NewSet(secret.Secret{Name: "TOKEN", Value: token})
	random := rand.New(rand.NewPCG(3, 4))
	for i := range 100 {
		start, edits := randomEntries(random, token), randomEntries(random, token)
		worked, _ := folder(t)
		before := tree.Index{}
		testkit.Must(t, worked.Lay(before.Track(tree.Of(start...))))
		if diff := cmp.Diff(index(t, worked), before); diff != "" {
			t.Fatalf("the index does not follow what was laid:\n%s", diff)
		}
		testkit.Must(t, worked.Lay(tree.Of(edits...)))
		changes, err := before.Changes(worked, ".", 1000)
		testkit.Must(t, err)

		var stored bytes.Buffer
		file := filepath.Join(t.TempDir(), []string{"x.tar", "x.tar.zst"}[i%2])
		testkit.Must(t, layer.Write(&stored, file, tree.Of(changes...), secrets))
		testkit.Must(t, os.WriteFile(file, stored.Bytes(), 0o644))
		if bytes.Contains(stored.Bytes(), []byte(token)) {
			t.Fatal("the layer holds the secret")
		}
		rebuilt, _ := folder(t, start...)
		testkit.Must(t, rebuilt.Lay(layer.Read(file, secrets)))
		if diff := cmp.Diff(index(t, worked), index(t, rebuilt)); diff != "" {
			t.Fatal(diff)
		}
	}
}

func TestLayNeverWritesThroughALink(t *testing.T) {
	_, outside := folder(t, tree.Text("kept", "outside"))
	f, dir := folder(t, tree.Text("real/kept", "inside"),
		tree.Entry{Path: "out", Kind: tree.Link, Target: outside},
		tree.Entry{Path: "in", Kind: tree.Link, Target: "real"},
		tree.Entry{Path: "file", Kind: tree.Link, Target: "real/kept"})
	testkit.Must(t, f.Lay(tree.Of(tree.Text("out/kept", "new"), tree.Text("in/kept", "new"), tree.Text("file", "new"))))
	for file, want := range map[string]string{
		outside + "/kept": "outside", dir + "/real/kept": "inside",
		dir + "/out/kept": "new", dir + "/in/kept": "new", dir + "/file": "new",
	} {
		if got, _ := os.ReadFile(file); string(got) != want {
			t.Errorf("%s holds %q, want %q", file, got, want)
		}
	}
	for _, name := range []string{"../x", "/x", "a/../../x", "."} {
		if f.Lay(tree.Of(tree.Text(name, ""))) == nil {
			t.Errorf("%s was laid", name)
		}
	}
}

func TestWalkPassesOverPipesAndRefusesEndlessDepth(t *testing.T) {
	f, dir := folder(t, tree.Text("file", ""))
	testkit.Must(t, syscall.Mkfifo(dir+"/pipe", 0o644))
	if x := index(t, f); len(x) != 1 {
		t.Errorf("walked %v", x)
	}
	testkit.Must(t, os.MkdirAll(dir+strings.Repeat("/d", tree.MaxDepth+2), 0o755))
	if _, err := (tree.Index{}).Changes(f, ".", 1000); !errors.Is(err, tree.ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}

func TestResolve(t *testing.T) {
	links := map[string]string{"rel": "dir/file", "abs": "/ws/rel", "dir/up": "..", "out": "../etc", "loop": "loop", "around": "/tmp/../ws/rel"}
	for name, want := range map[string]string{
		"plain": "/ws/plain", "abs": "/ws/dir/file", "dir/up/rel": "/ws/dir/file", "out/passwd": "/etc/passwd", "loop": "", "around": "",
	} {
		got, _ := tree.Resolve("/ws", name, func(name string) (string, bool) { return links[name], links[name] != "" })
		if got != want {
			t.Errorf("%s resolves to %q, want %q", name, got, want)
		}
	}
}

func TestRealResolvesAsMuchOfAPathAsExists(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	testkit.Must(t, err)
	testkit.Must(t, os.Mkdir(filepath.Join(dir, "there"), 0o700))
	testkit.Must(t, os.Symlink("there", filepath.Join(dir, "link")))
	for _, rest := range []string{"", "not/yet"} {
		if got, want := tree.Real(filepath.Join(dir, "link", rest)), filepath.Join(dir, "there", rest); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
