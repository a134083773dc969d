// Package testreport reads what test runners say of each test. It knows a format by its look, so that one command
// may run several runners.
package testreport

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/ablate/ablate/internal/textfile"
)

// Results says of each test that ran whether it passed. One that was skipped is absent.
type Results map[string]bool

// The code under test can print without end.
const (
	maxTests = 500_000
	maxName  = 400
	maxLine  = 64 << 10
	maxDepth = 256 // of XML
)

// overflow stands for the failures past maxTests.
const overflow = "(a test past the limit on their count)"

// add joins the parts of a name. Of tests that share one, a single failure stands.
func (r Results) add(passed bool, parts ...string) {
	name := normal(strings.Join(parts, " "))
	if earlier, seen := r[name]; name != "" && (seen || len(r) < maxTests) {
		r[name] = passed && (earlier || !seen)
	} else if name != "" && !passed {
		r[overflow] = false
	}
}

// normal makes a name fit for a line of a list.
func normal(name string) string {
	name = strings.Map(func(r rune) rune {
		if r < ' ' || r >= 0x7f && r < 0xa0 || r == '\uFEFF' {
			return ' '
		}
		return r
	}, strings.ToValidUTF8(name[:min(len(name), maxName)], ""))
	return strings.TrimLeft(strings.Join(strings.Fields(name), " "), "# ")
}

// List reads the names of tests, one to a line. A line that starts with # is a comment.
func List(data []byte) (names []string, _ error) {
	text, err := textfile.Decode(data)
	for line := range strings.Lines(string(text)) {
		if line = strings.Join(strings.Fields(line), " "); line != "" && line[0] != '#' {
			names = append(names, line)
		}
	}
	return names, err
}

// ReadFile adds the tests of a report in JUnit XML, or in the JSON of Jest, Vitest or Mocha. root is cut from paths.
func (r Results) ReadFile(file io.Reader, root string) error {
	buffered := bufio.NewReader(textfile.NewReader(file))
	start, _ := buffered.Peek(256)
	switch text := strings.TrimLeft(string(start), " \t\r\n"); cmp.Or(text, " ")[0] {
	case '<':
		return r.readJUnit(buffered, root)
	case '{':
		return r.readJSON(buffered, root)
	}
	return fmt.Errorf("it is neither XML nor JSON")
}

func relative(name, root string) string { return strings.ReplaceAll(name, root+"/", "") }
