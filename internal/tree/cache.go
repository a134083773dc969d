package tree

import (
	"slices"
	"strings"
)

// IsCacheName reports whether a folder's name is that of one that tools fill as they run.
func IsCacheName(folder string) bool {
	return strings.Contains(folder, "cache") && strings.ContainsAny(folder[:1], "._")
}

// IsCache reports whether a path is, or lies in, a cache or a folder of installed dependencies.
func IsCache(name string) bool {
	return slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool { return IsCacheName(part) || part == "node_modules" || part == ".venv" })
}
