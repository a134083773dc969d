package view

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Few are all the programs that a sandbox is to have, by their names on the PATH. One that is not there is left out.
type Few struct {
	Programs []string
	// Agent alone comes with its package, and with any interpreter that it is a script for.
	Agent string
}

// Only is Find for a sandbox with a shell and a few programs. Of the host's libraries it has those that they and self are linked to.
func Only(few Few, self string, getenv func(string) string, mounts, hidden, forbidden []string) (View, error) {
	f, dirs := newFinder(getenv, hidden, forbidden), searchPath(getenv)
	find := func(name string) string {
		if i := slices.IndexFunc(dirs, func(dir string) bool { return isProgram(filepath.Join(dir, name)) }); i >= 0 && name != "" {
			return filepath.Join(dirs[i], name)
		}
		return ""
	}
	programs := []string{"/bin/sh", "/usr/bin/env"}
	for _, name := range few.Programs {
		programs = append(programs, find(name), "/bin/"+name) // where scripts and SHELL have them
	}
	if agent := find(few.Agent); agent != "" {
		if target := f.resolve(agent); strings.Contains(target, "/node_modules/") {
			f.show(installation(filepath.Dir(target)))
		}
		programs = append(programs, agent, find(interpreter(agent)))
	}
	programs = slices.DeleteFunc(programs, func(name string) bool { return !isProgram(name) })
	// It fails if any is a script or is static, and lists the others' all the same.
	linked, _ := exec.Command("ldd", append(slices.Clip(programs), self)...).Output()
	for _, library := range regexp.MustCompile(`(?m)(/\S+) \(0x`).FindAllSubmatch(linked, -1) {
		programs = append(programs, string(library[1]))
	}
	for _, pattern := range system {
		if matches, _ := filepath.Glob(pattern); strings.HasPrefix(pattern, "/etc/") {
			programs = append(programs, matches...)
		}
	}
	for _, name := range append(programs, "/usr/lib/locale", "/usr/share/zoneinfo") {
		f.show(name)
	}
	return f.with(mounts)
}

// interpreter names the one that a script asks for, or returns "".
func interpreter(program string) string {
	file, err := os.Open(program)
	if err != nil {
		return ""
	}
	defer file.Close()
	start := make([]byte, 256)
	n, _ := file.Read(start) // what cannot be read is no script
	if m := regexp.MustCompile(`^#! *(?:\S*/env +(?:-\S+ +)*)?(\S+)`).FindSubmatch(start[:n]); m != nil {
		return filepath.Base(string(m[1]))
	}
	return ""
}
