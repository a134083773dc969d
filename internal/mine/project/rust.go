package project

import (
	"strings"

	"github.com/ablate/ablate/internal/experiment"
)

var rust = language{
	name: "Rust", manifests: []string{"Cargo.toml"}, extensions: []string{".rs"},
	// A tests.rs is a module, which only runs if the source names it.
	tests: []string{testFolders, "**/tests.rs", "**/*.snap"},
	inFix: func(test, added string) bool {
		return strings.Contains(test, " Doc-tests ") || strings.Contains(test, " src/") && (strings.Contains(added, "mod tests;") ||
			strings.Contains(added, "fn "+test[strings.LastIndexAny(test, " :")+1:]+"("))
	},
	harness:   []string{"**/Cargo.{toml,lock}", "**/.cargo", "**/rust-toolchain{,.toml}", "**/target"},
	workspace: isCargoWorkspace,
	test: func(f Files) string {
		if isCargoWorkspace(f) {
			return "cargo test --workspace"
		}
		return "cargo test"
	},
	setup: func(_, _ Files, _ string) experiment.Setup {
		// Cargo reads no manifest without its targets. What stand-ins for those do not let it fetch is fetched later.
		return experiment.Setup{
			Inputs: []string{"**/Cargo.{toml,lock}", "**/.cargo", "rust-toolchain{,.toml}"},
			Run: lines(
				`cp -R . /tmp/manifests && cd /tmp/manifests || exit`,
				`find . -name Cargo.toml -exec sh -c 'mkdir -p "${1%/*}/src" && touch "${1%/*}/src/lib.rs"' sh {} \;`,
				`cargo fetch || true`,
			),
			Then: `cargo fetch && mkdir -p ~/.cargo && echo 'net.offline = true' >>~/.cargo/config.toml`,
		}
	},
}

func isCargoWorkspace(f Files) bool {
	return strings.Contains("\n"+f.Read("Cargo.toml"), "\n[workspace")
}
