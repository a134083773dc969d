// Package engine answers requests from the definitions.
package engine

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/ablate/ablate/apiruntime/internal/catalog"
	"github.com/ablate/ablate/apiruntime/internal/db"
	"github.com/ablate/ablate/apiruntime/internal/definition"
	"github.com/ablate/ablate/apiruntime/internal/fault"
	"github.com/ablate/ablate/apiruntime/internal/format"
	"github.com/ablate/ablate/apiruntime/internal/value"
)

// An Engine serves a folder of definitions.
type Engine struct {
	*catalog.Live
	Getenv func(string) string
	// Log gets what scripts log, and each fault that is not the client's.
	Log func(failed bool, text string)
	// Rehearse rolls every write back.
	Rehearse bool
}

// A call is one request being answered.
type call struct {
	*Engine
	api     *definition.API
	w       http.ResponseWriter
	r       *http.Request
	base    string
	session db.Session
	local   bool // it is made within the process

	op        *definition.Operation
	format    string
	streaming bool // the status has been sent

	params, options, vars *value.Object
	id                    any
	item                  format.Row
	input                 *value.Object
	jsonapiBody           *value.Object
	rows                  []any // of the resource's script
}

// A reply is an answer that is whole, and not yet sent.
type reply struct {
	status int
	header http.Header
	body   []byte
}

// Error lets a script end with one.
func (*reply) Error() string { return "the script has answered" }

// Serve answers a request for an API that lies under base. It returns an error only for an answer that broke off.
func (e *Engine) Serve(w http.ResponseWriter, r *http.Request, base string) error {
	return e.newCall(r, base).serve(w)
}

func (c *call) serve(w http.ResponseWriter) error {
	defer c.session.Close()
	c.w = w
	answer, err := c.answer()
	if c.streaming {
		return err
	}
	if err != nil {
		c.session.Close()
		answer = c.failure(err)
	}
	header := w.Header()
	for name, values := range answer.header {
		header[name] = values
	}
	if header.Add("Vary", "Accept"); answer.status != http.StatusNoContent {
		header.Set("Content-Length", strconv.Itoa(len(answer.body)))
	}
	w.WriteHeader(answer.status)
	if c.r.Method != http.MethodHead && answer.status != http.StatusNoContent {
		_, _ = w.Write(answer.body) // the client has gone
	}
	return nil
}

func (e *Engine) newCall(r *http.Request, base string) *call {
	return &call{Engine: e, api: e.API(), r: r, base: base, session: db.Session{Pool: e.Pool}}
}

func milliseconds(n int) time.Duration { return time.Duration(n) * time.Millisecond }

func (c *call) answer() (*reply, error) {
	if c.api.Faults != nil {
		return nil, diagnosis(c.api.Faults)
	}
	idText, own, err := c.route()
	if own != nil || err != nil {
		return own, err
	}
	ctx := c.r.Context()
	if c.op.Writes() {
		ctx = context.WithoutCancel(ctx) // what a script has done outside cannot be taken back because the client has gone
	}
	ctx, cancel := context.WithTimeout(ctx, milliseconds(c.api.RequestTimeout))
	defer cancel()
	answer, err := c.operate(ctx, idText)
	if own, ok := errors.AsType[*reply](err); ok {
		if own.status >= http.StatusBadRequest {
			return own, nil
		}
		answer, err = own, nil
	}
	if err == nil && !c.streaming { // a stream has only read, and may have outlasted ctx
		err = c.blame(c.session.Finish(ctx, !c.Rehearse))
	}
	return answer, err
}

// diagnosis is the answer of something that is broken.
func diagnosis(faults []*fault.Fault) *fault.Fault {
	f := *faults[0]
	if f.Status < http.StatusInternalServerError {
		f.Status = http.StatusInternalServerError
	}
	if len(faults) > 1 {
		f.Message += "; `caddy resource validate` lists " + strconv.Itoa(len(faults)-1) + " more"
	}
	return &f
}

func (c *call) document(status int, name string, v any) *reply {
	answer := &reply{status, http.Header{"Content-Type": {format.MediaTypes[name]}}, append(value.Append(make([]byte, 0, 2048), v), '\n')}
	if name == definition.JSONLD {
		answer.header.Set("Link", "<"+c.base+definition.HydraPath+`>; rel="`+format.HydraVocabulary+`apiDocumentation"`)
	}
	return answer
}

func (c *call) failure(err error) *reply {
	f := fault.Of(err)
	if f == nil {
		f = fault.ScriptFailed.New("%v", err)
	}
	offered := c.api.Formats
	if c.op != nil {
		offered = c.op.Formats
		f.At(c.op.At)
	}
	if f.At(definition.SettingsFile); f.Status >= http.StatusInternalServerError && c.r.Context().Err() == nil {
		c.Log(true, c.r.Method+" "+c.r.URL.Path+": "+errors.Join(f, f.Cause).Error())
	}
	if c.jsonapiBody != nil && (f.Field != "" || f.Status == http.StatusUnprocessableEntity) {
		f.Field = format.Pointer(c.jsonapiBody, f.Field)
	}
	offered = format.ForErrors(&c.api.Settings, offered)
	name := c.format
	if format.ByName[name] == nil {
		name = cmp.Or(format.Negotiate(c.accept(), offered), offered[0])
	}
	return c.document(f.Status, name, format.ByName[name].Error(&c.api.Settings, f))
}
