package authored

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"

	"github.com/ablate/ablate/internal/tree"
)

// A text is the content of a file that counts.
type text struct {
	content string
	sum     [sha256.Size]byte
	lines   []uint64 // a hash of each, without its white space
}

// blank is the hash of a line that is all white space.
const blank = 14695981039346656037

// hashLine is FNV-1a, by rune.
func hashLine(line string) uint64 {
	hash := uint64(blank)
	for _, r := range line {
		if !unicode.IsSpace(r) && r != '\ufeff' {
			hash = (hash ^ uint64(r)) * 1099511628211
		}
	}
	return hash
}

// read returns nil for a file that its content shows to be a program's output.
func (f *finder) read(e tree.Entry) (*text, error) {
	if f.files++; f.files > mostFiles {
		return nil, fmt.Errorf("%w: more than %d files changed", tree.ErrTooLarge, mostFiles)
	}
	in := &intake{name: e.Path}
	switch err := e.WriteTo(in); {
	case errors.Is(err, errOutput) || err == nil && isOutput(e.Path, in.String()):
		return nil, nil
	case err != nil:
		return nil, err
	}
	t := &text{content: in.String(), sum: sha256.Sum256([]byte(in.String()))}
	for line := range strings.Lines(t.content) {
		t.lines = append(t.lines, hashLine(line))
	}
	if f.bytes, f.lines = f.bytes+len(t.content), f.lines+len(t.lines); f.bytes > mostBytes || f.lines > mostLines {
		return nil, fmt.Errorf("%w: the files that changed have more than %d MiB or %d lines", tree.ErrTooLarge, mostBytes>>20, mostLines)
	}
	return t, nil
}

var errOutput = errors.New("it is a program's output")

// An intake takes a file, and refuses the rest of one that is not wanted.
type intake struct {
	strings.Builder
	name string
}

func (in *intake) Write(p []byte) (int, error) {
	had := in.Len()
	in.Builder.Write(p[:min(len(p), largestFile+1-had)])
	switch {
	case had < headSize && in.Len() >= headSize && isOutput(in.name, in.String()):
		return 0, errOutput
	case in.Len() > largestFile:
		return 0, fmt.Errorf("%w: %s has more than %d MiB of text", tree.ErrTooLarge, in.name, largestFile>>20)
	}
	return len(p), nil
}

func (in *intake) WriteString(s string) (int, error) { return in.Write([]byte(s)) }

// lenient keeps a writer's first error to itself, and writes no more to it.
type lenient struct {
	io.Writer
	err error
}

func (l *lenient) Write(p []byte) (int, error) {
	if l.err == nil {
		_, l.err = l.Writer.Write(p)
	}
	return len(p), nil
}
