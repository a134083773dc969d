package builtin

import (
	"encoding/json"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/ablate/ablate/internal/wire"
)

func use(name, input string) wire.ToolResult {
	return newToolbox().execute(wire.ToolCall{Name: name, Input: json.RawMessage(input)})
}

func TestToolsDoAsAskedOrSayWhyNot(t *testing.T) {
	inFolder(t, map[string]string{
		"a.txt": "one\ntwo\nthree", "dos.txt": "x\r\ny\r\n", "twice.txt": "z z", "src/b.go": "two\n", "bin": "two\x00", ".git/c": "two\n",
	})
	if err := syscall.Mkfifo("pipe", 0o666); err != nil {
		t.Fatal(err)
	}
	for _, tc := range []struct {
		tool, input, want string
		fails             bool // then want is a part of the text
	}{
		{"Read", `{"file_path":"a.txt"}`, "1\tone\n2\ttwo\n3\tthree\n", false},
		{"Read", `{"file_path":"a.txt","offset":2,"limit":1}`, "2\ttwo\n", false},
		{"Read", `{"file_path":"bin"}`, "not a text file", true},
		{"Read", `{"file_path":"pipe"}`, "not a regular file", true},
		{"Read", `"{broken"`, "schema", true},
		{"Grep", `{"pattern":"^tw"}`, "a.txt:2:two\nsrc/b.go:1:two\n", false},
		{"Grep", `{"pattern":"two","glob":"*.go"}`, "src/b.go:1:two\n", false},
		{"Grep", `{"pattern":"two","path":"src"}`, "src/b.go:1:two\n", false},
		{"Grep", `{"pattern":"four","path":"a.txt"}`, "no matches", false},
		{"Grep", `{"pattern":"("}`, "missing closing", true},
		{"Edit", `{"file_path":"new/c.txt","old_string":"","new_string":"made"}`, "wrote new/c.txt", false},
		{"Edit", `{"file_path":"a.txt","old_string":"","new_string":"x"}`, "exists", true},
		{"Edit", `{"file_path":"a.txt","old_string":"one"}`, "new_string is missing", true},
		{"Edit", `{"file_path":"a.txt","old_string":"four","new_string":"x"}`, "is not in", true},
		{"Edit", `{"file_path":"twice.txt","old_string":"z","new_string":"q"}`, "2 times", true},
		{"Edit", `{"file_path":"twice.txt","old_string":"z","new_string":"q","replace_all":true}`, "wrote twice.txt", false},
		{"Edit", `{"file_path":"dos.txt","old_string":"x\ny","new_string":"x\nw"}`, "wrote dos.txt", false},
		{"Bash", `{"command":"cat new/c.txt twice.txt dos.txt"}`, "madeq qx\r\nw\r\n", false},
		{"Bash", `{"command":"cat"}`, "(no output)", false},
		{"Bash", `{"command":"echo out; echo err >&2; exit 3"}`, "out\nerr\nexit status 3", true},
		{"Bash", `{"command":"sleep 600 | cat","timeout":50}`, "killed after 50ms", true},
	} {
		got := use(tc.tool, tc.input)
		if got.IsError != tc.fails || got.Text != tc.want && (!tc.fails || !strings.Contains(got.Text, tc.want)) {
			t.Errorf("%s %s gives %+v, want %q", tc.tool, tc.input, got, tc.want)
		}
	}
}

func TestABackgroundChildNeitherHoldsUpItsCommandNorDies(t *testing.T) {
	inFolder(t, nil)
	if got := use("Bash", `{"command":"mkfifo go done; (cat go; echo late && echo alive > done) & echo started"}`); got.Text != "started\n" || got.IsError {
		t.Errorf("got %+v", got)
	}
	if err := os.WriteFile("go", nil, 0); err != nil {
		t.Fatal(err)
	}
	if got := use("Bash", `{"command":"cat done","timeout":30000}`); got.Text != "alive\n" {
		t.Errorf("got %+v", got)
	}
}

func TestOutputIsBoundedAndSaysSo(t *testing.T) {
	inFolder(t, map[string]string{"long": strings.Repeat("line\n", 50_000) + "last", "wide": strings.Repeat("x", 2*maxLine) + "\nnext"})
	for _, tc := range [][3]string{
		{"Read", `{"file_path":"long"}`, "read on with offset"},
		{"Read", `{"file_path":"wide"}`, "[line cut]\n2\tnext"},
		{"Grep", `{"pattern":"line"}`, "narrow the search"},
		{"Bash", `{"command":"cat long"}`, "[220004 bytes left out]"},
		{"Bash", `{"command":"cat long"}`, "line\nlast"},
	} {
		if got := use(tc[0], tc[1]).Text; len(got) > maxOutput+100 || !strings.Contains(got, tc[2]) {
			t.Errorf("%s %s gives %d bytes without %q", tc[0], tc[1], len(got), tc[2])
		}
	}
}
