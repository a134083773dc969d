package script

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dop251/goja"
	"github.com/dop251/goja/ast"
	"github.com/evanw/esbuild/pkg/api"

	"github.com/ablate/ablate/apiruntime/internal/fault"
	"github.com/ablate/ablate/apiruntime/internal/value"
)

var typescript = language{loadTypeScript, []func(string) string{
	func(code string) string { return "export const main = async (ctx) => (" + code + "\n)" },
	func(code string) string { return "export const main = async (ctx) => {" + code + "\n}" },
}}

const exportsName = "__exports"

// bundle strips the types, and joins the file with those that it imports.
func bundle(dir, file, source string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	within := func(b api.PluginBuild) {
		b.OnResolve(api.OnResolveOptions{Filter: ".*"}, func(a api.OnResolveArgs) (r api.OnResolveResult, err error) {
			if rel, _ := filepath.Rel(dir, filepath.Join(a.ResolveDir, a.Path)); !strings.HasPrefix(a.Path, ".") || !filepath.IsLocal(rel) {
				err = fmt.Errorf("cannot import %q: there are no packages, but only the files of this folder, as ./NAME", a.Path)
			}
			return r, err
		})
	}
	result := api.Build(api.BuildOptions{
		Stdin:         &api.StdinOptions{Contents: source, Sourcefile: filepath.Base(file), ResolveDir: filepath.Join(dir, filepath.Dir(file)), Loader: api.LoaderTS},
		AbsWorkingDir: dir, Bundle: true, Format: api.FormatIIFE, GlobalName: exportsName, Platform: api.PlatformNeutral, Target: api.ES2020,
		Sourcemap: api.SourceMapInline, SourcesContent: api.SourcesContentExclude, TsconfigRaw: "{}", Plugins: []api.Plugin{{Name: "local", Setup: within}},
		LogOverride: map[string]api.LogLevel{"duplicate-object-key": api.LogLevelError},
	})
	if len(result.Errors) > 0 {
		m := result.Errors[0]
		if m.Location != nil {
			m.Text = fmt.Sprintf("%s:%d:%d: %s", m.Location.File, m.Location.Line, m.Location.Column+1, m.Text)
		}
		return "", fault.Syntax.New("%s", m.Text)
	}
	return string(result.OutputFiles[0].Contents), nil
}

func loadTypeScript(ctx context.Context, dir, file, source string) (*value.Object, error) {
	code, err := bundle(dir, file, source)
	if err != nil {
		return nil, err
	}
	tree, err := goja.Parse(filepath.Base(file), code)
	if err != nil {
		return nil, fault.Syntax.New("%v", err)
	}
	m := &module{literals: map[string]bool{}}
	m.collect(reflect.ValueOf(tree.Body))
	if m.program, err = goja.CompileAST(tree, true); err != nil {
		return nil, fault.Syntax.New("%v", err)
	}
	v, err := m.run(ctx, func(j *js, exports goja.Value) (goja.Value, error) {
		j.functions = m
		return exports, nil
	})
	exports, _ := v.(*value.Object)
	return exports, err
}

// A module is a compiled file.
type module struct {
	program  *goja.Program
	literals map[string]bool
}

func (m *module) collect(node reflect.Value) {
	switch node.Kind() {
	case reflect.Pointer, reflect.Interface:
		m.collect(node.Elem())
	case reflect.Slice:
		for i := range node.Len() {
			m.collect(node.Index(i))
		}
	case reflect.Struct:
		switch n := node.Interface().(type) {
		case ast.StringLiteral:
			m.literals[n.Value.String()] = true
		case ast.TemplateLiteral:
			if len(n.Elements) == 1 {
				m.literals[n.Elements[0].Parsed.String()] = true
			}
		}
		for field, v := range node.Fields() {
			if field.IsExported() && field.Name != "DeclarationList" { // which repeats what the body has
				m.collect(v)
			}
		}
	}
}

// run starts the module afresh, and returns what use makes of its exports.
func (m *module) run(ctx context.Context, use func(*js, goja.Value) (goja.Value, error)) (any, error) {
	j := &js{Runtime: goja.New()}
	j.SetMaxCallStackSize(1000)
	defer context.AfterFunc(ctx, func() { j.Interrupt(ctx.Err()) })()
	var unhandled []*goja.Promise
	j.SetPromiseRejectionTracker(func(p *goja.Promise, what goja.PromiseRejectionOperation) {
		if what == goja.PromiseRejectionReject {
			unhandled = append(unhandled, p)
		} else {
			unhandled = slices.DeleteFunc(unhandled, func(other *goja.Promise) bool { return other == p })
		}
	})
	var result any
	// Within a call, since a getter can throw or be interrupted, and so that promises are settled by the end of each.
	within := func(step func() error) error {
		var failed error
		call, _ := goja.AssertFunction(j.ToValue(func(goja.FunctionCall) goja.Value { failed = step(); return nil }))
		_, err := call(goja.Undefined())
		return errors.Join(failed, err)
	}
	var v goja.Value
	_, err := j.RunProgram(m.program)
	if err == nil {
		err = within(func() (err error) { v, err = use(j, j.Get(exportsName)); return err })
	}
	if err == nil {
		err = within(func() (err error) {
			if len(unhandled) > 0 {
				panic(unhandled[0].Result()) // which is how a function of Go's throws
			}
			if v, err = j.settled(v); err == nil {
				result, err = j.from(v, nil)
			}
			return err
		})
	}
	if _, deep := errors.AsType[*goja.StackOverflowError](err); deep {
		return nil, errors.New("the script's calls are nested too deep")
	}
	return result, err
}

