// Package openapi describes an API in OpenAPI 3.1, from the definitions that serve it.
package openapi

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/ablate/ablate/apiruntime/internal/definition"
	"github.com/ablate/ablate/apiruntime/internal/format"
	"github.com/ablate/ablate/apiruntime/internal/value"
)

// Document leaves out the resources that are broken.
func Document(api *definition.API, base string) *value.Object {
	d := &writer{api: api, schemas: value.Of()}
	paths := value.Of()
	for _, r := range api.Sound() {
		for _, op := range r.Operations {
			path := cmp.Or(paths.Object(op.Route), value.Of())
			paths.Set(op.Route, path.Set(strings.ToLower(op.Method), d.operation(op)))
		}
	}
	return value.Of("openapi", "3.1.0", "info", value.Of("title", api.Title, "version", api.Version), "servers", []any{value.Of("url", cmp.Or(base, "/"))},
		"paths", paths, "components", value.Of("schemas", d.schemas))
}

type writer struct {
	api     *definition.API
	schemas *value.Object
}

// content has a named schema for each of some formats.
func (d *writer) content(formats []string, name string, schema func(format.Format) any) *value.Object {
	content := value.Of()
	for _, f := range formats {
		var s any = value.Of("type", "string")
		if f != definition.CSV {
			d.schemas.Set(name+"."+f, schema(format.ByName[f]))
			s = value.Of("$ref", "#/components/schemas/"+name+"."+f)
		}
		content.Set(format.MediaTypes[f], value.Of("schema", s))
	}
	return content
}

func (d *writer) operation(op *definition.Operation) any {
	r, parameters := op.Of, []any{}
	if op.OnItem() {
		parameters = append(parameters, value.Of("name", "id", "in", "path", "required", true, "schema", definition.TypeSchema(r.ID.Type, false)))
	}
	for _, p := range slices.Concat(op.Parameters, op.Options) {
		described := value.Of("name", p.Name, "in", cmp.Or(p.In, "query"), "required", p.Required && p.Default == nil, "schema", p.Schema(false))
		if p.Description != "" {
			described.Set("description", p.Description)
		}
		if p.Type == definition.Array {
			described.Set("explode", false)
		}
		parameters = append(parameters, described)
	}
	o := value.Of("operationId", op.ID(), "tags", []any{r.Name}, "parameters", parameters)
	if text := cmp.Or(op.Description, r.Description); text != "" {
		o.Set("description", text)
	}
	if op.TakesBody() {
		o.Set("requestBody", value.Of("required", true, "content",
			d.content(op.Formats, r.Name+"."+op.Name+".input", func(f format.Format) any { return f.InputSchema(op, d.api.Strict()) })))
	}
	responses := value.Of(strconv.Itoa(op.Status), d.success(op))
	if op.Status == http.StatusOK && (op.Writes() || op.Custom()) {
		responses.Set("204", value.Of("description", "It is done, and there is nothing to show."))
	}
	failures := d.content(format.ForErrors(&d.api.Settings, op.Formats), "_error", func(f format.Format) any { return f.ErrorSchema(&d.api.Settings) })
	for _, status := range errorsOf(op) {
		responses.Set(strconv.Itoa(status), value.Of("description", cmp.Or(http.StatusText(status), "An error"), "content", failures))
	}
	return o.Set("responses", responses.Set("default", value.Of("description", "Another error", "content", failures)))
}

func (d *writer) success(op *definition.Operation) any {
	r, response := op.Of, value.Of("description", cmp.Or(http.StatusText(op.Status), "Done"))
	if op.Name == definition.Create {
		response.Set("headers", value.Of("Location", value.Of("schema", value.Of("type", "string"))))
	}
	switch {
	case op.Status == http.StatusNoContent || op.Name == definition.Delete:
		return response
	case op.Name == definition.List:
		return response.Set("content", d.content(op.Formats, r.Name+".list", func(f format.Format) any { return f.ListSchema(&d.api.Settings, r) }))
	case op.Custom() && op.OnItem():
		return response.Set("content", d.content(op.Formats, r.Name+"."+op.Name, func(f format.Format) any {
			return value.Of("anyOf", []any{f.ItemSchema(r), value.Of("description", "What its script returns, if anything.")})
		}))
	case op.Custom():
		return response.Set("content", d.content(op.Formats, "_result", func(format.Format) any { return value.Of("description", "What its script returns.") }))
	}
	return response.Set("content", d.content(op.Formats, r.Name, func(f format.Format) any { return f.ItemSchema(r) }))
}

func errorsOf(op *definition.Operation) []int {
	statuses := append([]int{http.StatusBadRequest, http.StatusNotAcceptable}, op.Errors...)
	for _, p := range op.Parameters {
		statuses = append(statuses, cmp.Or(p.Status, http.StatusBadRequest))
	}
	if op.OnItem() {
		statuses = append(statuses, http.StatusNotFound)
	}
	if op.Writes() {
		statuses = append(statuses, http.StatusConflict)
	}
	if op.TakesBody() {
		statuses = append(statuses, http.StatusRequestEntityTooLarge, http.StatusUnsupportedMediaType, http.StatusUnprocessableEntity)
	}
	if op.Name == definition.Create && slices.Contains(op.Formats, definition.JSONAPI) {
		statuses = append(statuses, http.StatusForbidden)
	}
	if op.Confined {
		statuses = append(statuses, http.StatusForbidden)
	}
	return slices.Compact(slices.Sorted(slices.Values(statuses)))
}
