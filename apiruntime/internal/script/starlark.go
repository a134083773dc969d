package script

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"os"
	"path/filepath"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"
	"go.starlark.net/syntax"

	"github.com/ablate/ablate/apiruntime/internal/fault"
	"github.com/ablate/ablate/apiruntime/internal/value"
)

var starlarkLanguage = language{loadStarlark, []func(string) string{
	func(code string) string { return "def main(ctx): return (" + code + "\n)" },
	func(code string) string { return "def main(ctx):\n " + strings.ReplaceAll(code, "\n", "\n ") },
}}

func thread(ctx context.Context) (_ *starlark.Thread, release func() bool) {
	t := &starlark.Thread{}
	return t, context.AfterFunc(ctx, func() { t.Cancel("time is up") })
}

func loadStarlark(ctx context.Context, dir, file, source string) (*value.Object, error) {
	t, release := thread(ctx)
	defer release()
	literals, loaded := map[string]bool{}, map[string]starlark.StringDict{}
	run := func(file, source string) (starlark.StringDict, error) {
		if before, _, found := strings.Cut(source, "\x00"); found { // which the parser takes for the end of the file
			return nil, fault.Syntax.New("%s:%d: it has a NUL", file, 1+strings.Count(before, "\n")).Mend("write it in UTF-8, with no NUL").See("starlark")
		}
		tree, err := (&syntax.FileOptions{Set: true, While: true}).Parse(file, strings.TrimPrefix(source, "\uFEFF"), 0)
		if err != nil {
			return nil, fault.Syntax.New("%v", err).See("starlark")
		}
		syntax.Walk(tree, func(n syntax.Node) bool {
			if l, ok := n.(*syntax.Literal); ok && l.Token == syntax.STRING {
				literals[l.Value.(string)] = true
			}
			return true
		})
		program, err := starlark.FileProgram(tree, func(string) bool { return false })
		if err != nil {
			return nil, fault.Syntax.New("%v", err).See("starlark")
		}
		loaded[file] = nil
		globals, err := program.Init(t, nil)
		globals.Freeze()
		loaded[file] = globals
		return globals, err
	}
	t.Load = func(_ *starlark.Thread, file string) (starlark.StringDict, error) {
		globals, begun := loaded[file]
		source, err := os.ReadFile(filepath.Join(dir, file))
		switch {
		case globals != nil:
			return globals, nil
		case begun:
			return nil, errors.New("it loads itself")
		case err != nil || !filepath.IsLocal(file):
			return nil, errors.New("the folder of the definitions has no such file")
		}
		return run(file, string(source))
	}
	globals, err := run(file, source)
	if err != nil {
		return nil, err
	}
	exports := value.Of()
	for _, name := range globals.Keys() {
		if f, ok := globals[name].(*starlark.Function); ok {
			exports.Set(name, &Func{literals, func(ctx context.Context, c Context) (any, error) { return callStarlark(ctx, f, c) }})
		}
	}
	return exports, nil
}

func callStarlark(ctx context.Context, f *starlark.Function, c Context) (any, error) {
	t, release := thread(ctx)
	defer release()
	members, groups := starlark.StringDict{}, map[string]starlark.StringDict{}
	for key, v := range c.Data.All() {
		members[key] = toStarlark(v)
	}
	for name, host := range c.Functions {
		holder := members
		if group, rest, ok := strings.Cut(name, "."); ok {
			if groups[group] == nil {
				groups[group] = starlark.StringDict{}
			}
			holder, name = groups[group], rest
		}
		holder[name] = starlark.NewBuiltin(name, func(_ *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, keywords []starlark.Tuple) (starlark.Value, error) {
			if len(keywords) > 0 { // which are the options
				options := starlark.NewDict(len(keywords))
				for _, pair := range keywords {
					_ = options.SetKey(pair[0], pair[1]) // a string is hashable
				}
				args = append(args[:len(args):len(args)], options)
			}
			list, err := fromStarlark(args, 0)
			if err != nil {
				return nil, err
			}
			result, err := host(list.([]any))
			if err != nil {
				return nil, hostError{err}
			}
			return toStarlark(result), nil
		})
	}
	for name, group := range groups {
		members[name] = starlarkstruct.FromStringDict(starlark.String(name), group)
	}
	result, err := starlark.Call(t, f, starlark.Tuple{starlarkstruct.FromStringDict(starlark.String("ctx"), members)}, nil)
	if e, ok := errors.AsType[*starlark.EvalError](err); ok && len(e.CallStack) > 0 {
		where := e.CallStack.At(0)
		if !where.Pos.IsValid() || where.Pos.Line == 0 && len(e.CallStack) > 1 { // in a built-in function
			where = e.CallStack.At(min(1, len(e.CallStack)-1))
		}
		err = fmt.Errorf("%s: %w", where.Pos, err)
	}
	if err != nil {
		return nil, err
	}
	return fromStarlark(result, 0)
}

func toStarlark(v any) starlark.Value {
	switch v := v.(type) {
	case bool:
		return starlark.Bool(v)
	case string:
		return starlark.String(v)
	case json.Number:
		if n, ok := new(big.Int).SetString(string(v), 10); ok {
			return starlark.MakeBigInt(n)
		}
		n, _ := v.Float64() // at worst infinite
		return starlark.Float(n)
	case []any:
		items := make([]starlark.Value, len(v))
		for i, item := range v {
			items[i] = toStarlark(item)
		}
		return starlark.NewList(items)
	case *value.Object:
		dict := starlark.NewDict(len(v.Keys()))
		for key, member := range v.All() {
			_ = dict.SetKey(starlark.String(key), toStarlark(member)) // a string is hashable
		}
		return dict
	}
	return starlark.None
}

func fromStarlark(v starlark.Value, depth int) (any, error) {
	if depth == value.MaxDepth {
		return nil, value.ErrTooDeep
	}
	switch v := v.(type) {
	case starlark.NoneType:
		return nil, nil
	case starlark.Bool:
		return bool(v), nil
	case starlark.String:
		return string(v), nil
	case starlark.Int:
		return json.Number(v.String()), nil
	case starlark.Float:
		return primitive(float64(v))
	case *starlark.Dict:
		object := value.Of()
		for key, member := range v.Entries() {
			name, ok := starlark.AsString(key)
			converted, err := fromStarlark(member, depth+1)
			if !ok {
				name = key.String()
			}
			if object.Set(name, converted); err != nil {
				return nil, err
			}
		}
		return object, nil
	case starlark.Sequence:
		list := []any{}
		for item := range starlark.Elements(v) {
			converted, err := fromStarlark(item, depth+1)
			if list = append(list, converted); len(list) > mostItems {
				err = fmt.Errorf("a list has more than %d items", mostItems)
			}
			if err != nil {
				return nil, err
			}
		}
		return list, nil
	}
	return nil, fmt.Errorf("a %s stands where data should", v.Type())
}
