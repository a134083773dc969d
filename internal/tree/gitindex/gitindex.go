// Package gitindex rewrites what a git index records of its files on disk, and leaves every other byte alone. It
// reads versions 2 to 4, in repositories that name objects by SHA-1.
package gitindex

import (
	"bytes"
	"crypto/sha1"
	"encoding/binary"
	"fmt"
	"hash"
	"io"
)

// A File is an index.
type File struct {
	// Entries lists the ordinary files and links: none in conflict, a submodule or outside a sparse checkout.
	Entries []Entry
	data    []byte
}

// A Name is what git calls some content.
type Name [sha1.Size]byte

// An Entry is a tracked path.
type Entry struct {
	Path   string
	Blob   Name
	offset int
}

// Stat is what git compares to tell that a file is unchanged without reading it. The zero value matches no file.
type Stat struct {
	Changed, Modified int64 // in nanoseconds since 1970
	Inode             uint64
	User, Group       int
	Size              int64
}

// Where things lie in an entry, and the bits of its flags.
const (
	modeAt, blobAt, flagsAt, pathAt = 24, 40, 60, 62

	extended, stage = 0x4000, 0x3000
)

// maxPath keeps the paths that share their start from standing for far more than the index holds.
const maxPath = 4096

var order = binary.BigEndian

// Parse takes over the bytes of an index. It reports false for anything else.
func Parse(data []byte) (*File, bool) {
	const header = 12
	if len(data) < header+sha1.Size || string(data[:4]) != "DIRC" {
		return nil, false
	}
	body, version := data[:len(data)-sha1.Size], order.Uint32(data[4:])
	if version < 2 || version > 4 || sha1.Sum(body) != [sha1.Size]byte(data[len(body):]) {
		return nil, false
	}
	f, at, name := &File{data: data}, header, []byte{}
	f.Entries = make([]Entry, 0, min(int(order.Uint32(data[8:])), len(data)/pathAt))
	for range order.Uint32(data[8:]) {
		if at+pathAt+2 > len(body) {
			return nil, false
		}
		start, flags := at, order.Uint16(body[at+flagsAt:])
		if at += pathAt; flags&extended != 0 {
			at += 2
		}
		drop := len(name)
		if version == 4 { // a path says how much of the last one to drop
			var n int
			if drop, n = varint(body[at:]); n == 0 || drop > len(name) {
				return nil, false
			}
			at += n
		}
		rest, _, ok := bytes.Cut(body[at:], []byte{0})
		if !ok || len(name)-drop+len(rest) > maxPath {
			return nil, false
		}
		name = append(name[:len(name)-drop], rest...)
		if at += len(rest) + 1; version < 4 {
			at += (start - at) & 7
		}
		const regular, link = 0b1000, 0b1010
		if kind := order.Uint32(body[start+modeAt:]) >> 12; flags&(extended|stage) == 0 && (kind == regular || kind == link) {
			f.Entries = append(f.Entries, Entry{string(name), Name(body[start+blobAt:]), start})
		}
	}
	return f, true
}

// varint reads git's own kind, in which each further byte also adds one. It returns no length for a bad one.
func varint(data []byte) (value, length int) {
	for i, b := range data[:min(len(data), 4)] {
		if value |= int(b & 0x7f); b < 0x80 {
			return value, i + 1
		}
		value = (value + 1) << 7
	}
	return 0, 0
}

// Set records a stat for one of the entries.
func (f *File) Set(e Entry, s Stat) {
	const second, device = 1e9, 0 // git ignores the device
	mode := int64(order.Uint32(f.data[e.offset+modeAt:]))
	for i, field := range [...]int64{
		s.Changed / second, s.Changed % second, s.Modified / second, s.Modified % second,
		device, int64(s.Inode), mode, int64(s.User), int64(s.Group), s.Size,
	} {
		order.PutUint32(f.data[e.offset+4*i:], uint32(field))
	}
}

// Bytes returns the index as it now is. Its size never changes.
func (f *File) Bytes() []byte {
	body := f.data[:len(f.data)-sha1.Size]
	sum := sha1.Sum(body)
	return append(body, sum[:]...)
}

// Blob returns git's name for content of a given size. It returns zero if that has a carriage return, since git may
// convert line endings before it names a file.
func Blob(size int64, content func(io.Writer) error) (name Name, _ error) {
	n := namer{hash: sha1.New()}
	fmt.Fprintf(n.hash, "blob %d\x00", size)
	err := content(&n)
	if err == nil && !n.unsure {
		n.hash.Sum(name[:0])
	}
	return name, err
}

type namer struct {
	hash   hash.Hash
	unsure bool
}

func (n *namer) Write(p []byte) (int, error) {
	if n.unsure = n.unsure || bytes.IndexByte(p, '\r') >= 0; n.unsure {
		return len(p), nil
	}
	return n.hash.Write(p)
}
