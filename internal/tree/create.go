package tree

import (
	"errors"
	"os"
	"path/filepath"
)

// Create lays entries over a folder, which it makes if it is not there.
func Create(dir string, src Source) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	folder, err := Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(folder.Lay(src), folder.Close())
}

// WriteFile writes a file, and makes the folders above it.
func WriteFile(file string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	return os.WriteFile(file, data, 0o644)
}
