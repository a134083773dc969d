package view

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// User is the name under which commands run.
const User = "agent"

// locators are the variables by which programs on the PATH find the rest of their installation, each with the
// place under the home folder that it stands for when unset. A fresh home folder would lose those.
var locators = []struct{ name, byDefault string }{
	{"GOROOT", ""}, {"JAVA_HOME", ""}, {"DOTNET_ROOT", ""}, {"VIRTUAL_ENV", ""}, {"CONDA_PREFIX", ""},
	{"RUSTUP_HOME", ".rustup"}, {"PYENV_ROOT", ".pyenv"}, {"RBENV_ROOT", ".rbenv"}, {"VOLTA_HOME", ".volta"},
	{"ASDF_DATA_DIR", ".asdf"}, {"MISE_DATA_DIR", ".local/share/mise"},
}

// Trust lists the variables that name certificates. Where a company inspects TLS, no allowed host can be reached without those.
var Trust = []string{"SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT", "GIT_SSL_CAINFO"}

// selectors choose among installed versions.
var selectors = []string{"PYENV_VERSION", "RBENV_VERSION", "RUSTUP_TOOLCHAIN"}

// Identity returns the variables that are the same on every machine.
func Identity() []string {
	return []string{
		"USER=" + User, "LOGNAME=" + User, "LANG=C.UTF-8", "TERM=dumb",
		// Without these git refuses to commit.
		"GIT_AUTHOR_NAME=" + User, "GIT_AUTHOR_EMAIL=" + User + "@sandbox.invalid",
		"GIT_COMMITTER_NAME=" + User, "GIT_COMMITTER_EMAIL=" + User + "@sandbox.invalid",
	}
}

// Environ returns the few variables that every command gets, but for HOME.
func Environ(getenv func(string) string) []string {
	env := append([]string{"PATH=" + strings.Join(searchPath(getenv), ":")}, Identity()...)
	if exists("/bin/bash") {
		env = append(env, "SHELL=/bin/bash")
	}
	for _, name := range selectors {
		if value := getenv(name); value != "" {
			env = append(env, name+"="+value)
		}
	}
	return append(env, located(getenv)...)
}

func located(getenv func(string) string) []string {
	var env []string
	add := func(name, dir string) {
		if filepath.IsAbs(dir) && exists(dir) {
			env = append(env, name+"="+dir)
		}
	}
	for _, l := range locators {
		dir := getenv(l.name)
		if dir == "" && l.byDefault != "" {
			dir = filepath.Join(getenv("HOME"), l.byDefault)
		}
		add(l.name, dir)
	}
	for _, name := range Trust {
		add(name, getenv(name))
	}
	return env
}

// searchPath returns the folders on the user's PATH that exist, then the system's.
func searchPath(getenv func(string) string) []string {
	var dirs []string
	for _, dir := range append(filepath.SplitList(getenv("PATH")), "/usr/local/bin", "/usr/bin", "/bin") {
		if dir = filepath.Clean(dir); filepath.IsAbs(dir) && exists(dir) && !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

func exists(name string) bool {
	_, err := os.Stat(name)
	return err == nil
}

// showToolchains shows each folder on the PATH, with the installations that it and its links belong to.
func (f *finder) showToolchains(getenv func(string) string) {
	for _, entry := range located(getenv) {
		_, dir, _ := strings.Cut(entry, "=")
		f.show(dir)
	}
	seen := map[string]bool{}
	for _, dir := range searchPath(getenv) {
		f.showPrograms(f.resolve(dir), seen)
	}
}

func (f *finder) showPrograms(dir string, seen map[string]bool) {
	if seen[dir] || within(dir, f.forbidden) {
		return
	}
	seen[dir] = true
	f.show(dir)
	f.show(installation(dir))
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		name := filepath.Join(dir, entry.Name())
		if entry.Type()&fs.ModeSymlink == 0 || !isProgram(name) {
			continue
		}
		target := f.resolve(name)
		if within(target, system) {
			continue
		}
		f.show(target)
		home := filepath.Dir(target)
		f.show(installation(home))
		if filepath.Base(home) == "bin" {
			f.showPrograms(home, seen) // such as a virtual environment, whose python is a link again
		}
	}
}

func isProgram(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

// installation returns the folder that holds all that the programs in dir need, or "" if none is recognised.
func installation(dir string) string {
	if i := strings.Index(dir+"/", "/node_modules/"); i >= 0 {
		return dir[:i] + "/node_modules"
	}
	parent := filepath.Dir(dir)
	has := func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return exists(filepath.Join(parent, name)) })
	}
	switch filepath.Base(dir) {
	case "shims": // a version manager, which may itself be a git checkout
		if has("versions", "installs") {
			return parent
		}
	case "bin", "sbin":
		if filepath.Base(parent) == ".local" { // pip's --user
			return filepath.Join(parent, "lib")
		}
		// A project's checkout may have bin and lib too, but is no toolchain. Homebrew's is both.
		if has("Cellar") || has("lib", "libexec", "pkg/tool", "pyvenv.cfg") && !has(".git") {
			return parent
		}
	}
	return ""
}
