package noise

import "testing"

func TestBlankLeavesAllButTheNoise(t *testing.T) {
	for text, want := range map[string]string{
		"ok in 0.31s\npid: 77\n":            "ok in \x00\npid: \x00\n",
		"3f2a9bc Mend it\n1234567 files\n":  "\x00 Mend it\n1234567 files\n",
		"/tmp/out.Xq3vZ1 and /tmp/my_notes": "/tmp/\x00 and /tmp/my_notes",
	} {
		if got := InOutput().Blank(text); got != want {
			t.Errorf("%q: got %q", text, got)
		}
	}
}