// at returns the function that a path of keys leads to among the exports.
func (m *module) at(path []string) *Func {
	return &Func{m.literals, func(ctx context.Context, c Context) (any, error) {
		return m.run(ctx, func(j *js, v goja.Value) (goja.Value, error) {
			var this goja.Value
			for _, key := range path {
				this, v = v, v.ToObject(j.Runtime).Get(key)
			}
			call, ok := goja.AssertFunction(v)
			if !ok {
				return nil, errors.New("the function is not there each time that the file is run")
			}
			return call(this, j.context(c))
		})
	}}
}

// js moves values into and out of a runtime.
type js struct {
	*goja.Runtime
	functions *module // whose functions may be among the values
}

func (j *js) context(c Context) goja.Value {
	ctx := j.to(c.Data).(*goja.Object)
	for name, f := range c.Functions {
		holder := ctx
		if group, rest, ok := strings.Cut(name, "."); ok {
			if ctx.Get(group) == nil {
				_ = ctx.Set(group, j.NewObject()) // a plain object takes any key
			}
			holder, name = ctx.Get(group).(*goja.Object), rest
		}
		_ = holder.Set(name, func(call goja.FunctionCall) goja.Value {
			args, err := j.from(j.NewArray(toAny(call.Arguments)...), nil)
			var result any
			if err == nil {
				result, err = f(args.([]any))
			}
			if err != nil {
				panic(j.NewGoError(hostError{err}))
			}
			return j.to(result)
		})
	}
	return ctx
}

func toAny[T any](items []T) []any {
	list := make([]any, len(items))
	for i, item := range items {
		list[i] = item
	}
	return list
}

func (j *js) settled(v goja.Value) (goja.Value, error) {
	if v == nil || v.ExportType() != reflect.TypeFor[*goja.Promise]() {
		return v, nil
	}
	switch p := v.Export().(*goja.Promise); p.State() {
	case goja.PromiseStateRejected:
		panic(p.Result())
	case goja.PromiseStatePending:
		return nil, errors.New("the script waits for a promise that nothing settles")
	default:
		return p.Result(), nil
	}
}

func (j *js) to(v any) goja.Value {
	switch v := v.(type) {
	case json.Number:
		n, _ := v.Float64() // at worst infinite
		return j.ToValue(n)
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = j.to(item)
		}
		return j.NewArray(items...)
	case *value.Object:
		o := j.NewObject()
		for key, member := range v.All() {
			_ = o.DefineDataProperty(key, j.to(member), goja.FLAG_TRUE, goja.FLAG_TRUE, goja.FLAG_TRUE) // so that __proto__ is a key like any other
		}
		return o
	}
	return j.ToValue(v)
}

const mostItems = 1 << 22

func (j *js) from(v goja.Value, path []string) (any, error) {
	if v == nil || goja.IsUndefined(v) || goja.IsNull(v) {
		return nil, nil
	}
	o, ok := v.(*goja.Object)
	if !ok {
		return primitive(v.Export())
	}
	if _, ok := goja.AssertFunction(o); ok && j.functions != nil {
		return j.functions.at(slices.Clone(path)), nil
	} else if ok {
		return nil, errors.New("a function stands where data should")
	} else if len(path) == value.MaxDepth {
		return nil, value.ErrTooDeep
	}
	switch o.ClassName() {
	case "Date":
		t, _ := o.Export().(time.Time)
		return t.UTC().Format(time.RFC3339Nano), nil
	case "RegExp":
		return o.Get("source").String(), nil
	case "Array":
		n := o.Get("length").ToInteger()
		if n > mostItems {
			return nil, fmt.Errorf("an array has more than %d items", mostItems)
		}
		list := make([]any, n)
		for i := range list {
			var err error
			if list[i], err = j.from(o.Get(strconv.Itoa(i)), append(path, strconv.Itoa(i))); err != nil {
				return nil, err
			}
		}
		return list, nil
	}
	if t := o.ExportType(); t != reflect.TypeFor[map[string]any]() {
		return nil, errors.New("a Map, a Set or a promise stands where data should: spread it into an array, or await it")
	}
	object := value.Of()
	for _, key := range o.Keys() {
		if member := o.Get(key); !goja.IsUndefined(member) {
			converted, err := j.from(member, append(path, key))
			if object.Set(key, converted); err != nil {
				return nil, err
			}
		}
	}
	return object, nil
}

func primitive(v any) (any, error) {
	switch v := v.(type) {
	case bool, string:
		return v, nil
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return nil, fmt.Errorf("%v is no number of JSON's", v)
		}
		return json.Number(strconv.FormatFloat(v, 'f', -1, 64)), nil
	}
	return json.Number(fmt.Sprint(v)), nil // an integer, which may be big
}
