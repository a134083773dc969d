// Package layer stores a tree, or the changes to one, as a tar file that holds no known secret.
// A name that ends in .zst means Zstandard compression.
package layer

import (
	"archive/tar"
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/ablate/ablate/internal/secret"
	"github.com/ablate/ablate/internal/tree"
)

const (
	// A removal is an empty file named as in a container image's layer. The record tells it from a real file so named.
	gonePrefix = ".wh."
	goneRecord = "ABLATE.gone"
	// secretsRecord names the variables whose values were replaced in an entry, and which reading puts back.
	secretsRecord = "ABLATE.secrets"

	// maxDepth leaves room for a whole tree below a folder of another.
	maxDepth = 2 * tree.MaxDepth
)

// maxEntries bounds what a reader must index: a few compressed bytes can stand for an entry. Tests lower it.
var maxEntries = 5_000_000

// fits refuses the nth entry of a layer if it passes a limit. Writing asks too, so that nothing is stored that cannot be read.
func fits(n int, name string) error {
	switch {
	case n > maxEntries:
		return fmt.Errorf("%w: a layer may have %d paths at most", tree.ErrTooLarge, maxEntries)
	case strings.Count(strings.TrimSuffix(name, "/"), "/") > maxDepth:
		return fmt.Errorf("%w: folders nest deeper than %d", tree.ErrTooLarge, maxDepth)
	}
	return nil
}

// An encoder's tables take longer to allocate than a small layer takes to compress.
var encoders = sync.Pool{New: func() any {
	encoder, _ := zstd.NewWriter(nil, // fails only on bad options
		zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20))
	return encoder
}}

// Write writes src to w as the layer file called name. It reads each file twice if there are secrets to seek.
func Write(w io.Writer, name string, src tree.Source, secrets *secret.Set) error {
	buffered := bufio.NewWriter(w)
	w, finish := io.Writer(buffered), func() error { return nil }
	if strings.HasSuffix(name, ".zst") {
		encoder := encoders.Get().(*zstd.Encoder)
		defer encoders.Put(encoder)
		encoder.Reset(buffered)
		w, finish = encoder, encoder.Close
	}
	archive, n := tar.NewWriter(w), 0
	for e, err := range src {
		if n++; err == nil {
			err = fits(n, e.Path)
		}
		if err != nil {
			return err
		}
		if err := writeEntry(archive, e, secrets); err != nil {
			return fmt.Errorf("storing %s: %w", e.Path, err)
		}
	}
	return errors.Join(archive.Close(), finish(), buffered.Flush())
}

func writeEntry(archive *tar.Writer, e tree.Entry, secrets *secret.Set) error {
	h := &tar.Header{
		Format: tar.FormatPAX, Typeflag: tar.TypeReg, Mode: int64(e.Mode), ModTime: e.ModTime,
		Name: secrets.Text(e.Path), Linkname: secrets.Text(e.Target), PAXRecords: map[string]string{},
	}
	here := secrets.Fork() // to learn which secrets this one entry holds
	here.Text(e.Path + "\x00" + e.Target)
	switch e.Kind {
	case tree.Dir:
		h.Typeflag, h.Name = tar.TypeDir, h.Name+"/"
	case tree.Link:
		h.Typeflag = tar.TypeSymlink
	case tree.Gone:
		h.Name = path.Join(path.Dir(h.Name), gonePrefix+path.Base(h.Name))
		h.PAXRecords[goneRecord] = "1"
	case tree.File:
		h.Size = e.Size
		if !secrets.Empty() {
			// Markers change the size, which stands before the content, and some content can be read only once.
			var redacted spool
			defer redacted.close()
			if err := through(here.Writer(&redacted), e.WriteTo); err != nil {
				return err
			}
			h.Size, e.WriteTo = redacted.size, redacted.writeTo
			secrets.Include(here)
		}
	}
	if names := append(here.Restorable(), e.Marked...); len(names) > 0 {
		h.PAXRecords[secretsRecord] = strings.Join(names, ",")
	}
	if err := archive.WriteHeader(h); err != nil || e.Kind != tree.File {
		return err
	}
	return e.WriteTo(archive)
}

