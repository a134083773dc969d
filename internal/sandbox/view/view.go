// Package view decides what a sandbox sees of the host: the system's programs and the user's toolchains, read-only,
// with everything private that lies among them covered.
package view

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/sandbox/supervisor"
	"github.com/ablate/ablate/internal/tree"
)

// A View is the read-only part of a sandbox's file system. Each path is the same inside as on the host.
type View struct {
	Mounts []supervisor.Mount // a parent before its children
	Links  map[string]string  // the host's symbolic links that lead to them
}

// system is what programs need to run. Of /etc it takes named parts only: the rest holds credentials and the
// machine's own agent settings.
var system = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store", "/gnu/store",
	"/etc/alternatives", "/etc/ld.so.cache", "/etc/ld-musl-*", "/etc/os-release", "/etc/protocols", "/etc/services",
	"/etc/mime.types", "/etc/fonts", "/etc/terminfo", "/etc/java*", "/etc/maven/m2.conf", "/etc/maven/logging", "/etc/php",
	"/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/ssl/openssl.cnf", "/etc/ca-certificates/extracted",
	"/etc/pki/tls/certs", "/etc/pki/tls/openssl.cnf", "/etc/pki/ca-trust", "/etc/crypto-policies",
}

// private lists, under the home folder, the user's agent settings and credentials.
var private = []string{
	".claude", ".claude.json", ".codex", ".gemini", ".agents", ".cursor", "CLAUDE.md", "AGENTS.md",
	".config", ".local/share/opencode", ".local/share/keyrings", ".local/state",
	".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".netrc", ".npmrc", ".pypirc", ".git-credentials",
	".cargo/credentials", ".cargo/credentials.toml",
}

// privateVariables name folders that take the place of those in private.
var privateVariables = []string{"CLAUDE_CONFIG_DIR", "CODEX_HOME", "XDG_CONFIG_HOME"}

// reserved folders are the sandbox's own.
var reserved = []string{"/proc", "/dev", "/sys", "/sandbox"}

// Find returns the view for the user whose environment getenv reads. The three lists are as in sandbox.Host.
func Find(getenv func(string) string, mounts, hidden, forbidden []string) (View, error) {
	f := newFinder(getenv, hidden, forbidden)
	for _, pattern := range system {
		matches, _ := filepath.Glob(pattern)
		for _, name := range matches {
			f.show(name)
		}
	}
	f.showToolchains(getenv)
	return f.with(mounts)
}

// Asked is Find for a sandbox that has a system and toolchains of its own.
func Asked(getenv func(string) string, mounts, hidden, forbidden []string) (View, error) {
	return newFinder(getenv, hidden, forbidden).with(mounts)
}

func newFinder(getenv func(string) string, hidden, forbidden []string) *finder {
	f := &finder{shown: map[string]bool{}, links: map[string]string{}, forbidden: realPaths(forbidden)}
	if home := realPaths([]string{getenv("HOME")}); len(home) > 0 {
		f.home = home[0]
		for _, name := range private {
			hidden = append(slices.Clip(hidden), filepath.Join(f.home, name))
		}
	}
	for _, name := range privateVariables {
		hidden = append(slices.Clip(hidden), getenv(name))
	}
	// After pip installs anything, this hook rewrites pyenv's own folder, and fails the install as that is read-only.
	hidden = append(slices.Clip(hidden), filepath.Join(cmp.Or(getenv("PYENV_ROOT"), f.home+"/.pyenv"), "pyenv.d/exec/pip-rehash.bash"))
	f.hidden = realPaths(hidden)
	return f
}

func (f *finder) with(mounts []string) (View, error) {
	for _, name := range mounts {
		resolved, err := filepath.EvalSymlinks(name)
		switch {
		case err != nil:
			return View{}, hint.With(fmt.Errorf("cannot mount %s: %w", name, err), "correct the path in sandbox.mounts")
		case resolved == "/" || resolved == "/tmp" || resolved == "/etc" || resolved == "/var" || within(resolved, reserved):
			return View{}, hint.With(fmt.Errorf("cannot mount %s: the sandbox has its own", name),
				"name in sandbox.mounts only the folders inside it that the agent needs")
		case within(resolved, f.forbidden) || slices.Contains(f.hidden, resolved):
			return View{}, hint.With(fmt.Errorf("cannot mount %s: agents must not see it", name),
				"move what the agent needs to a folder of its own, and name that in sandbox.mounts")
		}
		f.shown[f.resolve(name)] = true
	}
	return f.view(), nil
}

type finder struct {
	home              string
	hidden, forbidden []string        // real paths
	shown             map[string]bool // by real path: whether the user asked for it
	links             map[string]string
}

// resolve returns the real path of name, and notes the links on the way to it.
func (f *finder) resolve(name string) string {
	resolved, _ := tree.Resolve("/", name, func(name string) (string, bool) {
		target, err := os.Readlink("/" + name)
		if err == nil {
			f.links["/"+name] = target
		}
		return target, err == nil
	})
	return resolved
}

// show adds a path, unless it is missing or too wide to show unasked.
func (f *finder) show(name string) {
	if _, err := os.Stat(name); err != nil {
		return
	}
	if resolved := f.resolve(name); !f.shown[resolved] && !f.tooWide(resolved) && !within(resolved, f.forbidden) && !within(resolved, reserved) {
		f.shown[resolved] = false
	}
}

// tooWide reports whether a folder is one where people keep all sorts of things.
func (f *finder) tooWide(dir string) bool {
	shared := []string{"/", "/home", "/root", "/opt", "/tmp", "/var", "/var/tmp", "/etc", "/run", "/srv", "/mnt", "/media"}
	return slices.Contains(shared, dir) || filepath.Dir(dir) == "/home" || dir == filepath.Clean(os.TempDir()) ||
		slices.Contains(f.hidden, dir) ||
		f.home != "" && !within(dir, system) && (tree.Within(f.home, dir) || dir == f.home+"/.local" || dir == f.home+"/.local/share")
}

// view orders the mounts and covers, and drops those that change nothing.
func (f *finder) view() View {
	visible := map[string]bool{}
	for name := range f.shown {
		visible[name] = true
	}
	for _, name := range slices.Concat(f.hidden, f.forbidden) {
		if !slices.Contains(system, name) {
			visible[name] = false
		}
	}
	v := View{Links: map[string]string{}}
	placed := map[string]bool{}
	// shownAbove reports whether the nearest mount above name shows the host.
	shownAbove := func(name string) (shows bool) {
		for found := false; name != "/" && !found; {
			name = filepath.Dir(name)
			shows, found = placed[name]
		}
		return shows
	}
	for _, name := range slices.Sorted(maps.Keys(visible)) {
		info, err := os.Stat(name)
		if err != nil || shownAbove(name) == visible[name] {
			continue
		}
		placed[name] = visible[name]
		m := supervisor.Mount{To: name, IsFile: !info.IsDir()}
		if visible[name] {
			m.From, m.Optional = name, !f.shown[name]
		}
		v.Mounts = append(v.Mounts, m)
	}
	for name, target := range f.links {
		if !shownAbove(name) && !within(name, reserved) && name != "/tmp" && name != "/var/tmp" {
			v.Links[name] = target
		}
	}
	return v
}

func within(name string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return tree.Within(name, dir) })
}

// realPaths resolves the paths that exist, and drops the rest.
func realPaths(names []string) []string {
	var paths []string
	for _, name := range names {
		if resolved, err := filepath.EvalSymlinks(name); err == nil && filepath.IsAbs(resolved) && resolved != "/" {
			paths = append(paths, resolved)
		}
	}
	return paths
}
