package engine

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/ablate/ablate/apiruntime/internal/definition"
	"github.com/ablate/ablate/apiruntime/internal/format"
	"github.com/ablate/ablate/apiruntime/internal/query"
)

var errEnough = errors.New("no more rows are needed")

// stream sends a list as CSV. The status waits for the first row, so that a statement that fails is still an error. The
// time limit is on each stretch of rows, and not on the whole.
func (c *call) stream(l query.List) error {
	ctx, cancel := context.WithCancel(c.r.Context())
	defer cancel()
	limit, control := milliseconds(c.api.RequestTimeout), http.NewResponseController(c.w)
	stalled := time.AfterFunc(limit, cancel)
	defer stalled.Stop()
	defer control.SetWriteDeadline(time.Time{}) //nolint:errcheck // as below
	var table *format.Table
	begin := func() {
		if table == nil {
			c.w.Header().Set("Content-Type", format.MediaTypes[definition.CSV]+"; charset=utf-8")
			c.w.Header().Add("Vary", "Accept")
			c.w.WriteHeader(c.op.Status)
			c.streaming, table = true, format.NewTable(c.w, format.Document{Resource: c.op.Of})
		}
	}
	b, rows := c.builder(), 0
	err := c.each(ctx, b, b.List(c.op, l), func(row [][]byte) error {
		if begin(); rows%256 == 0 {
			stalled.Reset(limit)
			_ = control.SetWriteDeadline(time.Now().Add(limit)) // not every writer has one
		}
		if rows++; c.r.Method == http.MethodHead {
			return errEnough
		}
		return table.Add(row)
	})
	if err != nil && !errors.Is(err, errEnough) {
		return c.blame(err)
	}
	if begin(); c.r.Method == http.MethodHead {
		return nil
	}
	return table.Close()
}
