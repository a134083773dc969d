package httpcheck

import (
	"errors"
	"net/url"
	"path"
	"regexp"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"golang.org/x/text/language"
	messages "golang.org/x/text/message"

	"github.com/ablate/ablate/internal/jsonmatch"
	"github.com/ablate/ablate/internal/yamlfile"
)

const hiddenScheme = "hidden"

// schemas compiles those of one file. A $ref can reach the hidden files, and nothing else.
type schemas struct {
	compiler *jsonschema.Compiler
	dir      string
	read     func(name string) ([]byte, error)
}

func newSchemas(file string, read func(string) ([]byte, error)) schemas {
	s := schemas{jsonschema.NewCompiler(), path.Dir(file), read}
	s.compiler.UseLoader(s)
	s.compiler.AssertFormat()
	return s
}

// Load reads a schema in JSON or YAML.
func (s schemas) Load(address string) (schema any, err error) {
	link, err := url.Parse(address)
	if err != nil || link.Scheme != hiddenScheme {
		return nil, errors.New("only hidden files can be referred to")
	}
	name := strings.TrimPrefix(path.Clean(link.Path), "/")
	text, err := s.read(name)
	if err != nil {
		return nil, err
	}
	if schema, err = jsonmatch.Decode(text); err == nil {
		return schema, nil
	}
	_, err = yamlfile.Parse(name, text, &schema, nil)
	return jsonmatch.Plain(schema), err
}

func (s schemas) compile(at string, schema any) (*jsonschema.Schema, error) {
	base := hiddenScheme + "://" + strings.TrimSuffix(path.Join("/", s.dir), "/") + "/"
	if name, ok := schema.(string); ok {
		return s.compiler.Compile(base + name)
	}
	address := base + url.PathEscape(at)
	var known *jsonschema.ResourceExistsError
	if err := s.compiler.AddResource(address, jsonmatch.Plain(schema)); err != nil && !errors.As(err, &known) {
		return nil, err
	}
	return s.compiler.Compile(address)
}

func validate(schema *jsonschema.Schema, value any, expected string) *mismatch {
	var invalid *jsonschema.ValidationError
	if !errors.As(schema.Validate(value), &invalid) {
		return nil
	}
	invalid = deepest(invalid)
	return &mismatch{
		Path: place(invalid), Expected: expected,
		Actual: jsonmatch.Clip(invalid.ErrorKind.LocalizedString(messages.NewPrinter(language.English))),
	}
}

func place(invalid *jsonschema.ValidationError) string {
	return jsonmatch.Clip(strings.Join(append([]string{""}, invalid.InstanceLocation...), "."))
}

// deepest picks the cause that is most likely to be the real one, and the same one each time.
func deepest(invalid *jsonschema.ValidationError) (best *jsonschema.ValidationError) {
	for _, cause := range invalid.Causes {
		cause = deepest(cause)
		if best == nil || len(cause.InstanceLocation) > len(best.InstanceLocation) ||
			len(cause.InstanceLocation) == len(best.InstanceLocation) && place(cause) < place(best) {
			best = cause
		}
	}
	if best == nil {
		return invalid
	}
	return best
}

// lazySchema compiles a built-in schema when it is first needed.
func lazySchema(text string) func() *jsonschema.Schema {
	return sync.OnceValue(func() *jsonschema.Schema {
		const address = "urn:built-in"
		schema, _ := jsonschema.UnmarshalJSON(strings.NewReader(text)) // if it is not valid, MustCompile says so
		compiler := jsonschema.NewCompiler()
		compiler.UseLoader(jsonschema.SchemeURLLoader{})
		// Patterns are ECMA-262's, which has more than Go's regexp, and none of the document's is run.
		compiler.UseRegexpEngine(func(source string) (jsonschema.Regexp, error) {
			if pattern, err := regexp.Compile(source); err == nil {
				return pattern, nil
			}
			return regexp.MustCompile(""), nil
		})
		_ = compiler.AddResource(address, schema)
		return compiler.MustCompile(address)
	})
}
