package importer

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/ablate/ablate/internal/testkit"
)

const sums = "turns tool_calls tokens_in tokens_out cache_read_tokens tokens"

// jsonLines writes lines in which ' stands for ".
func jsonLines(lines ...string) string {
	return strings.ReplaceAll(strings.Join(lines, "\n"), "'", `"`) + "\n"
}

func claudeSays(own, id, stop, block string, output int) string {
	return fmt.Sprintf(`{%s, 'type': 'assistant', 'message': {'id': '%s', 'model': 'm', 'stop_reason': %s, 'content': [%s], `+
		`'usage': {'input_tokens': 10, 'output_tokens': %d, 'cache_read_input_tokens': 100}}}`, own, id, stop, block, output)
}

const (
	inSession = `'isSidechain': false, 'sessionId': 's', 'version': '2.0'`
	inChild   = `'isSidechain': true, 'sessionId': 's', 'agentId': 'a'`
	inStream  = `'session_id': 's', 'parent_tool_use_id': null`
	textBlock = `{'type': 'text', 'text': 'Done.'}`
	spawn     = `{'type': 'tool_use', 'id': 'c', 'name': 'Agent', 'input': {'subagent_type': 'helper'}}`
	shell     = `{'type': 'tool_use', 'id': 'c', 'name': 'Bash', 'input': {}}`
	ended     = `'end_turn'`
)

func claudeHears(own, content, more string) string {
	return `{` + own + `, 'type': 'user', 'message': {'content': ` + content + `}` + more + `}`
}

func claudeSession(call, result string) []string {
	return []string{
		claudeHears(inSession, `'Go.'`, ""), claudeSays(inSession, "1", "null", textBlock, 1), claudeSays(inSession, "1", `'tool_use'`, call, 5),
		claudeHears(inSession, `[{'type': 'tool_result', 'tool_use_id': 'c', 'content': 'ok'}]`, result), claudeSays(inSession, "2", ended, textBlock, 5),
	}
}

func codexLine(kind, payload string) string {
	return `{'type': '` + kind + `', 'payload': {` + payload + `}}`
}

func codexCount(n int) string {
	usage := `{'input_tokens': %d, 'cached_input_tokens': %d, 'output_tokens': %d}`
	return codexLine("event_msg", fmt.Sprintf(`'type': 'token_count', 'info': {'total_token_usage': `+usage+`, 'last_token_usage': `+usage+`}`, 110*n, 100*n, 5*n, 110, 100, 5))
}

func openCodeStep(more string) []string {
	return []string{`{'type': 'step-start'}`, more, `{'type': 'step-finish', 'tokens': {'total': 115, 'input': 10, 'output': 2, 'reasoning': 3, 'cache': {'read': 100}}}`}
}

func openCodeExport(info string, steps ...[]string) string {
	text := `{'info': {` + info + `, 'time': {}}, 'messages': [{'info': {'role': 'user'}, 'parts': [{'type': 'text', 'text': 'Go.'}]}`
	for _, parts := range steps {
		text += `, {'info': {'role': 'assistant'}, 'parts': [` + strings.Join(parts, ", ") + `]}`
	}
	return jsonLines(text + `]}`)
}

func openCodeRun(steps ...[]string) (text string) {
	for _, part := range slices.Concat(steps...) {
		text += jsonLines(`{'sessionID': 'ses_1', 'part': ` + part + `}`)
	}
	return text
}

// A transcriptCase has two replies unless it says otherwise, each of 10 tokens in, 5 out and 100 from the cache.
type transcriptCase struct {
	files         map[string]string
	want, warning string
}

