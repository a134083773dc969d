package evidence

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/ablate/ablate/internal/testkit"
)

func TestUnpackTakesOnlyAWholeTrial(t *testing.T) {
	record, err := NewRecorder(t.TempDir(), nil)
	testkit.Must(t, err)
	record.Text(AnswerFile, "42", false)
	made, err := record.Seal(Seal{Run: "run"})
	testkit.Must(t, err)
	var packed bytes.Buffer
	testkit.Must(t, errors.Join(made.AddGrade(Grade{Status: Passed}, nil), made.Pack(&packed)))
	got, err := Unpack(bytes.NewReader(packed.Bytes()), int64(packed.Len()), t.TempDir()+"/t")
	if testkit.Must(t, err); Hash(got.Seal, got.Grades, got.Digests()) != Hash(made.Seal, made.Grades, made.Digests()) {
		t.Errorf("%+v came back as %+v", made, got)
	}

	// edited returns the archive without some files, and with a further entry.
	edited := func(more *tar.Header, without ...string) []byte {
		var out bytes.Buffer
		from, to := tar.NewReader(bytes.NewReader(packed.Bytes())), tar.NewWriter(&out)
		for h, err := from.Next(); err == nil; h, err = from.Next() {
			if !slices.Contains(without, h.Name) {
				testkit.Must(t, to.WriteHeader(h))
				_, _ = io.Copy(to, from)
			}
		}
		if more != nil {
			testkit.Must(t, to.WriteHeader(more))
			_, _ = to.Write([]byte("43"))
		}
		return out.Bytes()
	}
	top := t.TempDir()
	for name, data := range map[string][]byte{
		"a path that leads out": edited(&tar.Header{Name: "../out", Size: 2}),
		"a whole path":          edited(&tar.Header{Name: top + "/out", Size: 2}),
		"a link":                edited(&tar.Header{Name: AnswerFile, Typeflag: tar.TypeSymlink, Linkname: made.Dir + "/" + AnswerFile}, AnswerFile),
		"a hard link":           edited(&tar.Header{Name: AnswerFile, Typeflag: tar.TypeLink, Linkname: sealFile}, AnswerFile),
		"a pipe":                edited(&tar.Header{Name: searchesFile, Typeflag: tar.TypeFifo}),
		"a file twice":          edited(&tar.Header{Name: gradesFile, Size: 2}),
		"a file beside":         edited(&tar.Header{Name: gradesFile + nextSuffix, Size: 2}),
		"another content":       edited(&tar.Header{Name: AnswerFile, Size: 2}, AnswerFile),
		"a vast size":           edited(&tar.Header{Name: AnswerFile, Size: 1 << 32}, AnswerFile),
		"a missing file":        edited(nil, AnswerFile),
		"no seal":               edited(nil, sealFile),
		"half of it":            packed.Bytes()[:600],
		"no archive":            bytes.Repeat([]byte("text"), 300),
	} {
		if _, err := Unpack(bytes.NewReader(data), int64(len(data)), filepath.Join(top, name)); !errors.Is(err, ErrDamaged) {
			t.Errorf("%s gives %v", name, err)
		}
	}
	if _, err := os.Lstat(top + "/out"); err == nil {
		t.Error("a file was written outside the folder")
	}
}
