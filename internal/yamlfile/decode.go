package yamlfile

import (
	"encoding"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"

	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/version"
)

type decoder struct {
	*Doc
	expand        Expander
	anchors       map[string]ast.Node
	values, depth int
}

// Visit collects the anchors.
func (d *decoder) Visit(node ast.Node) ast.Visitor {
	if anchor, ok := node.(*ast.AnchorNode); ok {
		name := anchor.Name.GetToken().Value
		if _, twice := d.anchors[name]; twice {
			d.anchors[name] = nil
		} else {
			d.anchors[name] = anchor.Value
		}
	}
	return d
}

func lineOf(node ast.Node) int { return node.GetToken().Position.Line }

func join(path, key string) string { return strings.TrimPrefix(path+"."+key, ".") }

// enter counts a value against the limits, and returns it without anchor, alias or tag. Call leave after it.
func (d *decoder) enter(node ast.Node, path string) (ast.Node, error) {
	d.depth++
	for {
		if d.values++; d.values > maxValues || d.depth > maxDepth {
			return nil, d.Errorf(path, "%w", errTooLarge)
		}
		switch n := node.(type) {
		case *ast.AnchorNode:
			node = n.Value
		case *ast.TagNode:
			if !strings.HasPrefix(n.Start.Value, "!!") {
				return nil, hint.With(d.Errorf(path, "%s starts with !, which YAML reads as a tag", path), "put the value in quotes")
			}
			node = n.Value
		case *ast.AliasNode:
			name := n.Value.GetToken().Value
			if node = d.anchors[name]; node == nil {
				return nil, hint.With(d.Errorf(path, "*%s needs exactly one anchor &%s", name, name),
					"if it is a pattern, put it in quotes")
			}
		default:
			return node, nil
		}
	}
}

func (d *decoder) leave() { d.depth-- }

func (d *decoder) decode(node ast.Node, v reflect.Value, path string) error {
	node, err := d.enter(node, path)
	defer d.leave()
	if err != nil || node == nil || node.Type() == ast.NullType {
		return err
	}
	if v.Kind() == reflect.Pointer {
		v.Set(reflect.New(v.Type().Elem()))
		v = v.Elem()
	}
	if _, ok := v.Addr().Interface().(encoding.TextUnmarshaler); ok {
		return d.scalar(node, v, path)
	}
	switch v.Kind() {
	case reflect.Struct:
		return d.structure(node, v, path)
	case reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		return d.pairs(node, path, func(key string, value ast.Node) error {
			item := reflect.New(v.Type().Elem()).Elem()
			err := d.decode(value, item, join(path, key))
			v.SetMapIndex(reflect.ValueOf(key), item)
			return err
		})
	case reflect.Slice:
		items := []ast.Node{node}
		if sequence, ok := node.(*ast.SequenceNode); ok {
			items = sequence.Values
		}
		v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
		for i, item := range items {
			at := join(path, strconv.Itoa(i))
			d.lines[at] = lineOf(item)
			if item.Type() == ast.NullType && v.Type().Elem().Kind() != reflect.Interface {
				return hint.With(d.Errorf(at, "%s has an empty item", path), "remove it, or put quotes around it")
			}
			if err := d.decode(item, v.Index(i), at); err != nil {
				return err
			}
		}
		return nil
	case reflect.Interface:
		return d.anything(node, v, path)
	}
	return d.scalar(node, v, path)
}

// anything decodes a value whose type the file chooses.
func (d *decoder) anything(node ast.Node, v reflect.Value, path string) error {
	kind := reflect.TypeFor[string]()
	switch node.(type) {
	case ast.MapNode:
		kind = reflect.TypeFor[map[string]any]()
	case *ast.SequenceNode:
		kind = reflect.TypeFor[[]any]()
	case *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode:
		if node.GetToken().Type == token.OctetIntegerType && !strings.Contains(node.GetToken().Value, "o") {
			break // 010 is eight to some and ten to others, and most often a code
		}
		v.Set(reflect.ValueOf(node.(ast.ScalarNode).GetValue()))
		return nil
	}
	value := reflect.New(kind).Elem()
	err := d.decode(node, value, path)
	v.Set(value)
	return err
}

func (d *decoder) structure(node ast.Node, v reflect.Value, path string) error {
	fields, scalar := fieldsOf(v.Type())
	if _, isMap := node.(ast.MapNode); !isMap && scalar != nil {
		return d.field(node, v, *scalar, path)
	}
	var keys []string
	for _, f := range fields {
		keys = append(keys, f.key)
	}
	if _, isMap := node.(ast.MapNode); !isMap {
		return hint.With(d.mismatch(node, path, "keys with values"), "its keys are %s", strings.Join(keys, ", "))
	}
	return d.pairs(node, path, func(key string, value ast.Node) error {
		i := slices.Index(keys, key)
		if i < 0 && key == version.Key && isVersioned(v.Type()) {
			return nil // it has been checked
		}
		if i < 0 {
			where := ""
			if path != "" {
				where = " in " + path
			}
			mend := hint.Choices(key, keys)
			if outer, inner, dotted := strings.Cut(key, "."); dotted && slices.Contains(keys, outer) {
				mend = fmt.Sprintf("nest it, as in %s: {%s: ...}", outer, inner)
			}
			return hint.With(d.Errorf(join(path, key), "unknown key %q%s", key, where), "%s", mend)
		}
		return d.field(value, v, fields[i], join(path, key))
	})
}

