package tree

import (
	"maps"
	"path"
	"slices"
	"strings"
)

// An Image is a tree whose every path is known before it is laid, so that a folder which holds most of it already
// can be made to hold the rest. It never changes, and is safe for concurrent use.
type Image struct {
	layers  []Source
	nodes   []node         // the top, and then folder by folder, a parent first
	at      map[string]int // in nodes; an absent path gives the top, which equals nothing
	lasting [Gone]int      // counts the nodes of each kind that are not passing
	bytes   int64
}

// A node is a path of an image. A folder holds the nodes from first up to end.
type node struct {
	*item
	first, end int
}

func (n node) base() string { return path.Base(n.path) }

// A draft is a path of an image that is being made.
type draft struct {
	*item
	below map[string]*draft
}

// put does to the tree below a folder what Lay would.
func (d *draft) put(it *item) {
	for at := 0; ; {
		base, _, deeper := strings.Cut(it.path[at:], "/")
		at += len(base)
		child := d.below[base]
		switch isDir := child != nil && child.Kind == Dir; {
		case deeper && !isDir:
			child = newDraft(&item{Stamp: Stamp{Kind: Dir, Mode: 0o755}, path: it.path[:at]})
			d.below[base] = child
		case deeper:
		case it.Kind == Gone:
			delete(d.below, base)
		case it.Kind == Dir && isDir:
			child.item = it
		default:
			d.below[base] = newDraft(it)
		}
		if !deeper {
			return
		}
		d, at = child, at+1
	}
}

func newDraft(it *item) *draft {
	if it.Kind != Dir {
		return &draft{item: it}
	}
	return &draft{it, map[string]*draft{}}
}

var topItem = &item{Stamp: Stamp{Kind: Dir}, path: ".", passing: true}

// NewImage puts layers one over another.
func NewImage(layers ...*Listing) *Image {
	m, all, size := &Image{}, newDraft(topItem), 0
	for _, l := range layers {
		m.layers, size = append(m.layers, l.src), size+l.Len()
		for i := range l.items {
			all.put(&l.items[i])
		}
	}
	return m.arrange(all, size)
}

// Image describes the folder without reading any file, and holds good until the folder changes. Unless Spares
// filled the folder, nothing is known of its files, and the image lists none: it can only be laid.
func (f *Folder) Image() (*Image, error) {
	m, all := &Image{layers: []Source{f.Walk(nil)}}, newDraft(topItem)
	if f.laid == nil {
		return m.arrange(all, 0), nil
	}
	for e, err := range f.Walk(nil) {
		if err != nil {
			return nil, err
		}
		it := &item{path: e.Path, modTime: e.ModTime, reread: e.WriteTo, passing: e.known == nil}
		if it.Stamp = (Stamp{Kind: e.Kind, Mode: laidMode(e), Size: e.Size, Target: e.Target}); e.known != nil {
			it.Stamp = *e.known
		}
		all.put(it)
	}
	return m.arrange(all, f.laid.image.Len()), nil
}

// arrange makes the nodes, of which there will be about size.
func (m *Image) arrange(all *draft, size int) *Image {
	m.nodes, m.at = append(make([]node, 0, size+1), node{item: topItem}), make(map[string]int, size)
	drafts := append(make([]*draft, 0, size+1), all)
	for i := 0; i < len(drafts); i++ {
		if len(drafts[i].below) == 0 {
			continue
		}
		m.nodes[i].first = len(m.nodes)
		for _, base := range slices.Sorted(maps.Keys(drafts[i].below)) {
			d := drafts[i].below[base]
			m.at[d.path] = len(m.nodes)
			m.nodes, drafts = append(m.nodes, node{item: d.item}), append(drafts, d)
			if m.bytes += d.Size; !d.passing {
				m.lasting[d.Kind]++
			}
		}
		m.nodes[i].end = len(m.nodes)
	}
	return m
}

// Len counts the paths that the image lists.
func (m *Image) Len() int { return len(m.nodes) - 1 }

// names returns what a folder holds, in order.
func (m *Image) names(dir string) []string {
	parent := m.nodes[m.at[dir]]
	names := make([]string, 0, parent.end-parent.first)
	for _, n := range m.nodes[parent.first:parent.end] {
		names = append(names, n.base())
	}
	return names
}

func (m *Image) lastingPaths() int { return m.lasting[File] + m.lasting[Dir] + m.lasting[Link] }

// Index returns a new index of an image that NewImage made.
func (m *Image) Index() Index {
	index := make(Index, m.Len())
	for _, n := range m.nodes[1:] {
		index[n.path] = n.Stamp
	}
	return index
}

// Entries yields what to lay in an empty folder for it to hold the image.
func (m *Image) Entries() Source { return Join(m.layers...) }
