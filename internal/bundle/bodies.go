package bundle

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/plainjson"
)

// hasBodies reports whether a file of the evidence may hold what a model streamed.
func hasBodies(file string) bool {
	return filepath.Base(file) == evidence.ExchangesFile || filepath.Base(file) == evidence.TranscriptFile
}

// editBodies writes such a file to w, with each of its texts as edit returns it. One is in memory at a time: a part of
// an exchange, decoded, another line, or a transcript, which has a limit.
func editBodies(w io.Writer, file string, edit func([]byte) []byte) error {
	f, err := os.Open(file)
	if err != nil {
		return err
	}
	defer f.Close()
	if filepath.Base(file) == evidence.TranscriptFile {
		text, err := io.ReadAll(f)
		if err == nil {
			_, err = w.Write(edit(text))
		}
		return err
	}
	for lines := bufio.NewReader(f); ; {
		line, end := lines.ReadBytes('\n')
		if end != nil && !errors.Is(end, io.EOF) {
			return end
		}
		var part evidence.ExchangeLine
		if !bytes.HasPrefix(line, []byte(`{"part":`)) || json.Unmarshal(line, &part) != nil {
			line = edit(line)
		} else if text := edit(append(part.Bytes, part.Text...)); utf8.Valid(text) {
			line = plainjson.Line(evidence.ExchangeLine{Part: part.Part, Text: string(text)})
		} else {
			line = plainjson.Line(evidence.ExchangeLine{Part: part.Part, Bytes: text})
		}
		if _, err := w.Write(line); err != nil || end != nil {
			return err
		}
	}
}

// A span is a range of a body.
type span struct{ start, end int }

// A streamed text is one that came in pieces, each in an event of its own. A value may lie across any of them.
type streamed []span

type streams []streamed

var streamPatterns = sync.OnceValue(func() (p struct{ piece, index *regexp.Regexp }) {
	p.piece = regexp.MustCompile(`"(text|thinking|partial_json|content|arguments|delta|refusal|reasoning|reasoning_content)": ?"((?:[^"\\]|\\.)*)"`)
	p.index = regexp.MustCompile(`"\w*index": ?\d+`)
	return p
})

// piecesOf finds the texts in a stream of server-sent events, of any protocol, or in an agent's lines of JSON.
func piecesOf(body []byte) (all streams) {
	open, at := map[string]int{}, 0
	for line := range bytes.Lines(body) {
		start := at
		at += len(line)
		event := bytes.HasPrefix(line, []byte("data:"))
		if !event && line[0] != '{' {
			continue
		}
		if !slices.ContainsFunc([]string{`"delta":`, `"candidates":`}, func(key string) bool { return bytes.Contains(line, []byte(key)) }) {
			if !event {
				clear(open) // another message follows
			}
			continue
		}
		place := string(bytes.Join(streamPatterns().index.FindAll(line, -1), nil))
		for _, m := range streamPatterns().piece.FindAllSubmatchIndex(line, -1) {
			key := string(line[m[2]:m[3]]) + place
			if _, ok := open[key]; !ok {
				open[key], all = len(all), append(all, nil)
			}
			all[open[key]] = append(all[open[key]], span{start + m[4], start + m[5]})
		}
	}
	return all
}

func (s streamed) joined(body []byte) (text []byte) {
	for _, piece := range s {
		text = append(text, body[piece.start:piece.end]...)
	}
	return text
}

// put is the reverse of joined.
func (s streamed) put(body, text []byte) {
	for _, piece := range s {
		text = text[copy(body[piece.start:piece.end], text):]
	}
}

// blanked returns the body with spaces for the pieces, which by themselves would seem other values.
func (all streams) blanked(body []byte) []byte {
	body = bytes.Clone(body)
	for _, s := range all {
		s.put(body, bytes.Repeat([]byte(" "), len(s.joined(body))))
	}
	return body
}
