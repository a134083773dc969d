package tree

import (
	"os"
	"path/filepath"
	"strings"
)

// Within reports whether the slash-separated path name is dir or lies below it.
func Within(name, dir string) bool {
	rest, ok := strings.CutPrefix(name, strings.TrimSuffix(dir, "/"))
	return ok && (rest == "" || rest[0] == '/')
}

// Real returns a path of this machine as an absolute one without links, in as much of it as exists.
func Real(name string) string {
	if abs, err := filepath.Abs(name); err == nil {
		name = abs
	}
	if resolved, err := filepath.EvalSymlinks(name); err == nil {
		return resolved
	} else if dir := filepath.Dir(name); dir != name {
		return filepath.Join(Real(dir), filepath.Base(name))
	}
	return name
}

// Relative returns the way from a folder to a path, once the links in both are resolved.
func Relative(dir, name string) string {
	rel, _ := filepath.Rel(Real(dir), Real(name)) // both are absolute
	return rel
}

// Exists reports whether a path leads to anything.
func Exists(name string) bool {
	_, err := os.Stat(name)
	return err == nil
}

// IsDir reports whether a path leads to a folder.
func IsDir(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.IsDir()
}
