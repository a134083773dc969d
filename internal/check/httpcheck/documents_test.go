package httpcheck

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/ablate/ablate/internal/jsonmatch"
	"github.com/ablate/ablate/internal/testkit"
)

func decode(t *testing.T, text string) any {
	t.Helper()
	value, err := jsonmatch.Decode([]byte(strings.ReplaceAll(text, "'", `"`)))
	testkit.Must(t, err)
	return value
}

func judged(t *testing.T, document string, m *mismatch, words string) {
	t.Helper()
	if (m == nil) != (words == "") || m != nil && !strings.Contains(fmt.Sprint(*m), words) {
		t.Errorf("%s: got %v, want %q", document, m, words)
	}
}

func TestJSONAPI(t *testing.T) {
	const book, author = `'type': 'books', 'id': '1'`, `{'type': 'authors', 'id': '1'}`
	const linked = `{` + book + `, 'relationships': {'author': {'data': ` + author + `}}}`
	for document, words := range map[string]string{
		`{'data': null}`: "",
		`{'data': [], 'links': {'next': null, 'self': {'href': '/', 'type': 'a/b', 'hreflang': ['en']}}, '@context': 1, 'v:id': 1}`: "",
		`{'errors': [{'status': '400', 'links': {'type': '/'}, 'source': {'pointer': ''}}]}`:                                        "",
		`{'data': [` + linked + `], 'included': [` + author + `], 'jsonapi': {'version': '1.1'}}`:                                   "",
		`{'data': {` + book + `, 'attributes': {'é b_c-d': {'_any': 1}}}}`:                                                          "",
		`{'data': ` + author + `, 'included': [` + author + `]}`:                                                                    "",

		`[]`:                                                     "want object",
		`{}`:                                                     "data or errors",
		`{'data': null, 'errors': []}`:                           "not both",
		`{'data': null, 'total': 1}`:                             "total",
		`{'meta': {}, 'included': []}`:                           "data",
		`{'data': {'type': 'books', 'id': 1}}`:                   ".data.id",
		`{'data': [{'id': '1'}]}`:                                "type",
		`{'errors': [{'status': 400}]}`:                          ".errors.0.status",
		`{'errors': [{'source': {'pointer': 'a'}}]}`:             "pointer",
		`{'data': null, 'links': {'self': {}}}`:                  "href",
		`{'data': {` + book + `, 'attributes': {'_id': 1}}}`:     "_id",
		`{'data': {` + book + `, 'attributes': {'id': 1}}}`:      "names differ",
		`{'data': {` + book + `, 'relationships': {'a': {}}}}`:   "relationships.a",
		`{'data': {` + book + `}, 'included': [` + author + `]}`: "lead to",
		`{'data': ` + linked + `, 'included': [` + author + `, ` + author + `]}`: "twice",
	} {
		judged(t, document, validJSONAPI(decode(t, document), nil), words)
	}
	sparse := `{'data': {` + book + `}, 'included': [` + author + `]}`
	judged(t, sparse, validJSONAPI(decode(t, sparse), url.Values{"fields[books]": {"title"}}), "")
}

const described = `{'openapi': '3.1.0', 'info': {'title': 't', 'version': '1'}, 'paths': {'/books/{id}': {
	'parameters': [{'$ref': '#/components/parameters/id'}],
	'get': {'operationId': 'a', 'responses': {'default': {'description': 'd', 'content': {'a/b': {'schema': {'$ref': '#/components/schemas/Book'}}}}}, 'parameters': [
		{'name': 'Who', 'in': 'header', 'schema': {'type': 'string', 'pattern': '^(?!x)'}},
		{'name': 'page', 'in': 'query', 'style': 'deepObject', 'schema': {'type': 'object', 'properties': {'size': {'type': 'integer'}}}}]},
	'put': {'operationId': 'b', 'responses': {'204': {'description': 'd'}}}}},
	'components': {
		'parameters': {'id': {'name': 'id', 'in': 'path', 'required': true, 'schema': {'type': 'string'}}},
		'schemas': {'Book': {'type': 'object', 'example': {'$ref': '#/data'}, 'properties': {'sequel': {'$ref': '#/components/schemas/Book'}}}}}}`

func TestOpenAPI(t *testing.T) {
	for _, version := range []string{"3.0.3", "3.1.1", "3.2.0"} {
		for _, c := range [][3]string{
			{"", "", ""},
			{"'title': 't', ", "", "title"},
			{"'in': 'header'", "'in': 'body'", "parameters.0"},
			{"'Book': {", "'Tome': {", "a part of the document"},
			{"'operationId': 'b'", "'operationId': 'a'", "operationId"},
			{"{id}", "{key}", "path parameters"},
			{version, "2.0", "version"},
		} {
			document := strings.Replace(strings.Replace(described, "3.1.0", version, 1), c[0], c[1], 1)
			judged(t, version+" "+c[1], validOpenAPI(decode(t, document)), c[2])
		}
	}
}

func TestOperationsHaveOneForm(t *testing.T) {
	found, err := operations(decode(t, described))
	testkit.Must(t, err)
	for path, want := range map[string]any{
		"PUT /books/{}.parameters.path.id.required":                                 true,
		"GET /books/{}.parameters.header.who.name":                                  "Who",
		"GET /books/{}.parameters.query.page[size].schema.type":                     "integer",
		"GET /books/{}.responses.default.content.a/b.schema.properties.sequel.$ref": "#/components/schemas/Book",
	} {
		if got := jsonmatch.Find(found, path); got != want {
			t.Errorf("%s is %v", path, got)
		}
	}
	found, err = operations(decode(t, `{'paths': {'/': {'get': {'responses': {'200': {'content': {'text/csv; charset=utf-8': {'example': 'a'}}}},
		'parameters': [{'in': 'query', 'name': 'n', 'schema': {'anyOf': [{'allOf': [{'maximum': 5}]}, {'type': 'null'}]}}]}}}}`))
	testkit.Must(t, err)
	for _, path := range []string{"GET /.responses.200.content.text/csv.example", "GET /.parameters.query.n.schema.maximum"} {
		if jsonmatch.Find(found, path) == jsonmatch.Absent {
			t.Errorf("there is no %s", path)
		}
	}
	bomb := `{'paths': {'/': {'get': {'$ref': '#/0'}}}`
	for i := range 8 {
		bomb += fmt.Sprintf(`, '%d': {'allOf': [%s{}]}`, i, strings.Repeat(fmt.Sprintf(`{'$ref': '#/%d'}, `, i+1), 100))
	}
	if _, err := operations(decode(t, bomb+"}")); err == nil {
		t.Error("an endless document was read")
	}
}
