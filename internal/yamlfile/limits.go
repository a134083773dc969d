package yamlfile

import (
	"fmt"

	"github.com/goccy/go-yaml/token"
)

const (
	maxBytes = 4 << 20
	// These two are counted again as the file is decoded, since aliases can make a small one stand for an endless one.
	maxValues = 200_000
	maxDepth  = 64

	maxKeys      = 10_000 // of one mapping
	maxKeyLength = 1024
)

var errTooLarge = fmt.Errorf("the file holds more than %d values or nests deeper than %d", maxValues, maxDepth)

// measure finds the line at which a file passes a limit. It goes before the parser, whose time and memory grow with the
// square of the depth, and of a mapping's length.
func measure(tokens token.Tokens) (line int, _ error) {
	const perValue = 5 // tokens, as in "key: {},"
	type level struct{ column, keys int }
	var block []level // the open mappings and lists outside brackets
	flow := 0
	enter := func(at *token.Token) *level {
		column := at.Position.Column
		for len(block) > 0 && block[len(block)-1].column > column {
			block = block[:len(block)-1]
		}
		if len(block) == 0 || block[len(block)-1].column < column {
			block = append(block, level{column: column})
		}
		return &block[len(block)-1]
	}
	for i, t := range tokens {
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			flow++
		case token.SequenceEndType, token.MappingEndType:
			flow = max(0, flow-1)
		case token.SequenceEntryType, token.MappingKeyType:
			enter(t)
		case token.MappingValueType:
			key := tokens[max(0, i-1)]
			if len(key.Value) > maxKeyLength {
				return t.Position.Line, fmt.Errorf("a key is longer than %d bytes", maxKeyLength)
			}
			if flow > 0 {
				break
			}
			mapping := enter(key)
			if mapping.keys++; mapping.keys > maxKeys {
				return t.Position.Line, fmt.Errorf("a mapping has more than %d keys", maxKeys)
			}
		}
		if len(block)+flow > maxDepth || i > perValue*maxValues {
			return t.Position.Line, errTooLarge
		}
	}
	return 0, nil
}
