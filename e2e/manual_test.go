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

// This holds the names of commands and flags. What they do is for the scripts.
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
