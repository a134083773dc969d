// Package authored tells what an agent wrote from what it was given, and from what its tools installed or generated.
package authored

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/check/source"
	"github.com/ablate/ablate/internal/tree"
)

// The bounds on what is compared, before and after together. Past one, nothing is known.
const (
	mostFiles   = 20_000
	mostBytes   = 16 << 20
	mostLines   = 1_000_000
	largestFile = 2 << 20
)

// largestData is the most that a new file may hold, unless it is a program, before it is taken for a program's output.
const largestData = 1 << 20

// A Workspace is one before and after an agent.
type Workspace struct {
	Start     tree.Index
	Given     tree.Source // the files of Start
	Result    *tree.Folder
	Changes   []tree.Entry // as Start.Changes gives them
	Generated []string     // patterns, besides the built-in ones
}

// Code is what an agent did to the files that count.
type Code struct {
	Files          []File // those in which it authored a line
	Added, Removed int    // lines, the blank ones too
	Changed        int    // files that it added, edited, moved or removed
}

// A File is one as the agent left it.
type File struct {
	Path, Text string
	Authored   []bool // for each line: it is new, and not blank
}

// Wrote reports whether the agent authored any of some lines.
func (f *File) Wrote(s source.Span) bool {
	return s.First >= 0 && s.First < len(f.Authored) && slices.Contains(f.Authored[s.First:min(s.Last+1, len(f.Authored))], true)
}

// Find compares a workspace with its start. It reads only the files that changed. The error wraps tree.ErrTooLarge
// if there are too many of those.
func Find(ctx context.Context, w Workspace) (*Code, error) {
	if len(w.Changes) == 0 {
		return &Code{}, nil
	}
	f := &finder{Workspace: w, sieve: newSieve(w), gone: map[string]bool{}, old: map[string]*text{}}
	if err := f.sift(ctx); err != nil {
		return nil, err
	}
	f.trace()
	if err := f.readGiven(ctx); err != nil {
		return nil, err
	}
	return f.compare(ctx)
}

type finder struct {
	Workspace
	*sieve
	left                []*edit
	gone                map[string]bool  // the given files that are no longer at their paths
	old                 map[string]*text // the given files that are wanted; nil for one that does not count
	moved               int              // files that are as they were given, at another path
	files, bytes, lines int
}

// An edit is a file that is new or changed.
type edit struct {
	path string
	*text
	origins []string // given files of which it may be a later version
}

// sift reads the changed files that count, and lists those that went.
func (f *finder) sift(ctx context.Context) error {
	replaced := map[string]bool{}
	for _, e := range f.Changes {
		old, existed := f.Start[e.Path]
		if existed && old.Kind != e.Kind {
			replaced[e.Path] = true
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if e.Kind != tree.File || !f.counts(e.Path) || !existed && e.Size > largestData && source.RoleOf(e.Path) != source.Program {
			continue
		}
		t, err := f.read(e)
		if err != nil {
			return err
		}
		if t != nil && t.sum != old.Sum {
			f.left = append(f.left, &edit{path: e.Path, text: t})
		}
	}
	if len(replaced) == 0 {
		return nil
	}
	for name, stamp := range f.Start {
		for end := len(name); end > 0 && stamp.Kind == tree.File; end = strings.LastIndexByte(name[:end], '/') {
			if replaced[name[:end]] && f.counts(name) {
				f.gone[name] = true
			}
		}
	}
	return nil
}

// readGiven reads the wanted files. A path may be in several layers, and its hash says which the agent got.
func (f *finder) readGiven(ctx context.Context) error {
	wanted := map[string]bool{}
	for name := range f.gone {
		wanted[name] = true
	}
	for _, e := range f.left {
		for _, name := range e.origins {
			wanted[name] = true
		}
	}
	if len(wanted) == 0 {
		return nil
	}
	for e, err := range tree.Until(ctx, f.Given) {
		if err != nil {
			return err
		}
		if e.Kind != tree.File || !wanted[e.Path] {
			continue
		}
		t, sum, err := f.readSummed(e)
		if sum != f.Start[e.Path].Sum && (err == nil || errors.Is(err, tree.ErrTooLarge)) {
			continue
		}
		if err != nil {
			return err
		}
		f.old[e.Path] = t
		if delete(wanted, e.Path); len(wanted) == 0 {
			return nil
		}
	}
	return fmt.Errorf("%d of the files that the agent was given cannot be found", len(wanted))
}

func (f *finder) readSummed(e tree.Entry) (t *text, sum [sha256.Size]byte, err error) {
	hash, write := sha256.New(), e.WriteTo
	e.WriteTo = func(w io.Writer) error {
		kept := &lenient{Writer: w}
		return errors.Join(write(io.MultiWriter(hash, kept)), kept.err)
	}
	t, err = f.read(e)
	return t, [sha256.Size]byte(hash.Sum(nil)), err
}

func (f *finder) compare(ctx context.Context) (*Code, error) {
	code := &Code{Changed: f.moved + len(f.left)}
	origins := f.pair()
	for _, e := range f.left {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		origin, before := origins[e], []uint64(nil)
		if old := f.old[origin]; old != nil {
			before = old.lines
		}
		fresh, kept := diff(before, e.lines)
		code.Added += len(fresh) - kept
		if origin == e.path || f.gone[origin] { // what a copy leaves out is still there
			code.Removed += len(before) - kept
		}
		delete(f.gone, origin)
		for i, line := range e.lines {
			fresh[i] = fresh[i] && line != blank
		}
		if slices.Contains(fresh, true) {
			code.Files = append(code.Files, File{Path: e.path, Text: e.content, Authored: fresh})
		}
	}
	for name := range f.gone {
		if old := f.old[name]; old != nil {
			code.Changed, code.Removed = code.Changed+1, code.Removed+len(old.lines)
		}
	}
	return code, nil
}
