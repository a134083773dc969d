package jsonmatch

import (
	"fmt"
	"iter"
	"maps"
	"math"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/ablate/ablate/internal/hint"
)

var operators = []string{
	"$absent", "$all", "$any", "$at", "$contains", "$each", "$exact", "$gt", "$gte", "$keys", "$length", "$lt", "$lte",
	"$not", "$pattern", "$pluck", "$time", "$type", "$unordered", "$url",
}

var types = []string{"string", "number", "integer", "boolean", "null", "array", "object"}

func (c compiler) operator(name string, operand any) (Matcher, error) {
	switch name {
	case "$absent":
		want, ok := operand.(bool)
		if !ok {
			return nil, c.takes(name, "true or false")
		}
		return holds(map[bool]string{true: "nothing", false: "a value"}[want], func(actual any) bool { return (actual == Absent) == want }), nil
	case "$type":
		return c.types(operand)
	case "$gt", "$gte", "$lt", "$lte":
		return c.bound(name, operand)
	case "$pattern":
		return c.pattern(operand)
	case "$time":
		return c.instant(operand)
	case "$exact":
		c.exact = true
		return c.compile(operand)
	case "$not":
		match, err := c.compile(operand)
		return holds("not "+Show(operand), func(actual any) bool { return match(actual) != nil }), err
	case "$all", "$any", "$unordered":
		return c.several(name, operand)
	case "$each", "$contains":
		return c.quantifier(name, operand)
	case "$at", "$pluck":
		return c.paths(name, operand)
	case "$length":
		c.text = false
		return c.view(operand, ".length", "a list, an object or text", length)
	case "$keys":
		return c.view(operand, ".keys", "an object", keys)
	case "$url":
		c.text = true
		return c.view(operand, "", "a link", parts)
	}
	return nil, hint.With(c.doc.Errorf(c.path, "there is no operator %s", name), "%s; for a member of that name, write $%s", hint.Choices(name, operators), name)
}

func (c compiler) takes(name, what string) error {
	return c.doc.Errorf(c.path, "%s takes %s", name, what)
}

func holds(expected string, test func(actual any) bool) Matcher {
	return func(actual any) *Mismatch {
		if test(actual) {
			return nil
		}
		return differs(expected, actual)
	}
}

func (c compiler) types(operand any) (Matcher, error) {
	list, ok := operand.([]any)
	if !ok {
		list = []any{operand}
	}
	if len(list) == 0 {
		return nil, c.takes("$type", "at least one type")
	}
	var names []string
	for _, item := range list {
		name := Text(item)
		if names = append(names, name); !slices.Contains(types, name) {
			return nil, hint.With(c.doc.Errorf(c.path, "there is no type %q", name), "%s", hint.Choices(name, types))
		}
	}
	return holds("the type "+strings.Join(names, " or "), func(actual any) bool {
		number, ok := asFloat(actual)
		return slices.Contains(names, typeOf(actual)) || ok && number == math.Trunc(number) && slices.Contains(names, "integer")
	}), nil
}

// A Literal that does not suit its operator is no fault of the file's, so it makes a matcher that nothing matches.
func isLiteral(operand any) bool {
	_, ok := operand.(Literal)
	return ok
}

func (c compiler) bound(name string, operand any) (Matcher, error) {
	limit, valid := asFloat(Plain(operand))
	if !valid && !isLiteral(operand) {
		return nil, c.takes(name, "a number")
	}
	words := map[string]string{"$gt": "more than ", "$gte": "at least ", "$lt": "less than ", "$lte": "at most "}
	return holds(words[name]+Show(operand), func(actual any) bool {
		number, ok := asFloat(actual)
		if text, isText := actual.(string); isText && c.text {
			parsed, err := strconv.ParseFloat(text, 64)
			number, ok = parsed, err == nil
		}
		return ok && valid && (name[1] == 'g' && number > limit || name[1] == 'l' && number < limit || name[len(name)-1] == 'e' && number == limit)
	}), nil
}

func (c compiler) pattern(operand any) (Matcher, error) {
	source, ok := operand.(string)
	if !ok {
		return nil, hint.With(c.takes("$pattern", "a regular expression"), "put it in single quotes")
	}
	pattern, err := regexp.Compile(source)
	if err != nil {
		return nil, hint.With(c.doc.Errorf(c.path, "%w", err), "patterns have Go's syntax, without look-around")
	}
	return holds("text that matches "+Clip(source), func(actual any) bool {
		text, ok := actual.(string)
		return ok && pattern.MatchString(text)
	}), nil
}

func (c compiler) instant(operand any) (Matcher, error) {
	want, invalid := time.Parse(time.RFC3339, Text(Plain(operand)))
	if invalid != nil && !isLiteral(operand) {
		return nil, c.takes("$time", "a time such as 2024-03-01T09:30:00Z")
	}
	return holds("the time "+Show(operand), func(actual any) bool {
		text, _ := actual.(string)
		got, err := time.Parse(time.RFC3339, text)
		return invalid == nil && err == nil && got.Equal(want)
	}), nil
}

