package importer

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/ablate/ablate/internal/hint"
)

// valid bounds the depth of nesting, which gjson does not.
func valid(data []byte) bool { return json.Valid(data) }

func notJSON(path string) error {
	return hint.With(fmt.Errorf("%s is not valid JSON, or too little of it is left", path), "get a whole copy; `jq . FILE` shows where it breaks")
}

// closed ends a document that was cut off, after the last whole member of it or of a list in it. It returns nil for
// one that was not, and is broken in another way.
func closed(data []byte) []byte {
	var open, closers []byte
	end, inString := 0, false
	keep := func(at int) {
		if len(open) == 1 || len(open) == 2 && open[1] == ']' {
			end, closers = at, slices.Clone(open)
		}
	}
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case inString && c == '\\':
			i++
		case c == '"':
			inString = !inString
		case inString:
		case c == '{' || c == '[':
			open = append(open, c+2) // which closes it
		case c == '}' || c == ']':
			if len(open) <= 1 {
				return nil
			}
			open = open[:len(open)-1]
			keep(i + 1)
		case c == ',':
			keep(i)
		}
	}
	slices.Reverse(closers)
	return append(data[:end], closers...)
}
