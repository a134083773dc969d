package httpcheck

import (
	_ "embed"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/jsonmatch"
)

//go:embed jsonapi.json
var jsonAPIText string

var jsonAPISchema = lazySchema(jsonAPIText)

// validJSONAPI applies the schema, and those rules of JSON:API 1.1 that a schema cannot state, or cannot explain.
func validJSONAPI(document any, query url.Values) *mismatch {
	if m := validate(jsonAPISchema(), document, "valid JSON:API"); m != nil {
		return m
	}
	top := object(document)
	_, hasData := top["data"]
	extended := slices.ContainsFunc(names(top), func(name string) bool { return strings.Contains(name, ":") })
	if hasData && top["errors"] != nil || !hasData && top["errors"] == nil && top["meta"] == nil && !extended {
		return &mismatch{Expected: "data or errors but not both, or meta alone", Actual: jsonmatch.Show(jsonmatch.Strings(names(top)))}
	}
	primary, included := linkage(top["data"]), linkage(top["included"])
	resources := map[identity]map[string]any{}
	identifiers := map[identity]bool{} // primary data may be such, with their resources included
	for i, resource := range slices.Concat(primary, included) {
		id := identify(resource)
		if resources[id] != nil && !identifiers[id] {
			return &mismatch{Expected: "each resource once", Actual: fmt.Sprint(id, " twice")}
		}
		resources[id], identifiers[id] = resource, i < len(primary) && resource["attributes"] == nil && resource["relationships"] == nil
		fields := slices.Concat([]string{"type", "id"}, names(object(resource["attributes"])), names(object(resource["relationships"])))
		slices.Sort(fields)
		for i, name := range fields[1:] {
			if name == fields[i] && !strings.HasPrefix(name, "@") {
				return &mismatch{Expected: "fields whose names differ from each other, and from type and id", Actual: fmt.Sprint(jsonmatch.Show(name), " in ", id)}
			}
		}
	}
	// Sparse fieldsets may leave out the relationship by which a resource is included.
	if slices.ContainsFunc(slices.Collect(maps.Keys(query)), func(name string) bool { return strings.HasPrefix(name, "fields[") }) {
		return nil
	}
	for queue := primary; len(queue) > 0; queue = queue[1:] {
		id := identify(queue[0])
		for _, relationship := range object(resources[id]["relationships"]) {
			queue = append(queue, linkage(object(relationship)["data"])...)
		}
		delete(resources, id)
	}
	for _, resource := range included {
		if id := identify(resource); resources[id] != nil {
			return &mismatch{Path: ".included", Expected: "only resources that relationships lead to", Actual: id.String()}
		}
	}
	return nil
}

type identity struct{ kind, id string }

func (i identity) String() string { return jsonmatch.Clip(i.kind + " " + i.id) }

func identify(resource map[string]any) identity {
	return identity{text(resource["type"]), text(resource["id"])}
}

// linkage returns the objects of a value that is null, one of them, or a list.
func linkage(data any) (objects []map[string]any) {
	for _, item := range append([]any{data}, list(data)...) {
		if o := object(item); o != nil {
			objects = append(objects, o)
		}
	}
	return objects
}
