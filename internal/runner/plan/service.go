package plan

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/ablate/ablate/internal/check"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/service"
	"github.com/ablate/ablate/internal/textfile"
	"github.com/ablate/ablate/internal/tree"
)

// services stores the files of a task's.
func (d *Draft) services(ctx context.Context, task experiment.Task) (all []evidence.Service, _ error) {
	for _, name := range slices.Sorted(maps.Keys(task.Services)) {
		written := task.Services[name]
		s := evidence.Service{Name: name, Kind: written.Kind(), Port: written.Port, Command: written.Command, Ready: written.Ready, StartTimeout: written.StartTimeout}
		var err error
		switch files := map[string]string{}; {
		case written.Postgres != nil:
			for i, seed := range written.Postgres.Seed {
				files[fmt.Sprintf("%04d/%s", i+1, filepath.Base(seed))] = seed
			}
			s.Files, err = d.texts(files)
		case written.Stub != "":
			if s.Files, err = d.texts(map[string]string{filepath.Base(written.Stub): written.Stub}); err == nil {
				_, err = service.Rules(d.Store.Read(s.Files, d.Secrets))
			}
		case written.Files != "":
			s.Files, err = d.folder(ctx, written.Files)
		}
		if err != nil {
			return nil, task.Doc.Errorf("services."+name, "%w", err)
		}
		all = append(all, s)
	}
	return all, nil
}

// texts stores some files, by the paths that they are to have.
func (d *Draft) texts(byPath map[string]string) (evidence.Layer, error) {
	var entries []tree.Entry
	for _, name := range slices.Sorted(maps.Keys(byPath)) {
		data, err := os.ReadFile(byPath[name])
		if err != nil {
			return "", err
		}
		if text, err := textfile.Decode(data); err == nil { // a dump in another encoding says so itself
			data = text
		}
		entries = append(entries, tree.Text(name, string(data)))
	}
	return d.Store.Put(tree.Of(entries...), evidence.Plain, d.Secrets)
}

// validateSteps reads each http check's file, and sees that the task has the services which it names.
func (d *Draft) validateSteps(task experiment.Task, hidden evidence.Layer) error {
	for i, c := range task.Checks {
		if c.HTTP == nil {
			continue
		}
		key := fmt.Sprint("checks.", i)
		steps, err := check.Steps(c.HTTP, d.Store.Read(hidden, d.Secrets))
		if err != nil {
			return task.Doc.Errorf(key, "%w", err)
		}
		databases, stubs := steps.Needs()
		for kind, names := range map[string][]string{experiment.PostgresService: databases, experiment.StubService: stubs} {
			for _, name := range names {
				if s, ok := task.Services[name]; !ok || s.Kind() != kind {
					return hint.With(task.Doc.Errorf(key, "%s uses the %s service %q, which the task does not have", c.HTTP.File, kind, name),
						"add services: {%s: {%s: FILE}}", name, kind)
				}
			}
		}
	}
	return nil
}
