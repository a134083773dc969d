package gitindex

import (
	"crypto/sha1"
	"slices"
	"strings"
	"testing"
)

// body is an index of one file, without its sum.
func body(version byte, path string) []byte {
	entry := make([]byte, pathAt)
	order.PutUint32(entry[modeAt:], 0o100644)
	return slices.Concat([]byte("DIRC\x00\x00\x00"), []byte{version, 0, 0, 0, 1}, entry, []byte(path))
}

func sealed(body []byte) []byte {
	sum := sha1.Sum(body)
	return slices.Concat(body, sum[:])
}

func TestAPathHasALimit(t *testing.T) {
	for length, want := range map[int]bool{maxPath: true, maxPath + 1: false} {
		if _, ok := Parse(sealed(body(4, "\x00"+strings.Repeat("a", length)+"\x00"))); ok != want {
			t.Errorf("a path of %d bytes: %v", length, ok)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(body(2, "a\x00"))
	f.Add(body(4, "\x00a/b\x00"))
	f.Fuzz(func(t *testing.T, body []byte) {
		index, ok := Parse(sealed(body))
		if !ok {
			return
		}
		for _, e := range index.Entries {
			index.Set(e, Stat{Changed: -1, Modified: -1, Inode: 1 << 31, User: -1, Group: -1, Size: -1})
		}
		if again, ok := Parse(index.Bytes()); !ok || !slices.Equal(again.Entries, index.Entries) {
			t.Errorf("new stats changed the entries %v", index.Entries)
		}
	})
}
