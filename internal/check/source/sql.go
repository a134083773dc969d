package source

import (
	"regexp"
	"strings"
	"sync"
)

// scriptedSQL splits a file at its semicolons.
func scriptedSQL(f *File) (statements []Span) {
	first := -1
	for c := f.cursor(); c.i < len(c.code); c.i++ {
		if first < 0 && !c.is(0, ";") {
			first = int(c.token(0).from)
		}
		if first >= 0 && (c.is(0, ";") || c.i == len(c.code)-1) {
			statements, first = append(statements, f.Span(first, int(c.token(0).to))), -1
		}
	}
	return statements
}

// opening matches the start of a statement, in capitals or without any. That and its shape tell it from a sentence.
var opening = sync.OnceValue(func() *regexp.Regexp {
	const shapes = `insert\s+into\s|merge\s+into\s|delete\s+from\s|update\s+\S+(\s+(as\s+)?\w+)?\s+set\s|truncate\s+table\s|` +
		`with\s+(recursive\s+)?\w+(\s*\([\w\s,]*\))?\s+as\s*\(|` +
		`(create|alter|drop)\s+(or\s+replace\s+|unique\s+|temp\w*\s+|materialized\s+)?(table|index|view|schema|sequence|function|trigger|type)\s+[\w"]+[\s.(;"']`
	capitals := strings.NewReplacer(`\S`, `\s`, `\W`, `\w`).Replace(strings.ToUpper(strings.ReplaceAll(shapes, `\S`, `[^\s]`)))
	return regexp.MustCompile(`\A(\s|\\n|--.*\n)*(SELECT\s|UPDATE\s+(\$\{|\w+\s+SET\b)|` + capitals + `|` + shapes +
		`|select\s+(distinct\s+)?(\*|\w+[.(]|\w+(\s+as\s+\w+)?\s*,|\w+\s+from\s))`)
})

// embeddedSQL finds the strings that start as a statement does, and those parts of them that follow a semicolon.
func embeddedSQL(f *File) (statements []Span) {
	for _, t := range f.tokens {
		text := t.in(f.text)
		start := strings.IndexAny(text, "\"'`")
		if strings.HasPrefix(text, "<<<") {
			start = strings.IndexByte(text, '\n')
		}
		if t.kind != literal || start < 0 || strings.IndexByte("}/?", text[0]) >= 0 {
			continue
		}
		text = strings.TrimLeft(text[start:], "\"'`")
		from := int(t.to) - len(text)
		for part := range strings.SplitAfterSeq(text, ";") {
			if opening().MatchString(part) {
				statements = append(statements, f.Span(from+len(part)-len(strings.TrimLeft(part, " \t\r\n")), from+len(part)))
			}
			from += len(part)
		}
	}
	return statements
}
