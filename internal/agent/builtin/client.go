package builtin

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/ablate/ablate/internal/wire"
)

const (
	maxTokens = 8192
	// The gateway has already retried whatever it could, so these are for replies that break on their way.
	retries    = 3
	retryPause = 100 * time.Millisecond
)

// A client asks the model through the gateway. It does not stream: nobody is watching, and a whole reply can be
// sent back exactly as it came, with the parts that providers sign.
type client struct {
	protocol wire.Protocol
	url, key string
	http     http.Client
}

func newClient(name string) (*client, error) {
	p, ok := wire.Lookup(name)
	if !ok {
		return nil, fmt.Errorf("unknown protocol %q", name)
	}
	prefix := strings.ToUpper(name)
	base, err := url.Parse(os.Getenv(prefix + "_BASE_URL"))
	if err != nil || base.Host == "" {
		return nil, fmt.Errorf("%s_BASE_URL does not hold the gateway's address", prefix)
	}
	base.Path = p.Locate(base.Path, p.Path("", false))
	// A bare transport, since HTTP_PROXY is for the agent's commands.
	return &client{p, base.String(), os.Getenv(prefix + "_API_KEY"), http.Client{Transport: &http.Transport{}}}, nil
}

// ask gets the next reply. It drops from r, for good, any setting that the model refuses.
func (c *client) ask(r *wire.Request) (wire.Message, error) {
	for broken := 0; ; {
		said, err := c.post(r)
		var refusal *wire.Error
		switch {
		case err == nil:
			return said, nil
		case errors.As(err, &refusal) && refusal.Status/100 == 4:
			if !c.relax(r, refusal) {
				return said, err
			}
		case broken == retries:
			return said, err
		default:
			time.Sleep(retryPause << broken)
			broken++
		}
	}
}

// relax changes the setting that a refusal names, and reports whether there was one left to change.
func (c *client) relax(r *wire.Request, e *wire.Error) bool {
	openAI := c.protocol.Name() == wire.OpenAI
	switch {
	case e.Status != http.StatusBadRequest && e.Status != http.StatusUnprocessableEntity:
		return false
	case r.Temperature != nil && e.Mentions("temperature"):
		r.Temperature = nil
	case r.MaxTokens == 0 || !e.Mentions("max_tokens", "max_completion_tokens"):
		return false
	case openAI && !r.MaxCompletion && e.Mentions("max_completion_tokens"):
		r.MaxCompletion = true
	case openAI:
		r.MaxTokens = 0 // the server's own limit, then
	case r.MaxTokens == maxTokens:
		r.MaxTokens /= 2 // Anthropic requires one, and its oldest models allow no more
	default:
		return false
	}
	return true
}

func (c *client) post(r *wire.Request) (wire.Message, error) {
	request, err := http.NewRequest(http.MethodPost, c.url, bytes.NewReader(c.protocol.EncodeRequest(r)))
	if err != nil {
		return wire.Message{}, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "ablate-builtin")
	c.protocol.Authorize(request.Header, c.key)
	response, err := c.http.Do(request)
	if err != nil {
		return wire.Message{}, err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		body, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10)) // the status says enough without it
		return wire.Message{}, wire.ParseError(response.StatusCode, body)
	}
	reader := wire.NewReader(c.protocol, false)
	if _, err := io.Copy(reader, response.Body); err != nil {
		return wire.Message{}, fmt.Errorf("%w: %w", wire.ErrCut, err)
	}
	o := reader.End()
	return wire.Message{Role: "assistant", Text: o.Reply.Text, Calls: o.Reply.Calls, Native: o.Native}, o.Err
}
