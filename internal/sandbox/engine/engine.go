// Package engine is a client of the few calls of Docker's Engine API that a sandbox needs. Docker's own client would add
// its dependencies' start-up to every sandbox.
package engine

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ablate/ablate/internal/hint"
)

// ErrAbsent is wrapped by the error for an engine that does not answer.
var ErrAbsent = errors.New("no Docker engine answers")

// A Client talks to one engine on this machine. It is safe for concurrent use.
type Client struct {
	Info
	socket, version string
	http            *http.Transport
}

// Info is what an engine says of itself.
type Info struct {
	ServerVersion, OSType, Architecture string
	MemoryLimit, SwapLimit, PidsLimit   bool
	CPUCfsQuota                         bool
	NCPU                                int
	SecurityOptions                     []string
}

// Rootless reports whether root in a container is the user who runs the engine.
func (i Info) Rootless() bool { return slices.Contains(i.SecurityOptions, "name=rootless") }

// address is the one that the docker program would take.
func address(getenv func(string) string) string {
	if host := getenv("DOCKER_HOST"); host != "" {
		return host
	}
	settings := cmp.Or(getenv("DOCKER_CONFIG"), filepath.Join(getenv("HOME"), ".docker"))
	read := func(into any, name ...string) {
		data, _ := os.ReadFile(filepath.Join(settings, filepath.Join(name...)))
		_ = json.Unmarshal(data, into) // what cannot be read sets nothing
	}
	var config struct{ CurrentContext string }
	var meta struct {
		Endpoints struct{ Docker struct{ Host string } }
	}
	read(&config, "config.json")
	read(&meta, "contexts", "meta", fmt.Sprintf("%x", sha256.Sum256([]byte(cmp.Or(getenv("DOCKER_CONTEXT"), config.CurrentContext)))), "meta.json")
	return cmp.Or(meta.Endpoints.Docker.Host, "unix:///var/run/docker.sock")
}

// Connect finds the user's engine, and asks what it can do.
func Connect(ctx context.Context, getenv func(string) string) (*Client, error) {
	host := address(getenv)
	socket, local := strings.CutPrefix(host, "unix://")
	if !local {
		return nil, hint.With(fmt.Errorf("%w on this machine: %s is no Unix socket", ErrAbsent, host),
			"an engine must share this machine's folders; set DOCKER_HOST to a local one, or run ablate where that one is")
	}
	c := &Client{socket: socket}
	c.http = &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) { return c.dial(ctx) }, MaxIdleConnsPerHost: 8}
	limited, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	var version struct{ APIVersion string }
	err := c.call(limited, http.MethodGet, "/version", nil, &version)
	if c.version = "/v" + version.APIVersion; err == nil {
		err = c.call(limited, http.MethodGet, "/info", nil, &c.Info)
	}
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case errors.Is(err, os.ErrPermission):
		return nil, hint.With(fmt.Errorf("%w you at %s: %w", ErrAbsent, host, err), "join the group that owns the socket, or use a rootless engine")
	case err != nil:
		return nil, hint.With(fmt.Errorf("%w at %s: %w", ErrAbsent, host, err), "start Docker, or set DOCKER_HOST")
	case c.OSType != "linux":
		return nil, hint.With(fmt.Errorf("%w for Linux: the one at %s runs %s", ErrAbsent, host, c.OSType), "switch it to Linux containers")
	}
	return c, nil
}

// Close drops the idle connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

func (c *Client) dial(ctx context.Context) (net.Conn, error) {
	conn, err := (&net.Dialer{}).DialContext(ctx, "unix", c.socket)
	if failed := (*net.OpError)(nil); errors.As(err, &failed) {
		err = failed.Err
	}
	return conn, err
}

// An Error is an engine's refusal.
type Error struct {
	Status  int
	Message string
}

func (e *Error) Error() string { return "the Docker engine says: " + e.Message }

func hasStatus(err error, statuses ...int) bool {
	refusal := (*Error)(nil)
	return errors.As(err, &refusal) && slices.Contains(statuses, refusal.Status)
}

func refusal(response *http.Response) error {
	text, _ := io.ReadAll(io.LimitReader(response.Body, 4<<10))
	e := &Error{}
	if json.Unmarshal(text, e) != nil {
		e.Message = strings.TrimSpace(string(text))
	}
	e.Status, e.Message = response.StatusCode, cmp.Or(e.Message, response.Status)
	return e
}

// request takes a body that is a reader of a tar file, or else a value for JSON.
func (c *Client) request(ctx context.Context, method, path string, body any) (*http.Request, error) {
	content, isTar := body.(io.Reader)
	if body != nil && !isTar {
		data, _ := json.Marshal(body) // plain data
		content = bytes.NewReader(data)
	}
	request, err := http.NewRequestWithContext(ctx, method, "http://docker"+c.version+path, content)
	if err == nil {
		request.Header.Set("Content-Type", map[bool]string{true: "application/x-tar", false: "application/json"}[isTar])
	}
	return request, err
}

// open returns the body of a response that is no refusal.
func (c *Client) open(ctx context.Context, method, path string, body any) (io.ReadCloser, error) {
	request, err := c.request(ctx, method, path, body)
	if err != nil {
		return nil, err
	}
	response, err := c.http.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode >= http.StatusBadRequest {
		defer response.Body.Close()
		return nil, refusal(response)
	}
	return response.Body, nil
}

func (c *Client) call(ctx context.Context, method, path string, body, into any) error {
	response, err := c.open(ctx, method, path, body)
	if err != nil {
		return err
	}
	defer response.Close()
	if into == nil {
		_, err = io.Copy(io.Discard, response)
		return err
	}
	return json.NewDecoder(response).Decode(into)
}

// upgrade makes a request after which the connection is the caller's.
func (c *Client) upgrade(ctx context.Context, path string) (net.Conn, *bufio.Reader, error) {
	request, err := c.request(ctx, http.MethodPost, path, nil)
	if err != nil {
		return nil, nil, err
	}
	request.Header.Set("Connection", "Upgrade")
	request.Header.Set("Upgrade", "tcp")
	conn, err := c.dial(ctx)
	if err != nil {
		return nil, nil, err
	}
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	reader := bufio.NewReaderSize(conn, 64<<10)
	_ = request.Write(conn)                             // then reading fails too
	response, err := http.ReadResponse(reader, request) //nolint:bodyclose // the connection is closed
	if err == nil && response.StatusCode != http.StatusSwitchingProtocols {
		err = refusal(response)
	}
	if err != nil {
		conn.Close()
		return nil, nil, err
	}
	return conn, reader, nil
}
