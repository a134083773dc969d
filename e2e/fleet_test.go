package e2e

import (
	"archive/tar"
	"bytes"
	"crypto/tls"
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	fleets "github.com/ablate/ablate/internal/fleet"
	"github.com/ablate/ablate/internal/testkit"
	"github.com/ablate/ablate/internal/testkit/docker"
	"github.com/ablate/ablate/internal/testkit/servers"
)

// asking is an experiment in which each trial makes one request, of 1000 tokens.
func asking(settings string, more map[string]string) map[string]string {
	files := map[string]string{
		"ablate.yaml":       "agent: {command: ask}\narms: {a: {}, b: {}}\n" + settings,
		"model.yaml":        "rules: [{steps: [{say: ok, usage: {input: 900, output: 100}}]}]",
		"tasks/t/task.yaml": "{prompt: Say ok., checks: [{answer: {equals: ok}}]}",
	}
	maps.Copy(files, more)
	return files
}

func TestFleet(t *testing.T) {
	testkit.Slow(t)
	need(t, "sandbox")
	// Not in parallel with other tests: Temporal is one process, and with its share of busy cores a trial takes minutes.
	s := servers.Start(t)
	program := servers.Build(t)
	s.Await(t)
	// They mostly wait, so they all run at once, whatever -parallel says.
	var all sync.WaitGroup
	defer all.Wait()
	all.Go(func() { t.Run("manual", func(t *testing.T) { asTheManualShows(t, s) }) })
	for name, test := range map[string]struct {
		run   func(*fleet)
		files map[string]string
	}{
		"crashes": {crashes, asking("", map[string]string{
			"ablate.yaml": `{agent: {command: 'ask; test -e guide -o $ABLATE_REPEAT -le 2 && touch done'}, repeats: 7, arms: {a: {}, b: {context: guide}}}`,
			"guide/guide": "text", "policy.yaml": loopbackPolicy, "tasks/t/task.yaml": "{prompt: Say ok., checks: [{file: {path: done, exists: true}}]}",
		})},
		"budget":    {budgetHolds, asking("repeats: 10\nbudget: {tokens: 4500}", nil)},
		"interrupt": {interruptions, asking("repeats: 1", nil)},
		"outages":   {outages, asking("repeats: 1", nil)},
		"early": {stopsEarly, map[string]string{
			"ablate.yaml":       `{agent: {command: echo $SAY}, repeats: 12, arms: {a: {env: {SAY: no}}, b: {env: {SAY: ok}}}}`,
			"tasks/t/task.yaml": "{prompt: Say ok., checks: [{answer: {equals: ok}}]}", "tasks/u/task.yaml": "{prompt: Say ok., checks: [{answer: {equals: ok}}]}",
		}},
		"features": {features, map[string]string{
			"ablate.yaml": `{model: claude-made-up, repeats: 1, arms: {a: {}, b: {context: guide, requires: [SHOP_TOKEN], env: {PLACE: "${PLACE}", SHOP: "${SHOP_TOKEN}"},
				setup: 'echo "$PLACE $SHOP" > made', mcp: {mock: {command: mcp-mock}}, prepare: {run: echo loaded > loaded}}}}`,
			"guide/AGENTS.md":         "Keep your notes short, and in the file called notes.\n",
			"model.yaml":              "rules:\n" + rule("{}", call("Bash", `{command: "echo $PLACE $SHOP | tee notes"}`), "{say: Done.}"),
			"tasks/a/task.yaml":       "{prompt: Note it., setup: head -c 9 /dev/urandom > random, checks: [{run: sh check.sh}], solution: {run: touch notes}}",
			"tasks/a/hidden/check.sh": "test -e notes -a -e random",
			"tasks/b/task.yaml":       "{prompt: Go on., workspace: {from: a}, checks: [{answer: {equals: Done.}}, {file: {path: random, exists: true}}]}",
		}},
		"docker": {inDocker, map[string]string{
			"ablate.yaml":       "{agent: {command: test -e /.dockerenv && echo ok}, repeats: 1, arms: {a: {}, b: {}}}",
			"tasks/t/task.yaml": "{prompt: Say ok., checks: [{answer: {equals: ok}}]}",
		}},
		"images": {withImages, map[string]string{"ablate.yaml": "{agent: {command: 'test -e /.dockerenv && touch done'}, repeats: 1, arms: {a: {}, b: {}}}"}},
		"tls":    {overTLS, asking("repeats: 1", nil)},
	} {
		all.Go(func() { t.Run(name, func(t *testing.T) { test.run(newFleet(t, s, program, test.files)) }) })
	}
}

