package corpus

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/tree"
	"github.com/ablate/ablate/internal/tree/layer"
)

// builtin is made by the package's test, with -record.
//
//go:embed builtin
var builtin embed.FS

// runsFile holds the splits' run folders.
const runsFile = "runs.tar.zst"

// Unpack writes the built-in corpus into a folder that is new or empty.
func Unpack(dir string) error {
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		return hint.With(fmt.Errorf("%s holds other files", dir), "name a new or empty folder")
	}
	files, _ := fs.Sub(builtin, "builtin") // the name is valid
	if err := os.CopyFS(dir, files); err != nil {
		return err
	}
	runs := filepath.Join(dir, runsFile)
	return errors.Join(tree.Create(dir, layer.ReadMarked(runs)), os.Remove(runs))
}
