package httpcheck

import (
	"bufio"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
)

// Concurrent answers share maxBody, down to minBody each.
const (
	maxHeader = 64 << 10
	maxBody   = 4 << 20
	minBody   = 256 << 10
)

// send gives each message a connection of its own, and writes none before all are open, so that they arrive together.
// It uses no http.Client, which might follow a redirect, try again or look for a proxy.
func send(ctx context.Context, dial func(context.Context) (net.Conn, error), messages []message) []*answer {
	answers := make([]*answer, len(messages))
	var open, done sync.WaitGroup
	open.Add(len(messages))
	for i, m := range messages {
		a := &answer{to: m}
		answers[i] = a
		done.Go(func() {
			conn, err := dial(ctx)
			if open.Done(); err != nil {
				a.err = fmt.Errorf("no connection: %w", err)
				return
			}
			defer conn.Close()
			defer context.AfterFunc(ctx, func() { conn.Close() })()
			open.Wait()
			a.err = a.receive(conn, max(minBody, maxBody/int64(len(messages))))
		})
	}
	done.Wait()
	return answers
}

func (a *answer) receive(conn net.Conn, limit int64) error {
	request := &http.Request{Method: a.to.method, URL: a.to.url, Header: a.to.header, Host: a.to.header.Get("Host"), Close: true}
	if a.to.body != "" {
		request.Body, request.ContentLength = io.NopCloser(strings.NewReader(a.to.body)), int64(len(a.to.body))
	}
	// A server may answer without reading all of it. If it has not, reading fails too.
	_ = request.Write(conn)

	wire := &io.LimitedReader{R: conn, N: maxHeader}
	buffered := bufio.NewReader(wire)
	for {
		response, err := http.ReadResponse(buffered, request) //nolint:bodyclose // closing would read the rest; the connection is closed
		switch {
		case err != nil && wire.N == 0:
			return fmt.Errorf("more than %d KiB of headers", maxHeader>>10)
		case errors.Is(err, io.ErrUnexpectedEOF):
			return errors.New("the connection was closed with no answer")
		case err != nil:
			return err
		case response.StatusCode >= http.StatusOK:
			a.status, a.header, wire.N = response.StatusCode, response.Header, 8*limit // chunks take more than their content
			if a.body, err = readBody(response, limit); wire.N == 0 || int64(len(a.body)) > limit {
				return fmt.Errorf("a body of more than %d KiB", limit>>10)
			}
			return err
		}
	}
}

func readBody(response *http.Response, limit int64) (text []byte, err error) {
	var body io.Reader = response.Body
	if body != http.NoBody && strings.EqualFold(response.Header.Get("Content-Encoding"), "gzip") {
		if body, err = gzip.NewReader(body); err != nil {
			return nil, fmt.Errorf("a body that is not gzip: %w", err)
		}
	}
	if text, err = io.ReadAll(io.LimitReader(body, limit+1)); err != nil {
		return nil, fmt.Errorf("a body that breaks off: %w", err)
	}
	return text, nil
}
