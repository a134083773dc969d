package importer

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/ablate/ablate/internal/tree"
)

// A family is how an agent keeps a session in one file, and each of its sub-agents in another.
type family struct {
	// identify returns the ID of a file's conversation and of the one that started it. It gives no ID for another file.
	identify func(*input) (id, parent string)
	// home returns the folder that holds a file's relatives, and the patterns for them there.
	home func(*input) (dir string, patterns []string)
}

type relative struct{ path, id, parent string }

// kin lists the conversations of a folder.
type kin struct {
	byID     map[string]relative
	children map[string][]relative
}

type kinKey struct {
	*family
	dir string
}

func (f *family) kinOf(in *input) *kin {
	dir, patterns := f.home(in)
	key := kinKey{f, tree.Real(dir)}
	if k := in.kin[key]; k != nil {
		return k
	}
	k, home := &kin{map[string]relative{}, map[string][]relative{}}, &input{path: dir, dir: true, job: in.job}
	for _, pattern := range patterns {
		names, _ := fs.Glob(os.DirFS(dir), pattern) // the pattern is valid
		for _, name := range names {
			if file := home.child(name); file != nil && !file.dir && in.ctx.Err() == nil {
				if id, parent := f.identify(file); id != "" && k.byID[id].id == "" {
					k.byID[id] = relative{file.path, id, parent}
					k.children[parent] = append(k.children[parent], k.byID[id])
				}
			}
		}
	}
	if in.kin == nil {
		in.kin = map[kinKey]*kin{}
	}
	in.kin[key] = k
	return k
}

// read passes the files of the session that a file belongs to, each after the one that started it, and the main one with no
// thread. It reports false if that session has been read.
func (f *family) read(in *input, d *dialogue, each func(file *input, thread string) (loss, error)) (bool, error) {
	k := f.kinOf(in)
	id, parent := f.identify(in)
	main, seen := relative{in.path, id, parent}, map[string]bool{}
	for ; k.byID[main.parent].id != "" && !seen[main.id]; main = k.byID[main.parent] {
		seen[main.id] = true
	}
	if main.path != in.path {
		var err error
		if in, err = in.open(main.path); err != nil || !in.take() {
			return false, err
		}
	}
	if d.ID = main.id; main.parent != "" {
		d.warn("the conversation is a sub-agent's, and the session that started it was not found (" + in.path + ")")
	}
	lost, err := each(in, "")
	if lost.mark(d.Trial); err != nil || main.id == "" {
		return err == nil, err
	}
	if len(k.children[main.id]) > 0 && !d.answered("") && d.Detail == "" && lost == "" {
		in.unfinished().mark(d.Trial)
	}
	seen = map[string]bool{main.id: true}
	for queue := slices.Clone(k.children[main.id]); len(queue) > 0; queue = queue[1:] {
		child := queue[0]
		if seen[child.id] {
			continue
		}
		seen[child.id], queue = true, append(queue, k.children[child.id]...)
		file, err := in.open(child.path)
		if d.spawned(child.id, "", ""); err == nil {
			file.take()
			lost, err = each(file, child.id)
		}
		if err != nil {
			lost = loss(err.Error())
		} else if call := d.called(d.Threads[child.id].Call); (call == nil || !call.Failed) && (d.midway(child.id) || !d.answered(child.id)) {
			lost = cmp.Or(lost, file.unfinished())
		}
		lost.mark(d.Trial)
	}
	for thread := range d.Threads {
		if !seen[thread] && !d.spoke(thread) {
			loss("the file of a sub-agent is not with " + in.path).mark(d.Trial)
		}
	}
	return true, nil
}

// spawned notes the call that started a sub-agent, whose conversation must then be found.
func (d *dialogue) spawned(thread, role, call string) {
	if known := d.Threads[thread]; thread != "" && known.Call == "" {
		if role == "" {
			role = known.Role
		}
		d.Threads[thread] = Thread{Role: role, Call: call}
	}
}

func (d *dialogue) spoke(thread string) bool {
	for _, m := range d.Messages {
		if m.Thread == thread {
			return true
		}
	}
	return false
}

// up returns the folder so many levels above a file's own.
func (in *input) up(levels int) string {
	dir, _ := filepath.Abs(in.path) // it has been opened
	for range levels + 1 {
		dir = filepath.Dir(dir)
	}
	return dir
}
