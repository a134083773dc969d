// Package servers starts what a fleet needs, on loopback and for one test: Temporal's dev server and SeaweedFS.
package servers

import (
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ablate/ablate/internal/testkit"
)

// The bucket, and its made-up keys.
const (
	Bucket    = "ablate"
	AccessKey = "made-up-access-key"
	SecretKey = "made-up-secret-key-0123456789"
)

// Servers are running ones.
type Servers struct {
	Temporal, S3 string // each a host and port
	// Database is the folder of all that Temporal has kept.
	Database   string
	api, filer string
}

// Start skips the test unless ABLATE_TEST_SERVERS has the programs. It returns before they answer.
func Start(t testing.TB) *Servers {
	t.Helper()
	bin := filepath.Join(os.Getenv("ABLATE_TEST_SERVERS"), "bin")
	for _, program := range []string{"temporal", "weed"} {
		if _, err := os.Stat(filepath.Join(bin, program)); err != nil || !filepath.IsAbs(bin) {
			testkit.Skip(t, "needs the programs temporal and weed in DIR/bin, and ABLATE_TEST_SERVERS=DIR")
		}
	}
	s := &Servers{Temporal: Unused(t), S3: Unused(t), Database: t.TempDir(), api: Unused(t), filer: Unused(t)}
	port := func(address string) string { return address[strings.LastIndexByte(address, ':')+1:] }
	launch(t, filepath.Join(bin, "temporal"), "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", port(s.Temporal), "--http-port", port(s.api),
		"--db-filename", filepath.Join(s.Database, "temporal.db"), "--sqlite-pragma", "synchronous=OFF", "--sqlite-pragma", "journal_mode=WAL",
		"--dynamic-config-value", "frontend.enableServerVersionCheck=false", "--log-level", "error")
	dir := testkit.Files(t, map[string]string{"s3.json": fmt.Sprintf(
		`{"identities": [{"name": "test", "credentials": [{"accessKey": %q, "secretKey": %q}], "actions": ["Read", "Write", "List"]}]}`, AccessKey, SecretKey)})
	args := []string{
		"server", "-dir=" + dir, "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.peers=none", "-master.volumeSizeLimitMB=256", "-volume.max=16",
		"-filer", "-filer.port=" + port(s.filer), "-filer.localSocket=" + dir + "/filer.sock",
		"-s3", "-s3.port=" + port(s.S3), "-s3.port.iceberg=0", "-s3.config=" + dir + "/s3.json", "-s3.localSocket=" + dir + "/s3.sock",
	}
	for _, flag := range []string{"master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port.grpc", "s3.port.grpc"} {
		args = append(args, "-"+flag+"="+port(Unused(t)))
	}
	launch(t, filepath.Join(bin, "weed"), args...)
	return s
}

var given sync.Map

// Unused returns a loopback address at which nothing listens. Its port is below those that the system hands out.
func Unused(t testing.TB) string {
	for range 1000 {
		address := "127.0.0.1:" + strconv.Itoa(20000+rand.IntN(12000))
		if _, taken := given.LoadOrStore(address, true); taken {
			continue
		}
		if listener, err := net.Listen("tcp", address); err == nil {
			testkit.Must(t, listener.Close())
			return address
		}
	}
	t.Fatal("there is no free port")
	return ""
}

func launch(t testing.TB, program string, args ...string) {
	home := t.TempDir()
	log, err := os.Create(filepath.Join(home, "log"))
	testkit.Must(t, err)
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = home, log, log
	cmd.Env = []string{"HOME=" + home, "TMPDIR=" + home, "TEMPORAL_VERSION_CHECK_DISABLED=1", "AWS_EC2_METADATA_DISABLED=true", "GOGC=400"}
	testkit.Must(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		log.Close()
		if text, _ := os.ReadFile(log.Name()); t.Failed() {
			t.Logf("%s ended with:\n%s", filepath.Base(program), text[max(0, len(text)-600):])
		}
	})
}

func fetch(method, address string) ([]byte, error) {
	request, err := http.NewRequest(method, "http://"+address, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "application/json")
	response, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: 10 * time.Second}).Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode >= 300 && response.StatusCode != http.StatusForbidden {
		return nil, fmt.Errorf("%s: %s", address, response.Status)
	}
	return io.ReadAll(response.Body)
}

// Await waits until both answer, and makes the bucket.
func (s *Servers) Await(t testing.TB) {
	for _, ask := range [][2]string{
		{http.MethodGet, s.api + "/api/v1/namespaces/default/workflows"}, {http.MethodPost, s.filer + "/buckets/" + Bucket + "/"}, {http.MethodGet, s.S3 + "/"},
	} {
		testkit.Eventually(t, ask[1]+" answers", func() bool {
			_, err := fetch(ask[0], ask[1])
			return err == nil
		})
	}
}

// Environ returns the variables that lead to them.
func (s *Servers) Environ() []string {
	return []string{"TEMPORAL_ADDRESS=" + s.Temporal, "AWS_ENDPOINT_URL=http://" + s.S3, "AWS_ACCESS_KEY_ID=" + AccessKey, "AWS_SECRET_ACCESS_KEY=" + SecretKey}
}

func decode(t testing.TB, address string, v any) {
	data, err := fetch(http.MethodGet, address)
	testkit.Must(t, err)
	testkit.Must(t, json.Unmarshal(data, v))
}

// Histories counts a queue's workflows that have ended, and returns the most events and bytes in the history of any.
func (s *Servers) Histories(t testing.TB, queue string) (workflows, events, size int) {
	query := url.Values{"query": {fmt.Sprintf(`TaskQueue = %q AND ExecutionStatus != "Running"`, queue)}}
	for {
		var page struct {
			Executions []struct {
				HistoryLength    int `json:",string"`
				HistorySizeBytes int `json:",string"`
			}
			NextPageToken string
		}
		decode(t, s.api+"/api/v1/namespaces/default/workflows?"+query.Encode(), &page)
		for _, e := range page.Executions {
			workflows, events, size = workflows+1, max(events, e.HistoryLength), max(size, e.HistorySizeBytes)
		}
		if query.Set("nextPageToken", page.NextPageToken); page.NextPageToken == "" {
			return workflows, events, size
		}
	}
}

// Objects returns the content of each object below a prefix of the bucket.
func (s *Servers) Objects(t testing.TB, prefix string) (objects [][]byte) {
	var listing struct {
		Entries []struct {
			FullPath string
			Mode     os.FileMode
		}
	}
	const top = "/buckets/" + Bucket + "/"
	decode(t, s.filer+top+prefix+"/?limit=100000", &listing)
	for _, e := range listing.Entries {
		if e.Mode.IsDir() {
			objects = append(objects, s.Objects(t, strings.TrimPrefix(e.FullPath, top))...)
			continue
		}
		data, err := fetch(http.MethodGet, s.filer+e.FullPath)
		testkit.Must(t, err)
		objects = append(objects, data)
	}
	return objects
}

// Build builds ablate-fleet, and returns the program. It leaves the settings of Go as they are, so that what the tests
// have compiled is not compiled again.
func Build(t testing.TB) string {
	program := filepath.Join(testkit.PublicDir(t), "ablate-fleet")
	cmd := exec.Command(testkit.Need(t, "go"), "build", "-ldflags=-s -w", "-o", program, "github.com/ablate/ablate/cmd/ablate-fleet")
	cmd.Stderr = os.Stderr
	testkit.Must(t, cmd.Run())
	return program
}
