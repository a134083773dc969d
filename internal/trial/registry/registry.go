// Package registry asks the user's package managers where they fetch from, so that setup commands can fetch from
// the same places and no others.
package registry

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
)

// Settings are the package managers' own.
type Settings struct {
	// Env repeats them for a sandbox, whose home folder has no configuration. It holds no credentials.
	Env   []string
	urls  []string
	index string // pip's
}

// A query prints a setting.
type query struct {
	command   []string
	pattern   string   // finds the value in the output
	variables []string // that hand it on
}

var queries = []query{
	{[]string{"npm", "config", "get", "registry"}, `(\S+)`, []string{"npm_config_registry", "YARN_NPM_REGISTRY_SERVER"}},
	{[]string{"go", "env", "GOPROXY"}, `(\S+)`, []string{"GOPROXY"}},
	{[]string{"go", "env", "GOSUMDB"}, `(\S.*)`, []string{"GOSUMDB"}},
	{[]string{"go", "env", "GONOSUMDB"}, `(\S+)`, []string{"GONOSUMDB"}},
	// pip tells its index, whether set or built in, only in its help.
	{[]string{"python3", "-m", "pip", "install", "--help"}, `--index-url[^(]*\(default\s+(\S+?)\)`, []string{"PIP_INDEX_URL", "UV_DEFAULT_INDEX"}},
}

// Find asks the package managers that are installed.
func Find(ctx context.Context, getenv func(string) string) Settings {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	values := make([]string, len(queries))
	var asking sync.WaitGroup
	for i, q := range queries {
		asking.Go(func() {
			// Not in the experiment's folder, whose files could make a package manager run code.
			cmd := exec.CommandContext(ctx, q.command[0], q.command[1:]...)
			cmd.Dir, cmd.Env = "/", append(os.Environ(), "COLUMNS=1000", "npm_config_update_notifier=false", "npm_config_logs_max=0")
			out, _ := cmd.Output() // one that is not there has no setting
			if m := regexp.MustCompile(q.pattern).FindSubmatch(out); m != nil {
				values[i] = regexp.MustCompile(`//[^/@]*@`).ReplaceAllString(string(m[1]), "//")
			}
		})
	}
	asking.Wait()
	s := Settings{urls: cargoURLs(getenv)}
	for i, value := range values {
		for _, name := range queries[i].variables {
			if value == "" {
				continue
			}
			switch s.Env = append(s.Env, name+"="+value); name {
			case "GOSUMDB":
				host, _, _ := strings.Cut(strings.Fields(value)[0], "+")
				if strings.Contains(host, ".") {
					s.urls = append(s.urls, "https://"+host)
				}
			case "PIP_INDEX_URL":
				s.index = value
			}
		}
		s.urls = append(s.urls, findURLs(value)...)
	}
	return s
}

func findURLs(text string) []string {
	return regexp.MustCompile(`https?://[^\s,|"'<>{]+`).FindAllString(text, -1)
}

// cargoURLs reads what cargo has noted of the registries that it has used. It has no command that says.
func cargoURLs(getenv func(string) string) (urls []string) {
	home := getenv("CARGO_HOME")
	if home == "" {
		home = filepath.Join(getenv("HOME"), ".cargo")
	}
	indexes, _ := os.ReadDir(filepath.Join(home, "registry", "index"))
	for _, index := range indexes {
		config, err := os.ReadFile(filepath.Join(home, "registry", "index", index.Name(), "config.json"))
		if i := strings.LastIndexByte(index.Name(), '-'); err == nil && i > 0 { // the folder is HOST-HASH
			urls = append(append(urls, "https://"+index.Name()[:i]), findURLs(string(config))...)
		}
	}
	return urls
}

// Hosts lists the registries that a command line may need, as an allow-list takes them.
func (s Settings) Hosts(ctx context.Context, line string) []string {
	urls := s.urls
	// A Python index keeps its files on another host, which only its pages name. Asking takes a request, so it is
	// made only for a command that looks as if it may install something with Python.
	if s.index != "" && regexp.MustCompile(`\b(pip[3x]?|uv|poetry|pdm|pipenv|hatch|tox)\b`).MatchString(line) {
		urls = slices.Concat(urls, firstLink(ctx, strings.TrimSuffix(s.index, "/")+"/pip/"))
	}
	var hosts []string
	for _, text := range urls {
		if u, err := url.Parse(text); err == nil && u.Host != "" && !slices.Contains(hosts, u.Host) {
			hosts = append(hosts, u.Host)
		}
	}
	return hosts
}

func firstLink(ctx context.Context, page string) []string {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, page, nil)
	if err != nil {
		return nil
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil // the setup will fail too, and say why
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10))
	if m := regexp.MustCompile(`<a [^>]*href="(https?://[^"]+)"`).FindSubmatch(body); m != nil {
		return []string{string(m[1])}
	}
	return nil
}
