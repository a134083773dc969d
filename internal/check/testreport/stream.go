package testreport

import (
	"bytes"
	"encoding/json"
	"io"
	"regexp"
	"strings"
	"sync"
)

// A Stream reads a command's output for the lines of go test -json, of TAP, of Rust's libtest and of unittest -v.
type Stream struct {
	results Results
	root    string
	text    io.Writer
	line    []byte

	tap    bool
	suites []string // TAP's open subtests, by depth
	yaml   string   // the line that ends the TAP diagnostics being passed over
	target string   // the test program that Cargo is running
	unit   string   // the test that unittest has begun
}

// Stream returns a writer that adds to the results, and passes on to text what a person would read. Close it at the end.
func (r Results) Stream(text io.Writer, root string) *Stream {
	return &Stream{results: r, root: root, text: text}
}

func (s *Stream) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		s.line = append(s.line, part[:min(len(part), maxLine-len(s.line))]...)
		if part[len(part)-1] == '\n' {
			if err := s.Close(); err != nil {
				return 0, err
			}
		}
	}
	return len(p), nil
}

// Close reads what there is of the last line.
func (s *Stream) Close() error {
	text := string(s.line)
	s.line = s.line[:0]
	if output, ok := s.readGo(text); ok {
		text = output
	} else if line := strings.TrimRight(text, "\r\n"); !s.readLibtest(line) && !s.readUnittest(line) {
		s.readTAP(line)
	}
	_, err := io.WriteString(s.text, text)
	return err
}

func (s *Stream) readGo(line string) (output string, ok bool) {
	var event struct{ Action, Package, Test, Output string }
	if !strings.HasPrefix(line, "{") || json.Unmarshal([]byte(line), &event) != nil || event.Action == "" {
		return "", false
	}
	// A package that fails to build fails with no test named.
	if event.Action == "fail" || event.Action == "pass" && event.Test != "" {
		s.results.add(event.Action == "pass", event.Package, event.Test)
	}
	if text := strings.TrimSpace(event.Output); strings.HasPrefix(text, "=== ") || strings.HasPrefix(text, "--- PASS") {
		return "", true
	}
	return event.Output, true
}

// They are compiled on first use, since the program starts anew for each sandbox.
func lazy(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

var (
	cargoTarget   = lazy(`^ +(?:Running (?:unittests )?(\S+) \(.*/(\w+)-[0-9a-f]{16}\)|(Doc-tests) (\S+))$`)
	libtestLine   = lazy(`^test (.+?)(?: \(line \d+\))?(?: - should panic| - compile(?: fail)?)? \.\.\. (ok|FAILED)$`)
	unittestStart = lazy(`^(test\w*) \(([\w.]+)\)(?:$| \.\.\. )`)
	unittestEnd   = lazy(`(?:^| \.\.\. )(ok|FAIL|ERROR|skipped .*|expected failure|unexpected success)$`)
	tapLine       = lazy(`^( *)(?:# Subtest: (.*)|(ok|not ok)(?: \d+)?(?: -)?(?: (.*))?)$`)
	tapComment    = lazy(`(?i)(?:^|\s)# *(skip|todo|time=).*`)
)

func (s *Stream) readLibtest(line string) bool {
	if m := cargoTarget().FindStringSubmatch(line); m != nil {
		s.target = m[2] + m[4] + " " + m[1] + m[3]
		return true
	}
	m := libtestLine().FindStringSubmatch(line)
	if m != nil {
		s.results.add(m[2] == "ok", s.target, m[1])
	}
	return m != nil
}

// readUnittest takes a result that follows its test's name, on that line or after what the test has printed.
func (s *Stream) readUnittest(line string) bool {
	if m := unittestStart().FindStringSubmatch(line); m != nil {
		s.unit = strings.TrimSuffix(m[2], "."+m[1]) + "." + m[1]
	}
	if s.unit == "" {
		return false
	}
	if m := unittestEnd().FindStringSubmatch(line); m != nil {
		if !strings.HasPrefix(m[1], "skipped") {
			s.results.add(m[1] == "ok" || m[1] == "expected failure", s.unit)
		}
		s.unit = ""
	}
	return true
}

func (s *Stream) readTAP(line string) {
	switch {
	case strings.HasPrefix(line, "TAP version "):
		s.tap, s.suites, s.yaml = true, nil, ""
	case !s.tap:
	case s.yaml != "":
		if line == s.yaml {
			s.yaml = ""
		}
	case strings.HasSuffix(line, " ---") && strings.TrimSpace(line) == "---":
		s.yaml = strings.Replace(line, "---", "...", 1)
	default:
		m := tapLine().FindStringSubmatch(relative(line, s.root))
		if m == nil {
			return
		}
		s.suites = s.suites[:min(len(s.suites), len(m[1])/4)]
		comment := tapComment().FindStringSubmatch(m[4])
		switch {
		case m[3] == "":
			s.suites = append(s.suites, normal(m[2]))
		case comment == nil || comment[1] == "time=":
			s.results.add(m[3] == "ok", strings.Join(s.suites, " "), tapComment().ReplaceAllString(m[4], ""))
		}
	}
}
