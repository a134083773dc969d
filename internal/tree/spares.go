package tree

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sys/unix"
)

// A tree is worth a spare from either of these sizes. A smaller one is copied as quickly.
const (
	manyPaths = 1000
	manyBytes = 64 << 20
)

// An Owner is the user and group that commands will see on a folder's files.
type Owner struct{ User, Group int }

// Spares fill folders with large images quickly, by using again the files that nothing touched in earlier ones. The
// result is a plain folder that shares no file with another, and shows nothing of what was done in those.
//
// An overlay mount would be quicker still, but an unprivileged one cannot rename a folder.
type Spares struct {
	dir   string
	owner Owner
	least int // paths
	works func() bool

	mu        sync.Mutex
	idle      []*spare // the oldest first
	out, most int      // how many are in use, and the most that have been at once
}

// NewSpares keeps its files in dir, which it makes when it needs to, and which the caller removes. That must be on the
// file system of the folders to fill. They are safe for concurrent use.
func NewSpares(dir string, owner Owner) *Spares {
	works := sync.OnceValue(func() bool { return os.Mkdir(dir, 0o700) == nil && ShowsChanges(dir) })
	return &Spares{dir: dir, owner: owner, least: manyPaths, works: works}
}

// Fill makes an empty folder hold an image, as laying its entries would. If the image is large, the folder knows its
// untouched files from then on without reading them. Pass it to Keep in the end.
func (p *Spares) Fill(ctx context.Context, f *Folder, m *Image) error {
	if m.lastingPaths() < p.least && m.bytes < manyBytes || !p.works() {
		return f.Lay(Until(ctx, m.Entries()))
	}
	s, err := p.take(m)
	if err != nil {
		return err
	}
	if err = f.refill(ctx, m, s, p.owner); err != nil {
		p.release(nil)
		if err = errors.Join(Remove(s.dir), ctx.Err()); err == nil {
			err = f.clear()
		}
		if err == nil { // a plain copy needs less room, and if it fails too, its error is the one that means something
			err = f.Lay(Until(ctx, m.Entries()))
		}
	}
	return err
}

// Keep takes the folder away if Fill made it from a spare. No process may be left that could use it.
func (p *Spares) Keep(f *Folder) {
	if f.laid == nil {
		return
	}
	s := f.laid.spare
	if f.strip() != nil {
		_ = Remove(s.dir) // whatever stays goes with p.dir
		s = nil
	}
	f.laid = nil
	p.release(s)
}

// take returns the spare that has most in common with an image, or a new one if none has half.
func (p *Spares) take(m *Image) (*spare, error) {
	p.mu.Lock()
	var best *spare
	least := 0.5
	for _, s := range p.idle {
		if fit := s.fit(m); fit >= least {
			best, least = s, fit
		}
	}
	p.idle = slices.DeleteFunc(p.idle, func(s *spare) bool { return s == best })
	p.out++
	p.most = max(p.most, p.out)
	p.mu.Unlock()
	if best != nil {
		return best, nil
	}
	p.trim(m.bytes)
	dir, err := os.MkdirTemp(p.dir, "")
	if err != nil {
		p.release(nil)
	}
	return &spare{dir: dir}, err
}

func (p *Spares) release(s *spare) {
	p.mu.Lock()
	if p.out--; s != nil {
		p.idle = append(p.idle, s)
	}
	p.mu.Unlock()
	p.trim(0)
}

// trim removes the oldest spares while there are too many, or while the disk is short of room for so many bytes more.
func (p *Spares) trim(bytes int64) {
	const perUse, slack = 4, 2 << 30 // tasks take turns, and may come from several repositories
	for {
		var disk unix.Statfs_t
		short := unix.Statfs(p.dir, &disk) != nil || disk.Bavail*uint64(disk.Bsize) < uint64(bytes+slack) || disk.Ffree < disk.Files/10
		p.mu.Lock()
		if len(p.idle) == 0 || !short && len(p.idle) <= perUse*p.most {
			p.mu.Unlock()
			return
		}
		oldest := p.idle[0]
		p.idle = slices.Delete(p.idle, 0, 1)
		p.mu.Unlock()
		_ = Remove(oldest.dir) // whatever stays goes with p.dir
	}
}

// A spare is what was left untouched of an image in a folder, with the blanks that were made along with it.
type spare struct {
	dir    string
	blanks blanks
	image  *Image // nil in a new one, and while a folder holds its files
	kept   []bool // by node; of a folder, that it holds the same names as it did
	blobs  []blob
}

func (s *spare) treeDir() string { return filepath.Join(s.dir, "tree") }

// has returns the node of the spare that was kept and equals n, or 0.
func (s *spare) has(n node) int {
	if j := s.image.at[n.path]; s.kept[j] && !n.passing && s.image.nodes[j].Stamp == n.Stamp {
		return j
	}
	return 0
}

// fit estimates the share of paths that the spare and an image have in common, of those in the larger.
func (s *spare) fit(m *Image) float64 {
	const samples = 256
	step, found := 1+m.Len()/samples, 0
	for i := 1; i < len(m.nodes); i += step {
		if s.has(m.nodes[i]) != 0 {
			found += step
		}
	}
	return float64(found) / float64(max(1, m.lastingPaths(), s.image.lastingPaths()))
}
