package jsonmatch

import "testing"

func FuzzMatch(f *testing.F) {
	f.Add(`{"a": {"$unordered": [1, {"$type": "string"}]}, "$at": {"a.-1": {"$gt": 0}}}`, `{"a": ["x", 1]}`)
	f.Add(`{"$each": {"$url": {"$keys": {"$length": 1}}}, "$pluck": {"": {"$pattern": "a"}}}`, `["/a?b=1", 1e999, 12345678901234567890]`)
	f.Fuzz(func(t *testing.T, expectation, text string) {
		actual, err := Decode([]byte(text))
		if err != nil {
			return
		}
		if same, err := Compile(nil, "", Literal{actual}); err != nil || same(actual) != nil {
			t.Errorf("%s does not match itself: %v", text, err)
		}
		expected, err := Decode([]byte(expectation))
		if err != nil {
			return
		}
		match, err := Compile(nil, "", expected)
		if err != nil {
			return
		}
		opposite, err := Compile(nil, "", map[string]any{"$not": expected})
		if err != nil || (match(actual) == nil) == (opposite(actual) == nil) {
			t.Errorf("%s and its opposite agree on %s: %v", expectation, text, err)
		}
	})
}
