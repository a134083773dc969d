package importer

import (
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/testkit"
)

// otlpSpan writes a span whose ID is its start. Its attributes are keys and values in turn.
func otlpSpan(trace string, id, parent int, attributes ...any) string {
	var pairs []string
	for i := 0; i < len(attributes); i += 2 {
		kind := map[bool]string{true: "intValue", false: "stringValue"}[fmt.Sprintf("%T", attributes[i+1]) == "int"]
		pairs = append(pairs, fmt.Sprintf(`{"key": %q, "value": {%q: %q}}`, attributes[i], kind, fmt.Sprint(attributes[i+1])))
	}
	return fmt.Sprintf(`{"traceId": %q, "spanId": "%d", "parentSpanId": "%d", "name": "span", "startTimeUnixNano": "%[2]d000000000", "endTimeUnixNano": "%[2]d500000000", "attributes": [%[4]s]}`,
		trace, id, parent, strings.Join(pairs, ", "))
}

func otlpExport(spans ...string) string {
	return `{"resourceSpans": [{"resource": {"attributes": [{"key": "account.id", "value": {"stringValue": "acct-4711"}}]}, "scopeSpans": [{"spans": [` + strings.Join(spans, ", ") + "]}]}]}\n"
}

func requested(more ...any) []any {
	return append([]any{"gen_ai.request.model", "m", "gen_ai.usage.input_tokens", 110, "gen_ai.usage.output_tokens", 5}, more...)
}

func TestSpansCountEachRequestOnce(t *testing.T) {
	cached, tool := requested("gen_ai.usage.cache_read.input_tokens", 100), otlpSpan("t", 4, 1, "gen_ai.tool.name", "ls")
	first := []any{"gen_ai.tool.name", "ls", "gen_ai.tool.call.id", "call_0"}
	agent := otlpSpan("t", 1, 0, requested("gen_ai.operation.name", "invoke_agent")...)
	nested := otlpExport(agent, otlpSpan("t", 2, 1, cached...), otlpSpan("t", 3, 2, cached...), tool, otlpSpan("t", 5, 4, "tool.name", "ls"),
		otlpSpan("t", 6, 1, "gen_ai.request.model", "m", "error.type", "429"), otlpSpan("t", 7, 1, cached...), otlpSpan("t", 8, 7, "gen_ai.request.model", "m"))
	for name, c := range map[string]struct{ text, want, warnings string }{
		"nested":     {nested, "2 1 20 10 200 230", "map[]"},
		"resent":     {nested + otlpExport(tool, otlpSpan("web", 9, 0)), "2 1 20 10 200 230", "map[duplicate_span:1 trace_left_out:1]"},
		"cut off":    {nested[:len(nested)-40], "- - - - - -", "map[cut_off:1]"},
		"same IDs":   {otlpExport(otlpSpan("t", 1, 0, cached...), otlpSpan("t", 2, 0, first...), otlpSpan("t", 3, 2, first...), otlpSpan("t", 4, 0, cached...), otlpSpan("t", 5, 0, first...)), "2 2 20 10 200 230", "map[]"},
		"a total":    {otlpExport(agent), "- - - 5 - 115", "map[]"},
		"no usage":   {otlpExport(otlpSpan("t", 1, 0, requested()...), otlpSpan("t", 2, 9, "gen_ai.request.model", "m")), "2 - - - - -", "map[missing_parent:1 missing_usage:1]"},
		"a circle":   {otlpExport(otlpSpan("t", 1, 2), otlpSpan("t", 2, 1), `{"name": "bare"}`), "- - - - - -", "map[missing_id:1 missing_time:1 unknown_span:3]"},
		"two traces": {otlpExport(otlpSpan("t", 1, 0, requested("gen_ai.conversation.id", "c")...)) + otlpExport(otlpSpan("u", 2, 0, requested("gen_ai.conversation.id", "c")...)), "2 - - 10 - 230", "map[]"},
	} {
		run, table, err := importFiles(t, map[string]string{"t.json": c.text}, Options{Paths: []string{"t.json"}})
		testkit.Must(t, err)
		if got, warnings := figures(table.Rows[0], sums), fmt.Sprint(run.Import.Traces[0].Warnings); got != c.want || warnings != c.warnings || len(table.Rows) != 1 {
			t.Errorf("%s gives %s and %s, in %d trials", name, got, warnings, len(table.Rows))
		}
	}
}

