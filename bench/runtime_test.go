package bench

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/ablate/ablate/internal/testkit"
)

const (
	bookshop = "../suites/bookshop/"
	clients  = 8
)

// shelves starts PostgreSQL with the bookshop's rows and some further statements, and returns its URL.
func shelves(b *testing.B, more string) string {
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if found == nil {
		found = []string{testkit.Need(b, "initdb")}
	}
	dir := testkit.PublicDir(b)
	testkit.Must(b, os.Chmod(dir, 0o777))
	command := func(name string, args ...string) *exec.Cmd {
		cmd := exec.Command(filepath.Join(filepath.Dir(found[0]), name), append(args, "-D", dir+"/data")...)
		if os.Geteuid() == 0 {
			testkit.AsNobody(b, cmd)
		}
		return cmd
	}
	testkit.Must(b, command("initdb", "-U", "shop", "-A", "trust", "-E", "UTF8", "--locale", "C", "--no-sync").Run())
	serve(b, command("postgres", "-F", "-k", dir, "-c", "listen_addresses="))
	url := "postgres:///postgres?user=shop&host=" + dir
	var conn *pgx.Conn
	testkit.Eventually(b, "PostgreSQL answers", func() bool { conn, _ = pgx.Connect(b.Context(), url); return conn != nil })
	defer conn.Close(b.Context())
	schema, _ := os.ReadFile(bookshop + "seed/schema.sql")
	rows, _ := os.ReadFile(bookshop + "seed/rows.sql")
	_, err := conn.Exec(b.Context(), string(schema)+string(rows)+more+"; ANALYZE")
	testkit.Must(b, err)
	return fmt.Sprint(url, "&pool_max_conns=", clients)
}

func serve(b *testing.B, cmd *exec.Cmd) {
	testkit.Must(b, cmd.Start())
	b.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGQUIT) // it may have ended
		_ = cmd.Wait()
	})
}

// shop starts a solution, and returns its URL.
func shop(b *testing.B, cmd *exec.Cmd, database string) string {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(b, err)
	free.Close()
	cmd.Env = []string{fmt.Sprint("PORT=", free.Addr().(*net.TCPAddr).Port), "DATABASE_URL=" + database, "HOME=" + b.TempDir()}
	serve(b, cmd)
	testkit.Eventually(b, "the server listens", func() bool {
		conn, err := net.Dial("tcp", free.Addr().String())
		return err == nil && conn.Close() == nil
	})
	return "http://" + free.Addr().String()
}

// runtimeOnV2 returns the command that serves that reference, with some further files.
func runtimeOnV2(b *testing.B, files map[string]string) *exec.Cmd {
	caddy, dir := testkit.Runtime(b)+"/caddy", b.TempDir()
	testkit.Must(b, os.CopyFS(dir, os.DirFS(bookshop+"tasks/v2/solutions/runtime")))
	testkit.Write(b, dir, files)
	prepare, run := exec.Command(caddy, "resource", "init"), exec.Command(caddy, "run")
	prepare.Dir, run.Dir = dir, dir
	testkit.Must(b, prepare.Run())
	return run
}

// BenchmarkRuntimeList asks v2's references in Go and on the runtime for the same filtered and sorted list, in turns of a
// second, from eight clients. The aim is a ratio of at least 0.6.
func BenchmarkRuntimeList(b *testing.B) {
	const list = "/books?title=e&priceCents[gte]=500&inStock=true&sort=-priceCents"
	ours, reference := runtimeOnV2(b, nil), b.TempDir()+"/server"
	testkit.Must(b, exec.Command("go", "build", "-o", reference, bookshop+"tasks/v2/solutions/go").Run())
	database := shelves(b, "")
	urls := []string{shop(b, ours, database) + list, shop(b, exec.Command(reference), database) + list}
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: clients}}
	get := func(url string, into io.Writer) {
		response, err := client.Get(url)
		if err != nil {
			b.Error(err)
			return
		}
		defer response.Body.Close()
		if _, err := io.Copy(into, response.Body); err != nil || response.StatusCode != http.StatusOK {
			b.Error(response.Status, err)
		}
	}
	var pages [2]struct{ Items []any }
	for i, url := range urls {
		var body bytes.Buffer
		get(url, &body)
		testkit.Must(b, json.Unmarshal(body.Bytes(), &pages[i]))
	}
	if len(pages[0].Items) != 10 || !reflect.DeepEqual(pages[0], pages[1]) {
		b.Fatalf("they answer %v", pages)
	}
	var served [2][clients]float64
	turns := 0.0
	for b.Loop() {
		for range sized(10) {
			for i, url := range urls {
				var all sync.WaitGroup
				for c, end := 0, time.Now().Add(time.Second); c < clients; c++ {
					all.Go(func() {
						for ; time.Now().Before(end) && !b.Failed(); served[i][c]++ {
							get(url, io.Discard)
						}
					})
				}
				all.Wait()
			}
			turns++
		}
	}
	var rates [2]float64
	for i := range served {
		for _, n := range served[i] {
			rates[i] += n / turns
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(rates[0], "runtime-req/s")
	b.ReportMetric(rates[1], "go-req/s")
	b.ReportMetric(rates[0]/rates[1], "ratio")
}

// BenchmarkRuntimeCSV reads a list as CSV from a fresh server, and gives that one's peak memory. The aim is that it does
// not grow with the rows.
func BenchmarkRuntimeCSV(b *testing.B) {
	most := sized(1_000_000)
	testkit.Runtime(b)
	database := shelves(b, fmt.Sprintf(`; INSERT INTO book SELECT 100 + n, 1, 'Volume, "' || md5(n::text) || '"', n %% 5000, 3, false, '2020-01-01' FROM generate_series(1, %d) n`, most))
	for _, rows := range []int{most / 10, most} {
		b.Run(fmt.Sprint(rows), func(b *testing.B) {
			cmd := runtimeOnV2(b, map[string]string{"api/all.json": fmt.Sprintf(`{"table": "book", "where": "id between 101 and 100 + %d", "formats": ["csv"],
				"properties": {"id": "integer", "title": "string", "priceCents": "integer", "publishedOn": "date"}, "operations": {"list": {}}}`, rows)})
			url := shop(b, cmd, database) + "/all"
			peak := testkit.PeakMiB(cmd.Process)
			for b.Loop() {
				response, err := http.Get(url)
				testkit.Must(b, err)
				lines, n := bufio.NewScanner(response.Body), 0
				for lines.Scan() {
					n++
				}
				if response.Body.Close(); lines.Err() != nil || n != rows+1 {
					b.Fatalf("%d lines: %v", n, lines.Err())
				}
			}
			time.Sleep(50 * time.Millisecond) // for a last reading
			testkit.Must(b, cmd.Process.Kill())
			b.ReportMetric(peak(), "MiB")
		})
	}
}
