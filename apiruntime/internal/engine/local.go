package engine

import (
	"context"
	"io"
	"net/http"
	"strings"

	"github.com/ablate/ablate/apiruntime/internal/fault"
)

// A Request is one that is made within the process.
type Request struct {
	Method, Target string
	Header         http.Header
	Body           string
}

// Do answers one. It calls begin with the status and the header, and writes the body to what that returns. A body with
// no Content-Type gets that of the operation's first format.
func (e *Engine) Do(ctx context.Context, q Request, begin func(status int, header http.Header) io.Writer) error {
	path, query, _ := strings.Cut(q.Target, "?")
	r, err := http.NewRequestWithContext(ctx, q.Method, path, strings.NewReader(q.Body))
	if err != nil || !strings.HasPrefix(path, "/") || r.URL.Host != "" {
		return fault.NoRoute.New("%s %s is not a method and a path", q.Method, q.Target).Mend("write them as in GET /rooms").See("commands")
	}
	r.URL.RawQuery, r.Header = query, q.Header
	c := e.newCall(r, "")
	c.local = true
	return c.serve(&recorder{header: http.Header{}, begin: begin})
}

type recorder struct {
	io.Writer
	header http.Header
	begin  func(int, http.Header) io.Writer
}

func (w *recorder) Header() http.Header    { return w.header }
func (w *recorder) WriteHeader(status int) { w.Writer = w.begin(status, w.header) }