func through(filter io.WriteCloser, write func(io.Writer) error) error {
	return errors.Join(write(filter), filter.Close())
}

// Read yields the entries of a layer file, with the values of variables put back from secrets.
func Read(file string, secrets *secret.Set) tree.Source { return source(file, secrets, false) }

// ReadMarked yields the entries of a layer file as they are stored, with markers in place of those values.
func ReadMarked(file string) tree.Source { return source(file, nil, true) }

func source(file string, secrets *secret.Set, marked bool) tree.Source {
	return func(yield func(tree.Entry, error) bool) {
		if err := read(file, secrets, marked, yield); err != nil {
			yield(tree.Entry{}, fmt.Errorf("reading %s: %w", file, err))
		}
	}
}

func read(file string, secrets *secret.Set, marked bool, yield func(tree.Entry, error) bool) error {
	f, err := os.Open(file)
	if err != nil {
		return err
	}
	defer f.Close()
	var r io.Reader = bufio.NewReader(f)
	var offset counter
	compressed := strings.HasSuffix(file, ".zst")
	if !compressed {
		r = io.TeeReader(r, &offset)
	} else {
		decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(8<<20))
		if err != nil {
			return err
		}
		defer decoder.Close()
		r = decoder
	}
	archive, buffer := tar.NewReader(r), make([]byte, 32<<10)
	for n := 1; ; n++ {
		h, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := fits(n, h.Name); err != nil {
			return err
		}
		e, err := readEntry(h, secrets, marked, func(w io.Writer) error {
			_, err := io.CopyBuffer(w, archive, buffer)
			return err
		})
		if e.Kind == tree.File && !compressed && h.PAXRecords[secretsRecord] == "" {
			e.Reread = section(file, int64(offset), h.Size)
		}
		if err != nil || !yield(e, nil) {
			return err
		}
	}
}

// section returns a function that writes a part of a file.
func section(file string, offset, size int64) func(io.Writer) error {
	return func(w io.Writer) error {
		f, err := os.Open(file)
		if err != nil {
			return err
		}
		defer f.Close()
		_, err = io.CopyN(w, io.NewSectionReader(f, offset, size), size)
		return err
	}
}

func readEntry(h *tar.Header, secrets *secret.Set, marked bool, content func(io.Writer) error) (e tree.Entry, err error) {
	names := strings.FieldsFunc(h.PAXRecords[secretsRecord], func(r rune) bool { return r == ',' })
	if marked {
		e.Marked, names = names, nil
	}
	e.Mode = fs.FileMode(h.Mode).Perm()
	if e.Path, err = secrets.Restore(strings.TrimSuffix(h.Name, "/"), names); err != nil {
		return e, err
	}
	switch {
	case h.PAXRecords[goneRecord] != "":
		e.Kind, e.Path = tree.Gone, path.Join(path.Dir(e.Path), strings.TrimPrefix(path.Base(e.Path), gonePrefix))
	case h.Typeflag == tar.TypeDir:
		e.Kind = tree.Dir
	case h.Typeflag == tar.TypeSymlink:
		e.Kind = tree.Link
		e.Target, err = secrets.Restore(h.Linkname, names)
	case h.Typeflag == tar.TypeReg:
		e.Size = h.Size
		if !h.ModTime.Equal(time.Unix(0, 0)) { // as tar stores the zero time
			e.ModTime = h.ModTime
		}
		e.WriteTo = func(w io.Writer) error {
			restorer, err := secrets.Restorer(w, names)
			if err != nil {
				return err
			}
			return through(restorer, content)
		}
	default:
		err = fmt.Errorf("%s is not a file, a folder or a link", h.Name)
	}
	return e, err
}

type counter int64

func (c *counter) Write(p []byte) (int, error) {
	*c += counter(len(p))
	return len(p), nil
}
