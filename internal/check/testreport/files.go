package testreport

import (
	"encoding/json"
	"encoding/xml"
	"errors"
	"io"
)

func (r Results) readJUnit(file io.Reader, root string) error {
	decoder := xml.NewDecoder(file)
	decoder.CharsetReader = func(_ string, in io.Reader) (io.Reader, error) { return in, nil }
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
			Failure *struct{} `xml:"failure"`
			Error   *struct{} `xml:"error"`
			Skipped *struct{} `xml:"skipped"`
		}
		if err := decoder.DecodeElement(&test, &start); err != nil {
			return err
		}
		if failed := test.Failure != nil || test.Error != nil; failed || test.Skipped == nil {
			r.add(!failed, relative(test.Class, root), relative(test.Name, root))
		}
	}
}

type mochaTest struct{ File, FullTitle string }

func (r Results) readJSON(file io.Reader, root string) error {
	var report struct {
		Passes, Failures []mochaTest
		TestResults      []struct { // Jest's and Vitest's
			Name, Status     string
			AssertionResults []struct{ FullName, Status string }
		}
	}
	if err := json.NewDecoder(file).Decode(&report); err != nil {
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
