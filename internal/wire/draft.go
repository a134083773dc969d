package wire

import (
	"encoding/json"
	"net/http"
	"strings"
)

// A draft is a reply in the making.
type draft struct {
	model, stop string
	text        []byte
	calls       []*draftCall
	byIndex     map[int64]*draftCall
	item        draftItem
	native      json.RawMessage
	held        int
	generated   int

	usage   Usage
	passes  Usage // the sum of the provider's own list of them, if it gives one
	counted bool  // usage is the final count, not the opening one

	opened bool // a message has begun
	whole  bool // the model has finished
	ended  bool // the stream has
	err    error
}

// A draftItem is what has come of the current item, in a protocol that sends each in pieces and then whole.
type draftItem struct {
	said    bool // text
	bytes   int  // of anything else
	follows bool // an earlier item
}

type draftCall struct {
	id, name string
	opening  []byte // the input, unless pieces follow
	pieces   []byte
}

func (d *draft) fail(err error) {
	if d.err == nil {
		d.err = err
	}
}

func (d *draft) isError(o object) bool {
	if e := o["error"]; e.IsObject() || e.Str != "" || o["type"].Str == "error" || o["object"].Str == "error" {
		d.fail(errorOf(http.StatusOK, o))
		return true
	}
	return false
}

// room reports whether n more bytes may be kept.
func (d *draft) room(n int) bool {
	d.held += n
	return d.held <= MaxReply
}

func (d *draft) say(text string) {
	d.generated += len(text)
	if d.room(len(text)) {
		d.text = append(d.text, text...)
	}
}

// call begins a tool call, to which later pieces refer by its index.
func (d *draft) call(index int64, id, name, input string) {
	const overhead = 128
	d.generated += len(input)
	if !d.room(overhead + len(id) + len(name) + len(input)) {
		return
	}
	// A string from gjson would keep its whole event alive.
	c := &draftCall{id: strings.Clone(id), name: strings.Clone(name), opening: []byte(input)}
	if d.byIndex == nil {
		d.byIndex = map[int64]*draftCall{}
	}
	d.calls, d.byIndex[index] = append(d.calls, c), c
}

func (d *draft) input(index int64, piece string) {
	d.generated += len(piece)
	if c := d.byIndex[index]; c != nil && d.room(len(piece)) {
		c.pieces = append(c.pieces, piece...)
	}
}

// billed is the fuller of the two accounts. Either may be alone in saying how long the cache writes are kept.
func (d *draft) billed() Usage {
	u := d.usage
	if d.passes.Total() > u.Total() {
		u = d.passes
	}
	u.CacheWriteHour = min(u.CacheWrite, max(d.usage.CacheWriteHour, d.passes.CacheWriteHour))
	return u
}

func (d *draft) outcome() Outcome {
	o := Outcome{
		Reply: Reply{Model: strings.Clone(d.model), Text: string(d.text), Stop: strings.Clone(d.stop)},
		Err:   d.err, Floor: d.billed(), Generated: d.generated, Native: d.native,
	}
	for _, c := range d.calls {
		input := c.pieces
		if len(input) == 0 {
			input = c.opening
		}
		o.Reply.Calls = append(o.Reply.Calls, ToolCall{ID: c.id, Name: c.name, Input: arguments(input)})
	}
	// No request is free of tokens: a server that says zero is one that does not count.
	if d.counted && d.whole && o.Floor.Total() > 0 {
		o.Reply.Usage = new(o.Floor)
	}
	return o
}
