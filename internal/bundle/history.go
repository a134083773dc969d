package bundle

import (
	"bytes"
	"compress/zlib"
	"context"
	"crypto/sha1"
	"errors"
	"fmt"
	"hash"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/ablate/ablate/internal/secret"
	"github.com/ablate/ablate/internal/tree"
)

// A masked object has another ID, and so has all that leads to it. So histories are rewritten, with their refs and
// indexes, and each repository stays whole, with the same status and diffs.

// mostGitFile bounds the refs, logs and indexes that are read into memory.
const mostGitFile = 256 << 20

type maskedObject struct {
	id  objectID
	met []*secret.StandIn
}

var idPatterns = sync.OnceValue(func() (p struct{ header, any, derived *regexp.Regexp }) {
	p.header = regexp.MustCompile(`(?m)^(?:tree|parent|object) [0-9a-f]{40}$`)
	p.any = regexp.MustCompile(`\b[0-9a-f]{40}\b`)
	p.derived = regexp.MustCompile(`objects/(?:info/commit-graph.*|pack/multi-pack-index.*|pack/[^/]+\.(?:rev|bitmap|mtimes))$`)
	return p
})

func blobHash(kind string, size int64) hash.Hash {
	h := sha1.New()
	fmt.Fprintf(h, "%s %d\x00", kind, size)
	return h
}

// rewrite masks every object, and then packs again what has changed.
func (s *objectStore) rewrite(ctx context.Context, m *secret.Masker) error {
	for _, id := range slices.Sorted(maps.Keys(s.origins)) {
		if _, err := s.mask(ctx, id, m); err != nil {
			return err
		}
	}
	for _, p := range s.packs {
		var list strings.Builder
		for _, id := range p.objects {
			if !slices.Contains(s.masked[id].met, unsearched) {
				fmt.Fprintln(&list, s.masked[id].id)
			}
		}
		if slices.ContainsFunc(p.objects, func(id objectID) bool { return s.masked[id].id != id }) {
			name, err := inBare(ctx, s.dir, strings.NewReader(list.String()), "pack-objects", "--quiet", "--threads=1", "masked")
			if p.masked = "masked-" + strings.TrimSpace(name); err != nil {
				return err
			}
		}
	}
	return nil
}

// mask returns the ID that an object has once it, and all that it leads to, is masked.
func (s *objectStore) mask(ctx context.Context, id objectID, m *secret.Masker) (_ objectID, err error) {
	if done, ok := s.masked[id]; ok {
		return done.id, nil
	}
	if s.origins[id] == 0 { // a submodule's commit, or one beyond a shallow history
		return id, nil
	}
	result := maskedObject{id: id}
	s.masked[id] = result // in case a forged one leads to itself
	note := func(met *secret.StandIn) { result.met = append(result.met, met) }
	var text bytes.Buffer
	blob := m.Writer(io.Discard, note)
	kind, err := s.read(ctx, id, func(kind string, _ int64) io.Writer {
		if kind == "blob" {
			return blob
		}
		return &text
	})
	if err = errors.Join(err, blob.Close()); err != nil {
		return "", err
	}
	switch kind {
	case "":
		note(unsearched)
	case "blob":
		if slices.ContainsFunc(result.met, func(met *secret.StandIn) bool { return met.Left == "" }) {
			result.id, err = s.write(func(start func(string, int64) io.Writer) error {
				_, err := s.read(ctx, id, func(kind string, size int64) io.Writer {
					blob = m.Writer(start(kind, size), nil)
					return blob
				})
				return errors.Join(err, blob.Close())
			})
		}
	default:
		var masked []byte
		if masked, err = s.maskLinks(ctx, kind, text.Bytes(), m, note); err == nil && !bytes.Equal(masked, text.Bytes()) {
			result.id, err = s.write(func(start func(string, int64) io.Writer) error {
				_, err := start(kind, int64(len(masked))).Write(masked)
				return err
			})
		}
	}
	s.masked[id], s.changed = result, s.changed || result.id != id
	return result.id, err
}

