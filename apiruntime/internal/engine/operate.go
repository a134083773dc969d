package engine

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/ablate/ablate/apiruntime/internal/definition"
	"github.com/ablate/ablate/apiruntime/internal/fault"
	"github.com/ablate/ablate/apiruntime/internal/format"
	"github.com/ablate/ablate/apiruntime/internal/value"
)

// operate takes the steps in the order that decides which of several errors is given.
func (c *call) operate(ctx context.Context, idText string) (_ *reply, err error) {
	op, r := c.op, c.op.Of
	query, malformed := url.ParseQuery(strings.ReplaceAll(c.r.URL.RawQuery, ";", "%3B"))
	if err := c.negotiate(query); err != nil {
		return nil, err
	}
	if c.params, err = c.read(op.Parameters, query); err != nil {
		return nil, err
	}
	var body []byte
	if op.TakesBody() {
		if body, err = c.receive(); err != nil {
			return nil, err
		}
	}
	if c.format == definition.CSV { // before a guard takes a connection
		leave, err := c.Pool.Stream(ctx)
		if err != nil {
			return nil, err
		}
		defer leave()
	}
	if op.Writes() && r.Table != "" {
		if err := c.session.Begin(ctx, true); err != nil {
			return nil, err
		}
	}
	if r.Guard != nil {
		vars, err := c.run(ctx, r.Guard)
		if c.vars, _ = vars.(*value.Object); err != nil {
			return nil, err
		} else if c.vars == nil { // a guard that returns false, or finds no row, must not let a request in
			return nil, fault.ScriptFailed.New("the guard returns %s", value.Kind(vars)).Mend("return an object of variables, if only {}, and refuse with ctx.reject").At(r.Guard.At)
		}
	}
	if op.OnItem() {
		if err := c.lookUp(ctx, idText); err != nil {
			return nil, err
		}
	}
	var sent string
	if op.TakesBody() {
		if sent, err = c.bodyFormat(); err != nil {
			return nil, err
		}
	}
	if malformed != nil {
		return nil, fault.BadParameter.New("the query cannot be read").Mend("percent-encode its names and values")
	}
	if c.api.Strict() {
		if err := c.refuseUnknown(query); err != nil {
			return nil, err
		}
	}
	if c.options, err = c.read(op.Options, query); err != nil {
		return nil, err
	}
	if op.TakesBody() {
		if err := c.readInput(sent, body); err != nil {
			return nil, err
		}
	}
	if err := c.before(ctx); err != nil {
		return nil, err
	}
	switch op.Name {
	case definition.List:
		return c.list(ctx, query)
	case definition.Read:
		return c.show(ctx, c.item)
	}
	return c.act(ctx)
}

func (c *call) before(ctx context.Context) error {
	if c.op.Before == nil {
		return nil
	}
	v, err := c.run(ctx, c.op.Before)
	changes, _ := v.(*value.Object)
	if err == nil && v != nil && (changes == nil || c.input == nil) {
		return fault.ScriptFailed.New("before returns %s", value.Kind(v)).Mend("return nothing, or members of the input to replace, and refuse with ctx.reject").At(c.op.Before.At)
	}
	for name, member := range changes.All() {
		if c.input.Set(name, member); definition.Find(c.op.Input, name) == nil {
			return fault.ScriptFailed.New("before returns %s, which is not in input", name).Choose(name, definition.Names(c.op.Input)).At(c.op.Before.At)
		}
	}
	return err
}

// act is all of an operation that is neither list nor read.
func (c *call) act(ctx context.Context) (_ *reply, err error) {
	op := c.op
	var result any
	if op.Run != nil {
		result, err = c.run(ctx, op.Run)
	} else {
		result, err = c.write(ctx)
	}
	if err != nil {
		return nil, err
	}
	// An update may have changed the identifier.
	if op.Name == definition.Create || op.Name == definition.Update && op.Run == nil {
		var f *fault.Fault
		if c.id, f = idRule(op.Of).Check(result, "", false); f != nil {
			return nil, fault.ScriptFailed.New("create gives %s, and not the new row's id", value.Kind(result)).Mend("return the id, as in return row.id").At(op.At + "/run")
		}
	}
	if op.After != nil {
		if _, err := c.run(ctx, op.After); err != nil {
			return nil, err
		}
	}
	answer := &reply{status: op.Status, header: http.Header{}}
	var row format.Row
	switch {
	case op.Name == definition.Delete:
		return answer, nil
	case op.Custom() && result != nil:
		return c.document(op.Status, c.format, format.ByName[c.format].Result(result)), nil
	case c.id != nil:
		if row, err = c.find(ctx); err != nil {
			return nil, err
		}
	}
	switch {
	case row != nil:
		if answer, err = c.show(ctx, row); err != nil {
			return nil, err
		}
	case op.Confined:
		return nil, fault.OutOfReach.New("the row would not be one of the caller's")
	case op.Status == http.StatusOK:
		answer.status = http.StatusNoContent
	}
	if path := format.Path(c.base, op.Of, c.id); op.Name == definition.Create && path != "" {
		answer.header.Set("Location", path)
	}
	return answer, nil
}

// write runs the operation's own statement, and returns the row's id.
func (c *call) write(ctx context.Context) (any, error) {
	if err := c.checkRelated(ctx); err != nil {
		return nil, err
	}
	b := c.builder()
	sql := b.Write(c.op, c.id, c.input)
	if sql == "" {
		return c.id, nil
	}
	rows, err := c.fetch(ctx, b, sql)
	if err == nil && rows == nil {
		err = fault.Conflict.New("the database has changed no row").Mend("look at the table's triggers and policies")
	}
	if err != nil {
		return nil, err
	}
	return value.Must(rows[0][0]), nil
}

// checkRelated refuses the id of a row that its resource hides, which a foreign key would take.
func (c *call) checkRelated(ctx context.Context) error {
	for _, m := range c.op.Input {
		if id := c.input.Get(m.Name); id != nil && m.Relation != nil && m.Relation.Target.Where != "" {
			b := c.builder()
			if rows, err := c.fetch(ctx, b, b.Exists(m.Relation.Target, id)); err != nil {
				return err
			} else if rows == nil {
				return fault.BadInput.New("%s has no such row", m.Relation.Target.Name).Mend("send the id of one that it shows").At(m.At).In(value.Step("", m.Name))
			}
		}
	}
	return nil
}
