// Package jsonmatch says whether a JSON value is as a file expects, and if not, where it differs.
//
// A plain value matches its equal. A list matches a list of the same length, item by item. An object matches an object
// whose members of those names match, whatever others it has. A key that starts with $ is an operator, and $$ stands
// for a member's own $. Values are those that encoding/json decodes into any.
package jsonmatch

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/ablate/ablate/internal/yamlfile"
)

// A Matcher returns the first difference from what it expects, or nil.
type Matcher func(actual any) *Mismatch

// A Mismatch is a difference. Its texts are short, whatever the size of the value.
type Mismatch struct {
	Path             string // keys and indexes, each after a dot; empty for the value itself
	Expected, Actual string
}

// Under returns the difference as it is seen from above. A nil Mismatch stays nil.
func (m *Mismatch) Under(path string) *Mismatch {
	if m == nil {
		return nil
	}
	return &Mismatch{path + m.Path, m.Expected, m.Actual}
}

func differs(expected string, actual any) *Mismatch {
	return &Mismatch{Expected: expected, Actual: Show(actual)}
}

// A Literal is a value from outside the file, set into an expectation. It matches its equal, and is never read as operators.
type Literal struct{ Value any }

// Compile makes the matcher that stands at path in a file. doc may be nil.
func Compile(doc *yamlfile.Doc, path string, expected any) (Matcher, error) {
	return compiler{doc: doc, path: path}.compile(expected)
}

// CompileText is Compile for values that hold only text, such as headers: there 2 means "2".
func CompileText(doc *yamlfile.Doc, path string, expected any) (Matcher, error) {
	return compiler{doc: doc, path: path, text: true}.compile(expected)
}

type compiler struct {
	doc         *yamlfile.Doc
	path        string
	exact, text bool
}

func (c compiler) at(key any) compiler {
	c.path = fmt.Sprint(c.path, ".", key)
	return c
}

func (c compiler) compile(expected any) (Matcher, error) {
	switch e := expected.(type) {
	case map[string]any:
		return c.object(e)
	case []any:
		return c.list(e)
	}
	want := Plain(expected)
	if c.text && want != nil {
		want = Text(want)
	}
	return func(actual any) *Mismatch {
		if reflect.DeepEqual(want, actual) {
			return nil
		}
		return differs(Show(want), actual)
	}, nil
}

func (c compiler) items(expected []any) (matchers []Matcher, err error) {
	matchers = make([]Matcher, len(expected))
	for i, item := range expected {
		if matchers[i], err = c.at(i).compile(item); err != nil {
			return nil, err
		}
	}
	return matchers, nil
}

func (c compiler) list(expected []any) (Matcher, error) {
	matchers, err := c.items(expected)
	flat := !slices.ContainsFunc(expected, func(item any) bool { return typeOf(item) == "object" || typeOf(item) == "array" })
	return func(actual any) *Mismatch {
		list, ok := actual.([]any)
		if !ok || len(list) != len(matchers) {
			return differs(Show(expected), actual)
		}
		for i, match := range matchers {
			if m := match(list[i]); m != nil && flat {
				return differs(Show(expected), actual)
			} else if m != nil {
				return m.Under("." + strconv.Itoa(i))
			}
		}
		return nil
	}, err
}

func (c compiler) object(expected map[string]any) (Matcher, error) {
	var matchers []Matcher
	var members []string
	for _, key := range slices.Sorted(maps.Keys(expected)) {
		if strings.HasPrefix(key, "$") && !strings.HasPrefix(key, "$$") {
			match, err := c.at(key).operator(key, expected[key])
			if err != nil {
				return nil, err
			}
			matchers = append(matchers, match)
			continue
		}
		match, err := c.at(key).compile(expected[key])
		if err != nil {
			return nil, err
		}
		name := strings.TrimPrefix(key, "$")
		members = append(members, name)
		matchers = append(matchers, func(actual any) *Mismatch { return match(child(actual, name)).Under("." + name) })
	}
	if len(members) > 0 || len(expected) == 0 {
		matchers = slices.Insert(matchers, 0, func(actual any) *Mismatch {
			object, ok := actual.(map[string]any)
			if !ok {
				return differs("an object", actual)
			}
			if c.exact {
				for _, name := range slices.Sorted(maps.Keys(object)) {
					if !slices.Contains(members, name) {
						return differs(Show(Absent), object[name]).Under("." + Clip(name))
					}
				}
			}
			return nil
		})
	}
	return all(matchers), nil
}

func all(matchers []Matcher) Matcher {
	return func(actual any) *Mismatch {
		for _, match := range matchers {
			if m := match(actual); m != nil {
				return m
			}
		}
		return nil
	}
}
