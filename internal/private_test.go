package internal_test

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/ablate/ablate/internal/secret"
	"github.com/ablate/ablate/internal/testkit"
)

// madeUp matches what the tests plant, which is nobody's. Give a new credential "made-up" or "0123456789".
var madeUp = regexp.MustCompile(`made-?up|0123456789|Zx9Qw8Er7|^/(home|Users)/(dev|someone|me|alice|ann|al|bo|zo)$`)

// private returns the credentials in an issuer's form, the home folders and the given paths that the files below dir hold.
func private(t *testing.T, dir string, paths ...string) (found []string) {
	decoder, err := zstd.NewReader(nil)
	testkit.Must(t, err)
	defer decoder.Close()
	testkit.Must(t, filepath.WalkDir(dir, func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if slices.Contains([]string{".git", ".ablate", "node_modules", "dist"}, entry.Name()) && file != dir {
			return map[bool]error{true: fs.SkipDir}[entry.IsDir()]
		}
		if !entry.Type().IsRegular() {
			return nil
		}
		text, err := os.ReadFile(file)
		if err == nil && strings.HasSuffix(file, ".zst") && decoder.Reset(bytes.NewReader(text)) == nil {
			text, err = io.ReadAll(decoder)
		}
		binary := bytes.IndexByte(text, 0) >= 0 // in which a program's strings run together into paths
		secret.Find(text, func(f secret.Found) {
			if (f.Sure || f.Kind == secret.HostPath && !binary) && !f.Nobodys() && !madeUp.MatchString(f.Value) {
				found = append(found, file+": "+f.Value)
			}
		})
		for _, path := range paths {
			if bytes.Contains(text, []byte(path)) {
				found = append(found, file+": "+path)
			}
		}
		return err
	}))
	return slices.Compact(found)
}

// .ci/packages names the unpacked packages in ABLATE_TEST_SCAN.
func TestNothingPrivateIsInTheTreeOrThePackages(t *testing.T) {
	root, err := filepath.Abs("..")
	testkit.Must(t, err)
	dir, paths := root, []string(nil)
	if packages := os.Getenv("ABLATE_TEST_SCAN"); packages != "" {
		dir, paths = packages, []string{"\x00" + root + "/internal/", "/pkg/mod/github.com/"} // as in a build without -trimpath
	}
	for _, what := range private(t, dir, paths...) {
		t.Error(what)
	}
}

func TestTheScanFindsWhatIsPlanted(t *testing.T) {
	planted := map[string]string{"a": "ghp_" + strings.Repeat("q7W", 12), "b/c": "/home/" + "kowalska", "d": "/srv/checkout/"}
	if found := private(t, testkit.Files(t, planted), planted["d"]); len(found) != len(planted) {
		t.Errorf("it found %q", found)
	}
}
