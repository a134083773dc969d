package testreport

import (
	"io"
	"strings"
	"testing"
)

// Whatever is read, each name must come back from a list of them.
func FuzzResults(f *testing.F) {
	f.Add(`<testsuite><testcase classname="m" name="a"><failure/></testcase></testsuite>`)
	f.Add(`{"passes": [{"file": "/w/a.js", "fullTitle": "x"}], "testResults": [{"name": "b", "status": "failed"}]}`)
	f.Add("TAP version 13\n# Subtest: a\n    ok 1 - b # time=1ms\n  ---\n  ...\ntest a ... ok\ntest_a (m.C) ... FAIL\n" + `{"Action":"pass","Test":"T"}`)
	f.Fuzz(func(t *testing.T, text string) {
		results := Results{}
		_ = results.ReadFile(strings.NewReader(text), "/w") // what it read before an error is kept
		s := results.Stream(io.Discard, "/w")
		if _, err := io.WriteString(s, text); err != nil || s.Close() != nil {
			t.Fatal(err)
		}
		for name := range results {
			if names, err := List([]byte(name + "\n")); err != nil || len(names) != 1 || names[0] != name {
				t.Errorf("%q comes back as %q, %v", name, names, err)
			}
		}
	})
}
