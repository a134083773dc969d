package command

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"github.com/ablate/ablate/apiruntime/internal/definition"
	"github.com/ablate/ablate/apiruntime/internal/fault"
	"github.com/ablate/ablate/apiruntime/internal/guide"
	"github.com/ablate/ablate/apiruntime/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

type env map[string]string

func (e env) command(args ...string) *cobra.Command {
	root := &cobra.Command{Use: "resource", SilenceUsage: true}
	Add(root, func(name string) string { return e[name] })
	root.SetArgs(args)
	return root
}

func (e env) run(args ...string) (string, error) {
	var out strings.Builder
	root := e.command(args...)
	root.SetOut(&out)
	root.SetErr(&out)
	err := root.Execute()
	return strings.ReplaceAll(out.String(), "\r", ""), err
}

// follow does what a page shows. A block with a file's name is that file, and in a console each line that follows a
// command must be one of its output, with ... for any text.
func follow(t *testing.T, e env, topic string, commands bool) {
	page, err := guide.Text(topic, true)
	testkit.Must(t, err)
	for _, block := range regexp.MustCompile("(?ms)^```(\\w*) ?(\\S*)\n(.*?)^```").FindAllStringSubmatch(page, -1) {
		if name := block[2]; name != "" {
			os.Remove(strings.TrimSuffix(name, ".ts") + ".json")
			testkit.Write(t, ".", map[string]string{name: block[3]})
		} else if block[1] != "console" && block[1] != "" {
			t.Errorf("an example is not tested:\n%s", block[0])
		}
		var out string
		for line := range strings.Lines(block[3]) {
			if block[1] != "console" || !commands {
				break
			}
			if words, ok := strings.CutPrefix(line, "$ caddy resource "); ok {
				args := regexp.MustCompile(`'[^']*'|\S+`).FindAllString(words, -1)
				for i := range args {
					args[i] = strings.Trim(args[i], "'")
				}
				out, _ = e.run(args...) // some are to fail
			} else if !regexp.MustCompile("(?m)^" + strings.ReplaceAll(regexp.QuoteMeta(line), `\.\.\.`, ".*")).MatchString(out) {
				t.Errorf("the guide says\n%sand the command\n%s", line, out)
			}
		}
	}
}

func TestTheGuidesExamples(t *testing.T) {
	locks := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer locks.Close()
	for _, topic := range append(guide.Topics(false), "") {
		t.Run(topic, func(t *testing.T) {
			t.Chdir(t.TempDir())
			e := env{DatabaseVariable: testkit.Database(t, ""), "LOCKS_URL": locks.URL}
			follow(t, e, "", false)
			follow(t, e, topic, true)
			if out, err := e.run("validate"); (err != nil) != (topic == "errors") {
				t.Error(out)
			}
		})
	}
}

func TestTheGuideIsShortAndWhole(t *testing.T) {
	core, _ := env{}.run("guide")
	all, err := env{}.run(append([]string{"guide"}, guide.Topics(true)...)...)
	testkit.Must(t, err)
	if lines := strings.Count(core, "\n"); lines > 100 || len(all) > 30_000 {
		t.Errorf("the core has %d lines, and the topics %d bytes", lines, len(all))
	}
	for _, topic := range guide.Topics(true) {
		if !strings.Contains(core, "| `"+topic+"` |") {
			t.Errorf("the core does not name %s", topic)
		}
	}
	settings, _ := guide.Text("settings", true)
	for _, key := range definition.Keys() {
		if !strings.Contains(all, "`"+key+"`") || !strings.Contains(guide.Types, " "+key+"?:") && !strings.Contains(guide.Types, " "+key+":") && !strings.Contains(settings, "`"+key+"`") {
			t.Errorf("the guide or the types lack the key %s", key)
		}
	}
	for _, k := range fault.Kinds {
		if !slices.Contains(guide.Topics(false), k.Topic) || !strings.Contains(all, "| "+k.Code+" |") {
			t.Errorf("%s leads nowhere", k.Code)
		}
	}
}

