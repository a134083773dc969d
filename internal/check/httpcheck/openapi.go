package httpcheck

import (
	"errors"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pb33f/libopenapi/datamodel"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/ablate/ablate/internal/jsonmatch"
)

// openAPISchemas are those that the OpenAPI Initiative publishes, by version.
var openAPISchemas = map[string]func() *jsonschema.Schema{
	"3.0": lazySchema(datamodel.OpenAPI3SchemaData),
	"3.1": lazySchema(datamodel.OpenAPI31SchemaData),
	"3.2": lazySchema(datamodel.OpenAPI32SchemaData),
}

var (
	methods     = []string{"get", "put", "post", "delete", "options", "head", "patch", "trace", "query"}
	placeholder = regexp.MustCompile(`\{[^{}]*\}`)
)

func object(value any) map[string]any { o, _ := value.(map[string]any); return o }
func list(value any) []any            { l, _ := value.([]any); return l }
func text(value any) string           { s, _ := value.(string); return s }

func names(o map[string]any) []string { return slices.Sorted(maps.Keys(o)) }

// validOpenAPI applies the version's schema, and those rules of the specification that a schema cannot state.
func validOpenAPI(document any) *mismatch {
	version := jsonmatch.Find(document, "openapi")
	schema := openAPISchemas[text(version)[:min(3, len(text(version)))]]
	if schema == nil {
		return &mismatch{Path: ".openapi", Expected: "version 3.0, 3.1 or 3.2", Actual: jsonmatch.Show(version)}
	}
	if m := validate(schema(), document, "valid OpenAPI"); m != nil {
		return m
	}
	d := &description{root: document}
	if m := d.references(document, false); m != nil {
		return m
	}
	ids := map[string]bool{}
	for _, op := range d.operations() {
		at := jsonmatch.Clip(".paths." + op.path + "." + op.method)
		id := text(op.fields["operationId"])
		if id != "" && ids[id] {
			return &mismatch{Path: at, Expected: "an operationId of its own", Actual: jsonmatch.Show(id)}
		}
		ids[id] = true
		declared := map[string]bool{}
		for _, p := range op.parameters {
			if p["in"] == "path" {
				declared["{"+text(p["name"])+"}"] = true
			}
		}
		want := slices.Compact(slices.Sorted(slices.Values(placeholder.FindAllString(op.path, -1))))
		if got := slices.Sorted(maps.Keys(declared)); !slices.Equal(want, got) {
			return &mismatch{Path: at, Expected: "the path parameters " + jsonmatch.Show(jsonmatch.Strings(want)), Actual: jsonmatch.Show(jsonmatch.Strings(got))}
		}
	}
	if d.exhausted() {
		return &mismatch{Expected: "valid OpenAPI", Actual: errTooLarge.Error()}
	}
	return nil
}

var errTooLarge = errors.New("its references make it too large to read")

// A description is an OpenAPI document. References can make a small one stand for an endless one, so work is counted.
type description struct {
	root any
	work int
}

func (d *description) exhausted() bool {
	const most = 1 << 20
	d.work++
	return d.work > most
}

// target returns what a reference within the document points to, or Absent.
func (d *description) target(ref string) any {
	d.work += len(ref) / 64
	pointer, err := url.PathUnescape(ref)
	if err != nil || !strings.HasPrefix(pointer, "#/") {
		return jsonmatch.Absent
	}
	value := d.root
	for key := range strings.SplitSeq(pointer[len("#/"):], "/") {
		member, ok := object(value)[strings.ReplaceAll(strings.ReplaceAll(key, "~1", "/"), "~0", "~")]
		if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < len(list(value)) {
			member, ok = list(value)[i], true
		}
		if value = member; !ok {
			return jsonmatch.Absent
		}
	}
	return value
}

// references finds one that points to nothing in the document. One that points outside it is not followed.
// In a map of names, such as properties, no key is a keyword.
func (d *description) references(value any, ofNames bool) *mismatch {
	for i, item := range list(value) {
		if m := d.references(item, false); m != nil {
			return m.Under("." + strconv.Itoa(i))
		}
	}
	o := object(value)
	if text(o["$id"]) != "" { // a schema within which references mean something else
		return nil
	}
	if ref := text(o["$ref"]); strings.HasPrefix(ref, "#/") && d.target(ref) == jsonmatch.Absent {
		return &mismatch{Path: ".$ref", Expected: "a reference to a part of the document", Actual: jsonmatch.Show(ref)}
	}
	for _, key := range names(o) {
		isData := strings.HasPrefix(key, "x-") || slices.Contains([]string{"example", "default", "const", "enum", "value", "dataValue"}, key) ||
			key == "examples" && list(o[key]) != nil
		if isData && !ofNames {
			continue
		}
		if m := d.references(o[key], !ofNames && slices.Contains([]string{"properties", "responses", "schemas", "headers"}, key)); m != nil {
			return m.Under("." + jsonmatch.Clip(key))
		}
	}
	return nil
}

// follow returns an object with what its references point to merged in.
func (d *description) follow(value any) map[string]any {
	const most = 8
	o := object(value)
	for range most {
		target := object(d.target(text(o["$ref"])))
		if d.work += len(target) + len(o); target == nil || d.exhausted() {
			break
		}
		merged := maps.Clone(target)
		for key, member := range o {
			if key != "$ref" {
				merged[key] = member
			}
		}
		o = merged
	}
	return o
}

// expand copies a value with its references followed, down to a depth, and except where one leads back to itself.
func (d *description) expand(value any, within []string) any {
	const most = 6
	if d.exhausted() {
		return nil
	}
	switch v := value.(type) {
	case string:
		d.work += len(v) / 32
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = d.expand(item, within)
		}
		return items
	case map[string]any:
		if ref := text(v["$ref"]); ref != "" && len(within) < most && !slices.Contains(within, ref) {
			v, within = d.follow(v), append(slices.Clip(within), ref)
		}
		members := make(map[string]any, len(v))
		for key, member := range v {
			d.work += len(key) / 32
			members[key] = d.expand(member, within)
		}
		return members
	}
	return value
}
