// Package builtin is ablate's own coding agent: a small loop with four tools and those of MCP servers, on either
// protocol. It runs in the sandbox like any other agent, and knows nothing of ablate but the gateway's address.
package builtin

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/ablate/ablate/internal/wire"
)

// Main runs the agent in the working directory on the prompt in stdin, and returns its exit code. The arguments are
// --protocol, --model and any number of --mcp NAME=URL. It prints its transcript as JSON lines.
func Main(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	flags := flag.NewFlagSet("builtin", flag.ContinueOnError)
	flags.SetOutput(stderr)
	protocol := flags.String("protocol", wire.Anthropic, "the model's protocol: "+wire.Anthropic+" or "+wire.OpenAI)
	model := flags.String("model", "", "the model's name")
	var ss servers
	flags.Var(&ss, "mcp", "an MCP server, as NAME=URL")
	if flags.Parse(args) != nil {
		return 1
	}
	defer ss.close()
	a, err := newAgent(*protocol, *model, ss, stdin, stdout)
	if err == nil {
		var answer string
		answer, err = a.run()
		a.transcript.result(answer, err)
	}
	if err != nil {
		fmt.Fprintln(stderr, "builtin agent:", err)
		return 1
	}
	return 0
}

type agent struct {
	client     *client
	tools      *toolbox
	request    wire.Request // its messages are only ever appended to, which keeps the provider's cache warm
	transcript transcript
}

func newAgent(protocol, model string, ss servers, stdin io.Reader, stdout io.Writer) (*agent, error) {
	c, err := newClient(protocol)
	if err != nil {
		return nil, err
	}
	prompt, err := io.ReadAll(stdin)
	switch {
	case err != nil:
		return nil, fmt.Errorf("cannot read the prompt: %w", err)
	case strings.TrimSpace(string(prompt)) == "":
		return nil, errors.New("the prompt on standard input is empty")
	case model == "":
		return nil, errors.New("--model is missing")
	}
	dir, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	box := newToolbox()
	if err := ss.connect(box); err != nil {
		return nil, err
	}
	return &agent{client: c, tools: box, transcript: transcript{json.NewEncoder(stdout)}, request: wire.Request{
		Model:       model,
		System:      systemPrompt(dir, os.Getenv("ABLATE_WORKSPACE"), os.Getenv("HOME"), ss),
		Messages:    []wire.Message{{Role: "user", Text: string(prompt)}},
		Tools:       box.offers,
		MaxTokens:   maxTokens,
		Temperature: new(0.0),
	}}, nil
}

// run has no limit of its own on turns, tokens or time: the gateway holds those, for every agent alike.
func (a *agent) run() (answer string, err error) {
	for {
		said, err := a.client.ask(&a.request)
		if err != nil {
			return "", err
		}
		a.transcript.assistant(said)
		if len(said.Calls) == 0 {
			return said.Text, nil
		}
		results := wire.Message{Role: "user"}
		for _, call := range said.Calls {
			result := a.tools.execute(call)
			a.transcript.toolResult(result)
			results.Results = append(results.Results, result)
		}
		a.request.Messages = append(a.request.Messages, said, results)
	}
}
