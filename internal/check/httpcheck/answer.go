package httpcheck

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/jsonmatch"
)

// An answer is what came of a message.
type answer struct {
	to     message
	err    error
	status int
	header http.Header
	body   []byte
}

type mismatch = jsonmatch.Mismatch

// find returns what stands at a place such as json.items.0, or why the answer cannot be read that way.
func (a *answer) find(place string) (any, *mismatch) {
	subject, path, _ := strings.Cut(place, ".")
	var value any
	var err error
	switch subject {
	case "media_type":
		name, _, _ := strings.Cut(a.header.Get("Content-Type"), ";")
		value = strings.ToLower(strings.TrimSpace(name))
	case "headers":
		value = jsonmatch.Headers(a.header)
	case "body":
		value = string(a.body)
	case "csv":
		if value, err = readCSV(a.body); err != nil {
			return nil, a.unreadable("CSV", err)
		}
	default:
		if value, err = jsonmatch.Decode(a.body); err != nil {
			return nil, a.unreadable("JSON", err)
		}
		if subject == "operations" {
			if value, err = operations(value); err != nil {
				return nil, a.unreadable("OpenAPI", err)
			}
		}
	}
	return jsonmatch.Find(value, path), nil
}

func (a *answer) unreadable(format string, err error) *mismatch {
	return &mismatch{Path: "body", Expected: format, Actual: fmt.Sprintf("%s (%s)", a.excerpt(), jsonmatch.Clip(err.Error()))}
}

func (a *answer) excerpt() string {
	if len(a.body) == 0 {
		return "an empty body"
	}
	return jsonmatch.Clip(strings.Join(strings.Fields(string(a.body[:min(len(a.body), 4<<10)])), " "))
}

func readCSV(text []byte) ([]any, error) {
	reader := csv.NewReader(bytes.NewReader(bytes.TrimPrefix(text, []byte("\uFEFF"))))
	rows := []any{}
	for fields := 0; fields <= jsonmatch.MaxValues; fields += reader.FieldsPerRecord {
		record, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return rows, nil
		} else if err != nil {
			return nil, err
		}
		rows = append(rows, jsonmatch.Strings(record))
	}
	return nil, fmt.Errorf("it holds more than %d fields", jsonmatch.MaxValues)
}

// judge returns the first thing about the answer that is not as the exchange expects.
func (a *answer) judge(x *exchange, match func(expectation, any) *mismatch) *mismatch {
	if len(x.status) > 0 && !slices.Contains(x.status, a.status) {
		return &mismatch{
			Path: "status", Expected: strings.ReplaceAll(strings.Trim(fmt.Sprint(x.status), "[]"), " ", " or "),
			Actual: fmt.Sprintf("%d, with %s", a.status, a.excerpt()),
		}
	}
	for _, e := range x.answer {
		value, m := a.find(e.subject)
		if m == nil {
			m = match(e, value)
		}
		if m != nil {
			return m
		}
	}
	if len(x.schemas) == 0 && !x.jsonAPI && !x.openAPI {
		return nil
	}
	document, m := a.find("json")
	if m != nil {
		return m
	}
	for _, schema := range x.schemas {
		if m == nil {
			m = validate(schema, document, "valid by the schema")
		}
	}
	if m == nil && x.jsonAPI {
		m = validJSONAPI(document, a.to.url.Query())
	}
	if m == nil && x.openAPI {
		m = validOpenAPI(document)
	}
	return m.Under("json")
}
