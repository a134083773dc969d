package tasks

import (
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/tree"
)

// maxDepth stops links that lead in a circle.
const maxDepth = 40

// inside returns where a path that a case names really is, which must be in top.
func inside(top, name string) (string, error) {
	resolved := tree.Real(name)
	if !tree.Within(resolved, tree.Real(top)) {
		return "", hint.With(fmt.Errorf("%s leads out of %s", shown(name), shown(top)), "put a copy in that folder, and name the copy")
	}
	return resolved, nil
}

// gather lists a file, or all in a folder, for a workspace in which it is to be called as. It follows the links that
// stay in top, and leaves out each real path that skip names.
func gather(top, name, as string, skip func(resolved string) bool) (entries []tree.Entry, _ error) {
	resolved, err := inside(top, name)
	if err != nil || skip(resolved) {
		return nil, err
	}
	info, err := os.Stat(resolved)
	switch {
	case err != nil:
		return nil, err
	case strings.Count(as, "/") > maxDepth:
		return nil, hint.With(fmt.Errorf("the links in %s lead in a circle", shown(resolved)), "put copies in their place")
	case info.Mode().IsRegular():
		return []tree.Entry{{Path: as, Mode: info.Mode().Perm() | 0o600, Size: info.Size(), WriteTo: func(w io.Writer) error {
			f, err := os.Open(resolved)
			if err != nil {
				return err
			}
			defer f.Close()
			_, err = io.Copy(w, f)
			return err
		}}}, nil
	case !info.IsDir():
		return nil, fmt.Errorf("%s is neither a file nor a folder", shown(name))
	}
	children, err := os.ReadDir(resolved)
	if err != nil {
		return nil, err
	}
	if as != "." {
		entries = []tree.Entry{{Path: as, Kind: tree.Dir, Mode: 0o755}}
	}
	for _, child := range children {
		more, err := gather(top, filepath.Join(resolved, child.Name()), path.Join(as, child.Name()), skip)
		if err != nil {
			return nil, err
		}
		entries = append(entries, more...)
	}
	return entries, nil
}
