// Package registry asks the user's package managers where they fetch from, so that setup commands can fetch from
// the same places and no others.
package registry

import (
	"cmp"
	"context"
	"io"
	"maps"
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

	"github.com/ablate/ablate/internal/scratch"
)

// Settings are the package managers' own.
type Settings struct {
	// Env repeats them for a sandbox, whose home folder has no configuration. It holds no credentials.
	Env  []string
	urls map[string][]string // by package manager
	// further holds those that it takes a request to learn.
	further map[string]func() []string
}

// mentions finds the package managers of further in a command line.
var mentions = map[string]string{"cargo": `\bcargo\b`, "pip": `\b(pip[3x]?|uv|poetry|pdm|pipenv|hatch|tox)\b`}

// A query prints a setting.
type query struct {
	manager   string
	command   []string
	pattern   string   // finds the value in the output
	variables []string // that hand it on
}

var queries = []query{
	{"npm", []string{"npm", "config", "get", "registry"}, `(\S+)`, []string{"npm_config_registry", "YARN_NPM_REGISTRY_SERVER"}},
	{"go", []string{"go", "env", "GOPROXY"}, `(\S+)`, []string{"GOPROXY"}},
	{"go", []string{"go", "env", "GOSUMDB"}, `(\S.*)`, []string{"GOSUMDB"}},
	{"go", []string{"go", "env", "GONOSUMDB"}, `(\S+)`, []string{"GONOSUMDB"}},
	// pip tells its index, whether set or built in, only in its help.
	{"pip", []string{"python3", "-m", "pip", "install", "--help"}, `--index-url[^(]*\(default\s+(\S+?)\)`, []string{"PIP_INDEX_URL", "UV_DEFAULT_INDEX"}},
	{"composer", []string{"composer", "config", "--global", "--list", "--no-plugins"}, `(?m)^\[repositories\.\S+\.url\] (\S+)`, nil},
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
	s := Settings{
		urls:    map[string][]string{"cargo": cargoURLs(cmp.Or(getenv("CARGO_HOME"), filepath.Join(getenv("HOME"), ".cargo")))},
		further: map[string]func() []string{"cargo": sync.OnceValue(freshCargoURLs)},
	}
	for i, value := range values {
		manager := queries[i].manager
		for _, name := range queries[i].variables {
			if value == "" {
				continue
			}
			switch s.Env = append(s.Env, name+"="+value); name {
			case "GOSUMDB":
				host, _, _ := strings.Cut(strings.Fields(value)[0], "+")
				if strings.Contains(host, ".") {
					s.urls[manager] = append(s.urls[manager], "https://"+host)
				}
			case "PIP_INDEX_URL":
				// A Python index keeps its files on another host, which only its pages name.
				s.further[manager] = sync.OnceValue(func() []string { return firstLink(strings.TrimSuffix(value, "/") + "/pip/") })
			}
		}
		s.urls[manager] = append(s.urls[manager], findURLs(value)...)
	}
	return s
}

func findURLs(text string) []string {
	return regexp.MustCompile(`https?://[^\s,|"'<>{]+`).FindAllString(text, -1)
}

// freshCargoURLs has cargo use its registry from an empty home folder, as it will in a sandbox.
func freshCargoURLs() []string {
	home, err := scratch.New()
	if err != nil {
		return nil
	}
	defer home.Close()
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, "cargo", "search", "--limit", "1", "cargo")
	cmd.Dir, cmd.Env = "/", append(os.Environ(), "CARGO_HOME="+home.Path)
	_ = cmd.Run() // it takes its note before it searches, which not every registry can
	return cargoURLs(home.Path)
}

// cargoURLs reads what cargo has noted in its home folder of the registries that it has used. It has no command that says.
func cargoURLs(home string) (urls []string) {
	indexes, _ := os.ReadDir(filepath.Join(home, "registry", "index"))
	for _, index := range indexes {
		config, err := os.ReadFile(filepath.Join(home, "registry", "index", index.Name(), "config.json"))
		if i := strings.LastIndexByte(index.Name(), '-'); err == nil && i > 0 { // the folder is HOST-HASH
			urls = append(append(urls, "https://"+index.Name()[:i]), findURLs(string(config))...)
		}
	}
	return urls
}

// For lists the registries that a command line may need, as an allow-list takes them.
func (s Settings) For(line string) []string {
	// A request is made only for a command that looks as if it may want the answer.
	return s.hosts(slices.Sorted(maps.Keys(s.urls)), func(manager string) bool { return regexp.MustCompile(mentions[manager]).MatchString(line) })
}

// Of lists the registries of some package managers.
func (s Settings) Of(managers []string) []string {
	return s.hosts(managers, func(string) bool { return true })
}

func (s Settings) hosts(managers []string, ask func(manager string) bool) []string {
	var urls []string
	for _, manager := range managers {
		urls = append(urls, s.urls[manager]...)
		if further := s.further[manager]; further != nil && ask(manager) {
			urls = append(urls, further()...)
		}
	}
	var hosts []string
	for _, text := range urls {
		if u, err := url.Parse(text); err == nil && u.Host != "" && !slices.Contains(hosts, u.Host) {
			hosts = append(hosts, u.Host)
		}
	}
	return hosts
}

func firstLink(page string) []string {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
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
