package builtin

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/yamlfile"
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
	front, _ := yamlfile.FrontMatter(text[:min(len(text), maxFrontMatter)])
	value := func(key string) string { return strings.TrimSpace(fmt.Sprint(cmp.Or(front[key], ""))) }
	return value("name"), value("description")
}
