package gateway

import (
	"bytes"
	"encoding/json"
	"net/url"
	"strings"
)

// A shorter key is a placeholder for a server that wants none, such as "ollama" or "EMPTY". Replacing such a word
// would change what the model said, so in a reply the bar is higher than in an error.
const (
	shortestInError = 6
	shortestInReply = 12
)

const redacted = "[redacted by ablate]"

// A redactor takes the real key out of what comes back from the provider, however that is cut into pieces.
type redactor struct {
	spellings [][]byte
	held      []byte
}

func newRedactor(key string, shortest int) *redactor {
	r := &redactor{}
	if len(key) < shortest {
		return r
	}
	quoted, _ := json.Marshal(key) // a string always marshals
	escaped := string(quoted[1 : len(quoted)-1])
	r.spellings = [][]byte{[]byte(key)}
	for _, s := range []string{escaped, strings.ReplaceAll(escaped, "/", `\/`), url.QueryEscape(key)} {
		if s != key {
			r.spellings = append(r.spellings, []byte(s))
		}
	}
	return r
}

func (r *redactor) whole(p []byte) []byte {
	for _, s := range r.spellings {
		if bytes.Contains(p, s) {
			p = bytes.ReplaceAll(p, s, []byte(redacted))
		}
	}
	return p
}

func (r *redactor) text(s string) string { return string(r.whole([]byte(s))) }

// next returns what may be passed on now. Until the last piece, it holds back an end that could be the start of the
// key. An event ends in a blank line, so no whole event is ever delayed.
func (r *redactor) next(p []byte, last bool) []byte {
	if len(r.held) > 0 {
		p = append(r.held, p...)
	}
	p = r.whole(p)
	hold := 0
	for _, s := range r.spellings {
		for n := min(len(s)-1, len(p)); n > hold && !last; n-- {
			if bytes.HasSuffix(p, s[:n]) {
				hold = n
			}
		}
	}
	r.held = bytes.Clone(p[len(p)-hold:])
	return p[:len(p)-hold]
}