// crashes kills one of three workers in the middle of a trial, and the client with it.
func crashes(f *fleet) {
	const trials = 14
	for _, key := range []string{"a", "o", "w"} {
		ablate(f.T, f.dir, nil, "observer", "keygen", "--out", "keys/"+key)
	}
	for _, key := range []string{"o", "w"} {
		cmd := exec.Command(f.program, "observer", "qualify", "--observer-key", "keys/"+key+".key", "--authority-key", "keys/a.key", "--out", key+".json")
		cmd.Dir, cmd.Env = f.dir, environ()
		if out, err := cmd.CombinedOutput(); err != nil {
			f.Fatalf("%v\n%s", err, out)
		}
	}
	var workers []*member
	for _, key := range []string{"w", "w", "o"} {
		workers = append(workers, f.worker(nil, "--jobs", "1", "--sign", "keys/"+key+".key", "--qualification", key+".json"))
	}
	flags := []string{"--sign", "keys/o.key", "--trusted-observer-key", "keys/w.pub", "--worker-timeout", "8s"}
	f.free.Store(4)
	first := f.client(flags...)
	f.awaitRequests(4 + 3)
	first.kill()
	workers[0].kill()
	close(f.released)
	for _, w := range workers[1:] {
		w.await("delivered ", strings.Count(w.said(), "began "))
	}

	here := exec.Command(program(), "run", "--out", "run", "--sign", "keys/o.key")
	here.Dir, here.Env = f.dir, append(environ(), f.keys...)
	if out, _ := here.CombinedOutput(); !bytes.Contains(out, []byte("has 3 trials out with a fleet")) {
		f.Errorf("ablate itself does not refuse the run:\n%s", out)
	}

	got := verdictOf(f, f.client(flags...).ends(0, "collecting 3 trials").stdout.Bytes())
	f.holds("run", "5 a failed\n2 a passed\n7 b passed\n", "arm", "status")
	if asked := f.asked.Load(); asked != trials+1 || got.Spend.Requests != trials+1 || got.Spend.Estimated != 1 {
		f.Errorf("the provider had %d requests and the run has %+v, for %d trials and one that was lost", asked, got.Spend, trials)
	}
	if lost := f.attempts(); len(lost) != 1 || !strings.Contains(lost[0], `"reason": "worker"`) {
		f.Errorf("the attempts are %q", lost)
	}
	want := f.local(nil)
	if want.Spend = got.Spend; !cmp.Equal(got, want) || len(got.Comparisons) != 1 {
		f.Errorf("the verdict is not the local one:\n%s", cmp.Diff(want, got))
	}

	// trusted has the client's key, which is also the third worker's.
	gate := []string{"run", "--policy", "policy.yaml", "--qualification", "o.json"}
	decides(f.T, f.dir, "0 PASS pass", append(gate, "--trusted-observer-key", "keys/w.pub", "--qualification", "w.json")...)
	decides(f.T, f.dir, "2 DIAGNOSTIC_ONLY unqualified", append(gate, "--trusted-observer-key", "keys/w.pub")...)
	decides(f.T, f.dir, "1 BLOCK wrong_key", append(gate, "--qualification", "w.json")...)
	signers := map[string]bool{}
	files, _ := filepath.Glob(f.dir + "/run/trials/*/*/*/seal.dsse.json")
	for _, file := range files {
		data, _ := os.ReadFile(file)
		signers[string(regexp.MustCompile(`"keyid":"[^"]+"`).Find(data))] = true
	}
	if len(signers) != 2 {
		f.Errorf("the trials are signed by %v", signers)
	}
}

// budgetHolds kills the client while the budget is drawn on, and lets the next take the workers' claims up.
func budgetHolds(f *fleet) {
	f.worker(nil, "--jobs", "3")
	f.worker(nil, "--jobs", "3")
	f.free.Store(2)
	first := f.client()
	f.awaitRequests(3)
	first.kill()
	close(f.released)
	got := verdictOf(f, f.client().ends(1, "budget is spent").stdout.Bytes())
	if asked := f.asked.Load(); asked != 5 || got.Spend.Tokens != 5000 || got.Spend.Estimated != 0 {
		f.Errorf("under a budget of 4500 tokens the provider had %d requests of 1000, and the run has %+v", asked, got.Spend)
	}
	f.holds("run", "15 not_run budget\n5 passed -\n", "status", "reason")
}

