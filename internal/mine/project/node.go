package project

import (
	"cmp"
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/experiment"
)

var node = language{
	name: "Node", manifests: []string{"package.json"},
	extensions: []string{".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".vue", ".svelte"},
	harness: []string{
		"**/{node_modules,package.json,package-lock.json,pnpm-lock.yaml,pnpm-workspace.yaml,yarn.lock,.npmrc,.yarnrc*,.pnpmfile.*}",
		"**/{vite.config,vitest,jest,ava.config,babel.config,setupTests}.*", "**/{.mocharc,.babelrc,.taprc}*",
	},
	workspace: func(f Files) bool { return f.has("pnpm-workspace.yaml") || readPackage(f, ".").Workspaces != nil },
	test:      nodeTest,
	setup:     nodeSetup,
}

type packageFile struct {
	PackageManager                string
	Workspaces                    any
	Scripts                       map[string]string
	Dependencies, DevDependencies map[string]string
}

func readPackage(f Files, dir string) (p packageFile) {
	_ = json.Unmarshal([]byte(strings.TrimPrefix(f.Read(path.Join(dir, "package.json")), "\uFEFF")), &p) // the installer will say what is wrong
	return p
}

// manager returns the package manager and its version, as npm takes one.
func manager(f Files) (name, version string) {
	name, version, _ = strings.Cut(readPackage(f, ".").PackageManager, "@")
	version, _, _ = strings.Cut(version, "+")
	switch {
	case name == "pnpm" || name == "yarn":
		return name, version
	case f.has("pnpm-lock.yaml"):
		format := regexp.MustCompile(`lockfileVersion: '?(\d+)|$`).FindStringSubmatch(f.Read("pnpm-lock.yaml"))[1]
		return "pnpm", cmp.Or(map[string]string{"5": "7", "6": "8"}[format], "10")
	case f.has("pnpm-workspace.yaml"):
		return "pnpm", "10"
	case strings.Contains(f.Read("yarn.lock"), "\n__metadata:"):
		return "yarn", "4"
	case f.has("yarn.lock"):
		return "yarn", "1"
	}
	return "npm", ""
}

func nodeTest(f Files) string {
	root := readPackage(f, ".")
	if line := root.runner(); line != "" {
		return line
	}
	var parts []string
	for _, name := range f.Names {
		if dir := path.Dir(name); path.Base(name) == "package.json" && dir != "." && !vendored(name) && !experiment.MatchesPath(name, testFiles) {
			if line := readPackage(f, dir).runner(); line != "" {
				parts = append(parts, "(cd "+quote(dir)+" && "+line+")")
			}
		}
	}
	if parts != nil {
		return lines(parts...)
	}
	if script := root.Scripts["test"]; script != "" && !strings.Contains(script, "no test specified") {
		name, _ := manager(f)
		return name + " test"
	}
	for _, line := range []string{"vitest run", "jest", "mocha"} {
		if root.DevDependencies[strings.Fields(line)[0]] != "" {
			return line
		}
	}
	if len(f.matching("**/*.test.{js,mjs,cjs}", "test/*.{js,mjs,cjs}")) > 0 {
		return "node --test"
	}
	return ""
}

// runner returns the part of a package's scripts that runs its tests, after any that builds them. The linting and the
// checks of types that a test script often has too are left out.
func (p packageFile) runner() string {
	names := []string{"test", "test:unit"}
	for _, name := range slices.Sorted(maps.Keys(p.Scripts)) {
		if strings.HasPrefix(name, "test") && !regexp.MustCompile(`watch|e2e|browser|ui\b|debug|update|types|dts`).MatchString(name) {
			names = append(names, name)
		}
	}
	builds := regexp.MustCompile(`^(?:(?:npm|pnpm|yarn) (?:run )?(?:build|compile)|tsc(?: (?:-b|-p|--build|--project)(?: \S+)?)?)$`)
	for _, name := range names {
		var parts []string
		for _, c := range calls(lines(p.Scripts["pre"+name], p.Scripts[name])) {
			if r, _ := c.runner(); r != nil && r.node {
				return strings.Join(append(parts, regexp.MustCompile(` --(?:coverage|watch|ui)(?:=true)?( |$)`).ReplaceAllString(c.text, "$1")), " && ")
			} else if builds.MatchString(c.text) {
				parts = append(parts, c.text)
			}
		}
	}
	return ""
}

func nodeSetup(f, _ Files, _ string) experiment.Setup {
	p := readPackage(f, ".")
	name, version := manager(f)
	if len(p.Dependencies)+len(p.DevDependencies) == 0 && p.Workspaces == nil && name == "npm" {
		return experiment.Setup{}
	}
	s := experiment.Setup{Inputs: []string{
		"**/{package.json,.npmrc}", "patches",
		"{package-lock.json,npm-shrinkwrap.json,pnpm-lock.yaml,pnpm-workspace.yaml,.pnpmfile.*,yarn.lock,.yarnrc*,.yarn}",
	}}
	// The project's own install scripts need its sources, so scripts run apart, and may fail.
	const quiet, own = " --no-audit --no-fund --loglevel=error", "export PATH=~/.local/bin:$PATH CI=true"
	get := func(pkg string) string {
		return "npm install --global" + quiet + " " + quote(pkg+"@"+version) + " || exit"
	}
	switch {
	case name == "pnpm":
		s.Run = lines(get("pnpm"), own, `export npm_config_store_dir=~/.store npm_config_package_import_method=hardlink`,
			"pnpm install --frozen-lockfile --ignore-scripts --reporter=append-only || pnpm install --no-frozen-lockfile --ignore-scripts --reporter=append-only || exit",
			"pnpm rebuild --recursive --pending --reporter=silent")
	case name == "yarn" && strings.HasPrefix(version+".", "1."):
		// Its lock file names Yarn's mirror of the registry, to which setup has no way.
		s.Run = lines(get("yarn"), own, `export YARN_REGISTRY=$npm_config_registry`, `touch yarn.lock && cp yarn.lock /tmp/yarn.lock`,
			`sed -E "s#https://[^/]*yarnpkg[^/]*/#${npm_config_registry%/}/#" /tmp/yarn.lock >yarn.lock`,
			"yarn install --pure-lockfile --ignore-scripts --ignore-engines --non-interactive || exit", "cp /tmp/yarn.lock yarn.lock; npm rebuild"+quiet)
	case name == "yarn":
		s.Run = lines(get("@yarnpkg/cli-dist"), own, `printf 'nodeLinker: node-modules\nenableTelemetry: false\n' >~/.yarnrc.yml`,
			`export YARN_NODE_LINKER=node-modules YARN_HTTPS_PROXY=$HTTPS_PROXY YARN_HTTP_PROXY=$HTTP_PROXY YARN_ENABLE_IMMUTABLE_INSTALLS=false`,
			"yarn install --mode=skip-build || exit", "yarn rebuild")
	case f.has("package-lock.json") || f.has("npm-shrinkwrap.json"):
		s.Run = lines("npm ci --ignore-scripts"+quiet+" || npm install --no-save --ignore-scripts"+quiet+" || exit", "npm rebuild"+quiet)
	default:
		s.Run = lines("npm install --no-package-lock --ignore-scripts"+quiet+" || exit", "npm rebuild"+quiet)
	}
	s.Run += "\nrm -rf ~/.npm ~/.store ~/.cache/pnpm ~/.cache/yarn ~/.yarn/berry"
	return s
}
