// Package examples holds experiments to run and to copy.
package examples

import (
	"bytes"
	"embed"
	"io/fs"
	"os"
	"path/filepath"
)

//go:embed quickstart
var files embed.FS

// Quickstart holds the files of the quick start.
func Quickstart() fs.FS {
	shipped, _ := fs.Sub(files, "quickstart") // the name is valid
	return shipped
}

// IsQuickstart reports whether an experiment file is the quick start's, with every file around it just as it ships
// and no other. Only then is it known to run nothing untrusted.
func IsQuickstart(file string) bool {
	shipped, found := Quickstart(), os.DirFS(filepath.Dir(file))
	same := func(from, in fs.FS) bool {
		return fs.WalkDir(from, ".", func(name string, entry fs.DirEntry, err error) error {
			if err == nil && (name == ".ablate" || entry.Name() == ".DS_Store") {
				return map[bool]error{true: fs.SkipDir}[entry.IsDir()]
			}
			if err != nil || entry.IsDir() {
				return err
			}
			a, errA := fs.ReadFile(from, name)
			b, errB := fs.ReadFile(in, name)
			if errA != nil || errB != nil || !bytes.Equal(a, b) {
				return fs.ErrInvalid
			}
			return nil
		}) == nil
	}
	return filepath.Base(file) == "ablate.yaml" && same(shipped, found) && same(found, shipped)
}
