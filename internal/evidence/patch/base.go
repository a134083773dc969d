package patch

import (
	"maps"
	"path"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/tree"
)

// A base holds those parts of the input layers that some trial touched.
type base struct {
	inputs    evidence.Store
	limits    Limits
	touched   map[string]bool // true if all below the path went too
	rewritten map[string]bool // true if a new version was read
	layers    map[evidence.Placed][]placed
}

type placed struct {
	path    string
	kind    tree.Kind
	version *Version
}

// of returns those files as a trial got them.
func (b *base) of(t Work) (versions, error) {
	files := versions{}
	for _, layer := range t.Layers {
		if layer.Area != "workspace" {
			continue
		}
		entries, err := b.read(layer)
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			if delete(files, e.path); e.kind == tree.Gone {
				maps.DeleteFunc(files, func(name string, _ *Version) bool { return tree.Within(name, e.path) })
			} else if e.version != nil {
				files[e.path] = e.version
			}
		}
	}
	return files, nil
}

func (b *base) read(layer evidence.Placed) ([]placed, error) {
	entries, known := b.layers[layer]
	if known || len(b.touched) == 0 {
		return entries, nil
	}
	room := b.limits.Trial
	for e, err := range b.inputs.ReadMarked(layer.Layer) {
		if err != nil {
			return nil, err
		}
		if e.Path = path.Join(layer.Under, e.Path); e.Kind != tree.Gone && (!b.wants(e.Path) || b.limits.skips(e.Path)) {
			continue
		}
		most := b.limits.File
		if !b.rewritten[e.Path] { // one command removes any amount
			if most = min(most, room); e.Size <= most {
				room -= e.Size
			}
		}
		v, err := version(e, most)
		if err != nil {
			return nil, err
		}
		entries = append(entries, placed{e.Path, e.Kind, v})
	}
	b.layers[layer] = entries
	return entries, nil
}

func (b *base) wants(name string) bool {
	_, wanted := b.touched[name]
	for ; !wanted && name != "." && name != "/"; name = path.Dir(name) {
		wanted = b.touched[name]
	}
	return wanted
}
