package evidence

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/ablate/ablate/internal/wire"
)

// An ExchangeLine is a line of exchanges.jsonl: a part of a body, or an exchange that is made of earlier parts.
// Each request repeats the conversation so far. Storing each part once keeps the file's growth linear.
type ExchangeLine struct {
	Part  int    `json:"part,omitempty" doc:"Numbers a part, from 1."`
	Text  string `json:"text,omitempty"`
	Bytes []byte `json:"bytes,omitempty" doc:"In place of text that is not UTF-8."`

	Exchange *wire.Exchange `json:"exchange,omitempty"`
	Request  [][2]int       `json:"request,omitempty" doc:"Runs of parts, first and last, that make up the body."`
	Response [][2]int       `json:"response,omitempty"`
}

// Exchange stores an exchange byte for byte, but for secrets.
func (r *Recorder) Exchange(x *wire.Exchange) error {
	return r.do(func() (err error) {
		stored := *x
		line := ExchangeLine{Exchange: &stored}
		if r.file(ExchangesFile).size > maxExchanges {
			if r.cut[ExchangesFile] = true; !x.Answered() {
				return nil // turns are bounded by the trial's limit, and other requests by nothing
			}
			stored.Cut, stored.Reply, stored.Headers = true, wire.Reply{Usage: x.Reply.Usage}, nil
		} else if line.Request, err = r.storeParts(split(r.secrets.Bytes(x.Request))); err == nil {
			line.Response, err = r.storeParts([][]byte{r.secrets.Bytes(x.Response)})
		}
		if err != nil {
			return err
		}
		if stored.Cut {
			r.cut[ExchangesFile] = true
		}
		return r.line(ExchangesFile, line)
	})
}

func (r *Recorder) storeParts(parts [][]byte) (runs [][2]int, err error) {
	for _, part := range parts {
		if len(part) == 0 {
			continue
		}
		sum := sha256.Sum256(part)
		n, known := r.parts[sum]
		if !known {
			n = len(r.parts) + 1
			r.parts[sum] = n
			line := ExchangeLine{Part: n, Text: string(part)}
			if !utf8.Valid(part) {
				line.Text, line.Bytes = "", part
			}
			if _, err := r.file(ExchangesFile).Write(append(encode(line), '\n')); err != nil {
				return nil, err
			}
		}
		if last := len(runs) - 1; last >= 0 && runs[last][1] == n-1 {
			runs[last][1] = n
		} else {
			runs = append(runs, [2]int{n, n})
		}
	}
	return runs, nil
}

// split cuts JSON after each object that is an item of a top-level list: in every protocol, a message or a tool.
func split(body []byte) (parts [][]byte) {
	const smallest = 64 // below which a part's number costs more than it saves
	start, depth, inString := 0, 0, false
	for i := 0; i < len(body); i++ {
		switch c := body[i]; {
		case inString && c == '\\':
			i++
		case c == '"':
			inString = !inString
		case inString:
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			if depth--; depth == 2 && i+1-start >= smallest {
				parts, start = append(parts, body[start:i+1]), i+1
			}
		}
	}
	return append(parts, body[start:])
}

// Exchanges calls each for the trial's exchanges in turn, with their bodies.
func (t *Trial) Exchanges(each func(*wire.Exchange)) error { return t.exchanges(false, each) }

// exchanges can abridge each request by the messages that stood at the same place in its thread's last turn. Reading
// then takes time that grows with a conversation's length, and not with its square.
func (t *Trial) exchanges(abridge bool, each func(*wire.Exchange)) error {
	file, ok := t.sealed(ExchangesFile)
	if !ok {
		return nil
	}
	var damage error
	parts, items, last := map[int][]byte{}, map[int]bool{}, map[string][]int{}
	join := func(runs [][2]int, known []int) (body []byte, numbers []int) {
		for _, run := range runs {
			for n := run[0]; n <= run[1] && damage == nil; n++ {
				if parts[n] == nil {
					damage = fmt.Errorf("%s: %w: part %d is missing", file, ErrDamaged, n)
				}
				if i := len(numbers); i >= len(known) || known[i] != n || !items[n] {
					body = append(body, parts[n]...)
				}
				numbers = append(numbers, n)
			}
		}
		return body, numbers
	}
	err := readLines(file, func(line ExchangeLine) {
		x := line.Exchange
		if x == nil {
			parts[line.Part] = slices.Concat(line.Bytes, []byte(line.Text))
			items[line.Part] = abridge && strings.HasPrefix(line.Text, ",") && gjson.Valid("[0"+line.Text+"]")
			return
		}
		var numbers []int
		x.Response, _ = join(line.Response, nil)
		if x.Request, numbers = join(line.Request, last[x.Thread]); abridge && x.Turn > 0 {
			last[x.Thread] = numbers
		}
		if protocol, ok := wire.Lookup(x.Protocol); ok {
			x.Parsed, _ = wire.ParseRequest(protocol, x.Path, x.Request) // nil for one that was refused as unreadable
		}
		each(x)
	})
	return cmp.Or(err, damage)
}
