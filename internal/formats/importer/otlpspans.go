package importer

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/tidwall/gjson"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/plainjson"
)

// A span is one of OTLP's, with its attributes as plain values.
type span struct {
	trace, id, parentID, name string
	start, end                time.Time
	attributes, resource      map[string]any
	status                    string
	failed                    bool
	parent                    *span
}

// either returns the first of some keys that an object has, since exporters spell them in several ways.
func either(v gjson.Result, keys ...string) (found gjson.Result) {
	for _, key := range keys {
		if found = v.Get(key); found.Exists() {
			break
		}
	}
	return found
}

func resourceSpans(doc gjson.Result) gjson.Result {
	return either(doc, "resourceSpans", "resource_spans", "batches", "trace.resourceSpans", "result.resourceSpans")
}

func isOTLP(in *input) bool {
	head := in.object()
	return resourceSpans(head).IsArray() && (!head.Get("batches").Exists() || bytes.Contains(in.head, []byte(`"spans"`))) ||
		in.opening(func(e gjson.Result) bool { return e.Get("resourceSpans").IsArray() }).Exists()
}

// readSpans reads one export request, or one on each line, as the collector's file exporter writes them.
func readSpans(in *input, m *evidence.TraceManifest) (spans []*span, lost loss, _ error) {
	data, err := in.whole()
	if err != nil {
		return nil, "", err
	}
	seen, documents := map[[2]string]bool{}, [][]byte{data}
	if !valid(data) {
		documents = nil
		for rest := data; len(rest) > 0; {
			end := bytes.Index(rest, []byte("\n{")) + 1
			if end == 0 {
				end = len(rest)
			}
			documents, rest = append(documents, rest[:end]), rest[end:]
		}
	}
	for _, text := range documents {
		if len(bytes.TrimSpace(text)) > 0 && !valid(text) {
			lost = loss(in.path + " is cut off or broken")
		}
		for _, batch := range resourceSpans(gjson.ParseBytes(text)).Array() {
			resource := map[string]any{}
			if list := batch.Get("resource.attributes"); valid([]byte(list.Raw)) {
				resource = attributesOf(list, 0)
			}
			for _, scope := range either(batch, "scopeSpans", "scope_spans", "instrumentationLibrarySpans").Array() {
				for _, v := range scope.Get("spans").Array() {
					if !v.IsObject() || !valid([]byte(v.Raw)) {
						continue
					}
					s := spanOf(v, resource, m)
					if key := [2]string{s.trace, s.id}; s.id != "" && seen[key] {
						m.Warnings[evidence.DuplicateSpan]++
					} else {
						seen[key], spans = true, append(spans, s)
					}
				}
			}
		}
	}
	return spans, lost, nil
}

func spanOf(v gjson.Result, resource map[string]any, m *evidence.TraceManifest) *span {
	s := &span{
		trace: either(v, "traceId", "trace_id").Str, id: either(v, "spanId", "span_id").Str, parentID: either(v, "parentSpanId", "parent_span_id").Str,
		name: v.Get("name").Str, attributes: attributesOf(v.Get("attributes"), 0), resource: resource,
		start: nanoseconds(either(v, "startTimeUnixNano", "start_time_unix_nano")), end: nanoseconds(either(v, "endTimeUnixNano", "end_time_unix_nano")),
	}
	if s.trace == "" || s.id == "" {
		m.Warnings[evidence.SpanWithoutID]++
	}
	// What a span's events say of an exception or an evaluation counts as its own.
	for _, e := range v.Get("events").Array() {
		for key, value := range attributesOf(e.Get("attributes"), 0) {
			if _, own := s.attributes[key]; !own && hasPrefix(key, "exception.", "evaluation.", "gen_ai.evaluation.") {
				s.attributes[key] = value
			}
		}
	}
	code := v.Get("status.code").String()
	s.status, s.failed = v.Get("status.message").Str, code == "2" || code == "STATUS_CODE_ERROR" || s.text("error.type", "exception.type", "error.message") != ""
	return s
}

func (s *span) failure() string {
	return joined(s.text("error.type", "exception.type"), cmp.Or(s.text("error.message", "exception.message"), s.status))
}

func nanoseconds(v gjson.Result) time.Time {
	if n := v.Int(); n > 0 {
		return time.Unix(0, n).UTC()
	}
	return time.Time{}
}

const deepestValue = 32

func attributesOf(list gjson.Result, depth int) map[string]any {
	all := map[string]any{}
	for _, pair := range list.Array() {
		if key := pair.Get("key").Str; key != "" {
			all[key] = valueOf(pair.Get("value"), depth+1)
		}
	}
	return all
}

func valueOf(v gjson.Result, depth int) any {
	switch array, pairs := either(v, "arrayValue", "array_value"), either(v, "kvlistValue", "kvlist_value"); {
	case depth > deepestValue:
		return nil
	case pairs.Exists():
		return attributesOf(pairs.Get("values"), depth)
	case array.Exists():
		items := []any{}
		for _, item := range array.Get("values").Array() {
			items = append(items, valueOf(item, depth+1))
		}
		return items
	}
	if n := either(v, "intValue", "int_value", "doubleValue", "double_value"); n.Exists() { // a large one is in quotes
		if f, err := strconv.ParseFloat(n.String(), 64); err == nil && !math.IsNaN(f) && !math.IsInf(f, 0) && valid([]byte(n.String())) {
			return json.Number(n.String())
		}
		return nil
	}
	if text := either(v, "stringValue", "string_value", "boolValue", "bool_value"); text.Type != gjson.JSON {
		return text.Value() // bytes are left out, as nothing could be masked in them
	}
	return nil
}

// text returns the first of some attributes that has a value, as a text or as JSON.
func (s *span) text(keys ...string) string {
	for _, key := range keys {
		switch v := s.attributes[key].(type) {
		case nil:
		case map[string]any, []any:
			return plainjson.Text(v)
		default:
			if text := fmt.Sprint(v); text != "" {
				return text
			}
		}
	}
	return ""
}

func (s *span) number(keys ...string) (int64, bool) { return count(gjson.Parse(s.text(keys...))) }
