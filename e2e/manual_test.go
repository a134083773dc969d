package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ablate/ablate/internal/testkit"
)

func pages(t *testing.T) map[string]string {
	files, err := filepath.Glob("../docs/*.md")
	testkit.Must(t, err)
	texts := map[string]string{}
	for _, file := range append(files, "../README.md", "../CONTRIBUTING.md") {
		text, err := os.ReadFile(file)
		testkit.Must(t, err)
		texts[file] = string(text)
	}
	return texts
}

// excused are the commands that no test runs: a page, words that pick the command, and why not.
var excused = [][3]string{
	{"README.md", "go test ./...", "it is these tests"},
	{"fleet.md", "-bench Fleet", "it takes minutes; .ci/run --all runs that benchmark with -short"},
	{"harbor.md", "micromamba create", "it installs Harbor in /opt, from registries"},
	{"harbor.md", "-bench Harbor", "it needs that installation"},
	{"harbor.md", "harbor run", "it needs that installation"},
	{"performance.md", "-bench Peers", "it needs those installations, and takes ten minutes"},
	{"performance.md", "promptfoo", "it installs another tool from its registry"},
	{"performance.md", "inspect-ai", "it installs another tool from its registry"},
}

func TestTheManual(t *testing.T) { runScripts(t, "testdata/manual") }

// It reads the tests and runs none, so that it holds for those that are skipped here too.
func TestEachCommandThatTheManualShowsIsRun(t *testing.T) {
	t.Parallel()
	inScript := regexp.MustCompile(`(?m)^page (\S+)$|^(?:shown \d+|serving) '([^']+)'`)
	inGo := regexp.MustCompile(`shownIn\(t, "([^"]+)", "([^"]+)"\)`)
	by := map[shownCommand]string{}
	note := func(file, page, words string) {
		if c, err := pick(t, page, words); err != nil {
			t.Errorf("%s: %v", file, err)
		} else {
			by[c] = file
		}
	}
	for _, pattern := range []string{"*.go", "testdata/*.txtar", "testdata/manual/*.txtar", "testdata/fleet/*.txtar"} {
		files, _ := filepath.Glob(pattern)
		for _, file := range files {
			text, err := os.ReadFile(file)
			testkit.Must(t, err)
			for _, m := range inGo.FindAllStringSubmatch(string(text), -1) {
				note(file, m[1], m[2])
			}
			script, _, _ := strings.Cut(string(text), "\n-- ")
			page := ""
			for _, m := range inScript.FindAllStringSubmatch(script, -1) {
				if m[1] != "" {
					page = m[1]
				} else {
					note(file, page, m[2])
				}
			}
		}
	}
	run := len(by)
	for _, e := range excused {
		c, err := pick(t, e[0], e[1])
		if err != nil {
			t.Errorf("an excuse is stale: %v", err)
		} else if by[c] != "" {
			t.Errorf("an excuse is stale: %s has %q already", by[c], c.text)
		}
		by[c] = "another excuse"
	}
	all := 0
	for file := range pages(t) {
		if page := filepath.Base(file); page != "CONTRIBUTING.md" {
			for _, c := range commandsOf(t, page) {
				if all++; by[c] == "" {
					t.Errorf("%s shows a command that no test runs: %s", page, c.text)
				}
			}
		}
	}
	t.Logf("%d commands are shown, %d run and %d excused", all, run, len(excused))
}

// This holds the names of commands and flags, also of those within a sentence or a table.
func TestEachCommandAndFlagInTheManualExists(t *testing.T) {
	t.Parallel()
	helps := map[string]string{}
	help := func(words []string) string {
		key := strings.Join(words, " ")
		if helps[key] == "" {
			cmd := exec.Command(program(), append(slices.Clone(words), "--help")...)
			cmd.Env = environ()
			out, err := cmd.Output()
			testkit.Must(t, err)
			helps[key] = string(out)
		}
		return helps[key]
	}
	shown, lower := regexp.MustCompile("(?m)(?:^|`)ablate ([^`#|&;\n]+)"), regexp.MustCompile(`^[a-z][a-z-]*$`)
	takesPath := regexp.MustCompile(`Usage:\n.* [A-Z]{3}`)
	for file, text := range pages(t) {
		// Outside a block of commands, a line that starts with the name is a sentence.
		var code []string
		for i, part := range strings.Split(text, "```") {
			if i%2 == 0 {
				code = append(code, strings.ReplaceAll(part, "\n", " "))
			} else if strings.HasPrefix(part, "sh\n") {
				code = append(code, part)
			}
		}
		for _, match := range shown.FindAllStringSubmatch(strings.Join(code, "\n "), -1) {
			var command []string
			words := strings.Fields(match[1])
			for _, word := range words {
				_, below, _ := strings.Cut(help(command), "Available Commands:")
				if strings.Contains(below, "\n  "+word+" ") {
					command = append(command, word)
					continue
				}
				if below != "" && lower.MatchString(word) && !takesPath.MatchString(help(command)) {
					t.Errorf("%s: ablate %s: there is no command %s", file, match[1], word)
				}
				break
			}
			for _, word := range words {
				name, _, _ := strings.Cut(word, "=")
				if strings.HasPrefix(name, "--") && !strings.Contains(help(command), " "+name+" ") {
					t.Errorf("%s: ablate %s: there is no flag %s", file, match[1], name)
				}
			}
		}
	}
	if len(helps) < 30 {
		t.Errorf("only %d commands were found", len(helps))
	}
}

func TestEachLinkInTheManualLeadsSomewhere(t *testing.T) {
	t.Parallel()
	link, heading := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`), regexp.MustCompile(`(?m)^#+ (.*)`)
	dropped := regexp.MustCompile(`[^\pL\pN _-]`)
	for file, text := range pages(t) {
		for _, match := range link.FindAllStringSubmatch(text, -1) {
			target := file
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(file), match[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", file, err)
			} else if page, _ := os.ReadFile(target); match[2] != "" && !slices.ContainsFunc(heading.FindAllStringSubmatch(string(page), -1), func(h []string) bool {
				return strings.ReplaceAll(dropped.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-") == match[2]
			}) {
				t.Errorf("%s: %s has no heading %s", file, target, match[2])
			}
		}
	}
}
