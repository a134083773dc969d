package replay

import (
	"strings"
	"testing"

	"github.com/ablate/ablate/internal/noise"
)

func alike(recorded, now string, output bool) bool {
	m := newMatcher()
	return m.differ(part{text: recorded, output: output}, part{text: now, output: output}, m) == nil
}

// sides reads a text in which «a|b» is a in the recording, and b now.
func sides(text string) (recorded, now string) {
	for {
		before, rest, found := strings.Cut(text, "«")
		if recorded, now = recorded+before, now+before; !found {
			return recorded, now
		}
		var pair string
		pair, text, _ = strings.Cut(rest, "»")
		a, b, _ := strings.Cut(pair, "|")
		recorded, now = recorded+a, now+b
	}
}

func TestNoiseIsToldFromChange(t *testing.T) {
	check := func(inProse, inOutput bool, texts ...string) {
		for _, text := range texts {
			if a, b := sides(text); alike(a, b, false) != inProse || alike(a, b, true) != inOutput {
				t.Errorf("%s: alike in prose is %t, and in output %t", text, alike(a, b, false), alike(a, b, true))
			}
		}
	}
	check(true, true,
		"Today's date is «2026-12-25|2027-01-02».",
		"Today's date is «Friday, December 25, 2026|Saturday, January 2, 2027» (formatted)",
		"  Today's date: «Fri Dec 25 2026|Sat Jan 02 2027»",
		"<current_date>«2026-12-25|2027-01-02»</current_date>",
		"«Fri Dec 25 10:12:47 UTC 2026|Sat Jan  2 09:00:01 UTC 2027»",
		"started «2026-12-25T10:05:04.889Z|2027-01-02T09:00:00.1Z»",
		"x-anthropic-billing-header: cc_version=2.1.358.«95a|023»; cc_entrypoint=sdk-cli;",
		" - OS Version: «Linux 7.3.0|Linux 6.1.0-13»",
		"Recent commits:\n«1234567|7654321» first\n«fe3ea52|c8b4c3d» second",
		"http://127.0.0.1:«41234|9001»/mcp/ablate-«AAAAAAAAAAAAAAAAAAAAAAAAAA|BBBBBBBBBBBBBBBBBBBBBBBBB2»/graph",
		"/tmp/claude-0/-ws/«82b97578-d9cd-4356-acf2-6c9d808f49c9|517f30f2-7883-4287-ae3a-a83648f6ec47»/tasks/«btszp3jj3|bgwjaubsx».output",
		"agentId: «ad00b867dc4179f42|aec0553b9eefd6a8f»",
		`{"nickname":"«Hubble|Franklin»"}`,
		"/tmp/«tmp.oY5r7To2R8|tmp.biJC6nWV9b» /tmp/«tmpab_3defg|tmpzzzzzzzz»/x /tmp/«TestA123456789|TestA9876543210»/001 /tmp/«app-Xy12ab|app-qrstuv»",
		"/out/«run_shell_command__run_shell_command_1798193096400_0|run_shell_command__run_shell_command_1798193099999_0».txt",
	)
	check(false, true,
		"Chunk ID: «ef4243|629591»\nWall time: «0.0000|12» seconds\nProcess running with session ID «63823|1204»",
		`{"chunk_id":"«b7ffc4|f43c6f»","wall_time_seconds":«0.0014|7.1e-6»,"original_token_count":«21|22»,"output":"ok\npid «14922|7»\n"}`,
		"Process Group PGID: «15660|31»",
		"<duration_ms>«223|1071»</duration_ms>",
		"3 passed in «0.12s|1.05s»", "ok  \tpkg\t«0.003s|(cached)»", "2 passing («12ms|1s»)", "real\t«0m0.004s|1m2.000s»",
		"-rw-r--r-- 1 a a 9 «Dec 25 10:12|Jan  2 09:00» r.txt",
		"[main «fe3ea52|1234567»] x", "«fe3ea52|c8b4c3d» first", "<A object at «0x7f0000001234|0x7fabcdef0000»>",
		"Finish in «5s|10s».", "Set the date to «2026-01-01|2026-02-01».",
	)
	check(false, false,
		"«3|2» passed in «0.12s|0.13s»", "Process exited with code «0|1»", `{"chunk_id":"«a|b»","exit_code":«0|1»}`, "Exit code: «0|2»",
		"timeout: «30s|60s»", "version «1.2.3|1.2.4»", "«1234567|1234568» rows", "/tmp/«my-report|my-output»", "main.go:«12:34|12:35»: undefined",
		"«d41d8cd98f00b204e9800998ecf8427e|0cc175b9c0f1b6a831c399e269772661»  a.txt", "process «3|4» files",
		"cc_version=2.1.«358|359».95a;", "a«|\nb»", "a\n«b|»\nc", "pid «7|8»\n«7|8» passed",
	)
}

func TestOnlyWhatIsAnIDIsRenamed(t *testing.T) {
	m := ids{}
	m.learn(noise.Process, "57", "63")
	m.learn(noise.Session, "63", "99")
	m.learn(noise.Named, "btszp3jj3", "bgwjaubsx")
	m.learn(noise.Named, "Ada", "Bo")
	for _, text := range []string{
		"kill -9 «57|63»; head -57 /proc/«57|63»/status; kill 570", `{"session_id":«63|99»,"pid":63}`,
		`{"task":"«btszp3jj3|bgwjaubsx»","note":"a\n«btszp3jj3|bgwjaubsx» xbtszp3jj3 Ada"}`,
	} {
		if recorded, want := sides(text); m.inText(recorded) != want {
			t.Errorf("got %s, want %s", m.inText(recorded), want)
		}
	}
}