// interruptions stops the client and then a worker, each in the middle of trials.
func interruptions(f *fleet) {
	testkit.Must(f, os.Mkdir(f.dir+"/shared", 0o755))
	f.flags = append(f.flags, "--store", "shared")
	w := f.worker(nil, "--jobs", "1", "--grace", "1s")
	f.free.Store(0)
	first := f.client("--jobs", "2") // so that one has not begun
	f.awaitRequests(1)
	testkit.Must(f, first.Process.Signal(os.Interrupt))
	first.ends(130, "resume with: ablate-fleet run")
	tickets, _ := os.ReadDir(f.dir + "/run/unsealed/tickets")
	if cut := f.attempts(); len(cut) != 1 || !strings.Contains(cut[0], `"reason": "interrupted"`) || len(tickets) > 0 || f.asked.Load() != 1 {
		f.Errorf("after an interruption there are %d requests, %d tickets and the attempts %q", f.asked.Load(), len(tickets), cut)
	}

	second := f.client()
	f.awaitRequests(2)
	testkit.Must(f, w.Process.Signal(syscall.SIGTERM))
	w.ends(0)
	close(f.released)
	f.worker(nil)
	if got := verdictOf(f, second.ends(0).stdout.Bytes()); got.Spend.Requests != 4 || len(f.attempts()) != 2 {
		f.Errorf("two trials and two that were cut off have %+v and %d attempts", got.Spend, len(f.attempts()))
	}
	f.holds("run", "2 passed\n", "status")
}

// outages takes each service away, before a run and in the middle of it.
func outages(f *fleet) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(f, err)
	defer silent.Close()
	defer f.start([]string{"AWS_ENDPOINT_URL=http://" + silent.Addr().String()}, "run").ends(1, "the store s3://ablate/outages has not answered")
	nowhere := servers.Unused(f)
	f.client("--temporal", nowhere).ends(1, "cannot use Temporal at "+nowhere)
	f.client("--namespace", "other").ends(1, "there is no namespace other")
	f.client("--store", "s3://absent").ends(1, "the bucket s3://absent at "+f.S3)
	f.client("--store", "absent").ends(1, "cannot open the store "+f.dir+"/absent")
	f.start([]string{"AWS_ENDPOINT_URL=http://" + nowhere}, "worker").ends(1, "cannot reach the bucket s3://ablate/outages at "+nowhere)
	f.start([]string{"AWS_SECRET_ACCESS_KEY=another"}, "run").ends(1, "answers 403", "check AWS_ACCESS_KEY_ID")
	f.start([]string{"AWS_ACCESS_KEY_ID="}, "run").ends(1, "there are no keys for the bucket")
	f.start([]string{"TEMPORAL_ADDRESS="}, "run").ends(1, "say where Temporal is")
	f.client("--worker-timeout", "1s").ends(1, "no worker answers")

	f.worker(nil)
	f.free.Store(0)
	temporal, cutTemporal := relay(f, f.Temporal, nil)
	first := f.client("--temporal", temporal, "--worker-timeout", "8s")
	f.awaitRequests(2)
	cutTemporal()
	first.ends(1, "cannot use Temporal at "+temporal, "resume with")

	bucket, cutBucket := relay(f, f.S3, nil)
	second := f.start([]string{"AWS_ENDPOINT_URL=http://" + bucket}, "run", "--out", "run")
	second.await("collecting 2 trials", 1)
	cutBucket()
	close(f.released)
	second.ends(1, "cannot reach the bucket s3://ablate/outages at "+bucket)

	if got := verdictOf(f, f.client().ends(0).stdout.Bytes()); got.Spend.Tokens != 2000 || f.asked.Load() != 2 {
		f.Errorf("two trials took %d requests, and the run has %+v", f.asked.Load(), got.Spend)
	}
	f.holds("run", "2 passed\n", "status")
}

func stopsEarly(f *fleet) {
	f.worker(nil, "--jobs", "2")
	f.worker(nil, "--jobs", "2")
	got, want := verdictOf(f, f.client("--stop-early").ends(0).stdout.Bytes()), f.local(nil, "--stop-early")
	trials := got.Arms["a"].Trials + got.Arms["b"].Trials
	if !cmp.Equal(got, want) || trials == 0 || trials >= 48 {
		f.Errorf("it stopped after %d trials:\n%s", trials, cmp.Diff(want, got))
	}
	// No workflow has more than one call, so a longer run has more histories and no longer one.
	testkit.Eventually(f, "Temporal lists the workflows", func() bool {
		workflows, _, _ := f.Histories(f, f.queue)
		return workflows > trials
	})
	if _, events, size := f.Histories(f, f.queue); events < 5 || events > 20 || size > 8<<10 {
		f.Errorf("the longest history has %d events and %d bytes", events, size)
	}
}

