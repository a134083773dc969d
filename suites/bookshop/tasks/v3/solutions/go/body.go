package main

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"mime"
	"net/http"
	"strings"
)

// parseType says whether a media type is JSON:API's, and if so whether it is free of parameters that are not supported.
func parseType(text string) (ours, plain bool) {
	name, parameters, err := mime.ParseMediaType(text)
	delete(parameters, "profile")
	delete(parameters, "q")
	ours = err == nil && name == mediaType
	return ours, ours && len(parameters) == 0
}

func negotiate(r *http.Request) (err error) {
	for accepted := range strings.SplitSeq(r.Header.Get("Accept"), ",") {
		switch ours, plain := parseType(accepted); {
		case plain:
			return nil
		case ours:
			err = refuse(http.StatusNotAcceptable, "accept %s without parameters", mediaType)
		}
	}
	return err
}

// readAttributes reads a body that stands for a resource. One that is to be made has no id.
func readAttributes(r *http.Request, want identifier) (object, error) {
	if _, plain := parseType(r.Header.Get("Content-Type")); !plain {
		return nil, refuse(http.StatusUnsupportedMediaType, "send %s without parameters", mediaType)
	}
	var body struct {
		Data struct {
			Type, ID   *string
			Attributes object
		}
	}
	text, err := io.ReadAll(io.LimitReader(r.Body, 1<<20))
	if err == nil {
		err = json.Unmarshal(text, &body)
	}
	switch data := body.Data; {
	case err != nil || data.Type == nil || want.ID != "" && data.ID == nil:
		return nil, refuse(http.StatusBadRequest, "data must be a resource object")
	case *data.Type != want.Type || want.ID != "" && *data.ID != want.ID:
		return nil, refuse(http.StatusConflict, "data is another resource than the path names")
	case want.ID == "" && data.ID != nil:
		return nil, refuse(http.StatusForbidden, "the server gives ids")
	}
	return body.Data.Attributes, nil
}

// pointer leads to a member of the object at a pointer, or to the object if it lacks that.
func pointer(in object, at, name string) string {
	if _, given := in[name]; !given {
		return at
	}
	return at + "/" + name
}

func integer(in object, at, name string, least, most float64) (int, error) {
	n, ok := in[name].(float64)
	if !ok || n != math.Trunc(n) || n < least || n > most {
		return 0, badValue(pointer(in, at, name), fmt.Sprintf("%s must be an integer from %.0f to %.0f", name, least, most))
	}
	return int(n), nil
}
