package httpcheck

import (
	"maps"
	"mime"
	"slices"
	"strings"
)

type operation struct {
	method, path string
	fields       map[string]any
	parameters   []map[string]any // its path's, then its own
}

func (d *description) operations() (found []operation) {
	paths := object(object(d.root)["paths"])
	for _, path := range names(paths) {
		item := d.follow(paths[path])
		for _, method := range methods {
			op := operation{method: method, path: path, fields: object(item[method])}
			if op.fields == nil || !strings.HasPrefix(path, "/") || d.exhausted() {
				continue
			}
			for _, p := range slices.Concat(list(item["parameters"]), list(op.fields["parameters"])) {
				op.parameters = append(op.parameters, d.follow(p))
			}
			found = append(found, op)
		}
	}
	return found
}

// operations gives those of a document in one form, however it is laid out: by names such as GET /books/{}, with
// references followed, and with parameters by place and name.
func operations(document any) (map[string]any, error) {
	d, found := &description{root: document}, map[string]any{}
	for _, op := range d.operations() {
		parameters := map[string]any{"path": map[string]any{}, "query": map[string]any{}, "header": map[string]any{}, "cookie": map[string]any{}}
		for _, written := range op.parameters {
			p := object(d.expand(written, nil))
			name, place := text(p["name"]), object(parameters[text(p["in"])])
			if place == nil {
				continue
			}
			if p["in"] == "header" {
				name = strings.ToLower(name)
			}
			if schema := object(p["schema"]); schema != nil {
				p["schema"] = unwrapped(schema)
			}
			if place[name] = p; p["style"] == "deepObject" {
				for key, schema := range object(object(p["schema"])["properties"]) {
					if d.work += len(name) / 32; !d.exhausted() {
						place[name+"["+key+"]"] = map[string]any{"name": name + "[" + key + "]", "in": p["in"], "schema": unwrapped(object(schema))}
					}
				}
			}
		}
		if fields := object(d.expand(op.fields, nil)); fields != nil {
			fields["parameters"] = parameters
			for _, message := range append(slices.Collect(maps.Values(object(fields["responses"]))), fields["requestBody"]) {
				content := object(object(message)["content"])
				for _, written := range names(content) {
					if plain, _, err := mime.ParseMediaType(written); err == nil && content[plain] == nil {
						content[plain] = content[written]
					}
				}
			}
			found[strings.ToUpper(op.method)+" "+placeholder.ReplaceAllString(op.path, "{}")] = fields
		}
	}
	if d.exhausted() {
		return nil, errTooLarge
	}
	return found, nil
}

// unwrapped merges into a schema those of its allOf, and its only alternative to null.
func unwrapped(schema map[string]any) map[string]any {
	parts := list(schema["allOf"])
	for _, key := range []string{"anyOf", "oneOf"} {
		others := slices.DeleteFunc(slices.Clone(list(schema[key])), func(s any) bool { return object(s)["type"] == "null" })
		if len(others) == 1 {
			parts = slices.Concat(parts, others)
		}
	}
	merged := map[string]any{}
	for _, part := range parts {
		maps.Copy(merged, unwrapped(object(part)))
	}
	maps.Copy(merged, schema)
	return merged
}
