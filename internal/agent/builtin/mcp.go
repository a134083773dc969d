package builtin

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/ablate/ablate/internal/mcp"
	"github.com/ablate/ablate/internal/wire"
)

// A server is an MCP server behind the gateway.
type server struct {
	name, url string
	*mcp.Client
}

// servers is the value of --mcp.
type servers []server

func (*servers) String() string { return "" }

func (ss *servers) Set(arg string) error {
	name, url, _ := strings.Cut(arg, "=")
	if name == "" || url == "" {
		return errors.New("it should be NAME=URL")
	}
	*ss = append(*ss, server{name: name, url: url})
	return nil
}

// connect adds the servers' tools to box. It fails if any server does, since a trial without it would be of another arm.
func (ss servers) connect(box *toolbox) (err error) {
	for i := range ss {
		s := &ss[i]
		if s.Client, err = mcp.Dial(context.Background(), s.url); err != nil {
			return fmt.Errorf("the MCP server %s: %w", s.name, err)
		}
		for _, t := range s.Tools() {
			offer := wire.Tool{Name: toolName(s.name, t.Name, box.names()), Description: t.Description, Schema: objectSchema(t.Schema)}
			box.add(offer, func(in json.RawMessage) (string, error) { return s.call(t.Name, in) })
		}
	}
	return nil
}

func (ss servers) close() {
	for _, s := range ss {
		if s.Client != nil {
			s.Close()
		}
	}
}

func (s *server) call(tool string, in json.RawMessage) (string, error) {
	text, isError, err := s.Call(context.Background(), tool, in)
	text = clipUntil(strings.NewReader(text), []byte(rand.Text()))
	if isError {
		return "", errors.New(text)
	}
	return text, err
}

// Providers take names of these characters, and of this length at most.
var notInName = regexp.MustCompile(`[^a-zA-Z0-9_-]`)

const maxName = 64

// ToolName returns the name under which a server's tool is offered, unless another has taken that.
func ToolName(server, tool string) string { return toolName(server, tool, nil) }

// toolName returns mcp__SERVER__TOOL, with a hash for its end if that is too long or taken.
func toolName(server, tool string, taken []string) string {
	name := notInName.ReplaceAllString("mcp__"+server+"__"+tool, "_")
	for sum := sha256.Sum256([]byte(server + "\x00" + tool)); len(name) > maxName || slices.Contains(taken, name); sum = sha256.Sum256(sum[:]) {
		name = fmt.Sprintf("%.*s_%x", maxName-9, name, sum[:4])
	}
	return name
}

// objectSchema adds what providers insist on, or one sloppy tool would have every request refused.
func objectSchema(schema json.RawMessage) json.RawMessage {
	parsed := gjson.ParseBytes(schema)
	if !parsed.IsObject() || len(parsed.Map()) == 0 {
		return json.RawMessage(`{"type":"object","properties":{}}`)
	}
	var missing string
	if !parsed.Get("type").Exists() {
		missing += `"type":"object",`
	}
	if !parsed.Get("properties").Exists() {
		missing += `"properties":{},`
	}
	return json.RawMessage("{" + missing + parsed.Raw[1:])
}
