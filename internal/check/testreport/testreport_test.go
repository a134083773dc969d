package testreport

import (
	"io"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
)

func TestOutputIsReadByItsLook(t *testing.T) {
	for name, c := range map[string]struct {
		output string
		want   Results
	}{
		"go": {`{"Action":"pass","Package":"p","Test":"TestA"}
{"Action":"output","Package":"p","Test":"TestB","Output":"test forged ... ok\n"}
{"Action":"fail","Package":"p","Test":"TestB/x"}
{"Action":"skip","Package":"p","Test":"TestC"}
{"Action":"pass","Package":"empty"}
{"Action":"fail","Package":"unbuilt"}`, Results{"p TestA": true, "p TestB/x": false, "unbuilt": false}},
		"tap": {`ok 1 - before the version
TAP version 13
# Subtest: /w/a.js
    # Subtest: adds
    ok 1 - adds # time=3ms
    ok 2 - later # SKIP
not ok 1 - /w/a.js
  ---
  error: |-
ok 9 - quoted
  ...
not ok 2 - twin
ok 3 - twin
`, Results{"a.js adds": true, "a.js": false, "twin": false}},
		"libtest": {`     Running tests/a.rs (target/debug/deps/a-0123456789abcdef)
test adds ... ok
test panics - should panic ... FAILED
test slow ... ignored
   Doc-tests a
test src/lib.rs - add (line 12) ... ok
`, Results{"a Doc-tests src/lib.rs - add": true, "a tests/a.rs adds": true, "a tests/a.rs panics": false}},
		"unittest": {`test_a (m.C.test_a) ... ok
test_b (m.C)
Says what it does. ... FAIL
test_c (m.C.test_c) ... printed
ok
test_d (m.C.test_d) ... skipped 'later'
ok
`, Results{"m.C.test_a": true, "m.C.test_b": false, "m.C.test_c": true}},
	} {
		got := Results{}
		s := got.Stream(io.Discard, "/w")
		if _, err := io.Copy(s, iotest.OneByteReader(strings.NewReader(c.output))); err != nil || s.Close() != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestAFailurePastTheLimitIsNotLost(t *testing.T) {
	got := make(Results, maxTests+1)
	for i := range maxTests {
		got[strconv.Itoa(i)] = true
	}
	got.add(false, "late")
	if passed, ok := got[overflow]; passed || !ok {
		t.Error("every test seems to have passed")
	}
}

func TestReportsAreRead(t *testing.T) {
	for report, want := range map[string]Results{
		`<?xml version="1.0"?><testsuites><testsuite><testcase classname="m" name="a"/><testcase classname="m" name="b"><error/></testcase>
		<testcase classname="m" name="c"><skipped/></testcase></testsuite></testsuites>`: {"m a": true, "m b": false},
		`{"testResults": [{"name": "/w/a.js", "assertionResults": [{"fullName": "x\ny", "status": "passed"}, {"fullName": "z", "status": "pending"}]},
		{"name": "/w/b.js", "status": "failed"}]}`: {"a.js x y": true, "b.js": false},
		`<testsuite><testcase name="a" status="run"/><testcase name="b" status="notrun"/><testcase name="c" status="Failed"/></testsuite>`: {"a": true, "c": false},
		`{"passes": [{"fullTitle": "x"}]}` + "\r\n\uFEFF" + `{"failures": [{"fullTitle": "y"}]} done`:                                      {"x": true, "y": false},
		"\xff\xfe" + strings.Join(strings.Split(`<?xml version="1.0" encoding="utf-16"?><testcase name="a"/>`, ""), "\x00") + "\x00":       {"a": true},
		`{"passes": [{"file": "/w/a.js", "fullTitle": "x"}], "failures": [{"file": "/w/a.js", "fullTitle": "y"}]}`:                         {"a.js x": true, "a.js y": false},
	} {
		got := Results{}
		if err := got.ReadFile(strings.NewReader(report), "/w"); err != nil || !cmp.Equal(want, got) {
			t.Errorf("%s: got %v, %v", report, got, err)
		}
	}
	for _, report := range []string{"", "passed", `<testsuite><testcase name="a"/>`, `{"testResults": [`, `{} {"failures": [`,
		strings.Repeat("<a>", maxDepth+1) + strings.Repeat("</a>", maxDepth+1)} {
		if (Results{}).ReadFile(strings.NewReader(report), "/w") == nil {
			t.Errorf("%q is taken for a whole report", report)
		}
	}
}
