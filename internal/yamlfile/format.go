package yamlfile

import (
	"reflect"

	"github.com/goccy/go-yaml/ast"

	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/version"
)

// Versioned is embedded in the type of a whole file, which may then say its format. It holds nothing, so that to say so
// changes no hash.
type Versioned struct{}

func (Versioned) versioned() {}

func isVersioned(t reflect.Type) bool {
	return t.Implements(reflect.TypeFor[interface{ versioned() }]())
}

// format checks what a file says of its format, before any key can be called unknown.
func (d *decoder) format(top ast.Node) error {
	return d.pairs(top, "", func(key string, value ast.Node) error {
		if key != version.Key {
			return nil
		}
		format := int64(version.Current)
		if err := d.decode(value, reflect.ValueOf(&format).Elem(), key); err != nil || format < 1 {
			return hint.With(d.Errorf(key, "%w", version.ErrInvalid), "write format: %d, or leave it out", version.Current)
		}
		return version.Check(d.File, format)
	})
}
