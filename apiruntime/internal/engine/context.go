//nolint:unparam // all the functions of a script's context have one signature
package engine

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/ablate/ablate/apiruntime/internal/definition"
	"github.com/ablate/ablate/apiruntime/internal/fault"
	"github.com/ablate/ablate/apiruntime/internal/format"
	"github.com/ablate/ablate/apiruntime/internal/script"
	"github.com/ablate/ablate/apiruntime/internal/value"
)

// run calls a script under its time limit.
func (c *call) run(ctx context.Context, s *definition.Script) (any, error) {
	ctx, cancel := context.WithTimeout(ctx, milliseconds(c.api.ScriptTimeout))
	defer cancel()
	// A script cannot take back its answer, by catching it or by not awaiting it.
	var answered error
	functions := map[string]func([]any) (any, error){}
	for name, f := range c.functions(ctx, s.Func) {
		functions[name] = func(args []any) (any, error) {
			if answered != nil {
				return nil, answered
			}
			v, err := f(args)
			if name == "reject" || name == "respond" {
				answered = err
			}
			return v, err
		}
	}
	v, err := s.Call(ctx, script.Context{Data: c.data(), Functions: functions})
	err = cmp.Or(answered, err)
	if f := fault.Of(err); f != nil {
		f.At(s.At)
	}
	return v, err
}

// Eval runs a function outside any request, in one transaction.
func (e *Engine) Eval(ctx context.Context, f *script.Func) (any, error) {
	r, _ := http.NewRequestWithContext(ctx, http.MethodPost, "/", nil) // which is well formed
	c := e.newCall(r, "")
	defer c.session.Close()
	v, err := c.run(ctx, &definition.Script{Func: f})
	if own, ok := errors.AsType[*reply](err); ok {
		v, err = value.Of("status", value.Int(own.status), "body", string(own.body)), nil
	}
	if err != nil {
		return nil, err
	}
	return v, c.session.Finish(ctx, !e.Rehearse)
}

func (c *call) data() *value.Object {
	headers, query, params := value.Of(), value.Of(), value.Of()
	for _, name := range slices.Sorted(maps.Keys(c.r.Header)) {
		headers.Set(strings.ToLower(name), strings.Join(c.r.Header[name], ", "))
	}
	asked := c.r.URL.Query()
	for _, name := range slices.Sorted(maps.Keys(asked)) {
		query.Set(name, asked.Get(name))
	}
	for _, from := range []*value.Object{c.params, c.options} {
		for name, v := range from.All() {
			params.Set(name, v)
		}
	}
	var item any
	if c.item != nil {
		item = value.Must(value.Append(nil, format.ByName[definition.JSON].Item(format.Document{Resource: c.op.Of, Whole: true}, c.item)))
	}
	return value.Of("request", value.Of("method", c.r.Method, "path", c.r.URL.Path, "headers", headers, "query", query),
		"params", params, "vars", cmp.Or(c.vars, value.Of()), "input", cmp.Or(c.input, value.Of()), "id", c.id, "item", item)
}

// arguments are those of one of the context's functions. One that is lacking is null.
type arguments []any

func (a arguments) at(i int) any {
	if i < len(a) {
		return a[i]
	}
	return nil
}

func (a arguments) text(i int) string { return value.Text(a.at(i)) }

func (a arguments) options(i int) *value.Object {
	o, _ := a.at(i).(*value.Object)
	return o
}

func integer(v any) int {
	number, _ := v.(json.Number)
	n, _ := number.Int64() // or else 0, which no function takes
	return int(n)
}

func misuse(usage string) error { return fault.ScriptFailed.New("write ctx.%s", usage) }