func transcriptCases() map[string]transcriptCase {
	const whole, withChild, unknown = "no_outcome 2 1 20 10 200 230", "no_outcome 3 1 30 15 300 345", "no_outcome - - - - - -"
	one := func(lines ...string) map[string]string { return map[string]string{"x.jsonl": jsonLines(lines...)} }
	plain, delegating := claudeSession(shell, ""), claudeSession(spawn, `, 'toolUseResult': {'agentId': 'a'}`)
	child := jsonLines(claudeSays(inChild, "1", `'tool_use'`, spawn, 5), claudeSays(inChild, "3", ended, textBlock, 5))
	total := `'modelUsage': {'m': {'inputTokens': 20, 'outputTokens': 10, 'cacheReadInputTokens': 200}}`
	printed := []string{
		"a line of its log", `{'type': 'system', 'subtype': 'init', 'session_id': 's'}`, claudeSays(inStream, "1", "null", textBlock, 1), claudeSays(inStream, "1", "null", shell, 1),
		claudeSays(inStream, "2", "null", textBlock, 1), `{'type': 'result', 'session_id': 's', ` + total + `}`,
	}
	meta, prompt := codexLine("session_meta", `'id': 's'`), codexLine("response_item", `'type': 'message', 'role': 'user', 'content': [{'text': 'Go.'}]`)
	call := codexLine("response_item", `'type': 'function_call', 'call_id': 'c', 'name': 'spawn_agent', 'arguments': '{broken'`)
	output := codexLine("response_item", `'type': 'function_call_output', 'call_id': 'c', 'output': 'ok'`)
	answer := codexLine("response_item", `'type': 'message', 'role': 'assistant', 'content': [{'text': 'Done.'}]`)
	record := codexLine("token_usage_record", `'usage': {'input_tokens': 110, 'cached_input_tokens': 100, 'output_tokens': 5}`)
	exec := []string{
		`{'type': 'thread.started', 'thread_id': 's'}`, `{'type': 'item.completed', 'item': {'type': 'agent_message', 'text': 'Done.'}}`,
		`{'type': 'turn.completed', 'usage': {'input_tokens': 110, 'cached_input_tokens': 100, 'output_tokens': 5}}`,
		`{'type': 'turn.completed', 'usage': {'input_tokens': 220, 'cached_input_tokens': 200, 'output_tokens': 10}}`,
	}
	works, says := openCodeStep(`{'type': 'tool', 'tool': 'bash', 'callID': 'c', 'state': {'status': 'completed'}}`), openCodeStep(textBlock)
	delegates := openCodeStep(`{'type': 'tool', 'tool': 'task', 'callID': 'c', 'state': {'status': 'completed', 'metadata': {'sessionId': 'ses_0'}}}`)
	const uuid = "00000000-0000-0000-0000-000000000000"
	header, asks := `'sessionId': '`+uuid+`', 'projectHash': 'p'`, `{'id': 'u', 'type': 'user', 'content': [{'text': 'Go.'}]}`
	gemini := func(id, more string) string {
		return `{'id': '` + id + `', 'type': 'gemini', 'content': 'Done.', 'tokens': {'input': 110, 'output': 2, 'thoughts': 3, 'cached': 100}` + more + `}`
	}
	calls := `, 'toolCalls': [{'id': 'c', 'name': 'ls'}]`
	streamed := []string{
		`{'type': 'init', 'session_id': 's'}`, `{'type': 'tool_use', 'tool_id': 'c', 'tool_name': 'ls'}`, `{'type': 'tool_result', 'tool_id': 'c'}`,
		`{'type': 'message', 'role': 'assistant', 'content': 'Do'}`, `{'type': 'message', 'role': 'assistant', 'content': 'ne.'}`,
		`{'type': 'result', 'stats': {'total_tokens': 230, 'input_tokens': 220, 'output_tokens': 4, 'cached': 200, 'tool_calls': 1}}`,
	}
	return map[string]transcriptCase{
		"claude repeats usage on each block": {one(plain...), whole, ""},
		"claude with a forked sub-agent":     {map[string]string{"s.jsonl": jsonLines(delegating...), "s/subagents/agent-a.jsonl": child}, withChild, ""},
		"claude with one beside it":          {map[string]string{"s.jsonl": jsonLines(delegating...), "agent-a.jsonl": child}, withChild, ""},
		"claude with one in its own file":    {one(slices.Insert(claudeSession(spawn, ""), 3, claudeSays(`'isSidechain': true, 'uuid': 'u'`, "3", ended, textBlock, 5))...), withChild, ""},
		"claude without its sub-agent":       {one(delegating...), unknown, "file of a sub-agent"},
		"claude's sub-agent stops midway":    {map[string]string{"s.jsonl": jsonLines(delegating...), "agent-a.jsonl": jsonLines(claudeSays(inChild, "3", `'tool_use'`, strings.Replace(shell, "'c'", "'d'", 1), 5))}, unknown, "stops before"},
		"claude has only its sub-agent":      {map[string]string{"s.jsonl": jsonLines(plain[0]), "agent-a.jsonl": child}, unknown, "stops before"},
		"claude stops before a call":         {one(plain[0], claudeSays(inSession, "1", `'tool_use'`, textBlock, 5)), unknown, "stops before"},
		"gemini stops before a call":         {one(`{`+header+`}`, asks, strings.Replace(gemini("1", ""), "Done.", "", 1)), unknown, "stops before"},
		"claude's stream has a broken line":  {one(slices.Concat(printed[:4], []string{"{broken", `{'type': 'result', 'session_id': 's'}`})...), unknown, "is broken"},
		"claude stops midway":                {one(plain[:4]...), unknown, "stops before"},
		"claude has only an opening count":   {one(append(plain[:4:4], claudeSays(inSession, "2", "null", textBlock, 1))...), "no_outcome 2 1 20 - 200 -", "at their start"},
		"claude is upgraded":                 {one(append(plain[:5:5], `{'type': 'novel', 'sessionId': 's', 'version': '3.0'}`)...), whole, "2.0, 3.0"},
		"claude has side calls":              {one(append(plain[:5:5], `{'type': 'cost-state', `+strings.Replace(total, "20,", "27,", 1)+`}`)...), "no_outcome 2 1 27 10 200 237", "does not show"},
		"claude meets a fault": {
			one(append(plain[:5:5], `{'type': 'assistant', 'isApiErrorMessage': true, 'message': {'model': '<synthetic>', 'content': 'API Error'}}`)...), "error 2 1 20 10 200 230", "",
		},
		"claude has a new type":    {one(append(plain[:5:5], `{'type': 'novel'}`, `{'type': 'summary'}`, `{'level': 'debug'}`)...), whole, `passed over ("novel")`},
		"claude's type is altered": {one(append(plain[:5:5], strings.Replace(plain[4], "assistant", "Assistant", 1))...), unknown, `"Assistant", which its agent spells otherwise`},
		"claude's key is altered":  {one(append(plain[:5:5], strings.Replace(plain[4], "'type'", "'Type'", 1))...), unknown, "unknown type"},
		"claude's reply is new":    {one(slices.Insert(slices.Clone(printed), 4, strings.Replace(printed[4], "assistant", "reply", 1))...), "no_outcome - - 20 10 200 230", `unknown type "reply"`},
		"codex's type is altered":  {one(meta, prompt, strings.Replace(call, "function_call", "Function_Call", 1), record, answer, record), unknown, "in lower case"},
		"gemini's type is altered": {one(`{`+header+`}`, asks, strings.Replace(gemini("1", calls), "gemini", "GEMINI", 1), gemini("2", "")), unknown, "spells otherwise"},
		"claude gets no reply":     {one(plain[0]), "error - - - - - -", ""},
		"claude's stream":          {one(printed...), whole, ""},
		"claude's stream, cut off": {one(printed[:5]...), unknown, "stops before"},

		"codex repeats running totals": {one(meta, prompt, call, codexCount(1), output, codexCount(1), answer, codexCount(2), codexCount(2)), whole, ""},
		"codex counts ahead":           {one(meta, prompt, codexCount(1), call, output, codexCount(2), answer), whole, ""},
		"codex gains records":          {one(meta, prompt, call, output, codexCount(1), answer, record, codexCount(2)), whole, ""},
		"codex compacts":               {one(meta, prompt, call, record, output, record, answer, record), "no_outcome 2 1 30 15 300 345", ""},
		"codex counts nothing":         {one(meta, prompt, call, output, answer), "no_outcome - 1 - - - -", "no counts"},
		"codex with a forked sub-agent": {map[string]string{
			"2026/01/02/b.jsonl": jsonLines(meta, prompt, call, record, output, answer, record),
			"2026/01/01/a.jsonl": jsonLines(codexLine("session_meta", `'id': 'a', 'parent_thread_id': 's', 'forked_from_id': 's', 'subagent_history_start_ordinal': 2`),
				`{'ordinal': 1, `+call[1:], answer, record),
		}, withChild, ""},
		"codex without its sub-agent": {one(meta, prompt, call, record, strings.Replace(output, "'ok'", `'{\'agent_id\': \'a\'}'`, 1), answer, record), unknown, "file of a sub-agent"},
		"codex exec":                  {one(exec...), "no_outcome - - 20 10 200 230", "the rollout has them"},
		"codex exec fails":            {one(exec[0], `{'type': 'turn.failed', 'error': {'message': 'Quota'}}`), "error - - - - - -", ""},

		"opencode": {map[string]string{"x.json": openCodeExport(`'id': 'ses_1'`, works, says)}, whole, ""},
		"opencode with a sub-agent": {map[string]string{
			"1.json": openCodeExport(`'id': 'ses_1'`, delegates, says), "0.json": openCodeExport(`'id': 'ses_0', 'parentID': 'ses_1'`, says),
		}, withChild, ""},
		"opencode without it":    {map[string]string{"x.json": openCodeExport(`'id': 'ses_1'`, delegates, says)}, unknown, "file of a sub-agent"},
		"opencode run":           {map[string]string{"x": openCodeRun(works, says)}, whole, ""},
		"opencode run delegates": {map[string]string{"x": openCodeRun(delegates, says)}, unknown, "export each"},
		"opencode run, cut off":  {map[string]string{"x": openCodeRun(works)}, unknown, "stops before"},

		"gemini writes a message again": {one(`{`+header+`}`, asks, gemini("1", ""), gemini("1", calls), `{'$set': {'messages': [`+gemini("1", "")+`]}}`, gemini("2", "")), whole, ""},
		"gemini as one document":        {one(`{`+header+`, 'messages': [`, asks+",", gemini("1", calls)+",", gemini("2", ""), `]}`), whole, ""},
		"gemini with a sub-agent": {map[string]string{
			"session-1.jsonl": jsonLines(`{`+header+`}`, asks, gemini("1", strings.Replace(calls, "}", ", 'agentId': 'a'}", 1)), gemini("2", "")),
			uuid + "/a.jsonl": jsonLines(`{'sessionId': 'a', 'projectHash': 'p', 'kind': 'subagent'}`, gemini("3", "")),
		}, withChild, ""},
		"gemini's stream":          {one(streamed...), whole, ""},
		"gemini's stream, cut off": {one(streamed[:5]...), unknown, "stops before"},
	}
}

