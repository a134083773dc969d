// Package testkit gives tests a real PostgreSQL, with a few rooms to let.
package testkit

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

const seed = `
CREATE TABLE site (id serial PRIMARY KEY, city text NOT NULL UNIQUE);
CREATE TABLE room (id serial PRIMARY KEY, site_id integer NOT NULL REFERENCES site, name text NOT NULL,
	nightly_rate integer NOT NULL CHECK (nightly_rate <> 13), listed boolean NOT NULL DEFAULT true);
CREATE TABLE guest (id serial PRIMARY KEY, key text NOT NULL);
CREATE TABLE booking (id serial PRIMARY KEY, room_id integer NOT NULL REFERENCES room, guest_id integer NOT NULL REFERENCES guest,
	arrives date NOT NULL, nights integer NOT NULL);
INSERT INTO site (city) VALUES ('Ghent'), ('Turku');
INSERT INTO room (site_id, name, nightly_rate, listed) VALUES (1, 'Attic', 80, true), (1, 'Garden', 120, true), (1, 'Cellar', 60, false), (2, '100% "Sea", view', 70, true);
INSERT INTO guest (key) VALUES ('k1'), ('k2');
INSERT INTO booking (room_id, guest_id, arrives, nights) VALUES (1, 1, '2024-05-01', 2), (1, 2, '2024-06-01', 1);`

var (
	dir       string
	server    *exec.Cmd
	databases atomic.Int64
)

// Must ends a test at an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Main runs the tests, and stops any server that they started.
func Main(m *testing.M) {
	code := m.Run()
	if server != nil {
		_ = server.Process.Signal(syscall.SIGQUIT) // it may have ended
		_ = server.Wait()
	}
	if dir != "" {
		os.RemoveAll(dir)
	}
	os.Exit(code)
}

func programs() string {
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb") // the pattern is valid
	if path, err := exec.LookPath("initdb"); err == nil {
		found = append(found, path)
	}
	if found == nil {
		return ""
	}
	return filepath.Dir(found[len(found)-1])
}

func url(database string) string { return "postgres:///" + database + "?user=test&host=" + dir }

var start = sync.OnceValue(func() (err error) {
	if dir, err = os.MkdirTemp("/tmp", "resource-"); err != nil { // a socket's path must be short
		return err
	}
	command := func(name string, args ...string) *exec.Cmd {
		cmd := exec.Command(filepath.Join(programs(), name), append(args, "-D", dir+"/data")...)
		if cmd.Dir, cmd.Env = dir, []string{}; os.Geteuid() == 0 { // as which it will not run
			const nobody = 65534
			cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
			_ = os.Chown(dir, nobody, nobody) // or else it says so
		}
		return cmd
	}
	if out, err := command("initdb", "-U", "test", "-A", "trust", "-E", "UTF8", "--no-sync").CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	cmd := command("postgres", "-F", "-k", dir, "-c", "listen_addresses=")
	if err := cmd.Start(); err != nil {
		return err
	}
	server = cmd
	for range 600 {
		if err = Exec(url("postgres"), "SELECT"); err == nil {
			break
		}
		time.Sleep(50 * time.Millisecond)
	}
	return err
})

// Exec runs statements on a connection of their own.
func Exec(url, sql string) error {
	conn, err := pgx.Connect(context.Background(), url)
	if err != nil {
		return err
	}
	defer conn.Close(context.Background())
	_, err = conn.Exec(context.Background(), sql)
	return err
}

// Database returns the URL of a new one, with the rooms and the result of any further statements.
func Database(t testing.TB, more string) string {
	t.Helper()
	if programs() == "" && os.Getenv("ABLATE_TEST_NO_SKIP") == "" {
		t.Skip("needs PostgreSQL's server")
	}
	Must(t, start())
	name := fmt.Sprint("test", databases.Add(1))
	Must(t, Exec(Maintenance(), "CREATE DATABASE "+name))
	Must(t, Exec(url(name), seed+more))
	return url(name)
}

// Maintenance returns the URL of the server's own database.
func Maintenance() string { return url("postgres") }

// Write puts files in a folder.
func Write(t testing.TB, dir string, files map[string]string) {
	t.Helper()
	for name, text := range files {
		Must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		Must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
}
