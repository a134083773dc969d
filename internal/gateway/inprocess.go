package gateway

import (
	"context"
	"io"
	"net/http"
)

// inProcess makes an upstream of a handler, with a pipe where the network would be.
type inProcess struct{ handler http.Handler }

func (t inProcess) RoundTrip(r *http.Request) (*http.Response, error) {
	ctx := r.Context()
	body, pipe := io.Pipe()
	w := &pipeWriter{header: http.Header{}, pipe: pipe, began: make(chan struct{}), response: &http.Response{Body: body}}
	context.AfterFunc(ctx, func() { pipe.CloseWithError(ctx.Err()) })
	broke := make(chan struct{})
	go func() {
		// As under a server, a handler that panics cuts its connection.
		defer func() {
			if recover() != nil {
				pipe.CloseWithError(io.ErrUnexpectedEOF)
				if !w.sent {
					close(broke)
				}
			}
		}()
		t.handler.ServeHTTP(w, r)
		if ctx.Err() == nil {
			w.Flush()
			pipe.Close()
		}
	}()
	select {
	case <-w.began:
		return w.response, nil
	case <-broke:
		return nil, io.ErrUnexpectedEOF
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

type pipeWriter struct {
	header   http.Header
	pipe     *io.PipeWriter
	response *http.Response
	sent     bool
	began    chan struct{}
}

func (w *pipeWriter) Header() http.Header { return w.header }

func (w *pipeWriter) WriteHeader(status int) {
	if !w.sent {
		w.sent = true
		w.response.StatusCode, w.response.Header = status, w.header.Clone()
		close(w.began)
	}
}

func (w *pipeWriter) Write(p []byte) (int, error) {
	w.WriteHeader(http.StatusOK)
	return w.pipe.Write(p)
}

func (w *pipeWriter) Flush() { w.WriteHeader(http.StatusOK) }
