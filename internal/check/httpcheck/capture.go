package httpcheck

import (
	"cmp"
	"net/url"
	"regexp"
	"strings"

	"github.com/ablate/ablate/internal/jsonmatch"
	"github.com/ablate/ablate/internal/yamlfile"
)

const maxCaptured = 16 << 10

var (
	validName = regexp.MustCompile(`^\w+$`)
	reference = regexp.MustCompile(`\$\$\{|\$\{[^{}]*\}`)
)

type compileFunc func(doc *yamlfile.Doc, path string, expected any) (jsonmatch.Matcher, error)

// A capture is a value from an answer.
type capture struct {
	value any
	from  *url.URL // the request's, against which a relative link is resolved
}

// A filler sets captured values into what a file says, and notes the first that it lacks.
type filler struct {
	lookup  func(name string) (capture, bool)
	missing string
}

func (f *filler) get(ref string) capture {
	name := ref[len("${") : len(ref)-len("}")]
	c, ok := f.lookup(name)
	if !ok {
		f.missing = cmp.Or(f.missing, name, "${}")
	}
	return c
}

// leading returns the reference with which a text starts, if any.
func leading(text string) string {
	if ref := reference.FindString(text); strings.HasPrefix(ref, "${") && strings.HasPrefix(text, ref) {
		return ref
	}
	return ""
}

// text fills in a text. The values come from the solution, so each place says how they are quoted there.
func (f *filler) text(text string, quote func(string) string) string {
	return reference.ReplaceAllStringFunc(text, func(ref string) string {
		if ref == "$${" {
			return "${"
		}
		return quote(jsonmatch.Text(f.get(ref).value))
	})
}

func verbatim(text string) string { return text }

func sqlLiteral(text string) string {
	return "E'" + strings.NewReplacer(`\`, `\\`, `'`, `''`, "\x00", "\uFFFD").Replace(strings.ToValidUTF8(text, "\uFFFD")) + "'"
}

// value fills in a matcher or a body. A reference that stands alone keeps its value's type.
func (f *filler) value(value any) any {
	switch v := value.(type) {
	case string:
		if v != "" && leading(v) == v {
			return jsonmatch.Literal{Value: f.get(v).value}
		}
		if reference.MatchString(v) {
			return jsonmatch.Literal{Value: f.text(v, verbatim)}
		}
	case []any:
		list := make([]any, len(v))
		for i, item := range v {
			list[i] = f.value(item)
		}
		return list
	case map[string]any:
		object := make(map[string]any, len(v))
		for key, member := range v {
			if pattern, ok := member.(string); ok && key == "$pattern" {
				object[key] = f.text(pattern, regexp.QuoteMeta)
			} else {
				object[key] = f.value(member)
			}
		}
		return object
	}
	return value
}
