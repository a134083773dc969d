package tree

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// Blanks are empty files and folders, named by number, from which a refill takes all that it lays. No program can set
// a file's time of birth or its inode number, so one made on demand would show that the last trial had changed that
// path. Blanks are all made at the start and drawn at random, so that neither shows anything.
type blanks struct {
	dir   *os.File // open during a refill
	names [Link][]string
	count int
}

func (b *blanks) next() string {
	b.count++
	return strconv.Itoa(b.count)
}

// stock makes enough for an image and for many refills after it. A changed file uses up each folder above it.
func (b *blanks) stock(ctx context.Context, m *Image) error {
	const least = 64
	for kind, count := range [...]int{File: m.lasting[File]*9/8 + least, Dir: m.lasting[Dir]*2 + least} {
		for range count {
			name := b.next()
			if err := errors.Join(ctx.Err(), create(b.dir, name, Kind(kind))); err != nil {
				return err
			}
			b.names[kind] = append(b.names[kind], name)
		}
	}
	return nil
}

// draw moves a blank into a folder.
func (b *blanks) draw(kind Kind, to *os.File, base string) error {
	names := b.names[kind]
	if len(names) == 0 {
		return errors.New("no blank is left")
	}
	i, last := rand.IntN(len(names)), len(names)-1
	name := names[i]
	names[i], b.names[kind] = names[last], names[:last]
	return move(b.dir, name, to, base)
}

// giveBack makes a blank of a file that nothing has touched.
func (b *blanks) giveBack(from *os.Root, name string) error {
	if err := from.Chmod(name, 0o600); err != nil {
		return err
	}
	file, err := from.OpenFile(name, os.O_WRONLY|os.O_TRUNC, 0)
	if err != nil {
		return err
	}
	blank := b.next()
	b.names[File] = append(b.names[File], blank)
	return errors.Join(file.Close(), os.Rename(from.Name()+"/"+name, b.dir.Name()+"/"+blank))
}

func create(dir *os.File, base string, kind Kind) error {
	if kind == Dir {
		return unix.Mkdirat(int(dir.Fd()), base, 0o700)
	}
	fd, err := unix.Openat(int(dir.Fd()), base, unix.O_CREAT|unix.O_EXCL|unix.O_WRONLY|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return err
	}
	return unix.Close(fd)
}

func move(from *os.File, name string, to *os.File, base string) error {
	return unix.Renameat(int(from.Fd()), name, int(to.Fd()), base)
}

func openDir(parent *os.File, base string) (*os.File, error) {
	fd, err := unix.Openat(int(parent.Fd()), base, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: base, Err: err}
	}
	return os.NewFile(uintptr(fd), base), nil
}
