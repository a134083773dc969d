package cli

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/ablate/ablate/internal/testkit"
)

func hasFlag(cmd *cobra.Command, name string) bool {
	for _, sub := range cmd.Commands() {
		if hasFlag(sub, name) {
			return true
		}
	}
	return cmd.Flag(name) != nil
}

func TestTheSkillNamesOnlyCommandsAndFlagsThatExist(t *testing.T) {
	text, err := os.ReadFile("../../plugin/skills/evaluate-setup/SKILL.md")
	testkit.Must(t, err)
	spans := regexp.MustCompile("`((?:ablate |--)[^`]*)`").FindAllStringSubmatch(string(text), -1)
	if len(spans) == 0 {
		t.Fatal("the skill names no command")
	}
	for _, span := range spans {
		root, words := (&app{}).root(), strings.Fields(span[1])
		if words[0] != "ablate" {
			if !hasFlag(root, words[0][2:]) {
				t.Errorf("no command has the flag %s", words[0])
			}
			continue
		}
		cmd, rest, err := root.Find(words[1:])
		if err == nil {
			err = cmd.ParseFlags(rest)
		}
		if err == nil {
			err = cmd.ValidateArgs(cmd.Flags().Args())
		}
		if err != nil {
			t.Errorf("%s: %v", span[1], err)
		}
	}
}
