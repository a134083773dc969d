package sandbox

import (
	"context"
	"path"
	"slices"
	"strings"
)

// caches are the variables by which images send tools to write outside the home folder. Each has the folder below it in
// which an image may hold dependencies, or "" if it never does.
var caches = map[string]string{
	"GOPATH": "pkg/mod", "GOMODCACHE": ".", "GOCACHE": "", "GOBIN": "", "CARGO_HOME": "registry", "CARGO_TARGET_DIR": "",
	"NPM_CONFIG_CACHE": "", "npm_config_cache": "", "PIP_CACHE_DIR": "", "UV_CACHE_DIR": "", "XDG_CACHE_HOME": "",
}

// unsetCaches has tools use their usual places in the home folder, since the image's cannot be written. One that holds
// dependencies stays, as Go and Cargo can build from that.
func (c *containers) unsetCaches(ctx context.Context) {
	c.env = slices.DeleteFunc(c.env, func(entry string) bool {
		name, dir, _ := strings.Cut(entry, "=")
		below, isCache := caches[name]
		if !isCache || slices.Contains(c.spec.Env, entry) {
			return false
		}
		if below != "" {
			for range c.Files(ctx, path.Join(dir, below)) {
				return false
			}
		}
		return true
	})
}