func TestTranscriptsGiveTheirSumsOrSayWhyNot(t *testing.T) {
	for name, c := range transcriptCases() {
		// Whichever of a session's files are named, it is one trial.
		for _, paths := range [][]string{{"."}, slices.Sorted(maps.Keys(c.files))} {
			_, table, err := importFiles(t, c.files, Options{Paths: paths})
			if err != nil || len(table.Rows) != 1 {
				t.Fatalf("%s: %v, %+v", name, err, table)
			}
			row := table.Rows[0]
			if got := fmt.Sprint(row.Status, " ", figures(row, sums)); got != c.want || c.warning != "" && !warns(table, c.warning) ||
				c.warning == "" && warns(table, "passed over") {
				t.Errorf("%s gives %s, with %q", name, got, table.Warnings)
			}
		}
	}
}

func TestAFileThatBreaksOffNeverGivesASum(t *testing.T) {
	for name, c := range transcriptCases() {
		if len(c.files) > 1 || c.warning != "" {
			continue
		}
		for file, text := range c.files {
			_, table, err := importFiles(t, map[string]string{file: text[:len(text)-9]}, Options{Paths: []string{file}})
			if err == nil && (figures(table.Rows[0], "turns tokens") != "- -" || !warns(table, "is lost")) {
				t.Errorf("%s gives %s", name, figures(table.Rows[0], sums))
			}
		}
	}
}

