package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"mvdan.cc/sh/v3/syntax"

	"github.com/ablate/ablate/internal/testkit"
)

// A shownCommand is one statement of a page's shell, without its comment. A loop is one.
type shownCommand struct {
	page, text string
	defines    bool // it only sets variables or a function, for those that follow
}

var (
	fenced = regexp.MustCompile("(?ms)^[ \t]*```(\\w*)\n(.*?)^[ \t]*```$")
	// In a block of output, a command follows a prompt or starts with the program's name.
	typed = regexp.MustCompile(`(?m)^(?:\$ (.*)|(ablate(?:-fleet)? [a-z-].*))`)
)

// blocksOf returns the language and the text of each block of a page, which is README.md or a file of docs.
func blocksOf(t testing.TB, page string) (blocks [][2]string) {
	t.Helper()
	if page != "README.md" {
		page = "docs/" + page
	}
	text, err := os.ReadFile("../" + page)
	testkit.Must(t, err)
	for _, m := range fenced.FindAllStringSubmatch(string(text), -1) {
		blocks = append(blocks, [2]string{m[1], m[2]})
	}
	return blocks
}

func commandsOf(t testing.TB, page string) (commands []shownCommand) {
	t.Helper()
	var shell string
	for _, block := range blocksOf(t, page) {
		if slices.Contains([]string{"sh", "bash", "shell", "zsh"}, block[0]) {
			shell += block[1]
			continue
		}
		for _, m := range typed.FindAllStringSubmatch(block[1], -1) {
			shell += m[1] + m[2] + "\n"
		}
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(shell), page)
	testkit.Must(t, err)
	for _, statement := range file.Stmts {
		c := shownCommand{page: page, text: shell[statement.Pos().Offset():statement.End().Offset()]}
		switch cmd := statement.Cmd.(type) {
		case *syntax.DeclClause, *syntax.FuncDecl:
			c.defines = true
		case *syntax.CallExpr:
			c.defines = len(cmd.Args) == 0
		}
		if !slices.Contains(commands, c) {
			commands = append(commands, c)
		}
	}
	return commands
}

// pick finds the command of a page that is these words, or else the only one that holds them.
func pick(t testing.TB, page, words string) (shownCommand, error) {
	t.Helper()
	var holding []shownCommand
	for _, c := range commandsOf(t, page) {
		if c.text == words {
			return c, nil
		} else if strings.Contains(c.text, words) {
			holding = append(holding, c)
		}
	}
	if len(holding) != 1 {
		return shownCommand{}, fmt.Errorf("%s shows %d commands with %q", page, len(holding), words)
	}
	return holding[0], nil
}

// shownIn gives a test in Go a command to run.
func shownIn(t testing.TB, page, words string) string {
	t.Helper()
	c, err := pick(t, page, words)
	if testkit.Must(t, err); namedHost.MatchString(c.text) {
		t.Fatalf("%s names a host, so it takes a script", c.text)
	}
	return c.text
}

// argsOf returns the arguments of a plain call of ablate, and any more.
func argsOf(command string, more ...string) []string {
	return append(strings.Fields(strings.TrimPrefix(command, "ablate ")), more...)
}

// A reader is where a script stands in the manual.
type reader struct {
	page    string
	given   []string // placeholders and their values, in turn
	defined string
}

func turnTo(ts *testscript.TestScript, _ bool, args []string) {
	*ts.Value("reader").(*reader) = reader{page: args[0]}
}

func given(ts *testscript.TestScript, _ bool, args []string) {
	r := ts.Value("reader").(*reader)
	r.given = append(args[:2:2], r.given...)
}

func fixture(ts *testscript.TestScript, _ bool, args []string) {
	t, page := ts.Value("t").(testing.TB), ts.Value("reader").(*reader).page
	blocks := slices.DeleteFunc(blocksOf(t, page), func(block [2]string) bool { return !strings.Contains(block[1], args[1]) })
	if len(blocks) != 1 {
		ts.Fatalf("%s has %d blocks with %q", page, len(blocks), args[1])
	}
	testkit.Write(t, ts.MkAbs("."), map[string]string{args[0]: blocks[0][1]})
}

