// Package testkit holds what the tests of several packages need. Only tests import it.
package testkit

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Skip passes over a test that this machine cannot run, or fails it where ABLATE_TEST_NO_SKIP is set.
func Skip(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("ABLATE_TEST_NO_SKIP") != "" {
		t.Fatalf("may not be skipped: "+format, args...)
	}
	// Without -v, go test shows nothing of a package that passes, and a skip would go unseen.
	if terminal, err := os.OpenFile("/dev/tty", os.O_WRONLY, 0); err == nil {
		fmt.Fprintf(terminal, "SKIP %s: %s\n", t.Name(), fmt.Sprintf(format, args...))
		terminal.Close()
	}
	t.Skipf(format, args...)
}

// Slow passes over a test that is not among the quick ones, unless ABLATE_TEST_SLOW or ABLATE_TEST_NO_SKIP is set.
func Slow(t testing.TB) {
	t.Helper()
	if os.Getenv("ABLATE_TEST_SLOW") == "" && os.Getenv("ABLATE_TEST_NO_SKIP") == "" {
		t.Skip("is slow: set ABLATE_TEST_SLOW=1")
	}
}

// Need returns the path of an outside program, or skips the test.
func Need(t testing.TB, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil {
		Skip(t, "needs the program %s", program)
	}
	return path
}

// Installed skips a test unless a variable names a folder with a program in its bin, and returns that bin.
func Installed(t testing.TB, variable, program, how string) string {
	t.Helper()
	dir := filepath.Join(os.Getenv(variable), "bin")
	if _, err := os.Stat(filepath.Join(dir, program)); err != nil || !filepath.IsAbs(dir) {
		Skip(t, "needs %s: %s, and set %s=DIR", program, how, variable)
	}
	return dir
}

// Runtime returns the folder of the API runtime's program.
func Runtime(t testing.TB) string {
	t.Helper()
	return Installed(t, "ABLATE_TEST_RUNTIME", "caddy", "go -C apiruntime build -trimpath -o DIR/bin/ ./cmd/caddy")
}

// Getenv returns an environment of names and values in turn.
func Getenv(pairs ...string) func(string) string {
	env := map[string]string{}
	for i := 0; i < len(pairs); i += 2 {
		env[pairs[i]] = pairs[i+1]
	}
	return func(name string) string { return env[name] }
}

// Files makes a folder of files. Those that start with #! can be run.
func Files(t testing.TB, files map[string]string) string {
	t.Helper()
	dir := PublicDir(t)
	Write(t, dir, files)
	return dir
}

// Write adds files to a folder, as Files does.
func Write(t testing.TB, dir string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		file, mode := filepath.Join(dir, name), os.FileMode(0o644)
		if strings.HasPrefix(content, "#!") {
			mode = 0o755
		}
		Must(t, os.MkdirAll(filepath.Dir(file), 0o755))
		Must(t, os.WriteFile(file, []byte(content), mode))
	}
}

// PublicDir makes a temporary folder that any user can enter, and returns its real path.
func PublicDir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "test")
	Must(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	Must(t, os.Chmod(dir, 0o755))
	dir, err = filepath.EvalSymlinks(dir)
	Must(t, err)
	return dir
}

// PublicCopy copies a program to where any user can run it.
func PublicCopy(t testing.TB, program string) string {
	t.Helper()
	file := filepath.Join(PublicDir(t), filepath.Base(program))
	// Another process writes it: a fork here would inherit the open file, and make it too busy to run.
	Must(t, exec.Command("install", "-m", "755", program, file).Run())
	return file
}

// Nobody is the user and group that AsNobody takes.
const Nobody = 65534

// AsNobody makes a command of root's run as an ordinary user, with a home and temporary folder of its own.
func AsNobody(t testing.TB, cmd *exec.Cmd) {
	t.Helper()
	home := PublicDir(t)
	Must(t, os.Mkdir(home+"/tmp", 0o755))
	Must(t, os.Chown(home, Nobody, Nobody))
	Must(t, os.Chown(home+"/tmp", Nobody, Nobody))
	cmd.Env = append([]string{"PATH=/usr/bin:/bin"}, append(cmd.Env, "HOME="+home, "TMPDIR="+home+"/tmp")...)
	if cmd.Dir == "" {
		cmd.Dir = home
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: Nobody, Gid: Nobody}}
}

// Eventually waits until a condition holds.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain until %s", what)
		}
	}
}

// Mark returns a number of seconds to sleep by which Running can tell a test's processes from all others.
func Mark() string { return fmt.Sprintf("600.%09d", rand.IntN(1e9)) }

// Running counts the processes whose arguments hold text. It needs Linux.
func Running(text string) int {
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	n := 0
	for _, file := range files {
		if args, _ := os.ReadFile(file); bytes.Contains(args, []byte(text)) {
			n++
		}
	}
	return n
}

// PeakMiB watches a started process, and returns a function that gives its peak memory once it has ended. It needs
// Linux. The figure that wait gives will not do: it starts from the parent's.
func PeakMiB(process *os.Process) func() float64 {
	peak := make(chan float64, 1)
	go func() {
		for kib := 0.0; ; time.Sleep(20 * time.Millisecond) {
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", process.Pid))
			_, line, _ := strings.Cut(string(status), "VmHWM:")
			if _, err := fmt.Sscan(line, &kib); err != nil {
				peak <- kib / 1024
				return
			}
		}
	}()
	return func() float64 { return <-peak }
}
