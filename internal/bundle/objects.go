package bundle

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/ablate/ablate/internal/git"
	"github.com/ablate/ablate/internal/secret"
	"github.com/ablate/ablate/internal/tree"
)

// An objectID is the 20 bytes by which git knows an object.
type objectID string

func parseID(text string) objectID {
	id, _ := hex.DecodeString(text) // a pattern has matched it
	return objectID(id)
}

func (id objectID) String() string { return hex.EncodeToString([]byte(id)) }

func (id objectID) path() string { return "objects/" + id.String()[:2] + "/" + id.String()[2:] }

var objectFile = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(.*/)?objects/(?:([0-9a-f]{2})/([0-9a-f]{38})|pack/([^/]+)\.(?:pack|idx))$`)
})

// holdsObjects reports whether a path is that of a loose git object, a pack or a pack's index.
func holdsObjects(name string) bool {
	return strings.Contains(name, "objects/") && objectFile().MatchString(name)
}

// An objectStore is a repository with the objects of all those in the run, which lie compressed and are spread over
// its layers. It takes none of their settings or hooks.
type objectStore struct {
	dir      string
	repos    map[string]bool     // their paths in the layers, each with its slash
	origins  map[objectID]origin // of every object
	packs    map[string]*pack
	surveyed map[objectID]bool
	masked   map[objectID]maskedObject
	changed  bool

	reader *git.Objects // nil until the first read
}

type pack struct {
	origin  origin
	objects []objectID
	masked  string // the path of its copy, without the ending; empty if it needs none
}

func newObjectStore(dir string) *objectStore {
	return &objectStore{
		dir: dir, repos: map[string]bool{}, origins: map[objectID]origin{}, packs: map[string]*pack{},
		surveyed: map[objectID]bool{}, masked: map[objectID]maskedObject{},
	}
}

// add takes a file that holdsObjects.
func (s *objectStore) add(e tree.Entry, where origin) error {
	m := objectFile().FindStringSubmatch(e.Path)
	s.repos[m[1]] = true
	if m[4] == "" {
		s.origins[parseID(m[2]+m[3])] |= where
	} else if p := s.packs[m[4]]; p != nil {
		p.origin |= where
	} else {
		s.packs[m[4]] = &pack{origin: where}
	}
	file := filepath.Join(s.dir, e.Path[len(m[1]):])
	if _, err := os.Stat(file); err == nil {
		return nil
	}
	if err := tree.WriteFile(file, nil); err != nil {
		return err
	}
	f, err := os.OpenFile(file, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(e.WriteTo(f), f.Close())
}

// holds reports whether a path is among a repository's own files.
func (s *objectStore) holds(name string) bool {
	for dir := path.Dir(name); dir != "." && dir != "/"; dir = path.Dir(dir) {
		if s.repos[dir+"/"] || path.Base(dir) == ".git" {
			return true
		}
	}
	return false
}

// ownDir keeps git from looking for a repository above the folder.
const ownDir = "--git-dir=."

// inBare runs git in a bare repository.
func inBare(ctx context.Context, dir string, input io.Reader, args ...string) (string, error) {
	cmd, problem := git.Command(ctx, dir, append([]string{ownDir}, args...)...), &strings.Builder{}
	cmd.Stdin, cmd.Stderr = input, problem
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("git %s: %w: %s", args[0], err, strings.TrimSpace(problem.String()))
	}
	return string(out), err
}

func initBare(ctx context.Context, dir string) error {
	_, err := git.Output(ctx, "/", "init", "--quiet", "--bare", "--template=", "--object-format=sha1", tree.Real(dir))
	return err
}

// survey looks through all the objects.
func (s *objectStore) survey(ctx context.Context, f *findings) error {
	if len(s.repos) == 0 {
		return nil
	}
	if err := initBare(ctx, s.dir); err != nil {
		return err
	}
	for name, p := range s.packs {
		index, err := os.Open(filepath.Join(s.dir, "objects/pack", name+".idx"))
		if err != nil {
			continue // so it is left as unsearched
		}
		listing, _ := inBare(ctx, s.dir, index, "show-index") // likewise
		index.Close()
		for line := range strings.Lines(listing) {
			id := parseID(strings.Fields(line)[1])
			p.objects, s.origins[id] = append(p.objects, id), s.origins[id]|p.origin
		}
	}
	for _, id := range slices.Sorted(maps.Keys(s.origins)) {
		if s.surveyed[id] {
			continue
		}
		finder := secret.Finder(f.in(s.origins[id]))
		var listing bytes.Buffer
		_, err := s.read(ctx, id, func(kind string, _ int64) io.Writer {
			if kind == "tree" {
				return &listing
			}
			return finder
		})
		for _, e := range parseTree(listing.Bytes()) {
			fmt.Fprintln(finder, e.name)
		}
		if err = errors.Join(err, finder.Close()); err != nil {
			return err
		}
	}
	return nil
}

// read writes an object to the writer that to returns. It returns its kind, or "" for one that git cannot read.
func (s *objectStore) read(ctx context.Context, id objectID, to func(kind string, size int64) io.Writer) (kind string, err error) {
	if s.reader == nil {
		reader, err := git.OpenObjects(ctx, s.dir, ownDir)
		if err != nil {
			return "", err
		}
		s.reader = reader
	}
	if kind, err = s.reader.Read(id.String(), to); errors.Is(err, git.ErrUnreadable) {
		s.close()
		return "", ctx.Err()
	}
	return kind, err
}

func (s *objectStore) close() {
	if s.reader != nil {
		s.reader.Close()
		s.reader = nil
	}
}

type treeEntry struct {
	mode, name string
	id         objectID
}

func parseTree(data []byte) (entries []treeEntry) {
	for {
		about, rest, _ := bytes.Cut(data, []byte{0})
		mode, name, ok := strings.Cut(string(about), " ")
		if !ok || len(rest) < 20 {
			return entries
		}
		entries, data = append(entries, treeEntry{mode, name, objectID(rest[:20])}), rest[20:]
	}
}
