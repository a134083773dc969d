// Package textfile reads text as editors and spreadsheets save it.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"github.com/ablate/ablate/internal/hint"
)

const mark = "\uFEFF"

// Read returns a file of at most limit bytes as UTF-8 with Unix line ends and no byte-order mark.
func Read(path string, limit int64) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	tooLarge := fmt.Errorf("%s is larger than the limit of %d MiB", path, limit>>20)
	if info, err := f.Stat(); err == nil && info.Size() > limit {
		return nil, tooLarge
	}
	data, err := io.ReadAll(io.LimitReader(f, limit+1)) // a pipe has no size
	if err != nil {
		return nil, err
	}
	if int64(len(data)) > limit {
		return nil, tooLarge
	}
	if data, err = Decode(data); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return data, nil
}

// Decode is Read for bytes in hand. It takes UTF-8 and UTF-16, and refuses to guess at a legacy code page.
func Decode(data []byte) ([]byte, error) {
	if order, ok := utf16Order(data); ok {
		if len(data)%2 != 0 {
			return nil, hint.With(errors.New("this is not a text file, or its UTF-16 is cut off or joined to another encoding"), "save it as plain text, in UTF-8")
		}
		var err error
		if data, err = unicode.UTF16(order, unicode.UseBOM).NewDecoder().Bytes(data); err != nil {
			return nil, err
		}
	}
	data = bytes.TrimLeft(data, mark)
	data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	data = bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))
	if bytes.IndexByte(data, 0) >= 0 {
		return nil, hint.With(errors.New("this is not a text file"), "save it as plain text, in UTF-8")
	}
	number := 0
	for line := range bytes.Lines(data) {
		number++
		if !utf8.Valid(line) {
			return nil, hint.With(fmt.Errorf("line %d is not UTF-8", number), "save the file with the encoding UTF-8")
		}
	}
	return data, nil
}

// utf16Order recognises UTF-16 by its mark, or by the zero byte of a first character in ASCII.
func utf16Order(data []byte) (unicode.Endianness, bool) {
	switch {
	case len(data) < 2:
	case data[0] == 0xFF && data[1] == 0xFE, data[0] != 0 && data[1] == 0:
		return unicode.LittleEndian, true
	case data[0] == 0xFE && data[1] == 0xFF, data[0] == 0 && data[1] != 0:
		return unicode.BigEndian, true
	}
	return unicode.LittleEndian, false
}
