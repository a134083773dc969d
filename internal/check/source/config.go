package source

import (
	"strings"

	"github.com/goccy/go-yaml/lexer"
	yamltoken "github.com/goccy/go-yaml/token"
	"github.com/pelletier/go-toml/v2/unstable"
)

// jsonKeys takes comments and trailing commas, as the readers of files such as tsconfig.json do.
func jsonKeys(f *File) (lines []int, ok bool) {
	depth := 0
	for c := f.cursor(); c.i < len(c.code); c.i++ {
		switch {
		case c.is(0, "{", "["):
			depth++
		case c.is(0, "}", "]"):
			depth--
		case c.is(1, ":"):
			lines = append(lines, c.here())
		}
	}
	return lines, depth == 0
}

// The lexer takes some hundred bytes of memory for each byte of the worst text, and reads on from each merge key.
const (
	largestYAML = 256 << 10
	mostMerges  = 1000
)

func yamlKeys(f *File) (lines []int, ok bool) {
	if len(f.text) > largestYAML || strings.Count(f.text, "<<") > mostMerges {
		return nil, false
	}
	for _, t := range lexer.Tokenize(f.text) {
		switch t.Type {
		case yamltoken.InvalidType:
			return nil, false
		case yamltoken.MappingValueType:
			lines = append(lines, t.Position.Line-1)
		}
	}
	return lines, true
}

// tomlKeys counts a table's header as a key.
func tomlKeys(f *File) (lines []int, ok bool) {
	var visit func(*unstable.Node)
	visit = func(n *unstable.Node) {
		if n.Kind == unstable.KeyValue || n.Kind == unstable.Table || n.Kind == unstable.ArrayTable {
			if key := n.Key(); key.Next() {
				lines = append(lines, f.Line(int(key.Node().Raw.Offset)))
			}
		}
		for children := n.Children(); children.Next(); {
			visit(children.Node())
		}
	}
	var p unstable.Parser
	for p.Reset([]byte(f.text)); p.NextExpression(); {
		visit(p.Expression())
	}
	return lines, p.Error() == nil
}
