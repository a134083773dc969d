package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// A Client calls the tools of a Server's front, from inside a sandbox.
type Client struct{ server *Server }

// Dial connects to streamable HTTP and lists the tools. Calls have no limit of their own, since the front has.
func Dial(ctx context.Context, url string) (*Client, error) {
	s, err := Connect(ctx, Upstream{URL: url, Transport: HTTP, CallTimeout: 24 * time.Hour, direct: true})
	if err != nil {
		return nil, err
	}
	return &Client{s}, nil
}

// Tools returns those that the server listed at the start.
func (c *Client) Tools() []Tool { return c.server.info.Tools }

// Instructions returns what the server says about its use.
func (c *Client) Instructions() string { return c.server.info.Instructions }

// Close ends the session.
func (c *Client) Close() error { return c.server.Close() }

// Call returns a tool's result as text. A JSON-RPC error is such a result, with isError; err means that no answer came.
func (c *Client) Call(ctx context.Context, tool string, input json.RawMessage) (text string, isError bool, err error) {
	if len(input) == 0 {
		input = json.RawMessage("{}")
	}
	if !json.Valid(input) || !gjson.ParseBytes(input).IsObject() {
		return "the input is not a JSON object", true, nil
	}
	raw, err := c.server.peer.request(ctx, "tools/call", encode(object{"name": tool, "arguments": input}), nil)
	if answer, ok := asAnswer(err); ok {
		return fmt.Sprintf("MCP error %d: %s", answer.Code, answer.Message), true, nil
	}
	if err != nil {
		return "", false, err
	}
	result := gjson.ParseBytes(raw)
	var parts []string
	for _, block := range result.Get("content").Array() {
		parts = append(parts, describe(block))
	}
	if len(parts) == 0 {
		parts = append(parts, result.Get("structuredContent").Raw)
	}
	return strings.Join(parts, "\n"), result.Get("isError").Bool(), nil
}

// describe returns a block's text, or says what it is.
func describe(block gjson.Result) string {
	var words []string
	for _, path := range []string{"text", "resource.text"} {
		if text := block.Get(path); text.Exists() {
			return text.String()
		}
	}
	for _, word := range block.Get("[type,mimeType,uri,resource.uri,name,description]").Array() {
		words = append(words, word.String())
	}
	return "[" + strings.Join(words, " ") + "]"
}