var (
	namedHost = regexp.MustCompile(`(?:https?|postgres|ssh|git)://[^/\s]+|[\w.-]+\.(?:com|org|net|io|ai|dev)\b|localhost|127\.0\.0\.1:\d+`)
	ownHost   = regexp.MustCompile(`^(\w+://(\w+@)?)?127\.0\.0\.1:\d+$`)
)

// line returns a command as the shell is to get it. The only hosts left in it are servers that the script has named.
func (r *reader) line(ts *testscript.TestScript, words string, more []string) string {
	c, err := pick(ts.Value("t").(testing.TB), r.page, words)
	ts.Check(err)
	text := strings.NewReplacer(r.given...).Replace(strings.TrimSuffix(c.text, " &"))
	for _, host := range namedHost.FindAllString(text, -1) {
		if !ownHost.MatchString(host) || strings.Contains(c.text, host) {
			ts.Fatalf("%s would contact %s: put a server of the test's in its place, with given", text, host)
		}
	}
	for _, arg := range more {
		quoted, err := syntax.Quote(arg, syntax.LangPOSIX)
		ts.Check(err)
		text += " " + quoted
	}
	ts.Logf("$ %s", text)
	line := r.defined + text
	if c.defines {
		r.defined = line + "\n"
	}
	return line
}

func shown(ts *testscript.TestScript, _ bool, args []string) {
	if err := ts.Exec("sh", "-ec", ts.Value("reader").(*reader).line(ts, args[1], args[2:])); strconv.Itoa(exitCode(err)) != args[0] {
		ts.Fatalf("wanted exit code %s, got %v", args[0], err)
	}
}

func serving(ts *testscript.TestScript, _ bool, args []string) {
	t := ts.Value("t").(testing.TB)
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	ts.Check(err)
	defer log.Close()
	ts.Check(ts.Exec("sh", "-c", `env -0 >"$0"`, log.Name()+".env")) // testscript has no other way to give it
	cmd := exec.Command("sh", "-ec", ts.Value("reader").(*reader).line(ts, args[0], args[2:]))
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = ts.MkAbs("."), strings.Split(strings.TrimSuffix(ts.ReadFile(log.Name()+".env"), "\x00"), "\x00"), log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	ts.Check(cmd.Start())
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	ts.Defer(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // it may have ended
		if <-ended; t.Failed() {
			t.Logf("%s said:\n%s", args[0], ts.ReadFile(log.Name()))
		}
	})
	testkit.Eventually(t, "it says "+args[1], func() bool { return len(ended) > 0 || strings.Contains(ts.ReadFile(log.Name()), args[1]) })
	if len(ended) > 0 {
		ts.Fatalf("it has ended")
	}
}

// checkout shares Go's caches, and with -trimpath what the tests have compiled serves in the copy too.
func checkout(ts *testscript.TestScript, _ bool, args []string) {
	t := ts.Value("t").(testing.TB)
	copying := exec.Command("sh", "-ec", `mkdir "$0"; git ls-files -z --cached --others --exclude-standard | tar --null --ignore-failed-read -T - -cf - | tar -C "$0" -xf -`, ts.MkAbs(args[0]))
	copying.Dir, copying.Stderr = "..", t.Output()
	ts.Check(copying.Run())
	names := []string{"GOCACHE", "GOMODCACHE", "GOPROXY", "GOSUMDB", "GOFLAGS", "CGO_ENABLED", "GOROOT"}
	values, err := exec.Command(testkit.Need(t, "go"), append([]string{"env"}, names...)...).Output()
	ts.Check(err)
	for i, value := range strings.Split(string(values), "\n")[:len(names)] {
		ts.Setenv(names[i], value)
	}
	ts.Setenv("GOFLAGS", ts.Getenv("GOFLAGS")+" -trimpath")
	ts.Setenv("GOPATH", ts.Getenv("WORK")+"/go")
	ts.Setenv("PATH", ts.Getenv("GOPATH")+"/bin:"+ts.Getenv("GOROOT")+"/bin:"+ts.Getenv("PATH"))
	ts.Setenv("GOROOT", "")
}
