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

// systemPrompt holds the instruction files from the workspace's root down to dir, so that the nearest has the last word.
func systemPrompt(dir, workspace string) string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s\n\nThe working directory is %s.", role, dir)
	for _, folder := range lineage(dir, workspace) {
		for _, name := range []string{"AGENTS.md", "CLAUDE.md"} {
			path := filepath.Join(folder, name)
			if text, err := readWhole(path); err == nil {
				fmt.Fprintf(&b, "\n\nFollow these instructions, from %s:\n\n%s", path, text)
				break
			}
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
