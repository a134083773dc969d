package capped

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ablate/ablate/internal/secret"
)

func TestShortOutputIsKeptWhole(t *testing.T) {
	b := NewBuffer(4, 4, nil)
	fmt.Fprint(b, "0123456789")
	if got := b.Text(); got != "0123456789" || b.Cut() {
		t.Errorf("got %q", got)
	}
}

func TestLongOutputKeepsItsEndsAndSaysSo(t *testing.T) {
	b := NewBuffer(5, 3, nil)
	fmt.Fprint(b, "start")
	for range 1000 {
		fmt.Fprint(b, strings.Repeat(".", 1000))
	}
	fmt.Fprint(b, "end")
	if got := b.Text(); got != "start\n[cut: about 1000000 of 1000008 bytes are left out here]\nend" || cap(b.last) > 100_000 {
		t.Errorf("got %q, holding %d bytes", got, cap(b.last))
	}
}

func TestACutLeavesNoPartOfASecret(t *testing.T) {
	const value = "QWERTYUIOPASDFGHJKLZXCVBNM"
	secrets := secret.NewSet(secret.Secret{Name: "s", Value: value})
	for shift := range 2 * len(value) {
		b := NewBuffer(int64(1000+shift), int64(1000+shift), secrets)
		fmt.Fprint(b, strings.Repeat(value+" ", 2000))
		if got := b.Text(); got != strings.ToLower(got) {
			t.Fatalf("with a shift of %d: %s", shift, got)
		}
	}
}
