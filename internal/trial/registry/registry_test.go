package registry

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/ablate/ablate/internal/testkit"
)

func TestRegistriesComeFromThePackageManagersWithoutCredentials(t *testing.T) {
	index := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `<a href="https://files.example.com/pip.whl">pip</a>`)
	}))
	defer index.Close()
	dir := testkit.Files(t, map[string]string{
		"npm": "#!/bin/sh\necho https://user:made-up@npm.example.com/\n",
		"go": `#!/bin/sh
case $2 in GOPROXY) echo https://go.example.com:8443,direct ;; GOSUMDB) echo sum.example.com ;; esac`,
		"python3": "#!/bin/sh\necho '  -i, --index-url <url>  Base URL of the index (default " + index.URL + "/simple). This'\n",
		".cargo/registry/index/index.example.com-0123/config.json": `{"dl": "https://static.example.com/crates"}`,
	})
	t.Setenv("PATH", dir)
	s := Find(t.Context(), testkit.Getenv("HOME", dir))

	want := []string{"index.example.com", "static.example.com", "go.example.com:8443", "sum.example.com", "npm.example.com", index.Listener.Addr().String()}
	if got := s.For("npm ci"); !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
	if got := s.For("pip install x"); !slices.Equal(got, append(want, "files.example.com")) {
		t.Errorf("for pip, got %v", got)
	}
	if got := s.Of([]string{"npm"}); !slices.Equal(got, []string{"npm.example.com"}) {
		t.Errorf("for npm alone, got %v", got)
	}
	if env := strings.Join(s.Env, " "); !strings.Contains(env, "npm_config_registry=https://npm.example.com/") || strings.Contains(env, "made-up") {
		t.Errorf("got %s", env)
	}
}

func TestCargoNeedNotHaveUsedItsRegistry(t *testing.T) {
	dir := testkit.Files(t, map[string]string{"cargo": `#!/bin/sh
index=$CARGO_HOME/registry/index/index.example.com-0123
/bin/mkdir -p "$index" && echo '{"dl": "https://static.example.com/crates"}' >"$index/config.json"
exit 101`})
	t.Setenv("PATH", dir)
	s := Find(t.Context(), testkit.Getenv("HOME", dir))
	if got := s.For("make"); got != nil {
		t.Errorf("for another program, got %v", got)
	}
	for _, got := range [][]string{s.For("cargo fetch"), s.Of([]string{"cargo"})} {
		if !slices.Equal(got, []string{"index.example.com", "static.example.com"}) {
			t.Errorf("got %v", got)
		}
	}
}
