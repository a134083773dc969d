package definition

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"github.com/ablate/ablate/apiruntime/internal/fault"
	"github.com/ablate/ablate/apiruntime/internal/script"
	"github.com/ablate/ablate/apiruntime/internal/value"
)

// A decoder fills the types from values, and keeps every fault.
type decoder struct {
	exports func(file string) (*value.Object, error)
	faults  []*fault.Fault
}

func (d *decoder) fail(at string, f *fault.Fault) { d.faults = append(d.faults, f.At(at)) }

// topics are those of the guide, for the keys of each type.
var topics = map[string]string{"Settings": "settings", "Relation": "relations", "Filter": "queries", "Parameter": "queries", "Operation": "writes", "Member": "writes", "Rule": "writes"}

// fields lists those of a struct that have keys.
func fields(t reflect.Type) []reflect.StructField {
	return slices.DeleteFunc(reflect.VisibleFields(t), func(f reflect.StructField) bool { return f.Tag.Get("json") == "" || f.Tag.Get("json") == "-" })
}

// Keys lists every key that a file can have, with repeats.
func Keys() (keys []string) {
	for _, v := range []any{Settings{}, Resource{}, Property{}, Relation{}, Member{}, Parameter{}, Filter{}, Operation{}} {
		for _, f := range fields(reflect.TypeOf(v)) {
			keys = append(keys, f.Tag.Get("json"))
		}
	}
	return keys
}

func (d *decoder) decode(v any, into reflect.Value, at, enum string) {
	wrong := func(want string) { d.fail(at, fault.BadValue.New("it is %s, and must be %s", value.Kind(v), want)) }
	object, isObject := v.(*value.Object)
	text, isText := v.(string)
	number, _ := v.(json.Number)
	switch target := into.Addr().Interface().(type) {
	case *any:
		if *target = v; holdsFunction(v) {
			wrong("data, with no function in it")
		}
	case **value.Object:
		if *target = object; !isObject || holdsFunction(v) {
			wrong("an object of data")
		}
	case **Script:
		*target = d.script(v, at)
	case *string:
		if *target = text; !isText {
			wrong("a string")
		} else if choices := strings.Split(enum, ","); enum != "" && !slices.Contains(choices, text) {
			d.fail(at, fault.BadValue.New("it cannot be %q", text).Choose(text, choices))
		}
	case *bool:
		var ok bool
		if *target, ok = v.(bool); !ok {
			wrong("true or false")
		}
	case *int:
		n, err := number.Int64()
		if *target = int(n); err != nil || n < 0 || n >= 1<<31 {
			wrong("a whole number, from 0 to 2147483647")
		}
	case *float64:
		var err error
		if *target, err = number.Float64(); err != nil {
			wrong("a number")
		}
	default:
		switch t := into.Type(); {
		case t.Kind() == reflect.Pointer:
			into.Set(reflect.New(t.Elem()))
			d.decode(v, into.Elem(), at, enum)
		case t.Kind() == reflect.Struct:
			d.members(v, into, at)
		case t.Elem().Implements(reflect.TypeFor[placed]()):
			if into.Set(reflect.MakeSlice(t, 0, 0)); !isObject {
				wrong("an object, with a key for each name")
			}
			for name, member := range object.All() {
				item := reflect.New(t.Elem()).Elem()
				d.decode(member, item, value.Step(at, name), "")
				item.Interface().(placed).place().Name = name
				into.Set(reflect.Append(into, item))
			}
		default:
			list, ok := v.([]any)
			if !ok {
				list = []any{v} // one may stand for a list
			}
			into.Set(reflect.MakeSlice(t, len(list), len(list)))
			for i, item := range list {
				d.decode(item, into.Index(i), value.Step(at, i), enum)
			}
		}
	}
}

func (d *decoder) members(v any, into reflect.Value, at string) {
	into.Addr().Interface().(placed).place().At = at
	all, before := fields(into.Type()), len(d.faults)
	object, ok := v.(*value.Object)
	var keys []string
	for _, f := range all {
		keys = append(keys, f.Tag.Get("json"))
		if _, short := f.Tag.Lookup("short"); short && value.Kind(v) == value.Kind("") {
			object, ok = value.Of(f.Tag.Get("json"), v), true // the last, which is the outermost
		}
	}
	if !ok {
		d.fail(at, fault.BadValue.New("it is %s, and must be an object", value.Kind(v)))
	}
	for key, member := range object.All() {
		if i := slices.Index(keys, key); i < 0 {
			d.fail(value.Step(at, key), fault.UnknownKey.New("there is no key %q here", key).Choose(key, keys))
		} else {
			d.decode(member, into.FieldByIndex(all[i].Index), value.Step(at, key), all[i].Tag.Get("enum"))
		}
	}
	for _, f := range d.faults[before:] {
		if topic := topics[into.Type().Name()]; topic != "" && strings.HasSuffix(f.Hint, " resources)") {
			f.See(topic)
		}
	}
}

func holdsFunction(v any) bool {
	switch v := v.(type) {
	case []any:
		return slices.ContainsFunc(v, holdsFunction)
	case *value.Object:
		return slices.ContainsFunc(v.Keys(), func(key string) bool { return holdsFunction(v.Get(key)) })
	}
	_, is := v.(*script.Func)
	return is
}

func (d *decoder) script(v any, at string) *Script {
	if f, ok := v.(*script.Func); ok {
		return &Script{f, at}
	}
	text, _ := v.(string)
	file, name, ok := strings.Cut(text, ":")
	if !ok {
		d.fail(at, fault.BadValue.New("it is no function").Mend("write a function, or name one as in _shop.star:buy").See("scripts"))
		return nil
	}
	exports, err := d.exports(file)
	if err != nil {
		d.fail(at, fault.Of(err))
		return nil
	}
	f, ok := exports.Get(name).(*script.Func)
	if !ok {
		d.fail(at, fault.BadReference.New("%s exports no function %s", file, name).See("scripts").Choose(name, exports.Keys()))
	}
	return &Script{f, at}
}
