package textfile

import (
	"bufio"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// NewReader is Decode for a program's output, which may be too long to hold. It passes on bytes that are not UTF-8, and
// drops a byte-order mark from the start of any line, where files that were joined end to end have one.
func NewReader(r io.Reader) io.Reader {
	buffered := bufio.NewReader(r)
	start, _ := buffered.Peek(2) // an error comes again with the first read
	r = buffered
	if order, ok := utf16Order(start); ok {
		r = transform.NewReader(r, unicode.UTF16(order, unicode.UseBOM).NewDecoder())
	}
	return transform.NewReader(r, &lineEnds{last: '\n'})
}

// lineEnds makes each line end in a line feed alone, and start without a mark.
type lineEnds struct{ last byte }

func (l *lineEnds) Reset() { l.last = '\n' }

func (l *lineEnds) Transform(dst, src []byte, atEOF bool) (written, read int, _ error) {
	for ; read < len(src); read++ {
		c := src[read]
		if c == mark[0] && (l.last == '\n' || l.last == '\r') {
			if next := string(src[read:min(len(src), read+len(mark))]); next == mark {
				read += len(mark) - 1
				continue
			} else if !atEOF && strings.HasPrefix(mark, next) {
				return written, read, transform.ErrShortSrc
			}
		}
		switch {
		case c == '\n' && l.last == '\r':
		case written == len(dst):
			return written, read, transform.ErrShortDst
		case c == '\r':
			dst[written], written = '\n', written+1
		default:
			dst[written], written = c, written+1
		}
		l.last = c
	}
	return written, read, nil
}
