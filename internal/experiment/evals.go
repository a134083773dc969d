package experiment

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/ablate/ablate/internal/textfile"
	"github.com/ablate/ablate/internal/tree"
)

// EvalsDir is where a skill or a plugin keeps the cases that it is tested by.
const EvalsDir = "evals"

// PluginManifest returns the text of the manifest of a plugin in Claude Code's layout, and whether dir has one.
func PluginManifest(dir string) (string, bool) {
	text, err := textfile.Read(filepath.Join(dir, ".claude-plugin", "plugin.json"), 4<<20)
	return string(text), err == nil
}

// EvalsOf returns the folder of a skill's or a plugin's cases, relative to it.
func EvalsOf(dir string) string {
	manifest, _ := PluginManifest(dir)
	if own := path.Clean(gjson.Get(manifest, "experimental.evals").Str); own != "." && filepath.IsLocal(own) {
		return own
	}
	return EvalsDir
}

// Answers lists the folders of a skill or a plugin that hold its cases or their results, which no agent may read. They
// are relative to it, and need not exist.
func Answers(dir string) []string {
	names := []string{EvalsDir, EvalsOf(dir)}
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil: // whoever reads the folder reports it
		case entry.IsDir() && (entry.Name() == ".git" || entry.Name() == "node_modules"):
			return fs.SkipDir
		case entry.Type().IsRegular():
		case isFile(filepath.Join(dir, name, SkillFile)):
			names = append(names, path.Join(name, EvalsDir))
		case strings.HasSuffix(name, "-workspace") && tree.IsDir(filepath.Join(dir, name, "iteration-1")): // skill-creator's results
			names = append(names, name)
		}
		return nil
	})
	return names
}

// hideAnswers keeps the cases of some skills and plugins out of all else that is read, under whatever link.
func (e *Experiment) hideAnswers(dirs []string) {
	for _, dir := range dirs {
		for _, name := range Answers(dir) {
			if name = filepath.Join(dir, name); tree.IsDir(name) && !tree.Within(tree.Real(e.Dir()), tree.Real(name)) {
				e.Private = append(e.Private, name)
			}
		}
	}
}
