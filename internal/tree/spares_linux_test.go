package tree_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"

	"github.com/ablate/ablate/internal/testkit"
	"github.com/ablate/ablate/internal/tree"
	"github.com/ablate/ablate/internal/tree/layer"
)

var longAgo = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)

func spares(t *testing.T) *tree.Spares {
	t.Helper()
	dir := t.TempDir()
	if !tree.ShowsChanges(dir) {
		testkit.Skip(t, "the file system of TMPDIR does not show every change")
	}
	t.Cleanup(func() { testkit.Must(t, tree.Remove(dir)) })
	return tree.NewSpares(dir+"/spares", tree.Owner{User: os.Geteuid(), Group: os.Getegid()}).ForAnySize()
}

func filled(t *testing.T, p *tree.Spares, m *tree.Image) (*tree.Folder, string) {
	t.Helper()
	f, dir := folder(t)
	testkit.Must(t, p.Fill(t.Context(), f, m))
	if !f.Refilled() {
		t.Fatal("the folder is a plain copy")
	}
	return f, dir
}

// listed stores a layer in a file of the given name, and lists that.
func listed(t *testing.T, name string, src tree.Source) *tree.Listing {
	t.Helper()
	var stored bytes.Buffer
	file := filepath.Join(t.TempDir(), name)
	testkit.Must(t, layer.Write(&stored, file, src, nil))
	testkit.Must(t, os.WriteFile(file, stored.Bytes(), 0o644))
	l, err := tree.List(t.Context(), layer.Read(file, nil))
	testkit.Must(t, err)
	return l
}

func project(files int) (entries []tree.Entry) {
	for i := range files {
		e := tree.Text(fmt.Sprintf("%c/%c/%d", 'a'+i%3, 'a'+i%4, i), fmt.Sprintln("file", i))
		if e.ModTime = longAgo; i%7 == 0 {
			e.Mode = 0o555
		}
		entries = append(entries, e)
	}
	return append(entries, tree.Entry{Path: "a/link", Kind: tree.Link, Target: "a/0"}, tree.Entry{Path: "empty", Kind: tree.Dir, Mode: 0o750})
}

func paths(t *testing.T, dir string) (names []string) {
	t.Helper()
	testkit.Must(t, filepath.WalkDir(dir, func(name string, _ fs.DirEntry, err error) error {
		if name != dir {
			names = append(names, name[len(dir):])
		}
		return err
	}))
	return names
}

// appearance returns all that a program can learn of each path, but for its inode and the times that are recent.
func appearance(t *testing.T, dir string, since time.Time) map[string]string {
	t.Helper()
	date := func(ts unix.Timespec) string {
		if at := time.Unix(ts.Unix()); at.Before(since) || at.After(time.Now()) {
			return at.String()
		}
		return "now"
	}
	all := map[string]string{}
	for _, name := range paths(t, dir) {
		var s unix.Stat_t
		testkit.Must(t, unix.Lstat(dir+name, &s))
		attributes, _ := unix.Llistxattr(dir+name, nil)
		target, _ := os.Readlink(dir + name)
		all[name] = fmt.Sprintln(s.Mode, s.Nlink, s.Uid, s.Gid, s.Size, date(s.Atim), date(s.Mtim), date(s.Ctim), attributes, target)
		if s.Mode&unix.S_IFMT == unix.S_IFREG {
			content, err := os.ReadFile(dir + name)
			testkit.Must(t, err)
			all[name] += string(content)
		}
	}
	return all
}

// withFile passes a file to use, and then forges its time.
func withFile(name string, use func(fd int)) {
	if fd, err := unix.Open(name, unix.O_RDWR|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0); err == nil {
		use(fd)
		unix.Close(fd)
		_ = os.Chtimes(name, longAgo, longAgo)
	}
}