func TestNothingMentionsMCPOnceItIsOff(t *testing.T) {
	off := env{"RESOURCE_MCP": "off"}
	for _, args := range [][]string{{"guide"}, append([]string{"guide"}, guide.Topics(false)...), {"--help"}, {"guide", "nothing"}} {
		with, _ := env{}.run(args...)
		if without, _ := off.run(args...); strings.Contains(strings.ToLower(without), "mcp") || !strings.Contains(with, "mcp") {
			t.Errorf("%v:\n%s", args, without)
		}
	}
	if _, err := off.run("mcp"); err == nil {
		t.Error("it is served")
	}
}

func TestOnlyCommitKeepsAChange(t *testing.T) {
	t.Chdir(t.TempDir())
	e := env{DatabaseVariable: testkit.Database(t, "")}
	follow(t, e, "", false)
	for _, args := range [][]string{
		{"sql", "update room set name = 'New' where id = 1"}, {"request", "PATCH", "/rooms/1", `{"name": "New"}`},
		{"eval", `ctx.sql("update room set name = 'New' where id = 1")`},
	} {
		for _, commit := range []string{"--commit=false", "--commit"} {
			out, err := e.run(append(args, commit)...)
			if now, _ := e.run("request", "/rooms/1"); err != nil || strings.Contains(now, "New") != (commit == "--commit") {
				t.Errorf("%v %s: %s%s", args, commit, out, now)
			}
		}
		testkit.Must(t, testkit.Exec(e[DatabaseVariable], "update room set name = 'Old'"))
	}
	for _, statement := range []string{"commit", " /* now */ END;", "update room set name = 'New'; commit"} {
		if out, err := e.run("sql", statement); err == nil {
			t.Errorf("%s: %s", statement, out)
		}
	}
}

func TestMCPFollowsTheDefinitions(t *testing.T) {
	t.Chdir(t.TempDir())
	e := env{DatabaseVariable: testkit.Database(t, "")}
	follow(t, e, "", false)
	fromServer, toClient := io.Pipe()
	fromClient, toServer := io.Pipe()
	root := e.command("mcp")
	root.SetIn(fromClient)
	root.SetOut(toClient)
	ended := make(chan error)
	go func() { ended <- root.ExecuteContext(context.Background()) }()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.IOTransport{Reader: fromServer, Writer: toServer}, nil)
	testkit.Must(t, err)
	call := func(tool string, args map[string]any, fails bool, want string) {
		t.Helper()
		r, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: args})
		if testkit.Must(t, err); r.IsError != fails || !strings.Contains(r.Content[0].(*mcp.TextContent).Text, want) {
			t.Errorf("%s: %+v", tool, r.Content[0])
		}
	}
	type object = map[string]any
	call("guide", object{"topic": "writes"}, false, "# Writes")
	call("list_resources", nil, false, "rooms_close")
	call("rooms_update", object{"id": 2, "body": object{"name": "Porch"}}, false, "200 OK")
	call("rooms_list", object{"query": object{"name": "porch", "sort": []string{"name", "-nightlyRate"}}}, false, `"total":1`)
	call("rooms_close", object{"id": 1}, true, "it is booked")
	call("rooms_read", object{"id": 1, "headers": object{"X-User": "admin"}}, true, "no header X-User")
	testkit.Write(t, "api", map[string]string{"sites.json": `{"query": "select 1 as id, 7 as floors", "properties": {"id": "integer", "floors": "integer", "city": {"type": "string", "sql": "''"}}}`})
	call("sites_read", object{"id": 1}, false, `"floors":7`)
	follow(t, e, "queries", false)
	testkit.Write(t, "api", map[string]string{"broken.json": "{"})
	call("validate", nil, true, "broken.json: syntax")
	call("bookings_read", object{"id": 1, "headers": object{"Guest-Key": "k2"}}, true, "404")
	testkit.Must(t, os.Remove("api/bookings.ts"))
	call("validate", nil, true, "2 of 3")
	if _, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "bookings_read"}); err == nil {
		t.Error("the tool of a resource that is gone is still there")
	}
	session.Close()
	<-ended
}
