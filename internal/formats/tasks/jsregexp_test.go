package tasks

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/ablate/ablate/internal/testkit"
)

func TestPatternsMatchWhatTheyDoInJavaScript(t *testing.T) {
	pieces := strings.Fields(`a b A z Q - - [ [ [^ ] ] ( (?: (?<n> ) ) | * + ? *? {2} {1,} {,2} { } ^ $ . \s \S \w \W \d \D \b \B \n \t \v \/ \. \- \] \[ \\
		\A \z \Q \E \p{L} \pL \P{Lu} \u00e9 \u{e9} \x41 \x{41} \cJ [:alpha:] [] [^] é É / : 1 \1 (?= (?<! (?i) [\w-] [\s\S] [^\S\n] [a-z]`)
	letters := []string{"a", "b", "A", "z", "Q", "E", "p", "L", "x", "u", "-", "[", "]", "{", "}", "\n", " ", "\u00a0", "\v", "\t", "é", "É", "1", "/", ".", ":", `\`, "\b"}
	random := rand.New(rand.NewPCG(1, 2))
	join := func(from []string, most int) (text string) {
		for range 1 + random.IntN(most) {
			text += from[random.IntN(len(from))]
		}
		return text
	}
	var input struct {
		Patterns [][3]string
		Texts    []string
	}
	for range 60 {
		input.Texts = append(input.Texts, join(letters, 12))
	}
	for len(input.Patterns) < 1000 {
		source, flags := join(pieces, 6), []string{"", "", "i", "m", "s", "u", "gm", "y"}[random.IntN(8)]
		if random.IntN(4) == 0 {
			source = "[" + source + "]"
		}
		if pattern, _, err := fromJavaScript(source, flags); err == nil {
			input.Patterns = append(input.Patterns, [3]string{source, flags, pattern})
		}
	}
	data, _ := json.Marshal(input)
	node := exec.Command(testkit.Need(t, "node"), "-e", `const {Patterns, Texts} = JSON.parse(require("fs").readFileSync(0, "utf8"))
console.log(JSON.stringify(Patterns.map(([source, flags]) => {
	try { return Texts.map(text => [...text.matchAll(new RegExp(source, flags.replace("g", "") + "g"))].length) } catch { return null }
})))`)
	node.Stdin, node.Env = bytes.NewReader(data), []string{}
	out, err := node.Output()
	testkit.Must(t, err)
	var counts [][]int
	testkit.Must(t, json.Unmarshal(out, &counts))
	compared := 0
	for i, p := range input.Patterns {
		re, countable := regexp.MustCompile(p[2]), p[1] != "y" && !matchesNothing(p[2])
		for k, want := range counts[i] { // none for a pattern that JavaScript refuses
			compared++
			if got := len(re.FindAllString(input.Texts[k], -1)); (got > 0) != (want > 0) || countable && got != want {
				t.Errorf("/%s/%s as %s matches %q %d times, and in JavaScript %d", p[0], p[1], p[2], input.Texts[k], got, want)
				break
			}
		}
	}
	if compared < 25_000 {
		t.Errorf("only %d were compared", compared)
	}
}

func TestWhatRE2CannotSayIsRefused(t *testing.T) {
	for source, why := range map[string]string{
		`a(?=b)`: "look-ahead", `(?<!a)b`: "look-behind", `(a)\1`: "back-references", `(?<x>a)\k<x>`: "back-references", `(?i)a`: "flags",
		`a{1001}`: "repeat count", `\uD83D`: "whole character", `[😀]`: "two characters", `a\r\n`: "line ends", `a\`: "backslash",
	} {
		if _, _, err := fromJavaScript(source, ""); err == nil || !strings.Contains(err.Error(), why) {
			t.Errorf("%s: %v", source, err)
		}
	}
}
