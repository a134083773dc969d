// Package script runs TypeScript and Starlark. Both get one context, as values and functions of Go's, and each call
// starts from a fresh state.
package script

import (
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ablate/ablate/apiruntime/internal/fault"
	"github.com/ablate/ablate/apiruntime/internal/value"
)

// A Context is a script's ctx.
type Context struct {
	Data *value.Object
	// Functions are by name. One with a dot stands in a group, as crypto.uuid does.
	Functions map[string]func(args []any) (any, error)
}

// A Func is a function of a script.
type Func struct {
	literals map[string]bool
	call     func(context.Context, Context) (any, error)
}

// Wrote reports whether a text stands in the function's source as one literal. If so, no request has had a hand in it.
func (f *Func) Wrote(text string) bool { return f.literals[text] }

// Call runs the function until it returns or ctx ends. An error of one of the context's functions comes back as it is.
func (f *Func) Call(ctx context.Context, c Context) (any, error) {
	v, err := f.call(ctx, c)
	return v, explain(ctx, err)
}

// A hostError is that of one of the context's functions, on its way through a script.
type hostError struct{ error }

func explain(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fault.ScriptLimit.New("the script has passed its time limit")
	}
	if host, ok := errors.AsType[hostError](err); ok {
		return host.error
	}
	if f := fault.Of(err); f != nil {
		return f
	}
	f := fault.ScriptFailed.New("%v", err)
	for global, instead := range globals {
		if strings.Contains(f.Message, "ReferenceError: "+global+" is not defined") {
			f.Mend("there is no Node and no browser: use %s", instead)
		}
	}
	return f
}

// globals has what stands in for those that a script is likely to reach for.
var globals = map[string]string{"console": "ctx.log", "fetch": "ctx.fetch", "process": "ctx.env", "crypto": "ctx.crypto"}

// A language loads a file's exports, among which each function is a *Func. With source, the file need not exist.
type language struct {
	load func(ctx context.Context, dir, file, source string) (*value.Object, error)
	// wrap makes some statements, or an expression, the function main.
	wrap []func(code string) string
}

var languages = map[string]language{".ts": typescript, ".star": starlarkLanguage}

// Is reports whether a file's name is that of a script.
func Is(file string) bool { return languages[path.Ext(file)].load != nil }

// Load returns the exports of a script in a folder.
func Load(ctx context.Context, dir, file string) (*value.Object, error) {
	source, err := os.ReadFile(filepath.Join(dir, file))
	if err != nil || !filepath.IsLocal(file) || !Is(file) {
		return nil, fault.BadReference.New("there is no script %s", file).Mend("name a .ts or .star file, from the folder of the definitions").See("scripts")
	}
	exports, err := languages[path.Ext(file)].load(ctx, dir, file, string(source))
	return exports, explain(ctx, err)
}

// Snippet makes a function of an expression, or of statements that return something. The language is .ts or .star.
func Snippet(ctx context.Context, dir, ext, code string) (f *Func, err error) {
	for wrap := range slices.Values(languages[ext].wrap) {
		var exports *value.Object
		if exports, err = languages[ext].load(ctx, dir, "eval"+ext, wrap(code)); err == nil {
			return exports.Get("main").(*Func), nil
		}
	}
	return nil, explain(ctx, err)
}
