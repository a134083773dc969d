package layer

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ablate/ablate/internal/testkit"
	"github.com/ablate/ablate/internal/tree"
)

func stored(t testing.TB, name string, entries ...tree.Entry) []byte {
	var data bytes.Buffer
	testkit.Must(t, Write(&data, name, tree.Of(entries...), nil))
	return data.Bytes()
}

func TestALayerPastALimitIsNeitherWrittenNorRead(t *testing.T) {
	defer func(usual int) { maxEntries = usual }(maxEntries)
	maxEntries = 2
	for paths, fits := range map[string]bool{"a b": true, "a b c": false, strings.Repeat("a/", maxDepth) + "b": true, strings.Repeat("a/", maxDepth+1) + "b": false} {
		var data bytes.Buffer
		var entries []tree.Entry
		archive, file := tar.NewWriter(&data), filepath.Join(t.TempDir(), "l.tar")
		for name := range strings.FieldsSeq(paths) {
			entries = append(entries, tree.Text(name, ""))
			testkit.Must(t, archive.WriteHeader(&tar.Header{Name: name}))
		}
		testkit.Must(t, errors.Join(archive.Close(), os.WriteFile(file, data.Bytes(), 0o600)))
		for _, err := range []error{Write(io.Discard, file, tree.Of(entries...), nil), tree.Index{}.Add(ReadMarked(file))} {
			if fits && err != nil || !fits && !errors.Is(err, tree.ErrTooLarge) {
				t.Errorf("%.20s: %v", paths, err)
			}
		}
	}
}

// A file that is read without an error has the size that it says, and the same content when it is read again.
func FuzzRead(f *testing.F) {
	names := map[bool]string{false: "l.tar", true: "l.tar.zst"}
	for compressed, name := range names {
		f.Add(stored(f, name, tree.Text("a/b", "text"), tree.Entry{Path: "c", Kind: tree.Link, Target: "a"}, tree.Entry{Path: "d", Kind: tree.Gone}), compressed)
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, data []byte, compressed bool) {
		file := filepath.Join(dir, names[compressed])
		testkit.Must(t, os.WriteFile(file, data, 0o600))
		for e, err := range ReadMarked(file) {
			var first, again bytes.Buffer
			if err != nil || e.Kind != tree.File || e.Size > 1<<20 || e.WriteTo(&first) != nil {
				continue
			}
			if int64(first.Len()) != e.Size || e.Reread != nil && (e.Reread(&again) != nil || again.String() != first.String()) {
				t.Errorf("%s has %d bytes, and is read as %q and %q", e.Path, e.Size, &first, &again)
			}
		}
	})
}
