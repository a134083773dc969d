package detail

import (
	"strings"
	"testing"
)

func TestTextIsMaskedBeforeItIsCut(t *testing.T) {
	key := "-----BEGIN PRIVATE KEY-----\n" + strings.Repeat("MIIE\n", 600) + "-----END PRIVATE KEY-----"
	for _, c := range [][2]string{
		{"\x1b[31mred\x1b[0m\r\n\a\u202e", "red\n\ufffd\ufffd"},
		{"sk-\x1b[1m0123456789abcdefghij", "[credential]"},
		{"0123456 sk-0123456789abcdefghij " + strings.Repeat("é", 20_000) + "!", "0123456 [c\n[… about 40013 bytes are left out …]\néééé!"},
		{strings.Repeat("x", 40_000) + key, "xxxxxxxxxx\n[… about 43033 bytes are left out …]\nredential]"},
	} {
		if got := show(c[0], 20); got != c[1] {
			t.Errorf("got %q, want %q", got, c[1])
		}
	}
}
