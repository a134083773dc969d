package bundle

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/secret"
	"github.com/ablate/ablate/internal/tree"
	"github.com/ablate/ablate/internal/tree/layer"
)

// A layerCopy masks one layer. Its tallies are by the paths in it, since its name is known only at the end.
type layerCopy struct {
	masker  *secret.Masker
	git     *objectStore
	tallies tallies
}

func (x *exporter) newLayerCopy() *layerCopy { return &layerCopy{x.masker, x.git, tallies{}} }

func (x *exporter) copyLayer(ctx context.Context, to evidence.Store, l evidence.Layer) error {
	old, ending, _ := strings.Cut(string(l), ".")
	c := x.newLayerCopy()
	masked, err := to.Put(c.masked(ctx, x.source(evidence.LayersDir, string(l))), "."+ending, nil)
	if err == nil && masked == "" { // it held only what git can make again
		masked, err = to.Put(tree.Of(tree.Entry{Path: ".git", Kind: tree.Dir, Mode: 0o755}), "."+ending, nil)
	}
	x.renamed[old], _, _ = strings.Cut(string(masked), ".")
	x.altered[l] = masked != l
	x.tallies.add(path.Join(evidence.LayersDir, string(masked)), c.tallies)
	return err
}

// masked yields a layer's entries with their stand-ins.
func (c *layerCopy) masked(ctx context.Context, file string) tree.Source {
	return func(yield func(tree.Entry, error) bool) {
		for e, err := range tree.Until(ctx, layer.ReadMarked(file)) {
			keep := true
			if err == nil {
				keep, err = c.mask(&e)
			}
			if (keep || err != nil) && !yield(e, err) {
				return
			}
		}
	}
}

func (c *layerCopy) mask(e *tree.Entry) (keep bool, err error) {
	place := string(c.masker.Bytes([]byte(e.Path), nil))
	if objects, _, ok := strings.Cut(place, "objects/"); ok && holdsObjects(e.Path) {
		place = objects + "objects"
	}
	note := c.tallies.in(cmp.Or(dependencyOf(place), place))
	content, inGit := e.WriteTo, c.git.holds(e.Path)
	switch e.Reread = nil; {
	case holdsObjects(e.Path):
		err = c.git.translate(e, note)
	case inGit && c.git.outdates(*e):
		return false, nil
	case e.Kind != tree.File:
	case inGit && e.Size <= mostGitFile:
		var text bytes.Buffer
		err = content(&text)
		e.WriteTo = tree.Text("", string(c.git.repoint(text.Bytes(), c.masker.Bytes(text.Bytes(), note)))).WriteTo
	default:
		e.WriteTo = func(w io.Writer) error {
			masking, head := c.masker.Writer(w, note), &head{}
			err := errors.Join(content(io.MultiWriter(masking, head)), masking.Close())
			if head.opaque() {
				note(unsearched)
			}
			return err
		}
	}
	e.Path, e.Target = string(c.masker.Bytes([]byte(e.Path), note)), string(c.masker.Bytes([]byte(e.Target), note))
	return true, err
}

// unsearched is counted for a file whose content cannot be seen.
var unsearched = &secret.StandIn{Kind: "file", Left: LeftUnsearched}

// A head keeps the first bytes that are written to it.
type head []byte

func (h *head) Write(p []byte) (int, error) {
	*h = append(*h, p[:min(len(p), 8-len(*h))]...)
	return len(p), nil
}

// opaque reports whether a file that starts so is compressed, a picture, or text in UTF-16.
func (h *head) opaque() bool {
	return slices.ContainsFunc([]string{
		"\x1f\x8b", "PK\x03\x04", "\x28\xb5\x2f\xfd", "\xfd7zXZ", "BZh91", "7z\xbc\xaf", "Rar!", "\x78\x01", "\x78\x9c", "\x78\xda", "PACK\x00", "PAR1",
		"%PDF-", "\x89PNG", "\xff\xd8\xff", "GIF8", "RIFF", "\xff\xfe", "\xfe\xff",
	}, func(magic string) bool { return bytes.HasPrefix(*h, []byte(magic)) })
}
