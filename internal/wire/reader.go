package wire

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/tidwall/gjson"
)

// MaxReply bounds, in bytes, each thing that a Reader holds: a body, an event, and the reply's content. The longest
// replies of today's models are some thirty times smaller.
const MaxReply = 16 << 20

// The ways in which a response with status 200 fails to be a reply, beside an *Error.
var (
	ErrCut       = errors.New("the reply was cut short")
	ErrMalformed = errors.New("the reply is malformed")
)

// An Outcome is what a Reader made of a response.
type Outcome struct {
	Reply Reply
	// Err is nil for a whole reply. Otherwise it is an *Error, or wraps ErrCut or ErrMalformed.
	Err error
	// Floor is the usage that arrived, final or not.
	Floor Usage
	// Generated counts the bytes of text, thinking and tool input that arrived.
	Generated int
	// Native is a reply that was not streamed, in the protocol's own terms. A client sends it back as
	// Message.Native, since providers sign parts of it and refuse a conversation that has lost them.
	Native json.RawMessage
}

// A Reader follows a response with status 200 as it is written to it, in pieces of any size, in bounded memory.
type Reader struct {
	protocol Protocol
	stream   bool // as the request asked
	draft    draft

	began  bool
	events bool   // the response looks like a stream
	stray  bool   // it is a web page, or otherwise not of the kind that was asked for
	line   []byte // or the whole body
	name   string
	data   []byte
	loose  []byte // the current event's lines that are no fields
	huge   bool   // the current event, or the body, has passed MaxReply
	inLine bool   // the current line has bytes, kept or not
	news   bool   // the last piece ended an event that is no ping
	sawCR  bool   // the last line ended in one, so a line feed may belong to it
}

// NewReader returns a Reader for the response to a request that did or did not ask for a stream.
func NewReader(p Protocol, stream bool) *Reader { return &Reader{protocol: p, stream: stream} }

// Write never fails.
func (r *Reader) Write(p []byte) (int, error) {
	n := len(p)
	r.news = false
	if !r.began {
		// Compatible servers get Content-Type wrong, and some send blank lines to keep a connection alive.
		if p = bytes.TrimLeft(p, " \t\r\n"); len(p) == 0 {
			return n, nil
		}
		r.began, r.events = true, p[0] != '{' && p[0] != '<'
		r.stray = p[0] == '<' || r.events != r.stream
	}
	if !r.events {
		r.keep(p)
		return n, nil
	}
	for len(p) > 0 {
		if r.sawCR {
			p, r.sawCR = bytes.TrimPrefix(p, []byte("\n")), false
		}
		end := bytes.IndexAny(p, "\r\n")
		if end < 0 {
			r.keep(p)
			break
		}
		r.keep(p[:end])
		r.endLine()
		p, r.sawCR = p[end+1:], p[end] == '\r'
	}
	return n, nil
}

// Failed reports whether what has arrived is already known to be no reply, whatever follows.
func (r *Reader) Failed() bool {
	return r.draft.err != nil || r.stray || r.draft.ended && !r.draft.whole
}

// Idle reports whether the last piece did no more than keep the connection alive.
func (r *Reader) Idle() bool {
	const longestPing = 256
	return !r.news && len(r.line)+len(r.data) <= longestPing
}

// Ended reports whether the stream's last event has arrived, so that nothing that follows matters.
func (r *Reader) Ended() bool { return r.draft.ended }

// End says what the response came to. Call it once.
func (r *Reader) End() Outcome {
	d := &r.draft
	if r.events {
		if r.inLine {
			r.endLine()
		}
		// Some servers leave out the last blank line. Anything else that is pending is half an event.
		if valid(r.data) || r.isDone() || r.name == "error" {
			r.endEvent()
		} else if len(r.data) > 0 && r.protocol.Name() == Gemini {
			d.whole = false // its clients read to the end, and fail at that
		}
		r.endLoose()
	} else if r.began {
		r.endBody()
	}
	switch {
	case r.began && !d.opened:
		d.fail(fmt.Errorf("%w: it holds no message", ErrMalformed))
	case r.events && !r.stream:
		d.fail(fmt.Errorf("%w: it is a stream, and the request asked for none", ErrMalformed))
	case r.stray:
		d.fail(fmt.Errorf("%w: it is not the stream that the request asked for", ErrMalformed))
	case !d.whole && d.ended && r.protocol.Name() == OpenAI:
		d.fail(fmt.Errorf("%w, or its server leaves out the finish_reason that would show it whole", ErrCut))
	case !d.whole:
		d.fail(ErrCut)
	}
	return d.outcome()
}

func (r *Reader) keep(p []byte) {
	r.inLine = r.inLine || len(p) > 0
	if len(r.line)+len(r.data)+len(p) > MaxReply {
		r.huge, r.line, r.data = true, nil, nil
	}
	if !r.huge {
		r.line = append(r.line, p...)
	}
}

func (r *Reader) endLine() {
	line, blank := bytes.TrimPrefix(r.line, []byte("\ufeff")), !r.inLine
	r.line, r.inLine = r.line[:0], false
	if blank {
		lostData := r.name != "" && len(r.loose) > 0 && !r.huge && !r.draft.ended
		if valid(r.data) || r.isDone() || r.name == "error" || r.name == "ping" || len(r.data) == 0 && !lostData {
			r.endEvent()
		} else {
			r.draft.fail(fmt.Errorf("%w: an event is not JSON", ErrMalformed))
		}
		r.endLoose()
		r.name, r.data, r.huge = "", r.data[:0], false
		return
	}
	field, value, _ := bytes.Cut(line, []byte(":"))
	value = bytes.TrimPrefix(value, []byte(" "))
	switch string(field) {
	case "event":
		r.name = string(value)
	case "error": // llama.cpp's spelling of an error event
		r.name = "error"
		fallthrough
	case "data":
		if len(value) > 0 {
			r.data = append(append(r.data, value...), '\n')
		}
	case "", "id", "retry":
	default:
		if len(r.loose)+len(line) <= maxLoose {
			r.loose = append(r.loose, line...)
		}
	}
}

const maxLoose = 64 << 10

// endLoose looks for an error outside any event. Gemini ends a stream that has failed with bare JSON.
func (r *Reader) endLoose() {
	if len(r.loose) > 0 && !r.draft.ended {
		r.draft.isError(errorBody(r.loose))
	}
	r.loose = r.loose[:0]
}

func (r *Reader) isDone() bool { return string(bytes.TrimSpace(r.data)) == "[DONE]" }

func (r *Reader) endEvent() {
	d := &r.draft
	switch {
	case len(r.data) == 0 || r.name == "ping" || d.ended:
	case r.name == "error":
		d.fail(ParseError(http.StatusOK, r.data))
	case r.isDone():
		// Relays add this, and a usage of their own, even to a stream that broke. So only the model's own end counts.
		d.ended, d.whole = true, d.whole || r.protocol.Name() == Anthropic && d.stop != ""
	default:
		o := members(gjson.ParseBytes(r.data))
		if r.news = r.news || o["type"].Str != "ping" && o["type"].Str != "keepalive"; !d.isError(o) {
			r.protocol.readEvent(d, o)
		}
	}
}

func (r *Reader) endBody() {
	d := &r.draft
	o, ok := parseObject(r.line)
	switch {
	case r.huge:
		d.fail(fmt.Errorf("%w: it is larger than %d MiB", ErrMalformed, MaxReply>>20))
	case !ok:
		d.fail(fmt.Errorf("%w: it is not JSON", ErrMalformed))
	case !d.isError(o):
		r.protocol.readBody(d, o)
		d.whole = true
	}
}
