package fleet

import (
	"encoding"
	"encoding/json"
	"reflect"
	"slices"
	"testing"
)

// A field that JSON drops would have a worker run something other than what a local run does.
func TestMessagesSurviveJSON(t *testing.T) {
	harmless := []string{
		"fleet.answer.letter", "fleet.answer.signer", // the client's own notes
		"sandbox.Host.Getenv", "sandbox.Host.Note", "sandbox.Host.Programs", // a worker has its own
		"delivery.Piece.copied", "delivery.Piece.faint", // used up in making the pieces
		"evidence.CheckResult.Tests", // for mining, which uses no fleet
	}
	var dropped []string
	seen := map[reflect.Type]bool{}
	var walk func(reflect.Type)
	walk = func(of reflect.Type) {
		pointer := reflect.PointerTo(of)
		if seen[of] || pointer.Implements(reflect.TypeFor[json.Marshaler]()) || pointer.Implements(reflect.TypeFor[encoding.TextMarshaler]()) {
			return
		}
		switch seen[of] = true; of.Kind() {
		case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
			walk(of.Elem())
		case reflect.Struct:
			for field := range of.Fields() {
				if field.Tag.Get("json") == "-" || !field.IsExported() && !field.Anonymous {
					dropped = append(dropped, of.String()+"."+field.Name)
				} else {
					walk(field.Type)
				}
			}
		}
	}
	for _, message := range []any{brief{}, request{}, answer{}, claim{}} {
		walk(reflect.TypeOf(message))
	}
	slices.Sort(harmless)
	if slices.Sort(dropped); !slices.Equal(dropped, harmless) {
		t.Errorf("JSON drops %q, and only %q are known to be harmless", dropped, harmless)
	}
}
