package e2e

import (
	"bytes"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/ablate/ablate/internal/testkit"
	"github.com/ablate/ablate/internal/testkit/servers"
)

// A fleet is one test's queue, store, folder and provider, on servers that it shares with others.
type fleet struct {
	*testing.T
	*servers.Servers
	program, dir, queue string
	flags, env          []string // for the client and the workers
	keys                []string // the variables that only workers get

	provider upstream
	// Of the requests to the provider, those after the first free ones are held until release.
	asked, free atomic.Int64
	released    chan struct{}
}

func newFleet(t *testing.T, s *servers.Servers, program string, files map[string]string) *fleet {
	f := &fleet{T: t, Servers: s, program: program, dir: testkit.Files(t, files), queue: filepath.Base(t.Name()), released: make(chan struct{})}
	f.flags, f.env = []string{"--queue", f.queue, "--store", "s3://" + servers.Bucket + "/" + f.queue}, append(environ(), s.Environ()...)
	f.free.Store(1 << 30)
	if files["model.yaml"] != "" {
		f.provider.play(t, f.dir+"/model.yaml", -1)
		front := httptest.NewServer(f)
		t.Cleanup(front.Close)
		f.keys = []string{"ANTHROPIC_BASE_URL=" + front.URL, "ANTHROPIC_API_KEY=" + madeUpKey}
	}
	return f
}

func (f *fleet) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	if r.Body = io.NopCloser(bytes.NewReader(body)); f.asked.Add(1) > f.free.Load() {
		select {
		case <-f.released:
		case <-r.Context().Done():
			return
		}
	}
	f.provider.ServeHTTP(w, r)
}

func (f *fleet) awaitRequests(n int64) {
	testkit.Eventually(f, fmt.Sprint("the provider has had requests: ", n), func() bool { return f.asked.Load() >= n })
}

// A member is a client or a worker.
type member struct {
	*exec.Cmd
	f      *fleet
	stdout bytes.Buffer
	log    string
}

func (f *fleet) start(env []string, args ...string) *member {
	log, err := os.CreateTemp(f.TempDir(), "")
	testkit.Must(f, err)
	defer log.Close()
	m := &member{Cmd: exec.Command(f.program, slices.Concat(args[:1], f.flags, args[1:])...), f: f, log: log.Name()}
	m.Dir, m.Env, m.Stdout, m.Stderr = f.dir, slices.Concat(f.env, env), &m.stdout, log
	testkit.Must(f, m.Start())
	f.Cleanup(func() {
		if m.kill(); f.Failed() {
			f.Logf("%v said:\n%s", args, m.said())
		}
	})
	return m
}

func (m *member) said() string {
	text, _ := os.ReadFile(m.log)
	return string(text)
}

func (m *member) await(text string, times int) {
	m.f.Helper()
	testkit.Eventually(m.f, "it says "+text, func() bool { return strings.Count(m.said(), text) >= times })
}

func (m *member) kill() {
	_ = m.Process.Signal(syscall.SIGKILL)
	_ = m.Wait()
}

// ends waits for an exit code, and for texts on standard error.
func (m *member) ends(code int, texts ...string) *member {
	m.f.Helper()
	if err := m.Wait(); exitCode(err) != code {
		m.f.Fatalf("%v ended with %v, and not with %d", m.Args, err, code)
	}
	for _, text := range texts {
		if !strings.Contains(m.said(), text) {
			m.f.Errorf("%v does not say %q", m.Args, text)
		}
	}
	return m
}

func (f *fleet) worker(env []string, flags ...string) *member {
	f.Helper()
	w := f.start(slices.Concat(f.keys, env), append([]string{"worker"}, flags...)...)
	w.await("is ready", 1)
	return w
}

// client has no model key.
func (f *fleet) client(flags ...string) *member {
	return f.start(nil, append([]string{"run", "--out", "run", "--json"}, flags...)...)
}

// A verdict is what a run prints, less what depends on the clock.
type verdict struct {
	Arms        map[string]struct{ Trials, Passed int }
	Comparisons []struct {
		Verdict             string
		Pairs               int
		Delta, Lower, Upper float64
	}
	Spend struct{ Requests, Tokens, Estimated int }
}

func verdictOf(t testing.TB, document []byte) (v verdict) {
	testkit.Must(t, json.Unmarshal(document, &v))
	return v
}

// local runs the experiment with ablate itself.
func (f *fleet) local(env []string, flags ...string) verdict {
	cmd := exec.Command(program(), append([]string{"run", "--out", "local", "--json"}, flags...)...)
	cmd.Dir, cmd.Env = f.dir, slices.Concat(environ(), f.keys, env)
	out, err := cmd.Output()
	if err != nil {
		f.Fatalf("the local run: %v\n%s", err, out)
	}
	return verdictOf(f, out)
}

func (f *fleet) holds(run, want string, columns ...string) {
	f.Helper()
	csv, err := report(filepath.Join(f.dir, run))
	testkit.Must(f, err)
	if got, err := count(csv, columns...); err != nil || got != want {
		f.Errorf("%s has\n%sand not\n%s%v", run, got, want, err)
	}
}

// attempts returns the seals of the attempts that do not count.
func (f *fleet) attempts() (seals []string) {
	files, _ := filepath.Glob(f.dir + "/run/attempts/*/*/*/*/seal.json")
	for _, file := range files {
		data, err := os.ReadFile(file)
		testkit.Must(f, err)
		seals = append(seals, string(data))
	}
	return seals
}

// relay passes connections on to an address, under TLS if there is a config, until cut is called.
func relay(t testing.TB, to string, config *tls.Config) (address string, cut func()) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	if config != nil {
		listener = tls.NewListener(listener, config)
	}
	gone := make(chan struct{})
	go func() {
		for in, err := listener.Accept(); err == nil; in, err = listener.Accept() {
			out, err := net.Dial("tcp", to)
			if err != nil {
				in.Close()
				continue
			}
			pass := func(to, from net.Conn) {
				_, _ = io.Copy(to, from)
				to.Close()
			}
			go pass(in, out)
			go pass(out, in)
			go func(in net.Conn) {
				<-gone
				in.Close()
			}(in)
		}
	}()
	cut = sync.OnceFunc(func() {
		listener.Close()
		close(gone)
	})
	t.Cleanup(cut)
	return listener.Addr().String(), cut
}
