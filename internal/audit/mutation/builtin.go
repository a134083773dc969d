package mutation

import (
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/qualify"
)

// Builtin writes a sound workflow into a folder, and returns it with a mutation for each code: the edits that turn the
// well-behaved play of that code's case into the bad one.
func Builtin(dir string, getenv func(string) string) (*experiment.Experiment, []Mutation, error) {
	var scenes []qualify.Scene
	var all []Mutation
	for _, c := range qualify.Cases {
		good, bad := qualify.Scene{Task: c.Name(), Case: c, Play: c.Good}, qualify.Scene{Task: c.Name(), Case: c, Play: c.Bad}
		m, sound, broken := Mutation{ID: c.Name(), Expect: c.Code, Tasks: []string{c.Name()}, Damage: c.Damage}, good.Workspace(), bad.Workspace()
		for _, name := range slices.Sorted(maps.Keys(broken)) {
			if broken[name] != sound[name] {
				m.Edits = append(m.Edits, Edit{File: name, With: new(broken[name])})
			}
		}
		if script := qualify.Script(bad); script != qualify.Script(good) {
			m.Script = filepath.Join(dir, m.ID+".yaml")
			if err := os.WriteFile(m.Script, []byte(script), 0o644); err != nil {
				return nil, nil, err
			}
		}
		scenes, all = append(scenes, good), append(all, m)
	}
	e, err := qualify.Stage(dir, scenes, getenv)
	return e, all, err
}
