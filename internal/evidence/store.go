package evidence

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/secret"
	"github.com/ablate/ablate/internal/tree"
	"github.com/ablate/ablate/internal/tree/layer"
)

// A Store is a folder of inputs, addressed by content.
type Store string

// The endings of layers. What people wrote is stored plain, so that it can be searched.
const (
	Plain      = ".tar"
	Compressed = ".tar.zst"
)

// A Placed layer is one with the area of the sandbox in which it is laid.
type Placed struct {
	Area      string `json:"area" doc:"workspace or home."`
	Under     string `json:"under,omitempty" doc:"The folder of the area in which it is laid."`
	Layer     Layer  `json:"layer"`
	Inherited bool   `json:"inherited,omitempty" doc:"It is the work on an earlier task."`
}

func (s Store) file(l Layer) string {
	return filepath.Join(string(s), "layers", filepath.Base(string(l)))
}

// Put stores a tree. An empty one has no layer.
func (s Store) Put(src tree.Source, ending string, secrets *secret.Set) (Layer, error) {
	entries := 0
	src = tree.Edit(src, func(*tree.Entry) bool { entries++; return true })
	l, err := s.add(ending, func(w io.Writer) error { return layer.Write(w, ending, src, secrets) })
	if entries == 0 && err == nil {
		os.Remove(s.file(l))
		return "", nil
	}
	return l, err
}

func (s Store) add(ending string, write func(io.Writer) error) (Layer, error) {
	dir := filepath.Dir(s.file("x"))
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	f, err := os.CreateTemp(dir, "*"+tempSuffix)
	if err != nil {
		return "", err
	}
	defer os.Remove(f.Name())
	hash := sha256.New()
	if err := errors.Join(write(io.MultiWriter(f, hash)), f.Chmod(0o644), f.Close()); err != nil {
		return "", err
	}
	l := Layer(fmt.Sprintf("%x%s", hash.Sum(nil), ending))
	return l, os.Rename(f.Name(), s.file(l))
}

// Read yields a layer's entries.
func (s Store) Read(l Layer, secrets *secret.Set) tree.Source {
	if l == "" {
		return tree.Of()
	}
	return layer.Read(s.file(l), secrets)
}

// ReadMarked yields them as they are stored, with markers in place of the values of variables.
func (s Store) ReadMarked(l Layer) tree.Source {
	if l == "" {
		return tree.Of()
	}
	return layer.ReadMarked(s.file(l))
}

// Size returns the bytes that a layer takes as it is stored, or 0 if it is not there.
func (s Store) Size(l Layer) int64 {
	if info, err := os.Stat(s.file(l)); err == nil && l != "" {
		return info.Size()
	}
	return 0
}

// Place yields a layer's entries with the paths that they get in their area.
func (s Store) Place(p Placed, secrets *secret.Set) tree.Source {
	return tree.Edit(s.Read(p.Layer, secrets), func(e *tree.Entry) bool {
		if p.Under != "" {
			e.Path = path.Join(p.Under, e.Path)
		}
		return true
	})
}

// Verify checks that the store has these layers, unaltered.
func (s Store) Verify(layers ...Layer) error {
	for _, l := range layers {
		if l == "" {
			continue
		}
		sum, err := Digest(s.file(l))
		if want, _, _ := strings.Cut(string(l), "."); err == nil && sum != want {
			err = fmt.Errorf("%s was altered", s.file(l))
		}
		if err != nil {
			return hint.With(err, "restore the run's inputs from a copy, or run the experiment again")
		}
	}
	return nil
}

// Import copies those of another store's layers that this one lacks.
func (s Store) Import(from Store, layers ...Layer) error {
	for _, l := range layers {
		if s.Verify(l) == nil {
			continue
		}
		_, ending, _ := strings.Cut(string(l), ".")
		_, err := s.add("."+ending, func(w io.Writer) error {
			f, err := os.Open(from.file(l))
			if err != nil {
				return err
			}
			defer f.Close()
			_, err = io.Copy(w, f)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// A Prepared records what a set-up command made.
type Prepared struct {
	Command string   `json:"command"`
	Layers  []Placed `json:"layers"`
	Output  string   `json:"output"`
}

func (s Store) preparedFile(key string) string { return filepath.Join(string(s), "setup", key+".json") }

// Prepared returns the result that was kept under a key, if it is whole.
func (s Store) Prepared(key string) (p Prepared, ok bool) {
	data, err := os.ReadFile(s.preparedFile(key))
	if err != nil || json.Unmarshal(data, &p) != nil {
		return p, false
	}
	for _, placed := range p.Layers {
		if s.Verify(placed.Layer) != nil {
			return p, false
		}
	}
	return p, true
}

// KeepPrepared stores a result for reuse.
func (s Store) KeepPrepared(key string, p Prepared) error {
	data, _ := json.MarshalIndent(p, "", "  ") // plain data
	if err := os.MkdirAll(filepath.Dir(s.preparedFile(key)), 0o755); err != nil {
		return err
	}
	return writeWhole(s.preparedFile(key), data, false)
}

// Layers lists all that the plan names.
func (p *Plan) Layers() []Layer {
	var layers []Layer
	for _, t := range p.Tasks {
		if t.Earlier != nil {
			layers = append(layers, (&Plan{Tasks: []Task{*t.Earlier}}).Layers()...)
		}
		layers = append(layers, t.Workspace, t.Hidden, t.SolutionFiles)
		if t.Image != nil {
			layers = append(layers, t.Image.Context)
		}
		layers = slices.AppendSeq(layers, maps.Values(t.Solutions))
		for _, s := range t.Services {
			layers = append(layers, s.Files)
		}
	}
	for _, a := range p.Arms {
		layers = append(layers, a.Context, a.AgentFiles, a.Home)
		for _, s := range a.Servers {
			layers = append(layers, s.Files)
		}
		if a.Stack != nil {
			layers = append(layers, a.Stack.Scaffold, cmp.Or(a.Stack.Framework, &Framework{}).Files)
		}
		if a.Prepare != nil {
			layers = append(layers, a.Prepare.Files)
		}
	}
	slices.Sort(layers)
	return slices.Compact(layers)
}
