package evidence

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// unlisted are the files of a trial that its seal does not list.
var unlisted = []string{sealFile, gradesFile, searchesFile, TrialSignatureFile}

// Pack writes the trial as a tar file.
func (t *Trial) Pack(w io.Writer) error {
	archive := tar.NewWriter(w)
	for _, name := range slices.Concat(unlisted, slices.Sorted(maps.Keys(t.Files))) {
		f, err := openPlain(filepath.Join(t.Dir, filepath.Base(name)))
		if errors.Is(err, fs.ErrNotExist) && t.Files[name] == "" {
			continue
		} else if err != nil {
			return err
		}
		if err = archive.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: f.left}); err == nil {
			_, err = io.Copy(archive, f)
		}
		if f.Close(); err != nil {
			return err
		}
	}
	return archive.Close()
}

const mostPacked = 64

// Unpack reads what Pack wrote into a new folder. It may come from anyone, so nothing is taken but the plain files of a
// whole trial, and no more bytes than most. On an error the caller removes the folder.
func Unpack(r io.Reader, most int64, dir string) (*Trial, error) {
	if err := errors.Join(os.MkdirAll(filepath.Dir(dir), 0o755), os.Mkdir(dir, 0o755)); err != nil {
		return nil, err
	}
	damaged := func(format string, args ...any) error {
		return fmt.Errorf("%w: %s", ErrDamaged, fmt.Sprintf(format, args...))
	}
	var names []string
	plain := regexp.MustCompile(`^[a-z][a-z0-9_.-]{0,63}$`)
	for archive := tar.NewReader(r); ; {
		h, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, damaged("%v", err)
		}
		switch most -= h.Size; {
		case h.Typeflag != tar.TypeReg || !plain.MatchString(h.Name) || slices.Contains(names, h.Name):
			return nil, damaged("it holds %.100q, which is no file of a trial", h.Name)
		case most < 0 || len(names) == mostPacked:
			return nil, damaged("it is too large")
		}
		names = append(names, h.Name)
		f, err := os.OpenFile(filepath.Join(dir, h.Name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
		if err != nil {
			return nil, err
		}
		_, err = io.Copy(f, archive)
		if err = errors.Join(err, f.Close()); errors.Is(err, io.ErrUnexpectedEOF) {
			return nil, damaged("it is cut short")
		} else if err != nil {
			return nil, err
		}
	}
	t, err := OpenTrial(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, damaged("it has no seal")
	} else if err != nil {
		return nil, err
	}
	for _, name := range slices.Concat(names, slices.Collect(maps.Keys(t.Files))) {
		if (t.Files[name] == "") != slices.Contains(unlisted, name) || !slices.Contains(names, name) {
			return nil, damaged("its seal and its files differ in %.100q", name)
		}
	}
	return t, t.Verify()
}

// Digest returns the SHA-256 by which a layer is named, or "" if that is not a layer's name.
func (l Layer) Digest() string {
	sum, ending, _ := strings.Cut(string(l), ".")
	if len(sum) != 64 || strings.Trim(sum, "0123456789abcdef") != "" || "."+ending != Plain && "."+ending != Compressed {
		return ""
	}
	return sum
}

// Open opens a layer's file.
func (s Store) Open(l Layer) (*os.File, error) { return os.Open(s.file(l)) }

// Take stores a layer that comes from elsewhere. write has to fail unless it has written just that.
func (s Store) Take(l Layer, write func(io.Writer) error) error {
	_, err := s.add(strings.TrimPrefix(string(l), l.Digest()), write)
	return err
}
