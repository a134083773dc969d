package engine

import (
	"bufio"
	"context"
	"encoding/binary"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"
)

// A Config says how to make a container. Its fields are the API's.
type Config struct {
	Image, User, Hostname, WorkingDir string
	Entrypoint, Env                   []string
	Labels                            map[string]string
	HostConfig                        HostConfig

	// Start sets these.
	OpenStdin, StdinOnce, AttachStdin bool
	Healthcheck                       struct{ Test []string }
}

// HostConfig is what confines it.
type HostConfig struct {
	NetworkMode                  string
	ReadonlyRootfs               bool
	CapDrop, CapAdd, SecurityOpt []string
	Mounts                       []Mount
	Tmpfs                        map[string]string
	Memory, MemorySwap, ShmSize  int64
	PidsLimit, NanoCPUs          int64 `json:",omitempty"`

	// Start sets these.
	AutoRemove, Init bool
	LogConfig        struct{ Type string }
}

// A Mount shows a path of the host.
type Mount struct {
	Type, Source, Target string
	ReadOnly             bool
}

// Bind returns one.
func Bind(source, target string, readOnly bool) Mount { return Mount{"bind", source, target, readOnly} }

// A Container is one that is running. To read and write it is to use its first process's standard output and input.
// When that input ends, as when this process dies, the container is meant to end, and the engine then removes it.
type Container struct {
	client *Client
	id     string
	conn   net.Conn
	reader *bufio.Reader
	stderr io.Writer
	left   int // of the frame of standard output
}

// Start makes a container and runs it. Nothing that it prints is kept by the engine.
func (c *Client) Start(ctx context.Context, config Config, stderr io.Writer) (*Container, error) {
	config.OpenStdin, config.StdinOnce, config.AttachStdin, config.Healthcheck.Test = true, true, true, []string{"NONE"}
	config.HostConfig.AutoRemove, config.HostConfig.LogConfig.Type = true, "none"
	id, err := c.create(ctx, config)
	if err != nil {
		return nil, err
	}
	lasting, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Minute)
	defer cancel()
	container := &Container{client: c, id: id, stderr: stderr}
	if container.conn, container.reader, err = c.upgrade(ctx, "/containers/"+id+"/attach?stream=1&stdin=1&stdout=1&stderr=1"); err == nil {
		err = c.call(lasting, http.MethodPost, "/containers/"+id+"/start", nil, nil)
	}
	if err != nil {
		_ = container.Remove() // the first error is the one to tell
		return nil, err
	}
	return container, nil
}

func (c *Client) create(ctx context.Context, config Config) (id string, _ error) {
	// An engine goes on making a container whose request was cancelled, and its ID would be lost.
	lasting, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Minute)
	defer cancel()
	var made struct{ ID string }
	err := c.call(lasting, http.MethodPost, "/containers/create", config, &made)
	return made.ID, err
}

func (c *Container) Read(p []byte) (int, error) {
	for c.left == 0 {
		var header [8]byte
		if _, err := io.ReadFull(c.reader, header[:]); err != nil {
			return 0, err
		}
		const stdout = 1
		if size := int(binary.BigEndian.Uint32(header[4:])); header[0] == stdout {
			c.left = size
		} else if _, err := io.CopyN(c.stderr, c.reader, int64(size)); err != nil {
			return 0, err
		}
	}
	n, err := c.reader.Read(p[:min(len(p), c.left)])
	c.left -= n
	return n, err
}

func (c *Container) Write(p []byte) (int, error) { return c.conn.Write(p) }

// Close ends the input and the output.
func (c *Container) Close() error { return c.conn.Close() }

// Remove kills the container, and returns when it is gone.
func (c *Container) Remove() error {
	if c.conn != nil {
		c.Close()
	}
	return c.client.Remove(c.id)
}

// Remove kills a container, and returns when it is gone with its volumes.
func (c *Client) Remove(id string) error {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	err := c.call(ctx, http.MethodDelete, "/containers/"+id+"?force=1&v=1", nil, nil)
	if hasStatus(err, http.StatusConflict) { // the engine is at it already
		err = c.call(ctx, http.MethodPost, "/containers/"+id+"/wait?condition=removed", nil, nil)
	}
	if hasStatus(err, http.StatusNotFound) {
		return nil
	}
	return err
}

// Labelled returns the value of a label, by the ID of each container that has it.
func (c *Client) Labelled(ctx context.Context, label string) (map[string]string, error) {
	filters, _ := json.Marshal(map[string][]string{"label": {label}}) // plain data
	var containers []struct {
		ID     string
		Labels map[string]string
	}
	err := c.call(ctx, http.MethodGet, "/containers/json?all=1&filters="+url.QueryEscape(string(filters)), nil, &containers)
	values := map[string]string{}
	for _, container := range containers {
		values[container.ID] = container.Labels[label]
	}
	return values, err
}
