package secret

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestMaskingByLinesMissesNothing(t *testing.T) {
	long := "0123456789ABCDEFGHIJ0123456789abcdefghij"
	words := []string{
		"\n", "\n", " ", "\r\n  ", "=", `"`, "Bearer", "apiKey", "TOKEN", "Secret", "passwd", "password", long, "a@b.example", "://u:p@", "/home/ann", "/Users/bo", "/root", "/t/ablate-1/2/3",
		"AKIA0123456789ABCDEF", "ASIA0123456789ABCDEF", "eyJ" + long + "." + long + ".",
	}
	for _, start := range strings.Fields("sk- ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- xoxb- npm_ AIza") {
		words = append(words, " "+start+long)
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		var text string
		for range 1 + random.IntN(8) {
			text += words[random.IntN(1+random.IntN(len(words)))]
		}
		want := text
		for _, m := range masks() {
			want = m.pattern.ReplaceAllString(want, m.with)
		}
		if got := maskPatterns(text); got != want {
			t.Fatalf("%q became %q, want %q", text, got, want)
		}
	}
}
