// Package capped keeps the start and the end of output that may have no end.
package capped

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/ablate/ablate/internal/secret"
)

// margin is more than any spelling of a secret takes. So much on each side of a cut is searched and then dropped,
// since a cut through a secret would leave a part of it that no search finds.
const margin = 8 << 10

// A Writer passes on the first bytes as they come, and the last ones, with a note of the gap, when it is closed.
type Writer struct {
	out        io.Writer
	redacted   io.WriteCloser // in front of out
	secrets    *secret.Set
	head, tail int64
	total      int64
	last       []byte // what came after the head, or the end of that
}

// New returns a writer that keeps about head and tail bytes, without secrets, which may be nil.
func New(out io.Writer, head, tail int64, secrets *secret.Set) *Writer {
	return &Writer{out: out, redacted: secrets.Writer(out), secrets: secrets, head: head, tail: tail}
}

func (w *Writer) Write(p []byte) (int, error) {
	n := max(0, min(int64(len(p)), w.head-w.total))
	w.total += int64(len(p))
	keep := int(w.tail) + margin
	if w.last = append(w.last, p[n:]...); len(w.last) > 4*keep {
		w.last = append(w.last[:0], w.last[len(w.last)-keep:]...)
	}
	if n == 0 {
		return len(p), nil
	}
	_, err := w.redacted.Write(p[:n])
	return len(p), err
}

// Cut reports whether anything is left out.
func (w *Writer) Cut() bool { return w.total > w.head+w.tail+margin }

// Close writes the end. It does not close the writer beneath.
func (w *Writer) Close() error {
	if !w.Cut() {
		_, err := w.redacted.Write(w.last)
		return errors.Join(err, w.redacted.Close())
	}
	// The redactor is not flushed: what it holds back may be the start of a secret.
	end := w.secrets.Bytes(w.last[len(w.last)-int(w.tail)-margin:])
	end = end[min(len(end), margin):]
	_, err := fmt.Fprintf(w.out, "\n[cut: about %d of %d bytes are left out here]\n%s", w.total-w.head-w.tail, w.total, end)
	return err
}

// A Buffer is a Writer that keeps its text in memory.
type Buffer struct {
	*Writer
	text bytes.Buffer
}

// NewBuffer returns a buffer that keeps about head and tail bytes.
func NewBuffer(head, tail int64, secrets *secret.Set) *Buffer {
	b := &Buffer{}
	b.Writer = New(&b.text, head, tail, secrets)
	return b
}

// Text closes the buffer and returns what it kept. Call it once.
func (b *Buffer) Text() string {
	_ = b.Close() // a bytes.Buffer does not fail
	return b.text.String()
}