// maskLinks masks a tree, a commit or a tag.
func (s *objectStore) maskLinks(ctx context.Context, kind string, text []byte, m *secret.Masker, note func(*secret.StandIn)) (out []byte, err error) {
	follow := func(id objectID) objectID {
		if err == nil {
			id, err = s.mask(ctx, id, m)
		}
		return id
	}
	if kind != "tree" {
		out = idPatterns().header.ReplaceAllFunc(m.Bytes(text, note), func(line []byte) []byte {
			field, id, _ := strings.Cut(string(line), " ")
			return []byte(field + " " + follow(parseID(id)).String())
		})
		return out, err
	}
	entries := parseTree(text)
	for i, e := range entries {
		entries[i].name, entries[i].id = string(m.Bytes([]byte(e.name), note)), follow(e.id)
	}
	order := func(e treeEntry) string {
		if e.mode == "40000" {
			return e.name + "/"
		}
		return e.name
	}
	slices.SortStableFunc(entries, func(a, b treeEntry) int { return strings.Compare(order(a), order(b)) })
	for _, e := range entries {
		out = fmt.Appendf(out, "%s %s\x00%s", e.mode, e.name, string(e.id))
	}
	return out, err
}

// write stores the object that content writes, after it has called start.
func (s *objectStore) write(content func(start func(kind string, size int64) io.Writer) error) (objectID, error) {
	f, err := os.CreateTemp(s.dir, "")
	if err != nil {
		return "", err
	}
	sum, compressed := sha1.New(), zlib.NewWriter(f)
	err = content(func(kind string, size int64) io.Writer {
		w := io.MultiWriter(sum, compressed)
		fmt.Fprintf(w, "%s %d\x00", kind, size)
		return w
	})
	id := objectID(sum.Sum(nil))
	file := filepath.Join(s.dir, id.path())
	return id, errors.Join(err, compressed.Close(), f.Close(), os.MkdirAll(filepath.Dir(file), 0o755), os.Rename(f.Name(), file))
}

// translate turns an entry that holdsObjects into its masked copy. A pack keeps its name, which git does not check.
func (s *objectStore) translate(e *tree.Entry, note func(*secret.StandIn)) error {
	m := objectFile().FindStringSubmatch(e.Path)
	var file string
	var objects []objectID
	if id, p := parseID(m[2]+m[3]), s.packs[m[4]]; p != nil {
		if p.masked != "" {
			file = p.masked + path.Ext(e.Path)
		}
		if path.Ext(e.Path) == ".pack" {
			if objects = p.objects; objects == nil {
				note(unsearched)
			}
		}
	} else if masked, ok := s.masked[id]; ok {
		if objects = []objectID{id}; masked.id != id {
			file, e.Path = masked.id.path(), m[1]+masked.id.path()
		}
	}
	if e.Kind != tree.File {
		return nil
	}
	for _, id := range objects {
		for _, met := range s.masked[id].met {
			note(met)
		}
	}
	if file == "" {
		return nil
	}
	file = filepath.Join(s.dir, file)
	info, err := os.Stat(file)
	if err == nil {
		e.Size, e.WriteTo = info.Size(), func(w io.Writer) error { return copyFile(w, file) }
	}
	return err
}

// outdates reports whether an entry of a repository would be wrong after the rewriting, and can be done without: a
// file that only makes git faster, or the removal of a folder of loose objects, to which others may have moved.
func (s *objectStore) outdates(e tree.Entry) bool {
	return s.changed && (idPatterns().derived.MatchString(e.Path) ||
		e.Kind == tree.Gone && path.Base(path.Dir(e.Path)) == "objects" && len(path.Base(e.Path)) == 2)
}

// repoint makes the masked copy of a ref, a log or an index name the masked objects.
func (s *objectStore) repoint(original, text []byte) []byte {
	if !bytes.HasPrefix(text, []byte("DIRC")) || len(text) < 32 {
		return idPatterns().any.ReplaceAllFunc(text, func(id []byte) []byte {
			if masked, ok := s.masked[parseID(string(id))]; ok {
				return []byte(masked.id.String())
			}
			return id
		})
	}
	body := text[:len(text)-sha1.Size]
	for at := 0; s.changed && at+sha1.Size <= len(body); at++ {
		if masked, ok := s.masked[objectID(body[at:at+sha1.Size])]; ok {
			at += copy(body[at:], masked.id) - 1
		}
	}
	if !bytes.Equal(text, original) {
		sum := sha1.Sum(body)
		copy(text[len(body):], sum[:])
	}
	return text
}
