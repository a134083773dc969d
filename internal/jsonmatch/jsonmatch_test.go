package jsonmatch

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ablate/ablate/internal/testkit"
	"github.com/ablate/ablate/internal/yamlfile"
)

func compile(expected string) (Matcher, error) {
	var file struct {
		JSON any `json:"json"`
	}
	doc, err := yamlfile.Parse("api.yaml", []byte("json: "+expected), &file, nil)
	if err != nil {
		return nil, err
	}
	return Compile(doc, "json", file.JSON)
}

func TestMatching(t *testing.T) {
	for _, c := range []struct{ expected, good, bad, says string }{
		{`1`, `1.0`, `"1"`, `|1|"1"`},
		{`{a: null}`, `{"a":null,"b":1}`, `{}`, `.a|null|nothing`},
		{`{}`, `{"a":1}`, `[]`, `|an object|[]`},
		{`[]`, `[]`, `null`, `|[]|null`},
		{`[1, 2]`, `[1,2]`, `[2,1]`, `|[1,2]|[2,1]`},
		{`[{a: 1}]`, `[{"a":1}]`, `[{"a":2}]`, `.0.a|1|2`},
		{`{$$ref: x}`, `{"$ref":"x"}`, `{"ref":"x"}`, `.$ref|"x"|nothing`},
		{`{$exact: {a: {b: 1}}}`, `{"a":{"b":1}}`, `{"a":{"b":1,"c":2}}`, `.a.c|nothing|2`},
		{`{a: {$absent: true}}`, `{}`, `{"a":null}`, `.a|nothing|null`},
		{`{a: {$absent: true}}`, `{}`, `7`, `|an object|7`},
		{`{$type: [integer, null]}`, `null`, `1.5`, `|the type integer or null|1.5`},
		{`{$gte: 1, $lt: 2}`, `1`, `2`, `|less than 2|2`},
		{`{$gt: 1, $lte: 2}`, `2`, `1`, `|more than 1|1`},
		{`{$gt: 1}`, `2`, `"2"`, `|more than 1|"2"`},
		{`{$pattern: '^1'}`, `"12"`, `12`, `|text that matches ^1|12`},
		{`{$time: 2024-03-01T00:00:00Z}`, `"2024-03-01T01:00:00.000+01:00"`, `"2024-03-01T00:00:00"`, `|the time "2024-03-01T00:00:00Z"|"2024-03-01T00:00:00"`},
		{`{$length: {$gt: 1}}`, `[1,2]`, `"é"`, `.length|more than 1|1`},
		{`{$keys: [a, b]}`, `{"b":1,"a":1}`, `{"a":1}`, `.keys|["a","b"]|["a"]`},
		{`9007199254740993`, `9007199254740993`, `9007199254740992`, `|9007199254740993|9007199254740992`},
		{`{$type: integer, $gt: 1}`, `9007199254740993`, `1`, `|more than 1|1`},
		{`{$not: 1}`, `2`, `1`, `|not 1|1`},
		{`{$any: [1, a]}`, `"a"`, `2`, `|one of [1,"a"]|2`},
		{`{$all: [{a: 1}, {b: 1}]}`, `{"a":1,"b":1}`, `{"a":1}`, `.b|1|nothing`},
		{`{$unordered: [{$gt: 0}, 1]}`, `[1,2]`, `[1,0]`, `|in any order [{"$gt":0},1]|[1,0]`},
		{`{$each: 1}`, `{"a":1}`, `[1,2]`, `.1|1|2`},
		{`{$each: 1}`, `[]`, `null`, `|a list or an object|null`},
		{`{$contains: 1}`, `[2,1]`, `[]`, `|an item like 1|[]`},
		{`{$pluck: {a.id: [1]}}`, `[{"a":{"id":1}}]`, `[{}]`, `.*.a.id|[1]|["(nothing)"]`},
		{`{$at: {-1.a: 1}}`, `[0,{"a":1}]`, `[]`, `.-1.a|1|nothing`},
		{`{$url: {path: /b, query: {"p[n]": 2}}}`, `{"href":"http://h/b?p%5Bn%5D=2"}`, `"/b?p[n]=3"`, `.query.p[n]|"2"|"3"`},
	} {
		match, err := compile(c.expected)
		testkit.Must(t, err)
		for actual, want := range map[string]string{c.good: "", c.bad: c.says} {
			value, err := Decode([]byte(actual))
			testkit.Must(t, err)
			got := ""
			if m := match(value); m != nil {
				got = fmt.Sprintf("%s|%s|%s", m.Path, m.Expected, m.Actual)
			}
			if got != want {
				t.Errorf("%s on %s: got %q, want %q", c.expected, actual, got, want)
			}
		}
	}
}

func TestABadMatcherIsRefusedWithItsLine(t *testing.T) {
	for _, bad := range []string{"$size: 1", "$type: text", "$type: []", "$gt: a", "$pattern: '('", "$any: []", "$pluck: id", "$time: today", "$absent: 1"} {
		if _, err := compile("\n  a:\n    - " + bad); err == nil || !strings.HasPrefix(err.Error(), "api.yaml:3: ") {
			t.Errorf("%s: %v", bad, err)
		}
	}
}

func TestALiteralIsNeverAnOperator(t *testing.T) {
	value := map[string]any{"$not": 1.0}
	match, err := Compile(nil, "", Literal{value})
	testkit.Must(t, err)
	if match(2.0) == nil || match(value) != nil {
		t.Error("it was read as $not")
	}
	match, err = Compile(nil, "", map[string]any{"$gt": Literal{"text"}})
	testkit.Must(t, err)
	if match(2.0) == nil {
		t.Error("2 is more than a text")
	}
}

func TestHugeValues(t *testing.T) {
	if shown := Show(strings.Repeat("é", 1e5)); len(shown) > maxShown+3 {
		t.Errorf("%d bytes are shown", len(shown))
	}
	if _, err := Decode([]byte(strings.Repeat("[", 100) + strings.Repeat("]", 100))); err == nil {
		t.Error("100 levels were read")
	}
}
