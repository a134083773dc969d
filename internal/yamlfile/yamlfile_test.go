package yamlfile

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/ablate/ablate/internal/hint"
)

var sound = map[string]string{
	"\uFEFF---\r\na: 1\r\n---\r\n":                    `{"a":1}`,
	"{\n\t\"a\":\t[\t1,\t\"x\"\t],\t\"b\": 0\n}":      `{"a":[1,"x"],"b":0}`,
	"a:\tx\t# c\td\nb: 'x\ty'\nc: |\n  x\ty\n":        `{"a":"x","b":"x\ty","c":"x\ty\n"}`,
	"a: [0,5]\nb: {c: 1,2: 3}\nd: {e: '0,5'}":         `{"a":[0,5],"b":{"2":3,"c":1},"d":{"e":"0,5"}}`,
	"a: [01234, 08, 0o10, 0, 0.5]":                    `{"a":["01234","08",8,0,0.5]}`,
	"a: &x {b: 1}\nc:\n- d: 1\n-\n  <<: *x\n  e: 2\n": `{"a":{"b":1},"c":[{"d":1},{"b":1,"e":2}]}`,
}

func TestValuesAreReadAsTheyWereMeant(t *testing.T) {
	for text, want := range sound {
		var v any
		_, err := Parse("f", []byte(text), &v, nil)
		if got, _ := json.Marshal(v); err != nil || string(got) != want {
			t.Errorf("%q gives %s, %v", text, got, err)
		}
	}
	var flags []bool
	if _, err := Parse("f", []byte("[TRUE, Yes, 1, off, 0]"), &flags, nil); err != nil || fmt.Sprint(flags) != "[true true true false false]" {
		t.Error(flags, err)
	}
}

func TestWhatWouldBeMisreadOrIsPastALimitIsRefused(t *testing.T) {
	var long strings.Builder
	for i := range maxKeys + 1 {
		fmt.Fprintf(&long, "k%d:\n", i)
	}
	for text, want := range map[string]string{
		"a: 1\nrun: grep\tx":              "f:2: a value holds a tab",
		"a: [\"x\ty\", z]":                "f:1: a value holds a tab",
		"---\n---\nmargin: 0.1":           "f:3: a second document",
		"a: {margin: 0,1}":                "f:1: the comma in 0,1|decimal point",
		"a: {tokens: 3,000,000}":          "f:1: the comma in 3,000",
		"env:\n\u00a0\u00a0A: 1":          "f:2: the key|plain spaces",
		"a:\u00a01\nb: 2":                 "f:1:|no-break space",
		"```yaml\na: 1\n```":              "f:1:|fence",
		"&k a: 1":                         "f:1: a key starts with &",
		"a:\n-\nb: 1":                     "f:2: a list has an empty item",
		strings.Repeat("[", 5000):         "f:1:|nests deeper than 64",
		strings.Repeat("- ", 5000):        "f:1:|nests deeper than 64",
		strings.Repeat("k", 2000) + ": 1": "f:1: a key is longer",
		long.String():                     "f:10001: a mapping has more than 10000 keys",
	} {
		_, err := Parse("f", []byte(text), new(any), nil)
		for part := range strings.SplitSeq(want, "|") {
			if got := fmt.Sprint(err, hint.Of(err)); !strings.Contains(got, part) {
				t.Errorf("%.40q gives %s, want %s", text, got, part)
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	for text := range sound {
		f.Add(text)
	}
	f.Add("format: 1\na: !!str x\nb: {k: 1}\nc: [{d: yes}, 2]\n")
	f.Fuzz(func(t *testing.T, text string) {
		var typed struct {
			Versioned
			A string          `json:"a"`
			B map[string]*int `json:"b"`
			C []struct {
				D bool    `json:"d"`
				E float64 `json:"e" scalar:"also"`
			} `json:"c"`
		}
		for _, v := range []any{new(any), &typed} {
			if _, err := Parse("f.yaml", []byte(text), v, nil); err != nil && !strings.HasPrefix(err.Error(), "f.yaml") {
				t.Errorf("the error names no file: %v", err)
			}
		}
		if settings, _ := FrontMatter("---\n" + text + "\n---\n"); settings == nil {
			t.Error("the front matter has no settings")
		}
	})
}

func FuzzEncode(f *testing.F) {
	for _, text := range []string{"a\tb", "x: y\n\tz \n", "010", "\x00", "\u00a0a"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) {
			return
		}
		data := []byte(Encode(map[string][]string{"a": {text, "b"}}))
		var got map[string][]string
		if _, err := Parse("f", data, &got, nil); err != nil || len(got["a"]) != 2 || got["a"][0] != text {
			t.Errorf("%q is written as %q, and read as %q, %v", text, data, got, err)
		}
	})
}
