package service

import (
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/ablate/ablate/internal/capped"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/sandbox"
	"github.com/ablate/ablate/internal/scratch"
	"github.com/ablate/ablate/internal/tree"
)

// app names the database, its one ordinary role, and that role's password, which is not checked.
const app = "app"

func databaseURL(port int) string {
	return fmt.Sprintf("postgresql://%s:%[1]s@127.0.0.1:%d/%[1]s", app, port)
}

func usualVariables(port int) []string {
	return []string{"DATABASE_URL=" + databaseURL(port), "PGHOST=127.0.0.1", fmt.Sprint("PGPORT=", port), "PGUSER=" + app, "PGPASSWORD=" + app, "PGDATABASE=" + app}
}

// findServer sets $bin to the folder of the server's programs, which distributions keep off the PATH, or exits.
const findServer = `bin=
for dir in "$(dirname "$(readlink -f "$(command -v initdb || echo /)")")" $(ls -d /usr/lib/postgresql/*/bin /usr/pgsql-*/bin 2>/dev/null | sort -rV); do
	if test -x "$dir/initdb" -a -x "$dir/postgres"; then bin=$dir; break; fi
done
test "$bin" || exit 99
`

// tryPrograms exits if one of those that are needed does not start.
const tryPrograms = `for program in initdb postgres pg_ctl psql; do
	said=$("$bin/$program" --version 2>&1) || { echo "$bin/$program does not work: ${said:-exit status $?}"; exit 98; }
done
`

const (
	brokenServer = 98
	noServer     = 99
	seedTimeout  = time.Hour
)

//go:embed seed.sh
var seedScript string

var errNoServer = hint.With(errors.New("PostgreSQL's server is not installed"),
	"install it, as with `apt install postgresql`, `dnf install postgresql-server` or `brew install postgresql`; it need not be running, and its initdb may be on the PATH")

// PostgresVersion returns that of the server which a sandbox would run, and its folder. With thorough, it has a
// database made too, which takes a second.
func PostgresVersion(ctx context.Context, backend sandbox.Backend, thorough bool) (string, error) {
	env, err := backend.Open(ctx, sandbox.Limits{})
	if err != nil {
		return "", err
	}
	defer env.Close()
	version, err := run(ctx, env, tryPrograms+`echo "$("$bin/postgres" --version), in $bin"`, nil)
	if err != nil || !thorough {
		return version, err
	}
	return version, makeCluster(ctx, env, rand.Text())
}

// makeCluster makes one in a sandbox's home folder, from the seeds in its workspace.
func makeCluster(ctx context.Context, env sandbox.Env, password string) error {
	port, err := sandbox.Port(ctx, env, 5432)
	if err == nil {
		_, err = run(ctx, env, tryPrograms+seedScript, []string{"PGPASSWORD=" + password, fmt.Sprint("PGPORT=", port)})
	}
	return err
}

func run(ctx context.Context, env sandbox.Env, script string, variables []string) (string, error) {
	out := capped.NewBuffer(0, 2<<10, nil)
	exit, err := env.Exec(ctx, sandbox.Cmd{Args: sandbox.Shell(findServer + script), Env: variables, Stdout: out, Stderr: out})
	switch text := strings.TrimSpace(out.Text()); {
	case err != nil || exit.Code == 0:
		return text, err
	case exit.Code == noServer:
		return "", errNoServer
	case exit.Code == brokenServer:
		return "", hint.With(errors.New(text), "install PostgreSQL again, or put the initdb of one that works first on the PATH; if it works outside the sandbox, add the folders that it needs to sandbox.mounts")
	default:
		return "", fmt.Errorf("exit status %d: %s", exit.Code, text)
	}
}

// A cluster is the files of a server that has been seeded and shut down. Each start gets a copy, and a server of its
// own, since one that is shared lets trials see each other's connections, locks and load.
type cluster struct {
	mu       sync.Mutex
	image    *tree.Image
	password string // of the owner
}

func (p *Provider) cluster(ctx context.Context, site Site, seed evidence.Layer) (_ *cluster, err error) {
	p.mu.Lock()
	if p.scratch == nil {
		p.clusters = map[evidence.Layer]*cluster{}
		p.scratch, err = scratch.New()
	}
	if p.clusters[seed] == nil {
		p.clusters[seed] = &cluster{password: rand.Text()}
	}
	c, dir := p.clusters[seed], p.scratch
	if p.mu.Unlock(); err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.image == nil {
		err = c.seed(ctx, site, seed, evidence.Store(dir.Next()))
	}
	return c, err
}

func (c *cluster) seed(ctx context.Context, site Site, seed evidence.Layer, store evidence.Store) error {
	ctx, cancel := context.WithTimeout(ctx, seedTimeout)
	defer cancel()
	env, err := site.Open(ctx, nil)
	if err != nil {
		return err
	}
	defer env.Close()
	if err := env.CopyIn(ctx, sandbox.Workspace, site.Inputs.Read(seed, site.Secrets)); err != nil {
		return err
	}
	if err := makeCluster(ctx, env, c.password); err != nil {
		return err
	}
	home, err := env.Snapshot(ctx, sandbox.Home)
	if err != nil {
		return err
	}
	layer, err := store.Put(home.Walk(nil), evidence.Plain, nil)
	if err != nil {
		return err
	}
	listing, err := tree.List(ctx, store.Read(layer, nil))
	if err == nil {
		c.image = tree.NewImage(listing)
	}
	return err
}

func startPostgres(ctx context.Context, provider *Provider, set *Set, r *running) error {
	c, err := provider.cluster(ctx, set.site, r.Files)
	if err != nil {
		return err
	}
	p, err := set.open(ctx, r, nil)
	if err == nil {
		err = p.env.Fill(ctx, sandbox.Home, c.image)
	}
	if err != nil {
		return err
	}
	r.database = &database{process: p, password: c.password}
	set.closers = append(set.closers, r.database.close)
	line := findServer + `chmod 700 "$HOME/data" && exec "$bin/postgres" -D "$HOME/data"`
	return p.launch(ctx, line, []string{fmt.Sprint("PGPORT=", p.port)}, r.StartTimeout, r.database.connect)
}
