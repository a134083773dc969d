package project

import (
	"cmp"
	"regexp"
	"strings"
)

// An image is a language's official one, which has git and a compiler, at the version that some file of the project names.
type image struct {
	name, usual string
	pins        [][2]string // a file, and the pattern that finds the version in it
}

var images = map[string]image{
	"Go":     {"golang", "1", [][2]string{{"go.mod", `(?m)^toolchain go(\d+\.\d+)`}, {"go.mod", `(?m)^go (\d+\.\d+)`}}},
	"Node":   {"node", "lts", [][2]string{{".nvmrc", `^v?(\d+)`}, {".node-version", `^v?(\d+)`}}},
	"Python": {"python", "3", [][2]string{{".python-version", `^(\d+\.\d+)`}}},
	"Rust":   {"rust", "1", [][2]string{{"rust-toolchain.toml", `channel\s*=\s*"(\d+\.\d+)`}, {"rust-toolchain", `^(\d+\.\d+)`}}},
}

// Image names a container image in which the project can be built, or is "".
func (p Project) Image(files Files) string {
	i, known := images[p.Language()]
	if !known {
		return ""
	}
	var version string
	for _, pin := range i.pins {
		if m := regexp.MustCompile(pin[1]).FindStringSubmatch(strings.TrimSpace(files.in(p.Dir).Read(pin[0]))); m != nil {
			version = cmp.Or(version, m[1])
		}
	}
	return i.name + ":" + cmp.Or(version, i.usual)
}
