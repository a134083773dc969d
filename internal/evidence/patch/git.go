package patch

import (
	"bytes"
	"compress/zlib"
	"crypto/sha1" //nolint:gosec // it is how git names a file's content
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// Git returns the change as `git diff --binary` would write it, or "" if git would see none. The result is UTF-8:
// what is not goes as a binary patch. Neither version may be unread.
func (f File) Git() string {
	if f.Old != nil && f.New != nil && f.Old.Link != f.New.Link {
		return File{Path: f.Path, Old: f.Old}.Git() + File{Path: f.Path, New: f.New}.Git()
	}
	same := f.Old.text() == f.New.text()
	if same && f.Old.gitMode() == f.New.gitMode() {
		return ""
	}
	var out strings.Builder
	from, to, mode := gitName("a/"+f.Path), gitName("b/"+f.Path), ""
	fmt.Fprintf(&out, "diff --git %s %s\n", from, to)
	switch {
	case f.Old == nil:
		from = "/dev/null"
		fmt.Fprintf(&out, "new file mode %s\n", f.New.gitMode())
	case f.New == nil:
		to = "/dev/null"
		fmt.Fprintf(&out, "deleted file mode %s\n", f.Old.gitMode())
	case f.Old.gitMode() != f.New.gitMode():
		if fmt.Fprintf(&out, "old mode %s\nnew mode %s\n", f.Old.gitMode(), f.New.gitMode()); same {
			return out.String()
		}
	default:
		mode = " " + f.Old.gitMode()
	}
	fmt.Fprintf(&out, "index %s..%s%s\n", f.Old.blob(), f.New.blob(), mode)
	switch {
	case same: // an empty file
	case f.Binary() || !utf8.ValidString(f.Old.text()) || !utf8.ValidString(f.New.text()):
		out.WriteString("GIT binary patch\n" + literal(f.New.text()))
	default:
		end := ""
		if strings.Contains(f.Path, " ") {
			end = "\t" // by which the patch program knows where the name ends
		}
		fmt.Fprintf(&out, "--- %s%s\n+++ %s%s\n%s", from, end, to, end, f.Hunks())
	}
	return out.String()
}

func (v *Version) gitMode() string {
	switch {
	case v == nil:
		return ""
	case v.Link:
		return "120000"
	case v.Mode&0o100 != 0:
		return "100755"
	}
	return "100644"
}

func (v *Version) blob() string {
	if v == nil {
		return strings.Repeat("0", 2*sha1.Size)
	}
	return fmt.Sprintf("%x", sha1.Sum(fmt.Appendf(nil, "blob %d\x00%s", len(v.Content), v.Content))) //nolint:gosec // as above
}

// gitName quotes a name that is not plain ASCII.
func gitName(name string) string {
	var quoted []byte
	for _, c := range []byte(name) {
		if c < ' ' || c > '~' || c == '"' || c == '\\' {
			quoted = fmt.Appendf(quoted, `\%03o`, c)
		} else {
			quoted = append(quoted, c)
		}
	}
	if len(quoted) == len(name) {
		return name
	}
	return `"` + string(quoted) + `"`
}

// literal gives a whole content, compressed and in git's base 85.
func literal(content string) string {
	const digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~"
	var packed bytes.Buffer
	w := zlib.NewWriter(&packed)
	_, _ = w.Write([]byte(content)) // to memory
	w.Close()
	out := fmt.Appendf(nil, "literal %d\n", len(content))
	for line := range slices.Chunk(packed.Bytes(), 52) {
		out = append(out, digits[9+len(line)])
		for group := range slices.Chunk(line, 4) {
			n := binary.BigEndian.Uint32(append(group, 0, 0, 0))
			for place := uint32(85 * 85 * 85 * 85); place > 0; place /= 85 {
				out = append(out, digits[n/place%85])
			}
		}
		out = append(out, '\n')
	}
	return string(out) + "\n"
}
