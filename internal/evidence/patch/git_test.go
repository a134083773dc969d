package patch

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/ablate/ablate/internal/testkit"
)

func TestGitAppliesEveryKindOfChange(t *testing.T) {
	file := func(mode fs.FileMode, content string) *Version { return &Version{Mode: mode, Content: []byte(content)} }
	versions := []*Version{
		nil, file(0o644, ""), file(0o644, "one\ntwo\n"), file(0o755, "one\ntwo\n"), file(0o644, "one\ntwo"), file(0o755, "one\r\n-- é\r\n\n"),
		file(0o644, "caf\xe9\n"), file(0o644, "\x00"+strings.Repeat(fmt.Sprint(rand.New(rand.NewPCG(1, 1)).Perm(200)), 2)), {Link: true, Content: []byte("a")}, {Link: true, Content: []byte("b c")},
	}
	var files []File
	for _, name := range []string{"plain", "with space", "q\"é\t\xff\n"} {
		for _, old := range versions {
			for _, v := range versions {
				files = append(files, File{fmt.Sprint(len(files), name), old, v})
			}
		}
	}
	// Few distinct lines make many hunks, and many ways to align them.
	random := rand.New(rand.NewPCG(2, 2))
	for range 300 {
		var lines [2]string
		for range random.IntN(60) {
			line := []string{"a\n", "b\n", "\n", "}\n", "c"}[random.IntN(5)]
			for i := range lines {
				if random.IntN(12) > 0 {
					lines[i] += line
				}
			}
		}
		files = append(files, File{fmt.Sprint(len(files)), file(0o644, lines[0]), file(0o644, lines[1])})
	}
	dir, patch := t.TempDir(), ""
	for _, f := range files {
		if patch += f.Git(); f.Old != nil && f.Old.Link {
			testkit.Must(t, os.Symlink(f.Old.text(), filepath.Join(dir, f.Path)))
		} else if f.Old != nil {
			testkit.Must(t, os.WriteFile(filepath.Join(dir, f.Path), f.Old.Content, f.Old.Mode))
		}
	}
	apply := exec.Command(testkit.Need(t, "git"), "apply", "--whitespace=nowarn")
	apply.Dir, apply.Env, apply.Stdin = dir, []string{"GIT_CONFIG_NOSYSTEM=1", "GIT_CEILING_DIRECTORIES=" + filepath.Dir(dir)}, strings.NewReader(patch)
	if out, err := apply.CombinedOutput(); err != nil || len(out) > 0 || !utf8.ValidString(patch) {
		t.Fatalf("%v: %s", err, out)
	}
	for _, f := range files {
		var got *Version
		name := filepath.Join(dir, f.Path)
		if target, err := os.Readlink(name); err == nil {
			got = &Version{Link: true, Content: []byte(target)}
		} else if info, err := os.Stat(name); err == nil {
			content, _ := os.ReadFile(name)
			got = file(info.Mode(), string(content))
		}
		if got.text() != f.New.text() || got.gitMode() != f.New.gitMode() {
			t.Errorf("%q is %s %q after\n%s", f.Path, got.gitMode(), got.text(), f.Git())
		}
	}
}
