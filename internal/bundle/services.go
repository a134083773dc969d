package bundle

import (
	"context"
	"errors"
	"path"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/tree"
)

// services writes the files of a task's into its folder, and returns what names them.
func (a *author) services(ctx context.Context, task evidence.Task) (all fields, err error) {
	for _, s := range task.Services {
		dir := path.Join("services", s.Name)
		var files []string
		if s.Files != "" {
			err = errors.Join(err, a.lay(path.Join("tasks", task.ID, dir), tree.Edit(a.entries(ctx, s.Files), func(e *tree.Entry) bool {
				if e.Kind == tree.File {
					files = append(files, path.Join(dir, e.Path))
				}
				return true
			})))
		}
		keys := fields{{"command", s.Command}, {"ready", s.Ready}}
		switch {
		case s.Kind == experiment.PostgresService:
			keys = fields{{"postgres", present{fields{{"seed", files}}}}}
		case s.Kind == experiment.StubService && len(files) > 0:
			keys = fields{{"stub", files[0]}}
		case s.Files != "":
			keys = append(keys, field{"files", dir})
		}
		if s.StartTimeout != 0 {
			keys = append(keys, field{"start_timeout", s.StartTimeout})
		}
		all = append(all, field{s.Name, append(keys, field{"port", s.Port})})
	}
	return all, err
}