func TestWhatAnEditorAddsIsNoPartOfThePrompt(t *testing.T) {
	plain, open := claudeSession(shell, ""), claudeSession(shell, "")
	open[0] = claudeHears(inSession, `[{'type': 'text', 'text': '<ide_opened_file>notes.md</ide_opened_file>'}, {'type': 'text', 'text': 'Go.'}]`, "")
	_, table, err := importFiles(t, map[string]string{"a/x.jsonl": jsonLines(plain...), "b/x.jsonl": jsonLines(open...)}, Options{Paths: []string{"a", "b"}})
	testkit.Must(t, err)
	if table.Rows[0].Task != table.Rows[1].Task {
		t.Errorf("the tasks are %s and %s", table.Rows[0].Task, table.Rows[1].Task)
	}
}

func TestAStreamMayHoldSeveralSessions(t *testing.T) {
	text := transcriptCases()["gemini's stream"].files["x.jsonl"]
	files := map[string]string{"a": text + strings.Replace(text, `"s"`, `"t"`, 1), "b": strings.Replace(text, `"init"`, `"init", "timestamp": "2026-01-01T00:00:00Z"`, 1) +
		jsonLines(`{'type': 'message', 'role': 'user', 'content': 'More.'}`)}
	_, table, err := importFiles(t, files, Options{Paths: []string{"."}})
	testkit.Must(t, err)
	if len(table.Rows) != 3 || !warns(table, "1 of the sessions are in several files") {
		t.Error(len(table.Rows), table.Warnings)
	}
}