func (c *call) functions(ctx context.Context, caller *script.Func) map[string]func(arguments) (any, error) {
	records := func(a arguments) ([]any, error) {
		if len(a) == 0 || !caller.Wrote(a.text(0)) {
			return nil, fault.SplicedSQL.New("the statement was put together as the script ran")
		}
		if err := c.session.Begin(ctx, c.op == nil || c.op.Writes()); err != nil {
			return nil, err
		}
		rows, _, err := c.session.Records(ctx, a.text(0), a[1:])
		return rows, c.blame(err)
	}
	all := map[string]func(arguments) (any, error){
		"sql": func(a arguments) (any, error) { return records(a) },
		"one": func(a arguments) (any, error) {
			rows, err := records(a)
			return append(rows, nil)[0], err
		},
		"fetch":   func(a arguments) (any, error) { return c.fetchURL(ctx, a.text(0), a.options(1)) },
		"env":     c.env,
		"reject":  reject,
		"respond": respond,
		"log": func(a arguments) (any, error) {
			texts := make([]string, len(a))
			for i := range a {
				texts[i] = a.text(i)
			}
			c.Log(false, strings.Join(texts, " "))
			return nil, nil
		},
	}
	maps.Copy(all, pure)
	return all
}

// pure has the functions that need nothing of the request.
var pure = map[string]func(arguments) (any, error){
	"json.encode": func(a arguments) (any, error) { return string(value.Append(nil, a.at(0))), nil },
	"json.decode": func(a arguments) (any, error) {
		v, err := value.Parse([]byte(a.text(0)))
		if err != nil {
			return nil, fault.ScriptFailed.New("the text is not JSON: %v", err)
		}
		return v, nil
	},
	"time.now":      func(arguments) (any, error) { return time.Now().UTC().Format(time.RFC3339Nano), nil },
	"time.unix":     func(arguments) (any, error) { return value.Int(time.Now().Unix()), nil },
	"crypto.sha256": func(a arguments) (any, error) { return fmt.Sprintf("%x", sha256.Sum256([]byte(a.text(0)))), nil },
	"crypto.equal": func(a arguments) (any, error) {
		return a.at(0) != nil && a.at(1) != nil && hmac.Equal([]byte(a.text(0)), []byte(a.text(1))), nil
	},
	"crypto.token": func(arguments) (any, error) { return rand.Text(), nil },
	"crypto.hmac": func(a arguments) (any, error) {
		if a.text(0) == "" {
			return nil, misuse("crypto.hmac(key, text), with a key that is not empty")
		}
		mac := hmac.New(sha256.New, []byte(a.text(0)))
		mac.Write([]byte(a.text(1)))
		return hex.EncodeToString(mac.Sum(nil)), nil
	},
	"crypto.uuid": func(arguments) (any, error) {
		var b [16]byte
		_, _ = rand.Read(b[:]) // it never fails
		b[6], b[8] = b[6]&0x0f|0x40, b[8]&0x3f|0x80
		return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:]), nil
	},
}

func (c *call) env(a arguments) (any, error) {
	if !slices.Contains(c.api.Env, a.text(0)) {
		return nil, fault.NotAllowed.New("scripts may not read the variable %.80s", a.text(0)).Mend("list it under env in %s", definition.SettingsFile)
	}
	if v := c.Getenv(a.text(0)); v != "" {
		return v, nil
	}
	return nil, nil
}

func reject(a arguments) (any, error) {
	f, o := fault.Rejected.New("%s", a.text(1)), a.options(2)
	if f.Status = integer(a.at(0)); f.Status < 400 || f.Status > 599 || f.Message == "" {
		return nil, misuse("reject(status, message), with a status from 400 to 599")
	}
	if field := o.Text("field"); field != "" {
		f.In("/" + strings.TrimPrefix(field, "/"))
	}
	f.Code = cmp.Or(o.Text("code"), f.Code)
	if f.Status >= http.StatusInternalServerError {
		f.Mend("try again later")
	}
	return nil, f.For(o.Text("parameter"))
}

func respond(a arguments) (any, error) {
	answer := &reply{status: integer(a.at(0)), header: http.Header{}, body: []byte(a.text(1))}
	if answer.status < 200 || answer.status > 599 {
		return nil, misuse("respond(status, body, headers), with a status from 200 to 599")
	}
	if _, text := a.at(1).(string); text {
		answer.header.Set("Content-Type", "text/plain; charset=utf-8")
	} else if a.at(1) != nil {
		answer.header.Set("Content-Type", format.MediaTypes[definition.JSON])
	}
	for name, v := range a.options(2).All() {
		answer.header.Set(name, value.Text(v))
	}
	return nil, answer
}
