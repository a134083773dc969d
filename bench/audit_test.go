package bench

import (
	"strings"
	"testing"
)

// BenchmarkAuditCorpus has the built program unpack and judge the built-in corpus. The aim is under 2 s.
func BenchmarkAuditCorpus(b *testing.B) {
	program, dir := build(b), b.TempDir()
	for b.Loop() {
		if out := output(b, program, dir, "audit", "corpus"); !strings.Contains(out, "gold corpus: PASS") {
			b.Fatal(out)
		}
	}
}
