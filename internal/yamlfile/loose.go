package yamlfile

import (
	"errors"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/token"
)

// ErrCostly says that a text was not read, and so nothing of whether it is sound.
var ErrCostly = errors.New("it has too many values or aliases, or nests too deeply")

// maxAliases is low, since aliases can make a small text stand for an endless one.
const maxAliases = 16

// Loose decodes YAML that was written for another reader, with none of the strictness of [Parse].
func Loose(text string, v any) error {
	tokens, aliases := significant(lexer.Tokenize(text)), 0
	for _, t := range tokens {
		if t.Type == token.AliasType {
			aliases++
		}
	}
	if _, tooLarge := measure(tokens); tooLarge != nil || aliases > maxAliases {
		return ErrCostly
	}
	return yaml.Unmarshal([]byte(text), v)
}
