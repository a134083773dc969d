package tree

import (
	"context"
	"io"
	"time"
)

// A Listing is a layer that has been read once, so that all but its files' content is known without reading it again.
type Listing struct {
	src   Source
	items []item
}

// An item is what is known of an entry.
type item struct {
	Stamp
	path    string
	modTime time.Time
	// A file's content comes from reread, or else from the nth entry of the listing's source.
	reread  func(io.Writer) error
	listing *Listing
	nth     int
	// passing marks what belongs to one copy alone. It has no sum, and is neither taken from a spare nor kept in one.
	passing bool
}

// List reads a layer, which must yield the same whenever it is read again.
func List(ctx context.Context, src Source) (*Listing, error) {
	l := &Listing{src: src}
	for e, err := range Until(ctx, src) {
		if err == nil {
			err = checkPath(e.Path)
		}
		if err != nil {
			return nil, err
		}
		it := item{path: e.Path, modTime: e.ModTime, reread: e.Reread, listing: l, nth: len(l.items)}
		if it.Stamp, err = stamp(e, io.Discard); err != nil {
			return nil, err
		}
		l.items = append(l.items, it)
	}
	return l, nil
}

// Len counts the layer's entries.
func (l *Listing) Len() int { return len(l.items) }
