package trial

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/sandbox"
	"github.com/ablate/ablate/internal/tree"
)

// shared runs the part of a task's setup that has declared its inputs. It sees those files alone, so its result
// is right for every task that has the same, and can hold nothing else of any of them.
func (p *Preparer) shared(ctx context.Context, task *evidence.Task, limits experiment.Limits) ([]evidence.Placed, error) {
	return p.results.get(inImage(ctx, evidence.Hash(task.Workspace, task.Workdir, task.Shared)), func() ([]evidence.Placed, error) {
		files := tree.Edit(p.Inputs.Read(task.Workspace, p.Secrets), func(e *tree.Entry) bool {
			return e.Kind != tree.Dir && experiment.MatchesPath(e.Path, task.Shared.Inputs)
		})
		inputs, err := p.Inputs.Put(func(yield func(tree.Entry, error) bool) {
			if task.Workdir == "" || task.Workdir == "." || yield(tree.Entry{Path: task.Workdir, Kind: tree.Dir, Mode: 0o755}, nil) {
				files(yield)
			}
		}, evidence.Plain, p.Secrets)
		if err != nil {
			return nil, err
		}
		var layers []evidence.Placed
		if inputs != "" {
			layers = append(layers, evidence.Placed{Area: string(sandbox.Workspace), Layer: inputs})
		}
		return p.run(ctx, layers, step{
			what: "the shared setup of task " + task.ID, line: experiment.Literal(task.Shared.Run), dir: task.Workdir, install: true, lasting: true,
		}, limits)
	})
}

// cached takes a step's result from the cache, or else makes it and leaves it there.
func (p *Preparer) cached(key string, s step, execute func() (evidence.Prepared, error)) (made evidence.Prepared, err error) {
	if !s.lasting || p.Cache == "" {
		return execute()
	}
	key = evidence.Hash(key, runtime.GOOS, runtime.GOARCH, p.Backend.Capabilities().Backend, p.Toolchains(), p.marks(s.needs...))
	if kept, ok := p.Cache.Prepared(key); ok {
		return kept, p.Inputs.Import(p.Cache, layersOf(kept)...)
	}
	if made, err = execute(); err != nil {
		return made, err
	}
	// A cache that cannot be written costs only time.
	if os.MkdirAll(string(p.Cache), 0o755) == nil && os.WriteFile(filepath.Join(string(p.Cache), ".gitignore"), []byte("*\n"), 0o644) == nil &&
		p.Cache.Import(p.Inputs, layersOf(made)...) == nil {
		_ = p.Cache.KeepPrepared(key, made)
	}
	return made, nil
}

func layersOf(p evidence.Prepared) (layers []evidence.Layer) {
	for _, placed := range p.Layers {
		layers = append(layers, placed.Layer)
	}
	return layers
}

// Toolchains tells one installation of the usual languages from another, since what one built may not suit the next.
func (p *Preparer) Toolchains() []string {
	if image := p.Backend.Capabilities().Image; image != "" {
		return []string{image}
	}
	return p.marks("go", "node", "python3", "cargo")
}

// marks returns texts that change when one of this machine's programs does.
func (p *Preparer) marks(programs ...string) (marks []string) {
	for _, program := range programs {
		for _, dir := range filepath.SplitList(p.Getenv("PATH")) {
			if info, err := os.Stat(filepath.Join(dir, program)); err == nil {
				marks = append(marks, fmt.Sprint(dir, program, info.Size(), info.ModTime().Unix()))
				break
			}
		}
	}
	return marks
}
