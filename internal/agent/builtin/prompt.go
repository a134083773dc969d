package builtin

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

const role = `You are a coding agent working alone in a repository. Nobody can answer questions, so decide for yourself.
Use the tools to look at the code before you change it, and check your work where you can.
When the task is done, reply without calling a tool. That reply is your answer, so give it in the form that the task asks for.`

const skillsIntro = "These skills hold instructions for particular tasks. When one fits the task, open its file with Read before you start, and follow it."

// systemPrompt holds the user's instruction file, then those from the workspace's root down to dir, so that the
// nearest has the last word; then the skills, and what the MCP servers say of their use.
func systemPrompt(dir, workspace, home string, ss servers) string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s\n\nThe working directory is %s.", role, dir)
	follow := func(folder string, names ...string) {
		for _, name := range names {
			path := filepath.Join(folder, name)
			if text, err := readWhole(path); err == nil {
				fmt.Fprintf(&b, "\n\nFollow these instructions, from %s:\n\n%s", path, text)
				return
			}
		}
	}
	var skillFolders []string
	if home != "" {
		follow(filepath.Join(home, ".agents"), "AGENTS.md")
		skillFolders = append(skillFolders, filepath.Join(home, ".agents/skills"))
	}
	for _, folder := range lineage(dir, workspace) {
		follow(folder, "AGENTS.md", "CLAUDE.md")
		skillFolders = append(skillFolders, filepath.Join(folder, ".agents/skills"), filepath.Join(folder, ".claude/skills"))
	}
	for i, s := range findSkills(skillFolders) {
		if i == 0 {
			fmt.Fprintf(&b, "\n\n%s\n", skillsIntro)
		}
		fmt.Fprintf(&b, "\n- %s: %s (file: %s)", s.name, s.description, s.path)
	}
	for _, s := range ss {
		if text := s.Instructions(); text != "" {
			fmt.Fprintf(&b, "\n\nThe MCP server %s says of its tools:\n\n%s", s.name, text)
		}
	}
	return b.String()
}

// lineage lists the folders from workspace down to dir, or dir alone if it is not in a workspace.
func lineage(dir, workspace string) []string {
	resolve := func(path string) string {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			return resolved
		}
		return path
	}
	folders := []string{resolve(dir)}
	below, err := filepath.Rel(resolve(workspace), folders[0])
	if workspace == "" || err != nil || !filepath.IsLocal(below) {
		return folders
	}
	for ; below != "."; below = filepath.Dir(below) {
		folders = append(folders, filepath.Dir(folders[len(folders)-1]))
	}
	slices.Reverse(folders)
	return folders
}
