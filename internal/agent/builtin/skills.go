package builtin

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
)

const maxFrontMatter = 64 << 10

type skill struct{ name, description, path string }

// findSkills lists the skills in these folders. One that is installed twice, for two agents, is listed once.
func findSkills(folders []string) (skills []skill) {
	for _, folder := range folders {
		entries, _ := os.ReadDir(folder) // most are not there
		for _, entry := range entries {
			path := filepath.Join(folder, entry.Name(), "SKILL.md")
			text, err := readWhole(path)
			if err != nil {
				continue
			}
			name, description := frontMatter(text)
			s := skill{cmp.Or(name, entry.Name()), description, path}
			if !slices.ContainsFunc(skills, func(o skill) bool { return o.name == s.name && o.description == s.description }) {
				skills = append(skills, s)
			}
		}
	}
	return skills
}

func frontMatter(text string) (name, description string) {
	text = strings.ReplaceAll(strings.TrimPrefix(text[:min(len(text), maxFrontMatter)], "\uFEFF"), "\r\n", "\n")
	text, opened := strings.CutPrefix(text, "---\n")
	text, _, closed := strings.Cut(text, "\n---")
	if !opened || !closed {
		return "", ""
	}
	var fields struct{ Name, Description string }
	if yaml.Unmarshal([]byte(text), &fields) != nil {
		// A description often holds a colon without quotes, which is not YAML, and which other agents take.
		for line := range strings.Lines(text) {
			switch key, value, _ := strings.Cut(line, ":"); key {
			case "name":
				fields.Name = value
			case "description":
				fields.Description = value
			}
		}
	}
	return strings.TrimSpace(fields.Name), strings.TrimSpace(fields.Description)
}
