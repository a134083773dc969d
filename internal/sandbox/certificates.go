package sandbox

import (
	"encoding/pem"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/sandbox/view"
)

const insideCertificates = insideDir + "/certificates"

// copyCertificates makes a folder of those that the user's variables name, and returns the variables that name them in
// a container. A copy holds what links lead to, and no key that lies beside a certificate.
func copyCertificates(getenv func(string) string, dir string) (env []string, _ error) {
	write := func(from, to string) (bool, error) {
		text := certificatesIn(from)
		if text == nil {
			return false, nil
		}
		to = filepath.Join(dir, to)
		return true, errors.Join(os.MkdirAll(filepath.Dir(to), 0o755), os.WriteFile(to, text, 0o644),
			os.Chmod(dir, 0o755), os.Chmod(filepath.Dir(to), 0o755), os.Chmod(to, 0o644)) // whatever the umask
	}
	for _, name := range view.Trust {
		from := getenv(name)
		if !filepath.IsAbs(from) {
			continue
		}
		found, err := write(from, name)
		entries, _ := os.ReadDir(from) // of a file, none
		for _, e := range entries {
			wrote, failed := write(filepath.Join(from, e.Name()), filepath.Join(name, e.Name()))
			found, err = found || wrote, errors.Join(err, failed)
		}
		if err != nil {
			return nil, err
		}
		if found {
			env = append(env, name+"="+insideCertificates+"/"+name)
		}
	}
	return env, nil
}

func certificatesIn(file string) (text []byte) {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	rest, _ := os.ReadFile(file) // what the user cannot read, their own programs do not trust either
	for {
		var block *pem.Block
		if block, rest = pem.Decode(rest); block == nil {
			return text
		}
		if strings.HasSuffix(block.Type, "CERTIFICATE") {
			text = append(text, pem.EncodeToMemory(block)...)
		}
	}
}

// unlessSet returns the variables that others do not set.
func unlessSet(env, others []string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.ContainsFunc(others, func(other string) bool { return strings.HasPrefix(other, name+"=") })
	})
}
