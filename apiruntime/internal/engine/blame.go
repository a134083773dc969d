package engine

import (
	"slices"
	"strings"

	"github.com/ablate/ablate/apiruntime/internal/db"
	"github.com/ablate/ablate/apiruntime/internal/definition"
	"github.com/ablate/ablate/apiruntime/internal/fault"
	"github.com/ablate/ablate/apiruntime/internal/value"
)

// blame says what an error of the database's means for this request.
func (c *call) blame(err error) error {
	f, cause := fault.Of(err), db.Cause(err)
	switch {
	case f == nil || f.Code != fault.Constraint.Code && f.Code != fault.Conflict.Code:
		return err
	case c.op == nil, strings.HasPrefix(cause.Code, "40"):
	case !c.op.Writes():
		own := fault.BadParameter.New("%s", f.Message).For(f.Parameter).At(f.Definition)
		own.Cause = f.Cause
		return own
	case cause.Code == "23503" && c.op.Name == definition.Delete:
		return db.Referred(cause)
	default:
		for _, m := range c.op.Input {
			if _, sent := c.input.Lookup(m.Name); sent && (m.Column == cause.ColumnName || strings.Contains(cause.Detail, "("+m.Column+")=")) {
				return f.In(value.Step("", m.Name)).At(m.At)
			}
		}
	}
	return err
}

// trace finds whose value the database could not take, in a statement of the runtime's own that had some arguments.
func (c *call) trace(err error, args []any) error {
	f, cause := fault.Of(err), db.Cause(err)
	if !db.BadData(err) {
		return err
	}
	if i := db.Argument(err); i >= 0 && i < len(args) {
		refused := func(v any) bool { return v != nil && value.Text(v) == value.Text(args[i]) }
		for _, m := range c.op.Input {
			if refused(c.input.Get(m.Name)) {
				return f.In(value.Step("", m.Name)).At(m.At)
			}
		}
		for _, p := range slices.Concat(c.op.Parameters, c.op.Options) {
			if refused(c.params.Get(p.Name)) || refused(c.options.Get(p.Name)) {
				return f.For(p.Name).At(p.At)
			}
		}
		return err
	}
	filtered := slices.ContainsFunc(c.op.Of.Filters, func(f *definition.Filter) bool { return c.options.Get(f.Name) != nil })
	_, named := c.id.(string)
	if c.op.Writes() || cause.Code != db.DivisionByZero && (filtered || named || len(c.params.Keys()) > 0) {
		return err
	}
	own := fault.BadSQL.New("the resource's SQL fails on a row's data (SQLSTATE %s)", cause.Code).Mend("allow for that row, as with nullif; the log has the cause")
	own.Cause = cause
	return own
}
