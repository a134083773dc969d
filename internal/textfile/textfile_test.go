package textfile

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"
)

func wide(order unicode.Endianness, policy unicode.BOMPolicy, text string) string {
	text, _ = unicode.UTF16(order, policy).NewEncoder().String(text)
	return text
}

func TestTextIsTheSameHoweverItIsSaved(t *testing.T) {
	want := strings.Repeat("café ！😀\n\nb\n", 500) // longer than any buffer
	crlf := strings.ReplaceAll(want, "\n", "\r\n")
	for name, saved := range map[string]string{
		"plain": want, "CRLF": crlf, "CR": strings.ReplaceAll(want, "\n", "\r"), "a mark": mark + crlf, "two marks": mark + mark + want,
		"UTF-16": wide(unicode.LittleEndian, unicode.UseBOM, crlf), "big-endian": wide(unicode.BigEndian, unicode.UseBOM, want),
		"UTF-16 with no mark": wide(unicode.LittleEndian, unicode.IgnoreBOM, want),
	} {
		if got, err := Decode([]byte(saved)); err != nil || string(got) != want {
			t.Errorf("%s: Decode gives %.40q, %v", name, got, err)
		}
		for _, r := range []io.Reader{strings.NewReader(saved), iotest.OneByteReader(strings.NewReader(saved))} {
			if got, err := io.ReadAll(NewReader(r)); err != nil || string(got) != want {
				t.Errorf("%s: NewReader gives %.40q, %v", name, got, err)
			}
		}
	}
}

func TestWhatIsNotTextIsRefused(t *testing.T) {
	for saved, want := range map[string]string{
		"a\ncaf\xe9": "line 2 is not UTF-8", "PK\x03\x04\x00": "not a text file", strings.Repeat("a", 1<<20+1): "limit of 1 MiB",
		wide(unicode.LittleEndian, unicode.UseBOM, "a\n") + "bc\n": "joined to another encoding",
	} {
		path := filepath.Join(t.TempDir(), "mes données.txt")
		if err := os.WriteFile(path, []byte(saved), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Read(path, 1<<20); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), path) {
			t.Errorf("%.20q: %v", saved, err)
		}
	}
}
