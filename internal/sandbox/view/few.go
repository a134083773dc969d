package view

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/hint"
)

// Few are all the programs that a sandbox is to have, by their names on the PATH. One that is not there is left out.
type Few struct {
	Programs []string
	// Agent alone comes with its package, and with any interpreter that it is a script for.
	Agent string
}

// Only is Find for a sandbox with a shell and a few programs. Of the host's libraries it has those that they and self are linked to.
func Only(few Few, self string, getenv func(string) string, mounts, hidden, forbidden []string) (View, error) {
	f := newFinder(getenv, hidden, forbidden)
	find := func(name string) string { return lookPath(name, getenv) }
	programs := []string{"/bin/sh", "/usr/bin/env"}
	for _, name := range few.Programs {
		programs = append(programs, find(name), "/bin/"+name) // where scripts and SHELL have them
	}
	if agent := find(few.Agent); agent != "" {
		if target := f.resolve(agent); strings.Contains(target, "/node_modules/") {
			f.show(installation(filepath.Dir(target)))
		}
		programs = append(programs, agent, Interpreter(few.Agent, getenv))
	}
	programs = slices.DeleteFunc(programs, func(name string) bool { return !isProgram(name) })
	// It fails if any is a script or is static, and lists the others' all the same.
	linked, err := exec.Command(cmp.Or(find("ldd"), "ldd"), append(slices.Clip(programs), self)...).Output()
	if _, ran := errors.AsType[*exec.ExitError](err); err != nil && !ran {
		return View{}, hint.With(fmt.Errorf("cannot find the libraries of a stack's programs: %w", err), "install ldd, which comes with the C library")
	}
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

func lookPath(name string, getenv func(string) string) string {
	for _, dir := range searchPath(getenv) {
		if isProgram(filepath.Join(dir, name)) {
			return filepath.Join(dir, name)
		}
	}
	return ""
}

// Interpreter returns the path of the one that a program on the PATH is a script for, or "".
func Interpreter(program string, getenv func(string) string) string {
	file, err := os.Open(lookPath(program, getenv))
	if err != nil {
		return ""
	}
	defer file.Close()
	start := make([]byte, 256)
	n, _ := file.Read(start) // what cannot be read is no script
	m := regexp.MustCompile(`^#! *(?:\S*/env +(?:-\S+ +)*)?(\S+)`).FindStringSubmatch(string(start[:n]))
	switch {
	case m == nil:
		return ""
	case filepath.IsAbs(m[1]):
		return m[1]
	}
	return lookPath(m[1], getenv)
}
