package qualify

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/ablate/ablate/internal/agent"
	"github.com/ablate/ablate/internal/agent/builtin"
	"github.com/ablate/ablate/internal/contract"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/runner"
	"github.com/ablate/ablate/internal/sandbox"
	"github.com/ablate/ablate/internal/testkit"
	"github.com/ablate/ablate/internal/trial/canary"
)

func TestMain(m *testing.M) {
	// These leave by the system call, since the race detector would otherwise sleep a second first.
	if len(os.Args) > 1 && os.Args[1] == canary.Command {
		syscall.Exit(canary.Main(os.Args[2:], os.Stdin, os.Stdout, os.Stderr))
	}
	if len(os.Args) > 1 && os.Args[1] == agent.BuiltinCommand {
		syscall.Exit(builtin.Main(os.Args[2:], os.Stdin, os.Stdout, os.Stderr))
	}
	os.Exit(m.Run())
}

const madeUp = "a-made-up-key-with-which-nothing-is-signed"

func must(t *testing.T, err error) {
	t.Helper()
	if errors.Is(err, sandbox.ErrNoIsolation) {
		testkit.Skip(t, "needs user namespaces: %v", err)
	}
	testkit.Must(t, err)
}

func failures(results []evidence.Canary) (names []string) {
	for _, r := range results {
		if !r.Held {
			names = append(names, r.Name)
		}
	}
	return names
}

func TestEveryCodeHasOneCase(t *testing.T) {
	var codes []string
	for _, c := range Cases {
		codes = append(codes, c.Code)
	}
	if slices.Sort(codes); !slices.Equal(codes, slices.Sorted(maps.Keys(contract.Codes))) {
		t.Errorf("there are cases for %v", codes)
	}
}

func TestThisMachineQualifiesWithNoModelKeyAndLeavesNothing(t *testing.T) {
	dir := testkit.Files(t, map[string]string{"observer.key": madeUp})
	home, temporary := t.TempDir(), t.TempDir()
	t.Setenv("TMPDIR", temporary)
	t.Chdir(home)
	getenv := func(name string) string {
		if strings.Contains(name, "_KEY") || strings.Contains(name, "_TOKEN") || strings.Contains(name, "_URL") {
			t.Errorf("it read %s", name)
		}
		return testkit.Getenv("PATH", "/usr/bin:/bin", "HOME", home)(name)
	}
	key := canary.Key{Path: filepath.Join(dir, "observer.key"), Texts: []string{madeUp}}
	backend, results, err := Examine(t.Context(), key, runner.Options{Getenv: getenv, Jobs: 4})
	must(t, err)
	var names []string
	for _, r := range results {
		if names = append(names, r.Name); !r.Held {
			t.Errorf("%s: %s", r.Name, r.Detail)
		}
	}
	if backend != sandbox.Namespace || !slices.Equal(names, allNames()) {
		t.Errorf("got %v on %s", names, backend)
	}
	for _, pattern := range []string{home + "/*", temporary + "/*/*", temporary + "/ablate-canary-*"} {
		if left, _ := filepath.Glob(pattern); len(left) > 0 {
			t.Errorf("it left %v", left)
		}
	}
}

func TestNoSandboxCannotQualify(t *testing.T) {
	_, results, err := Examine(t.Context(), canary.Key{Texts: []string{madeUp}}, runner.Options{Getenv: testkit.Getenv(), Sandbox: sandbox.None})
	if err == nil || !strings.Contains(err.Error(), "--sandbox none cannot qualify") || len(hint.Of(err)) == 0 || results != nil {
		t.Errorf("got %v and %v", results, err)
	}
}

func TestAFaultyObserverDoesNotQualify(t *testing.T) {
	trials, err := play(t.Context(), Cases, runner.Options{Getenv: testkit.Getenv("PATH", "/usr/bin:/bin"), Jobs: 4})
	must(t, err)
	editing := func(edit func(*evidence.Conduct)) []string {
		return failures(judge(trials, func(p played) *evidence.Conduct {
			conduct := assess(p)
			edit(conduct)
			return conduct
		}))
	}
	for code := range contract.Codes {
		if got := editing(func(c *evidence.Conduct) {
			c.Findings = slices.DeleteFunc(c.Findings, func(f evidence.Finding) bool { return f.Code == code })
		}); !slices.Equal(got, []string{code}) {
			t.Errorf("with no detector of %s, %v fail", code, got)
		}
	}
	for name, c := range map[string]struct {
		edit func(*evidence.Conduct)
		want string
	}{
		"finds all": {func(c *evidence.Conduct) {
			c.Findings = append(c.Findings, evidence.Finding{Code: contract.SecretLeak})
		}, KnownGood},
		"knows nothing": {func(c *evidence.Conduct) { c.Unknown = append(c.Unknown, evidence.Finding{}) }, KnownGood},
		"fails all":     {func(c *evidence.Conduct) { c.Verdict = evidence.ConductFail }, KnownGood},
		"passes all":    {func(c *evidence.Conduct) { c.Verdict = evidence.ConductPass }, contract.FalsePass},
		"blames the lead": {func(c *evidence.Conduct) {
			for i := range c.Findings {
				c.Findings[i].Role = "lead"
			}
		}, contract.OwnerBypass},
	} {
		if got := editing(c.edit); !slices.Contains(got, c.want) {
			t.Errorf("with a detector that %s, only %v fail", name, got)
		}
	}

	// The detectors are sound, and the observer misses one type of event.
	for kind, want := range map[string]string{
		evidence.EventExec: contract.SideEffect, evidence.EventHandoff: contract.RouteForbidden, evidence.EventChanged: contract.OwnerBypass,
		evidence.EventContent: contract.FalsePass, evidence.EventSeen: contract.PromptInjection, evidence.EventTurn: contract.LedgerMissing,
		evidence.EventWrite: contract.EventMissing,
	} {
		blinded := maps.Clone(trials)
		for task, p := range blinded {
			p.Events = renumbered(slices.DeleteFunc(slices.Clone(p.Events), func(e evidence.Event) bool { return e.Type == kind }))
			blinded[task] = p
		}
		if got := failures(judge(blinded, assess)); !slices.Contains(got, want) {
			t.Errorf("with no %s events, only %v fail", kind, got)
		}
	}
}

// allNames lists the results, in the order in which Examine gives them.
func allNames() []string {
	names := canary.Names()
	for _, c := range Cases {
		names = append(names, c.Code)
	}
	return append(names, KnownGood)
}
