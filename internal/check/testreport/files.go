package testreport

import (
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// shallow passes on the tokens of XML that does not nest without end.
type shallow struct {
	*xml.Decoder
	depth int
}

func (s *shallow) Token() (xml.Token, error) {
	token, err := s.Decoder.Token()
	switch token.(type) {
	case xml.StartElement:
		if s.depth++; s.depth > maxDepth {
			return nil, fmt.Errorf("it nests deeper than %d", maxDepth)
		}
	case xml.EndElement:
		s.depth--
	}
	return token, err
}

func (r Results) readJUnit(file io.Reader, root string) error {
	text := xml.NewDecoder(file)
	text.CharsetReader = func(_ string, in io.Reader) (io.Reader, error) { return in, nil }
	decoder := xml.NewTokenDecoder(&shallow{Decoder: text})
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		start, ok := token.(xml.StartElement)
		if !ok || start.Name.Local != "testcase" {
			continue
		}
		var test struct {
			Class   string    `xml:"classname,attr"`
			Name    string    `xml:"name,attr"`
			Status  string    `xml:"status,attr"` // for some runners, the only sign that a test did not run
			Failure *struct{} `xml:"failure"`
			Error   *struct{} `xml:"error"`
			Skipped *struct{} `xml:"skipped"`
		}
		if err := decoder.DecodeElement(&test, &start); err != nil {
			return err
		}
		status := strings.ToLower(test.Status)
		failed := test.Failure != nil || test.Error != nil || status == "fail" || status == "failed"
		if failed || test.Skipped == nil && !slices.Contains([]string{"notrun", "disabled", "skipped"}, status) {
			r.add(!failed, relative(test.Class, root), relative(test.Name, root))
		}
	}
}

type mochaTest struct{ File, FullTitle string }

// readJSON reads a report, and any that were appended to it. Other text may follow them.
func (r Results) readJSON(file io.Reader, root string) error {
	decoder := json.NewDecoder(file)
	for first := true; ; first = false {
		if err := r.readReport(decoder, root); err != nil && (first || errors.Is(err, io.ErrUnexpectedEOF)) {
			return err
		} else if err != nil {
			return nil //nolint:nilerr // the end, or what the tests printed
		}
	}
}

func (r Results) readReport(decoder *json.Decoder, root string) error {
	var report struct {
		Passes, Failures []mochaTest
		TestResults      []struct { // Jest's and Vitest's
			Name, Status     string
			AssertionResults []struct{ FullName, Status string }
		}
	}
	if err := decoder.Decode(&report); err != nil {
		return err
	}
	for _, test := range report.Passes {
		r.add(true, relative(test.File, root), test.FullTitle)
	}
	for _, test := range report.Failures {
		r.add(false, relative(test.File, root), test.FullTitle)
	}
	for _, suite := range report.TestResults {
		if suite.Status == "failed" && len(suite.AssertionResults) == 0 { // it did not load
			r.add(false, relative(suite.Name, root))
		}
		for _, test := range suite.AssertionResults {
			if test.Status == "passed" || test.Status == "failed" {
				r.add(test.Status == "passed", relative(suite.Name, root), relative(test.FullName, root))
			}
		}
	}
	return nil
}
