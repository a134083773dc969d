package wire

import (
	"net/http"
	"strings"
)

// The names of the protocols.
const (
	Anthropic = "anthropic"
	OpenAI    = "openai" // Chat Completions
	Responses = "openai-responses"
	Gemini    = "gemini"
)

// The providers' own origins.
const (
	AnthropicOrigin = "https://api.anthropic.com"
	OpenAIOrigin    = "https://api.openai.com"
	GeminiOrigin    = "https://generativelanguage.googleapis.com"
)

var protocols = []Protocol{
	anthropic{},
	openAI{},
	responses{},
	gemini{},
}

// An Endpoint is the kind of thing that a path offers.
type Endpoint int

// The endpoints.
const (
	Unknown  Endpoint = iota
	Generate          // asks the model for a reply, and is billed
	Count             // counts a request's tokens, free of charge
)

// A Protocol is one provider's API, as its clients, its servers and a listener between them need it.
type Protocol interface {
	Name() string
	// Path is where a request for a reply goes, with any query. Only Gemini's depends on the arguments.
	Path(model string, stream bool) string
	// Endpoint says what a path offers. It knows only exact paths.
	Endpoint(path string) Endpoint
	// Locate turns one of the protocol's paths into the one on a server whose base URL has the path base.
	Locate(base, path string) string
	// Authorize sets the headers without which a server refuses a request. The key may be empty.
	Authorize(h http.Header, key string)

	// EncodeRequest writes a request's body, asking for prompt caching where that takes asking.
	EncodeRequest(r *Request) []byte

	// EncodeReply writes the response to r: one piece for each event of a stream, else a single piece.
	EncodeReply(r *Request, id string, reply Reply) [][]byte
	// EncodeCount writes the response of a Count endpoint.
	EncodeCount(tokens int64) []byte
	// EncodeError writes the body of an error response, and EncodeErrorEvent the event that ends a stream in one.
	EncodeError(status int, message string) []byte
	EncodeErrorEvent(status int, message string) []byte

	// parseRequest reads a request, and its conversation by way of d.readList.
	parseRequest(path string, d *document) (*Request, error)
	// readBody takes in a response that is not streamed, and readEvent the data of one event of a stream.
	readBody(d *draft, body object)
	readEvent(d *draft, data object)
}

// Names lists the protocols.
func Names() []string {
	names := make([]string, len(protocols))
	for i, p := range protocols {
		names[i] = p.Name()
	}
	return names
}

// Lookup finds a protocol by its name.
func Lookup(name string) (Protocol, bool) {
	for _, p := range protocols {
		if p.Name() == name {
			return p, true
		}
	}
	return nil, false
}

// ByPath finds the protocol that a path belongs to. For an unknown path it gives the first protocol, so that the
// refusal has a shape.
func ByPath(path string) (Protocol, Endpoint) {
	for _, p := range protocols {
		if e := p.Endpoint(path); e != Unknown {
			return p, e
		}
	}
	return protocols[0], Unknown
}

// EstimateTokens guesses the tokens in so many bytes of prose and code. It serves budgets and simulations, and
// must never be shown as a measurement.
func EstimateTokens(bytes int) int64 { return int64(bytes+3) / 4 }

// underV1 puts path, which starts with /v1, below base, whether or not base ends in /v1.
func underV1(base, path string) string {
	return strings.TrimSuffix(strings.TrimRight(base, "/"), "/v1") + path
}
