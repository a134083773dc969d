// Package builds fetches agents' programs for Linux into a cache, from which each container mounts them.
package builds

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/agent"
	"github.com/ablate/ablate/internal/capped"
	"github.com/ablate/ablate/internal/hint"
)

// InImage stands for the version of an agent that the image brings itself.
const InImage = "image"

// A Request names some agents, each with its version or "" for the tested one.
type Request struct {
	Agents       map[string]string
	Architecture string // as Go names it
	Getenv       func(string) string
	Note         func(string)
}

// Fetch returns a folder whose bin has their programs, or "" if none needs any. Only the first call for some agents and
// versions reaches the registry.
func Fetch(ctx context.Context, r Request) (string, error) {
	cpu := strings.Replace(r.Architecture, "amd64", "x64", 1)
	var packages []string
	programs := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(r.Agents)) {
		adapter, err := agent.Lookup(name)
		if err != nil {
			return "", err
		}
		if build := adapter.Linux; build.Package != "" && r.Agents[name] != InImage {
			fill := strings.NewReplacer("{cpu}", cpu, "{version}", cmp.Or(r.Agents[name], adapter.Tested))
			packages = append(packages, name+"@npm:"+fill.Replace(build.Package))
			for program, pattern := range build.Programs {
				programs[program] = filepath.Join("node_modules", name, pattern)
			}
		}
	}
	if packages == nil {
		return "", nil
	}
	cache := filepath.Join(cmp.Or(r.Getenv("XDG_CACHE_HOME"), filepath.Join(r.Getenv("HOME"), ".cache")), "ablate", "agents")
	dir, err := filepath.Abs(filepath.Join(cache, fmt.Sprintf("linux-%s-%.8x", cpu, sha256.Sum256(fmt.Append(nil, packages, programs)))))
	if _, missing := os.Stat(dir); err != nil || missing == nil {
		return dir, err
	}
	r.Note(fmt.Sprintf("fetching %s for Linux, once, into %s", strings.Join(packages, " and "), dir))
	return dir, hint.With(install(ctx, dir, cpu, packages, programs),
		"it takes npm and its registry; sandbox.agents gives an agent another version, or with %s the image's own", InImage)
}

// install makes the folder whole or not at all. It runs none of the packages' scripts.
func install(ctx context.Context, dir, cpu string, packages []string, programs map[string]string) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return err
	}
	draft, err := os.MkdirTemp(filepath.Dir(dir), "unfinished-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(draft)
	// --force lets npm take a package that is for another system than its own.
	npm := exec.CommandContext(ctx, "npm", append([]string{
		"install", "--prefix", draft, "--os", "linux", "--cpu", cpu, "--force", "--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier", "--loglevel", "error", "--umask", "022", "--",
	}, packages...)...)
	output := capped.NewBuffer(1<<10, 0, nil)
	npm.Dir, npm.Stdout, npm.Stderr = draft, output, output
	if err := npm.Run(); err != nil {
		return cmp.Or(ctx.Err(), fmt.Errorf("fetching %s: %w\n%s", strings.Join(packages, " and "), err, strings.TrimSpace(output.Text())))
	}
	err = os.Mkdir(filepath.Join(draft, "bin"), 0o755)
	for program, pattern := range programs {
		found, _ := fs.Glob(os.DirFS(draft), pattern) // the pattern is valid
		if len(found) != 1 {
			return fmt.Errorf("that version has its %s elsewhere than at %s", program, pattern)
		}
		err = errors.Join(err, os.Chmod(filepath.Join(draft, found[0]), 0o755), os.Symlink("../"+found[0], filepath.Join(draft, "bin", program)))
	}
	// The containers' user may be another.
	if err = errors.Join(err, filepath.WalkDir(draft, share)); err != nil {
		return err
	}
	if err = os.Rename(draft, dir); errors.Is(err, os.ErrExist) { // another ablate was quicker
		return nil
	}
	return err
}

func share(name string, entry fs.DirEntry, err error) error {
	if err != nil || entry.Type()&fs.ModeSymlink != 0 {
		return err
	}
	info, err := entry.Info()
	if err != nil {
		return err
	}
	owners := info.Mode() & 0o500
	return os.Chmod(name, info.Mode()|owners>>3|owners>>6)
}