func allText(t *testing.T, dir string) (all string) {
	t.Helper()
	testkit.Must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if data, _ := os.ReadFile(dir + "/" + name); err == nil && !entry.IsDir() {
			all += name + string(data)
		}
		return err
	}))
	return all
}

func TestAPrivateValueIsMaskedWhereverATraceHasIt(t *testing.T) {
	for private, attributes := range map[string][]any{
		"acct-4711":      {"gen_ai.response.model", "ft:m:acct-4711", "tool.name", "bill-acct-4711", "note", `{"acct-4711": 1}`},
		"u-cut":          {"note", `{"user_id": "u-cut", "text": "and so o`},
		"u-inner":        {"note", `{"text": "{\"user_id\": \"u-inner\"`},
		"u-python":       {"note", `{'customer': 'u-python'}`, "more", "ask u-python"},
		"u-spaced":       {"note", "\n {\"user\": [\"u-spaced\"]}"},
		"s-query":        {"url.full", "https://example.com/?page=2&session=s-query"},
		"h-pair":         {"note", `[{"name": "Cookie", "value": "h-pair"}]`},
		"0a1b2c3d4e5f6g": {"cookie", "theme=dark; sid=0a1b2c3d4e5f6g", "note", "expired: 0a1b2c3d4e5f6g"},
		"corp.io":        {"user.email", "ada@corp.io", "url.path", "/find/ada%40corp.io"},
		"v-key":          {"HTTPHeaders", "v-key", "privateKey", "v-key", "phone_number", "v-key", "orgId", "v-key", "IPAddress", "v-key"},
	} {
		export := otlpExport(otlpSpan("t", 1, 0, requested(attributes[:2]...)...), otlpSpan("t", 2, 1, attributes...))
		run, _, err := importFiles(t, map[string]string{"t.json": export}, Options{Paths: []string{"t.json"}})
		testkit.Must(t, err)
		if strings.Contains(allText(t, run.Dir), private) {
			t.Errorf("the run holds %s", private)
		}
	}
}

func TestTracesAreMaskedAndDiagnostic(t *testing.T) {
	private := []string{"Ada Lovelace", "acct-4711", "sid=1", "Basic abc", "10.1.2.3", "u-123456", "ada@corp.io", "900001", "sk-ant-api03-" + strings.Repeat("a1B2", 10)}
	t.Chdir(testkit.Files(t, map[string]string{"t.json": otlpExport(
		otlpSpan("t", 1, 0, requested("customer.name", private[0], "http.request.header.cookie", private[2], "Authorization", private[3], "client.address", private[4], "sessionId", 900001,
			"gen_ai.input.messages", `[{"role": "user", "parts": [{"type": "text", "content": "Bill Ada Lovelace on acct-4711."}]}]`)...),
		otlpSpan("t", 2, 1, "tool.name", "bill", "gen_ai.tool.call.arguments", `{"userId": "u-123456", "to": "ada@corp.io", "sum": 12}`, "error.message", "refused "+private[8]),
		otlpSpan("t", 3, 1, "agent.handoff.from", "a", "agent.handoff.to", "b", "evaluation.score", 1, "url.path", "/users/u-123456/900001"),
	)}))
	run, diagnostic, err := Import(t.Context(), Options{Paths: []string{"t.json"}, Out: "run"})
	testkit.Must(t, err)
	all := allText(t, "run")
	for _, text := range append(private, "lovelace") {
		if strings.Contains(all, text) {
			t.Errorf("the run holds %s", text)
		}
	}
	table, err := run.Table(nil)
	testkit.Must(t, err)
	m := run.Import.Traces[0]
	if !diagnostic || table.Rows[0].Status != evidence.NoOutcome || !strings.Contains(all, "Bill [masked] on [masked].") || !strings.Contains(all, `"sum":12`) ||
		fmt.Sprint(m.Spans, m.Masked, m.Events) != "3 10 map[error:1 evaluation:1 handoff:1 latency:3 tool_call:1 turn:1]" {
		t.Errorf("%v, %s, %+v", diagnostic, table.Rows[0].Status, m)
	}
}