func (d *decoder) field(node ast.Node, parent reflect.Value, f field, path string) error {
	v := parent.FieldByIndex(f.Index)
	if err := d.decode(node, v, path); err != nil {
		return err
	}
	if enum := f.enum(); len(enum) > 0 && v.String() != "" && !slices.Contains(enum, v.String()) {
		return hint.With(d.Errorf(path, "%s cannot be %q", path, v.String()), "%s", hint.Choices(v.String(), enum))
	}
	return nil
}

// pairs calls each for the keys of a mapping, then for those that << merges into it and that it lacks.
func (d *decoder) pairs(node ast.Node, path string, each func(key string, value ast.Node) error) error {
	d.keys[path] = nil
	seen := map[string]bool{}
	var visit func(node ast.Node, merged bool) error
	visit = func(node ast.Node, merged bool) error {
		node, err := d.enter(node, path)
		defer d.leave()
		if err != nil {
			return err
		}
		var merges []ast.Node
		if sequence, ok := node.(*ast.SequenceNode); ok && merged {
			merges = sequence.Values
		} else if mapping, ok := node.(ast.MapNode); ok {
			for pair := mapping.MapRange(); pair.Next(); {
				key := pair.Key().GetToken().Value
				switch pair.Key().(type) {
				case *ast.AnchorNode, *ast.AliasNode, *ast.TagNode, *ast.MappingKeyNode:
					return hint.With(fmt.Errorf("%s:%d: a key starts with %s, which YAML does not read as text", d.File, lineOf(pair.Key()), key), "write the key plainly, or in quotes")
				}
				if pair.Key().IsMergeKey() {
					merges = append(merges, pair.Value())
				} else if !seen[key] {
					seen[key], d.keys[path] = true, append(d.keys[path], key)
					d.lines[join(path, key)] = lineOf(pair.Key())
					if err := each(key, pair.Value()); err != nil {
						return err
					}
				}
			}
		} else {
			return hint.With(d.mismatch(node, path, "names with values"), "write each as name: value")
		}
		for _, merge := range merges {
			if err := visit(merge, true); err != nil {
				return err
			}
		}
		return nil
	}
	return visit(node, false)
}

func (d *decoder) mismatch(node ast.Node, path, want string) error {
	got := "a single value"
	switch node.(type) {
	case ast.MapNode:
		got = "keys with values"
	case *ast.SequenceNode:
		got = "a list"
	}
	if path == "" {
		return d.Errorf(path, "the file must hold %s, not %s", want, got)
	}
	return d.Errorf(path, "%s takes %s, not %s", path, want, got)
}

// scalar reads the text as it was typed, so that an expected answer of 1.10 or no stays just that.
func (d *decoder) scalar(node ast.Node, v reflect.Value, path string) (err error) {
	var text string
	switch n := node.(type) {
	case *ast.LiteralNode:
		text = n.Value.Value
	case *ast.StringNode:
		text = n.Value
	case ast.ScalarNode:
		text = n.GetToken().Value
	default:
		return hint.With(d.mismatch(node, path, "a single value"), "if this is meant as text, put it in quotes")
	}
	typed := text
	if d.expand != nil {
		if text, err = d.expand(text, v.Type()); errors.Is(err, ErrSkip) {
			return nil
		} else if err != nil {
			return d.Errorf(path, "%w", err)
		}
	}
	if err := parse(text, v); err != nil {
		return d.Errorf(path, "%s: %q %w", path, typed, err)
	}
	return nil
}

func parse(text string, v reflect.Value) error {
	if u, ok := v.Addr().Interface().(encoding.TextUnmarshaler); ok {
		return u.UnmarshalText([]byte(text))
	}
	digits := strings.ReplaceAll(strings.TrimSpace(text), "_", "")
	number, err := strconv.ParseFloat(digits, 64)
	isNumber := err == nil && !math.IsNaN(number) && !math.IsInf(number, 0)
	switch {
	case v.Kind() == reflect.String:
		v.SetString(text)
	case v.Kind() == reflect.Bool:
		value, ok := map[string]bool{"true": true, "yes": true, "on": true, "1": true, "false": false, "no": false, "off": false, "0": false}[strings.ToLower(text)]
		if !ok {
			return hint.With(errors.New("is neither true nor false"), "write true or false")
		}
		v.SetBool(value)
	case v.CanFloat() && isNumber:
		v.SetFloat(number)
	case v.CanFloat():
		return hint.With(errors.New("is not a number"), "write it with a decimal point and no unit, such as 0.1")
	case v.CanInt():
		whole, err := strconv.ParseInt(digits, 10, 64)
		// 2e6 is whole, but 2.000 may have meant two thousand.
		if err != nil && isNumber && strings.ContainsAny(digits, "eE") && number == math.Trunc(number) && math.Abs(number) < 1<<53 {
			whole, err = int64(number), nil
		}
		if err != nil || v.OverflowInt(whole) {
			return hint.With(errors.New("is not a whole number"), "write it in digits alone, such as 2000000")
		}
		v.SetInt(whole)
	default:
		return fmt.Errorf("cannot be read as %s", v.Type())
	}
	return nil
}
