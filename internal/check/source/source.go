// Package source reads a text file as code: its comments, branches, configuration keys and SQL statements. It runs
// nothing, and takes time and memory in proportion to the text.
package source

import (
	"path"
	"slices"
	"strings"
)

// A File is a text, cut into the tokens of its language. Its lines are numbered from 0.
type File struct {
	language
	text   string
	starts []int // of its lines
	tokens []token
}

// A Role says what a file is for.
type Role int

// The roles.
const (
	Other   Role = iota
	Program      // in a programming language, but for the shell's
	Prose
)

// A language is what is known of a kind of file.
type language struct {
	syntax
	role Role
	// functions and keys report false for a text that they cannot read.
	functions  func(*File) ([]Function, bool)
	keys       func(*File) ([]int, bool)
	statements func(*File) []Span
}

func languageOf(name string) language {
	slashes := syntax{line: []string{"//"}, open: "/*", shut: "*/", quotes: `"'`}
	hashes := syntax{line: []string{"#"}, spaced: true, quotes: `"'`}
	program := func(s syntax, special func(*scanner) bool, functions func(*File) ([]Function, bool)) language {
		s.special = special
		return language{syntax: s, role: Program, functions: functions, statements: embeddedSQL}
	}
	base := strings.ToLower(path.Base(name))
	switch strings.TrimPrefix(path.Ext("."+base), ".") {
	case "go":
		return program(slashes, goLiteral, goFunctions)
	case "py", "pyi":
		return program(syntax{line: []string{"#"}, quotes: `"'`}, pythonLiteral, pythonFunctions)
	case "js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts":
		return program(slashes, scriptLiteral, braced(scriptRule))
	case "rs":
		return program(syntax{line: slashes.line, open: "/*", shut: "*/", nests: true, quotes: `"`, long: true}, rustLiteral, braced(rustRule))
	case "php":
		return program(syntax{line: []string{"//", "#"}, open: "/*", shut: "*/", quotes: `"'`, long: true}, phpLiteral, braced(phpRule))
	case "c", "h", "cc", "cpp", "cxx", "hpp", "cs", "java", "kt", "scala", "groovy", "swift", "m", "dart", "zig", "vue", "svelte":
		return program(slashes, nil, nil)
	case "rb", "ex", "exs", "pl", "pm", "r", "jl", "nim", "cr":
		return program(hashes, nil, nil)
	case "lua", "hs", "elm":
		return program(syntax{line: []string{"--"}, quotes: `"`}, nil, nil)
	case "clj", "erl", "fs", "ml":
		return program(syntax{quotes: `"`}, nil, nil)
	case "json", "jsonc":
		return language{syntax: slashes, keys: jsonKeys}
	case "yaml", "yml":
		return language{syntax: hashes, keys: yamlKeys}
	case "toml":
		return language{syntax: syntax{line: []string{"#"}, quotes: `"'`, special: tripleQuoted}, keys: tomlKeys}
	case "sql":
		return language{syntax: syntax{line: []string{"--"}, open: "/*", shut: "*/", special: sqlLiteral}, statements: scriptedSQL}
	case "sh", "bash":
		return language{syntax: hashes, statements: embeddedSQL}
	case "env", "ini", "cfg", "conf", "properties", "graphql", "star", "makefile", "dockerfile", "caddyfile":
		return language{syntax: hashes}
	case "xml", "html", "htm":
		return language{syntax: syntax{open: "<!--", shut: "-->"}}
	case "md", "mdx", "markdown", "rst", "txt", "adoc", "readme":
		return language{role: Prose}
	}
	return language{}
}

// RoleOf goes by a file's name.
func RoleOf(name string) Role { return languageOf(name).role }

// Read takes the language from the name. In one that it does not know, a text has no comments.
func Read(name, text string) *File {
	text = strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n")
	f := &File{language: languageOf(name), text: text, starts: []int{0}}
	for i := range len(text) {
		if text[i] == '\n' {
			f.starts = append(f.starts, i+1)
		}
	}
	if f.line != nil || f.open != "" || f.quotes != "" {
		f.tokens = scan(f.syntax, text)
	}
	return f
}

// Line returns the line of an offset in the text.
func (f *File) Line(offset int) int {
	i, found := slices.BinarySearch(f.starts, offset)
	if !found {
		i--
	}
	return i
}

// A Span is some lines, from First to Last.
type Span struct{ First, Last int }

// Span returns the lines of the text between two offsets.
func (f *File) Span(from, to int) Span { return Span{f.Line(from), f.Line(max(from, to-1))} }

// Bare returns the text with spaces in place of its comments. Offsets are in this, whose lines end in \n alone.
func (f *File) Bare() string {
	bare := []byte(f.text)
	for _, t := range f.tokens {
		for i := t.from; t.kind == comment && i < t.to; i++ {
			if bare[i] != '\n' {
				bare[i] = ' '
			}
		}
	}
	return string(bare)
}

// A Function has a line for each unit of its cyclomatic complexity: where it starts, and each branch that is not in a
// function within it. What lies outside all functions is one too, without a start.
type Function []int

// Functions reports false for a program that it cannot measure.
func (f *File) Functions() ([]Function, bool) {
	if f.functions == nil {
		return nil, f.role != Program
	}
	return f.functions(f)
}

// Keys returns the line of each key of a configuration file. It reports false for one that it cannot read.
func (f *File) Keys() ([]int, bool) {
	if f.keys == nil {
		return nil, true
	}
	return f.keys(f)
}

// Statements finds the SQL in a file of it, or in a program's strings.
func (f *File) Statements() []Span {
	if f.statements == nil {
		return nil
	}
	return f.statements(f)
}

// A cursor is a place among the tokens that are not comments.
type cursor struct {
	*File
	code []token
	i    int
}

func (f *File) cursor() *cursor {
	return &cursor{File: f, code: slices.DeleteFunc(slices.Clone(f.tokens), func(t token) bool { return t.kind == comment })}
}

// token returns the one n places on, or an empty one past either end.
func (c *cursor) token(n int) token {
	if n += c.i; n >= 0 && n < len(c.code) {
		return c.code[n]
	}
	return token{}
}

// is reports whether the token n places on is one of these words or signs.
func (c *cursor) is(n int, texts ...string) bool { return slices.Contains(texts, c.at(n)) }

func (c *cursor) at(n int) string { return c.token(n).in(c.text) }

func (c *cursor) here() int { return c.Line(int(c.token(0).from)) }