// features runs set-up, prepare, a server, the preflight, verification, a chain, a second grading and a replay, with
// variables that only the workers have.
func features(f *fleet) {
	const place, token = "made-up-place-0123456789", "made-up-token-0123456789"
	for range 2 {
		f.worker([]string{"PLACE=" + place, "SHOP_TOKEN=" + token}, "--env", "PLACE,SHOP_TOKEN")
	}
	first := f.client().ends(0, "running the preflight", "verifying the new tasks")
	f.holds("run", "4 passed\n", "status")
	for _, step := range []string{" ran the setup of task a\n", " ran the prepare of arm b\n"} {
		if n := strings.Count(first.said(), step); n != 1 {
			f.Errorf("a worker%q %d times", step, n)
		}
	}
	if events, _ := os.ReadFile(f.dir + "/run/trials/a/b/1/exchanges.jsonl"); !bytes.Contains(events, []byte("[secret:PLACE] [secret:SHOP_TOKEN]")) {
		f.Error("the agent did not get the workers' variables")
	}

	asked := f.asked.Load()
	f.client("--replay", "run", "--out", "again").ends(0)
	f.holds("again", "4 passed\n", "status")
	testkit.Write(f, f.dir, map[string]string{"tasks/a/hidden/check.sh": "grep -q " + place[:9] + " made"})
	if second := f.client().ends(0); strings.Contains(second.said(), " ran the setup") || f.asked.Load() != asked {
		f.Error("to grade again, a set-up or an agent was run")
	}
	f.holds("run", "1 a a failed\n1 a b passed\n1 b a passed\n1 b b passed\n", "task", "arm", "status")

	kept := f.TempDir()
	for i, object := range f.Objects(f, f.queue) {
		keep(f, kept, fmt.Sprint(i), object)
	}
	for dir, sign := range map[string]string{kept: "[secret:PLACE]", f.Database: f.queue + "/work", f.dir + "/run": "[secret:PLACE]"} {
		if search(dir, sign) == nil {
			f.Errorf("the search of %s does not even find %s", dir, sign)
		}
		testkit.Must(f, search(dir, place, token, madeUpKey, servers.SecretKey))
	}
	testkit.Must(f, search(f.Database, "Note it."))
}

// keep writes an object, and any files in it, so that search looks into all that is compressed.
func keep(t testing.TB, dir, name string, data []byte) {
	if bytes.HasPrefix(data, []byte("\x28\xb5\x2f\xfd")) {
		name += ".zst"
	}
	testkit.Must(t, os.WriteFile(filepath.Join(dir, name), data, 0o644))
	archive := tar.NewReader(bytes.NewReader(data))
	for i := 0; ; i++ {
		if _, err := archive.Next(); err != nil {
			return
		}
		inner, _ := io.ReadAll(archive)
		keep(t, dir, fmt.Sprint(name, "-", i), inner)
	}
}

// inDocker runs beside a worker that cannot give the run its image, and then resumes on such a one alone.
func inDocker(f *fleet) {
	engine, image := docker.Need(f)
	f.worker(nil, "--sandbox", "namespace")
	f.worker([]string{"DOCKER_HOST=" + engine}, "--sandbox", "docker", "--image", image)
	f.client("--image", image, "--no-verify").ends(0)
	f.holds("run", "2 passed\n", "status")

	f.flags = append(f.flags, "--queue", "plain")
	f.worker(nil, "--sandbox", "namespace")
	f.client("--repeats", "2").ends(1, "the run asks for the sandbox docker, and it was started with namespace")
	f.client("--repeats", "2", "--sandbox", "namespace").ends(1, "the run was made in sha256:", "this would be in no image")
}