func (c compiler) several(name string, operand any) (Matcher, error) {
	list, ok := operand.([]any)
	if !ok || len(list) == 0 {
		return nil, c.takes(name, "a list of at least one item")
	}
	matchers, err := c.items(list)
	switch name {
	case "$all":
		return all(matchers), err
	case "$any":
		return holds("one of "+Show(list), func(actual any) bool {
			return slices.ContainsFunc(matchers, func(match Matcher) bool { return match(actual) == nil })
		}), err
	}
	return holds("in any order "+Show(list), func(actual any) bool {
		items, _ := actual.([]any)
		return len(items) == len(matchers) && pairOff(matchers, items)
	}), err
}

// pairOff reports whether each matcher can have an item of its own. The first that fits may be another's only one, so
// a matcher can be made to move on.
func pairOff(matchers []Matcher, items []any) bool {
	fits := make([][]int, len(matchers))
	for m, match := range matchers {
		for i, item := range items {
			if match(item) == nil {
				fits[m] = append(fits[m], i)
			}
		}
	}
	owner := map[int]int{}
	var place func(m int, tried map[int]bool) bool
	place = func(m int, tried map[int]bool) bool {
		for _, i := range fits[m] {
			if tried[i] {
				continue
			}
			tried[i] = true
			if other, taken := owner[i]; !taken || place(other, tried) {
				owner[i] = m
				return true
			}
		}
		return false
	}
	for m := range matchers {
		if !place(m, map[int]bool{}) {
			return false
		}
	}
	return true
}

// elements goes through the items of a list, or the members of an object by name.
func elements(value any) (_ iter.Seq2[string, any], ok bool) {
	list, isList := value.([]any)
	object, isObject := value.(map[string]any)
	return func(yield func(string, any) bool) {
		for i, item := range list {
			if !yield(strconv.Itoa(i), item) {
				return
			}
		}
		for _, name := range slices.Sorted(maps.Keys(object)) {
			if !yield(name, object[name]) {
				return
			}
		}
	}, isList || isObject
}

func (c compiler) quantifier(name string, operand any) (Matcher, error) {
	match, err := c.compile(operand)
	return func(actual any) *Mismatch {
		items, ok := elements(actual)
		if !ok {
			return differs("a list or an object", actual)
		}
		for key, item := range items {
			if m := match(item); (m == nil) == (name == "$contains") {
				return m.Under("." + Clip(key))
			}
		}
		if name == "$contains" {
			return differs("an item like "+Show(operand), actual)
		}
		return nil
	}, err
}

func (c compiler) paths(name string, operand any) (Matcher, error) {
	object, _ := operand.(map[string]any)
	if len(object) == 0 {
		return nil, hint.With(c.takes(name, "paths with what is expected there"), "write %s: {author.id: ...}", name)
	}
	var matchers []Matcher
	for _, path := range slices.Sorted(maps.Keys(object)) {
		match, err := c.at(path).compile(object[path])
		if err != nil {
			return nil, err
		}
		matchers = append(matchers, func(actual any) *Mismatch {
			if name == "$at" {
				return match(Find(actual, path)).Under("." + path)
			}
			list, ok := actual.([]any)
			if !ok {
				return differs("a list", actual)
			}
			plucked := make([]any, len(list))
			for i, item := range list {
				plucked[i] = Find(item, path)
			}
			return match(plucked).Under(fmt.Sprintf(".*.%s", path))
		})
	}
	return all(matchers), nil
}

// view matches something that is derived from the value, or is nil where the value is not of the kind.
func (c compiler) view(operand any, path, kind string, derive func(any) any) (Matcher, error) {
	match, err := c.compile(operand)
	return func(actual any) *Mismatch {
		derived := derive(actual)
		if derived == nil {
			return differs(kind, actual)
		}
		return match(derived).Under(path)
	}, err
}

func length(value any) any {
	switch v := value.(type) {
	case string:
		return float64(utf8.RuneCountInString(v))
	case []any:
		return float64(len(v))
	case map[string]any:
		return float64(len(v))
	}
	return nil
}

func keys(value any) any {
	if object, ok := value.(map[string]any); ok {
		return Strings(slices.Sorted(maps.Keys(object)))
	}
	return nil
}

// Link reads a URL, which may be relative, or an object with one as its href.
func Link(value any) (*url.URL, bool) {
	if object, ok := value.(map[string]any); ok {
		value = object["href"]
	}
	text, _ := value.(string)
	link, err := url.Parse(text)
	return link, text != "" && err == nil
}

func parts(value any) any {
	if link, ok := Link(value); ok {
		return map[string]any{"path": link.Path, "query": Query(link.Query())}
	}
	return nil
}
