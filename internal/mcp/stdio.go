package mcp

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"regexp"
	"strconv"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

const logHint = "a stdio server should print only JSON-RPC on standard output, and its logs on standard error"

// How long an answer may take after noise. Tests shorten them.
var (
	afterNoise       = 10 * time.Second
	afterBrokenReply = time.Second
)

var errExited = errors.New("it exited")

// A pipe is a link to a stdio server. The SDK's own ends at the first line of log, which the agents' clients skip.
type pipe struct {
	io.ReadWriteCloser
	lines   *bufio.Scanner
	writing chan struct{}
	noise   func([]byte)
}

func newPipe(rw io.ReadWriteCloser, noise func([]byte)) *pipe {
	return &pipe{rw, newLines(rw), make(chan struct{}, 1), noise}
}

func newLines(r io.Reader) *bufio.Scanner {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxMessage)
	return lines
}

func (p *pipe) Read(context.Context) (jsonrpc.Message, error) {
	for p.lines.Scan() {
		line := bytes.Clone(bytes.TrimSpace(p.lines.Bytes()))
		if m, err := decode(line); err == nil {
			return m, nil
		}
		if len(line) > 0 {
			p.noise(line)
		}
	}
	if errors.Is(p.lines.Err(), bufio.ErrTooLong) {
		return nil, errTooLong
	}
	return nil, errExited
}

func (p *pipe) Write(ctx context.Context, m jsonrpc.Message) error {
	line, err := jsonrpc.EncodeMessage(m)
	if err != nil {
		return err
	}
	select {
	case p.writing <- struct{}{}:
		defer func() { <-p.writing }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if _, err := p.ReadWriteCloser.Write(append(line, '\n')); err != nil {
		return errExited
	}
	return nil
}

var replyID = regexp.MustCompile(`["']id["']\s*:\s*"?(\d+)`)

// overhear takes a line that is no message. It may be a log, or garbage in place of an answer, and only what follows
// tells which. So it shortens the wait: to a moment for the request whose reply it resembles, and to some seconds for
// the others, unless this server is known to log while it works.
func (p *peer) overhear(line []byte) {
	var broken int64
	has := func(word string) bool { return bytes.Contains(line, []byte(word)) }
	if (has("jsonrpc") || has(`"result"`)) && !has(`"method"`) && !has(`'method'`) {
		if id := replyID.FindSubmatch(line); id != nil {
			broken, _ = strconv.ParseInt(string(id[1]), 10, 64)
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.noise, p.greets = line, p.greets || !p.started()
	for _, c := range p.pending {
		switch {
		case c.id == broken:
			offer(c.noise, afterBrokenReply)
		case !p.started() || p.logs: // at the start, a package manager may talk and then be silent for long
		case p.greets:
			c.noisy = true
			offer(c.noise, 3*afterNoise)
		default:
			c.noisy = true
			offer(c.noise, afterNoise)
		}
	}
}

func (p *peer) lastNoise() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.noise == nil {
		return ""
	}
	return excerpt(p.noise, p.up.Redact)
}

// noiseNote ends a message about a server that gave no answer.
func (p *peer) noiseNote() string {
	if noise := p.lastNoise(); noise != "" {
		return "; the last it printed that was not JSON-RPC is " + noise
	}
	return ""
}
