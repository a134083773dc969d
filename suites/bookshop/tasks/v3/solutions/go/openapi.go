package main

import (
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

func serveOpenAPI(w http.ResponseWriter, _ *http.Request) error {
	w.Header().Set("Content-Type", "application/json")
	return json.NewEncoder(w).Encode(object{
		"openapi": "3.1.0",
		"info":    object{"title": "Bookshop", "version": "3"},
		"paths":   describePaths(),
	})
}

var (
	aText   = object{"type": "string"}
	aDate   = object{"type": "string", "format": "date"}
	aNumber = between(0, maxNumber)
	aCount  = object{"type": "integer"}
	anError = having(object{"errors": listOf(having(object{
		"status": aText, "title": aText, "detail": aText, "source": having(object{"parameter": aText, "pointer": aText}),
	}))})
	aBook = resourceOf("books", object{"title": aText, "priceCents": aNumber, "stock": aNumber, "publishedOn": aDate},
		object{"author": single(linkTo("authors"))})
	anAuthor = resourceOf("authors", object{"name": object{"type": []string{"string", "null"}}, "bookCount": aCount},
		object{"books": single(listOf(linkTo("books")))})
	aPurchase = resourceOf("purchases", object{
		"createdAt":  object{"type": "string", "format": "date-time"},
		"totalCents": aCount,
		"lines":      listOf(having(object{"bookId": aText, "title": aText, "quantity": between(1, 100), "unitPriceCents": aNumber})),
	}, object{})
)

func between(least, most int) object {
	return object{"type": "integer", "minimum": least, "maximum": most}
}
func having(members object) object { return object{"type": "object", "properties": members} }
func listOf(item object) object    { return object{"type": "array", "items": item} }
func single(data object) object    { return having(object{"data": data}) }
func linkTo(kind string) object    { return having(object{"type": object{"const": kind}, "id": aText}) }

func resourceOf(kind string, attributes, relationships object) object {
	return having(object{
		"type": object{"const": kind}, "id": aText, "links": having(object{"self": aText}),
		"attributes": having(attributes), "relationships": having(relationships),
	})
}

func pageOf(item object) object {
	return having(object{
		"data": listOf(item), "meta": having(object{"total": aCount}),
		"links": having(object{"first": aText, "last": aText, "prev": aText, "next": aText}),
	})
}

func optional(name string, schema object) object {
	return object{"in": "query", "name": name, "schema": schema}
}

func required(in, name string, schema object) object {
	return object{"in": in, "name": name, "schema": schema, "required": true}
}

func content(schema object) object { return object{mediaType: object{"schema": schema}} }

func describePaths() map[string]object {
	id, customer := required("path", "id", aText), required("header", "X-Customer-Id", aCount)
	number, size := optional("page[number]", between(1, maxNumber)), optional("page[size]", between(1, 50))
	author, books := optional("include", object{"const": "author"}), optional("include", object{"const": "books"})
	search := []object{
		number, size, author, optional("sort", aText), optional("filter[title]", aText), optional("filter[author]", aText),
		optional("filter[minPrice]", aNumber), optional("filter[maxPrice]", aNumber),
		optional("filter[publishedFrom]", aDate), optional("filter[publishedTo]", aDate),
		optional("filter[inStock]", object{"type": "boolean"}),
	}
	days := []object{required("query", "from", aDate), required("query", "to", aDate)}
	paths := map[string]object{}
	for _, op := range []struct {
		route      string
		parameters []object
		answer     object
		statuses   []int // success first
	}{
		{"get /books", search, content(pageOf(aBook)), []int{200, 400}},
		{"get /books/{id}", []object{id, author}, content(single(aBook)), []int{200, 400, 404}},
		{"patch /books/{id}", []object{id}, content(single(aBook)), []int{200, 400, 404, 409, 415, 422}},
		{"get /authors", []object{number, size, books}, content(pageOf(anAuthor)), []int{200, 400}},
		{"get /authors/{id}", []object{id, books}, content(single(anAuthor)), []int{200, 400, 404}},
		{"get /purchases", []object{customer, number, size}, content(pageOf(aPurchase)), []int{200, 400, 401}},
		{"get /purchases/{id}", []object{customer, id}, content(single(aPurchase)), []int{200, 401, 404}},
		{"post /purchases", []object{customer}, content(single(aPurchase)), []int{201, 400, 401, 402, 403, 409, 415, 422, 502}},
		{"get /reports/sales", days, object{"text/csv": object{"schema": aText}}, []int{200, 400}},
	} {
		responses := object{}
		for _, status := range slices.Concat(op.statuses, []int{http.StatusNotAcceptable}) {
			response := object{"description": http.StatusText(status), "content": content(anError)}
			if status == op.statuses[0] {
				response["content"] = op.answer
			}
			responses[strconv.Itoa(status)] = response
		}
		method, path, _ := strings.Cut(op.route, " ")
		operation := object{"parameters": op.parameters, "responses": responses}
		if method != "get" {
			operation["requestBody"] = object{"required": true, "content": op.answer}
		}
		if paths[path] == nil {
			paths[path] = object{}
		}
		paths[path][method] = operation
	}
	return paths
}
