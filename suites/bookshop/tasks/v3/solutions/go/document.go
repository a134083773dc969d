package main

import (
	"encoding/json"
	"net/http"
	"strconv"
)

const mediaType = "application/vnd.api+json"

type object = map[string]any

type identifier struct {
	Type string `json:"type"`
	ID   string `json:"id"`
}

func identify(kind string, id int) identifier { return identifier{kind, strconv.Itoa(id)} }

func (i identifier) path() string { return "/" + i.Type + "/" + i.ID }

type resource struct {
	identifier
	Attributes    object `json:"attributes"`
	Relationships object `json:"relationships,omitempty"`
	Links         object `json:"links"`
}

func newResource(id identifier, attributes, relationships object) resource {
	return resource{id, attributes, relationships, object{"self": id.path()}}
}

// A row is what a resource is made from.
type row interface{ resource() resource }

func resources[T row](rows []T) []resource {
	made := make([]resource, len(rows))
	for i, r := range rows {
		made[i] = r.resource()
	}
	return made
}

type document struct {
	Data     any        `json:"data,omitempty"`
	Errors   []*refusal `json:"errors,omitempty"`
	Included []resource `json:"included,omitempty"`
	Links    object     `json:"links,omitempty"`
	Meta     object     `json:"meta,omitempty"`
}

func respond(w http.ResponseWriter, status int, body document) error {
	w.Header().Set("Content-Type", mediaType)
	w.WriteHeader(status)
	return json.NewEncoder(w).Encode(body)
}