func writeByMap(name string) {
	if fd, err := unix.Open(name, unix.O_RDWR|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0); err == nil {
		size, _ := unix.Seek(fd, 0, unix.SEEK_END)
		if page, err := unix.Mmap(fd, 0, int(size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED); err == nil {
			page[0]++
			_ = unix.Munmap(page)
		}
		unix.Close(fd)
	}
}

// edits are what an agent may do to two paths. Many fail on the paths that they get, and must do so in both copies.
var edits = []func(a, b string) error{
	func(a, _ string) error { return os.WriteFile(a+"/new", []byte("new"), 0o644) },
	func(a, _ string) error { return os.WriteFile(a, []byte("other"), 0o644) },
	func(a, _ string) error { _, err := os.ReadFile(a); return err },
	func(a, _ string) error { withFile(a, func(fd int) { _, _ = unix.Write(fd, []byte("F")) }); return nil },
	func(a, _ string) error { withFile(a, func(int) {}); return nil },
	func(a, _ string) error { writeByMap(a); return nil },
	func(a, _ string) error { return os.Truncate(a, 2) },
	func(a, _ string) error { return os.Chmod(a, 0o711) },
	func(a, _ string) error { return os.Chtimes(a, time.Unix(5, 0), time.Unix(5, 0)) },
	func(a, _ string) error { return unix.Lsetxattr(a, "user.note", []byte("left"), 0) },
	func(a, _ string) error { return os.RemoveAll(a) },
	func(a, _ string) error { return unix.Mkfifo(a+".pipe", 0o644) },
	func(a, _ string) error { return os.MkdirAll(a+".d/deep", 0o755) },
	func(a, b string) error { return os.Link(a, b+".hard") },
	unix.Rename,
	func(a, b string) error { return unix.Rename(a, b+".moved") },
	func(a, b string) error {
		return unix.Renameat2(unix.AT_FDCWD, a, unix.AT_FDCWD, b, unix.RENAME_EXCHANGE)
	},
	func(a, _ string) error { _ = unix.Rename(a, a+".away"); return unix.Rename(a+".away", a) },
	func(a, _ string) error { _ = unix.Rename(a, a+".real"); return os.Symlink(filepath.Base(a)+".real", a) },
}

func changes(t *testing.T, start tree.Index, f *tree.Folder) map[string]string {
	t.Helper()
	testkit.Must(t, f.Unlock())
	entries, err := start.Changes(f, ".", 0)
	testkit.Must(t, err)
	all := map[string]string{}
	for _, e := range entries {
		var content strings.Builder
		if e.Kind == tree.File {
			testkit.Must(t, e.WriteTo(&content))
		}
		all[e.Path] = fmt.Sprintln(e.Kind, e.Mode, e.Target, content.String())
	}
	return all
}

func TestAFolderFromASpareIsAPlainCopyWhateverWasDoneBefore(t *testing.T) {
	t.Parallel()
	p, random := spares(t), rand.New(rand.NewPCG(5, 6))
	bases := []*tree.Listing{listed(t, "x.tar", tree.Of(project(36)...)), listed(t, "x.tar.zst", tree.Of(project(40)...))}
	reused := 0
	var inodes []uint64
	for round := range 30 {
		same := func(what string, want, got any) {
			t.Helper()
			if diff := cmp.Diff(want, got); diff != "" {
				t.Fatalf("round %d, %s:\n%s", round, what, diff)
			}
		}
		m := tree.NewImage(bases[random.IntN(2)], listed(t, "arm.tar", tree.Of(randomEntries(random, "c")...)))
		if round%3 > 0 {
			m = tree.NewImage(bases[random.IntN(2)])
		}
		since := time.Now().Add(-20 * time.Millisecond)
		plain, plainDir := folder(t)
		start := tree.Index{}
		testkit.Must(t, plain.Lay(start.Track(m.Entries())))
		same("the index", start, m.Index())
		f, dir := filled(t, p, m)
		same("the start", appearance(t, plainDir, since), appearance(t, dir, since))

		names, last := paths(t, dir), inodes
		inodes = nil
		for _, name := range names {
			inodes = append(inodes, statx(t, dir+name).Ino)
		}
		if len(last) > 0 && slices.Contains(inodes, last[len(last)/2]) {
			reused++
		}
		pick := func() string {
			name := names[random.IntN(len(names))]
			if parent := filepath.Dir(name); random.IntN(5) == 0 && parent != "/" {
				return parent
			}
			return name
		}
		for range random.IntN(16) {
			n, a, b := random.IntN(len(edits)), pick(), pick()
			if resolved, err := filepath.EvalSymlinks(dir + a); err == nil && tree.Within(resolved, dir) {
				if resolved, err = filepath.EvalSymlinks(filepath.Dir(dir + b)); err == nil && tree.Within(resolved, dir) {
					same(fmt.Sprint("the success of edit ", n), edits[n](plainDir+a, plainDir+b) == nil, edits[n](dir+a, dir+b) == nil)
				}
			}
		}
		same("the changes", changes(t, start, plain), changes(t, m.Index(), f))

		if round%2 == 0 { // as for grading
			result, err := f.Image()
			testkit.Must(t, err)
			want, wantDir := folder(t)
			testkit.Must(t, want.Lay(f.Walk(nil)))
			got, gotDir := filled(t, p, result)
			same("the copy of the result", index(t, want), index(t, got))
			for _, name := range paths(t, wantDir) {
				if a, b := statx(t, wantDir+name), statx(t, gotDir+name); a.Mode&unix.S_IFMT == unix.S_IFREG {
					same("the time and links of "+name, fmt.Sprint(a.Mtime, a.Nlink), fmt.Sprint(b.Mtime, b.Nlink))
				}
			}
			testkit.Must(t, got.Lay(tree.Of(tree.Text(pick()[1:], "a hidden check"))))
			p.Keep(got)
		}
		if name := dir + pick(); random.IntN(3) == 0 && isReal(name) {
			_ = os.Chmod(name, 0)
		}
		p.Keep(f)
	}
	if reused < 5 {
		t.Errorf("a file was used again in only %d rounds", reused)
	}
}

func isReal(name string) bool {
	resolved, err := filepath.EvalSymlinks(name)
	return err == nil && resolved == name
}

func statx(t *testing.T, name string) (s unix.Statx_t) {
	t.Helper()
	testkit.Must(t, unix.Statx(unix.AT_FDCWD, name, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_BASIC_STATS|unix.STATX_BTIME, &s))
	return s
}

func nanoseconds(ts unix.StatxTimestamp) int64 { return ts.Sec*1e9 + int64(ts.Nsec) }

func TestNeitherBirthNorOrderShowsWhatTheLastTrialChanged(t *testing.T) {
	p := spares(t)
	m := tree.NewImage(listed(t, "x.tar", tree.Of(append(project(48), tree.Entry{Path: "b/link", Kind: tree.Link, Target: "."})...)))
	order := func(dir string) string {
		out, err := exec.Command("find", dir, "-printf", "%P\n").Output()
		testkit.Must(t, err)
		return string(out)
	}
	f, dir := filled(t, p, m)
	first, born := order(dir), nanoseconds(statx(t, dir+"/a/a/12").Ctime)
	for _, name := range []string{"/a/a/12", "/a/link"} {
		testkit.Must(t, os.Remove(dir+name))
	}
	p.Keep(f)
	_, dir = filled(t, p, m)
	if diff := cmp.Diff(first, order(dir)); diff != "" {
		t.Errorf("the order of listing:\n%s", diff)
	}
	for _, name := range paths(t, dir) {
		s := statx(t, dir+name)
		if isNew := nanoseconds(s.Btime) > born; s.Mask&unix.STATX_BTIME != 0 && isNew != strings.HasSuffix(name, "link") {
			t.Errorf("%s was born anew: %v", name, isNew)
		}
	}
}

func TestASpareThatRunsOutOfBlanksStartsOver(t *testing.T) {
	p, m := spares(t), tree.NewImage(listed(t, "x.tar", tree.Of(project(150)...)))
	var births []int64
	for range 4 {
		f, dir := filled(t, p, m)
		if diff := cmp.Diff(m.Index(), index(t, f)); diff != "" {
			t.Fatal(diff)
		}
		births = append(births, nanoseconds(statx(t, dir+"/b/b/1").Btime))
		testkit.Must(t, os.RemoveAll(dir+"/c")) // a third, and there are blanks for that once
		p.Keep(f)
	}
	if births[0] != 0 && (births[0] != births[1] || births[1] == births[2] || births[2] != births[3]) {
		t.Errorf("a file was born at %v", births)
	}
}

func TestGitTrustsAFolderFromASpareNoMoreThanItShould(t *testing.T) {
	testkit.Need(t, "git")
	run := func(dir, line string) string {
		cmd := exec.Command("sh", "-ec", line)
		cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", line, err, out)
		}
		return string(out)
	}
	for _, version := range []string{"2", "4"} {
		p := spares(t)
		source, dir := folder(t, append(project(24), tree.Text("lines", "dos\r\n"))...)
		run(dir, `git init -q --template=; git add -A; git -c user.name=a -c user.email=a@example.com commit -qm first
			echo 'lines text' >.gitattributes; git add -N .gitattributes; git update-index --index-version `+version+`
			echo 'FILE 1' >b/b/1; rm c/c/2; chmod +x a/d/3`)
		m := tree.NewImage(listed(t, "x.tar", tree.Edit(source.Walk(nil), func(e *tree.Entry) bool { e.ModTime = longAgo; return true })))
		for _, work := range []string{":", "echo 'FILE 4' >b/a/4; git mv a/a a/z; git add a", ":"} {
			plain, plainDir := folder(t)
			testkit.Must(t, plain.Lay(m.Entries()))
			f, dir := filled(t, p, m)
			// This command reads no file: it lists those that the index does not vouch for.
			if got := run(dir, "git diff-files --name-only"); got != ".gitattributes\na/d/3\nb/b/1\nc/c/2\nlines\n" {
				t.Errorf("git doubts:\n%s", got)
			}
			if got := changes(t, m.Index(), f); len(got) > 0 {
				t.Errorf("the start has changes: %v", got)
			}
			line := work + "; git status --porcelain; git diff HEAD; git fsck"
			if diff := cmp.Diff(run(plainDir, line), run(dir, line)); diff != "" {
				t.Errorf("after %s:\n%s", work, diff)
			}
			p.Keep(f)
		}
	}
}

func TestSparesServeAnOrdinaryUser(t *testing.T) {
	if spares(t); os.Geteuid() != 0 {
		return // the other tests have just shown it
	}
	t.Parallel()
	self, err := os.Executable()
	testkit.Must(t, err)
	cmd := exec.Command(testkit.PublicCopy(t, self), "-test.run=Spare|Birth")
	testkit.AsNobody(t, cmd)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}