// withImages runs tasks that name an image, one of them Harbor's, from a client that has no engine.
func withImages(f *fleet) {
	engine, image := docker.Need(f)
	task := func(image string) {
		testkit.Write(f, f.dir, map[string]string{"tasks/t/task.yaml": fmt.Sprintf(
			"{prompt: Go., image: %s, setup: touch made, checks: [{run: test -e made -a -e done}], solution: {run: touch done}}", image)})
	}
	testkit.Write(f, f.dir, map[string]string{
		"tasks/h/task.toml": fmt.Sprintf("[environment]\ndocker_image = %q", image), "tasks/h/instruction.md": "Go.", "tasks/h/solution/solve.sh": "touch done",
		"tasks/h/tests/test.sh": "if test -e done; then echo 1; else echo 0; fi >/logs/verifier/reward.txt", "tasks/t/env/Dockerfile": "FROM " + image,
	})
	f.env = append(f.env, "DOCKER_HOST=unix://"+f.dir+"/none.sock")
	f.worker(nil, "--sandbox", "namespace")
	task("{build: env}")
	f.client().ends(1, "task t builds its image from a Dockerfile", "then set image.name")
	task(fmt.Sprintf("{name: %q}", image))
	f.client().ends(1, "the sandbox namespace cannot run")

	f.worker([]string{"DOCKER_HOST=" + engine})
	task(`{name: "127.0.0.1:0/none:1"}`) // a registry at which nothing can listen
	f.client().ends(1, "task t: ", "cannot be pulled", "the sandbox namespace cannot run")
	task(fmt.Sprintf("{name: %q}", image))
	f.client().ends(0)
	f.holds("run", "2 h passed\n2 t passed\n", "task", "status")
	manifest, _ := os.ReadFile(f.dir + "/run/run.json")
	seal, _ := os.ReadFile(f.dir + "/run/trials/t/a/1/seal.json")
	digest := regexp.MustCompile(`"image": ("sha256:\w+")`).FindSubmatch(seal)
	if digest == nil || bytes.Count(manifest, append([]byte(`"image_digest": `), digest[1]...)) != 2 {
		f.Errorf("the plan does not have the image of the seal, %s", digest)
	}
}

// behindTLS puts both services behind TLS, with server.pem, client.pem and their keys in a folder. Temporal's end wants the client's.
func behindTLS(t *testing.T, s *servers.Servers, dir string) (temporal, bucket string) {
	for _, name := range []string{"server", "client"} {
		cmd := exec.Command(testkit.Need(t, "openssl"), "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN="+name, "-keyout", name+".key", "-out", name+".pem",
			"-addext", "subjectAltName=IP:127.0.0.1,DNS:temporal.test")
		cmd.Dir = dir
		testkit.Must(t, cmd.Run())
	}
	own, err := tls.LoadX509KeyPair(dir+"/server.pem", dir+"/server.key")
	testkit.Must(t, err)
	clients, err := fleets.ReadAuthorities(dir + "/client.pem")
	testkit.Must(t, err)
	temporal, _ = relay(t, s.Temporal, &tls.Config{Certificates: []tls.Certificate{own}, NextProtos: []string{"h2"}, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: clients})
	bucket, _ = relay(t, s.S3, &tls.Config{Certificates: []tls.Certificate{own}})
	return temporal, bucket
}

func asTheManualShows(t *testing.T, s *servers.Servers) {
	dir := t.TempDir()
	temporal, bucket := behindTLS(t, s, dir)
	runScripts(t, "testdata/fleet", "SERVERS="+os.Getenv("ABLATE_TEST_SERVERS"), "CERTIFICATES="+dir, "TLS_TEMPORAL="+temporal, "TLS_S3="+bucket,
		"S3_BUCKET="+servers.Bucket, "S3_KEY="+servers.AccessKey, "S3_SECRET="+servers.SecretKey)
}

func overTLS(f *fleet) {
	temporal, bucket := behindTLS(f.T, f.Servers, f.dir)
	f.env = append(f.env, "TEMPORAL_ADDRESS="+temporal, "AWS_ENDPOINT_URL=https://"+bucket)
	f.client().ends(1, "cannot reach the bucket", "unknown authority")
	f.env = append(f.env, "AWS_CA_BUNDLE=server.pem")
	trusting, known := []string{"--tls-ca", "server.pem"}, []string{"--tls-cert", "client.pem", "--tls-key", "client.key"}
	for refused, why := range map[*member]string{
		f.client(): "", f.client(trusting...): "", f.client(known...): "unknown authority",
		f.client(slices.Concat(trusting, known, []string{"--tls-server-name", "other.test"})...): "not other.test",
	} {
		refused.ends(1, "cannot use Temporal at "+temporal, why)
	}
	f.flags = slices.Concat(f.flags, trusting, known)
	f.worker(nil, "--tls-server-name", "temporal.test")
	f.client().ends(0)
	f.holds("run", "2 passed\n", "status")
}
