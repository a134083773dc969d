package report

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/ablate/ablate/internal/compare"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
)

// A Test is a test case of a JUnit report.
type Test struct {
	Name    string
	Result  TestResult
	Message string // why it did not pass
	Text    string // all the details, in lines
	seconds string
}

// A TestResult is the name of the element that a test case holds.
type TestResult string

// The results. What is not known to have passed is never TestPassed.
const (
	TestPassed  TestResult = "system-out"
	TestFailed  TestResult = "failure"
	TestBroken  TestResult = "error"
	TestSkipped TestResult = "skipped"
)

type junitCounts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
}

type junitDocument struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suites []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Skipped int         `xml:"skipped,attr"`
	Cases   []junitCase `xml:"testcase"`
}

type junitCase struct {
	Class  string `xml:"classname,attr"` // GitLab takes this for the suite
	Name   string `xml:"name,attr"`
	Time   string `xml:"time,attr,omitempty"`
	Result *junitResult
}

type junitResult struct {
	XMLName xml.Name
	Message string `xml:"message,attr,omitempty"`
	Text    string `xml:",chardata"`
}

func writeJUnit(w io.Writer, runs []Run) error { return JUnit(w, runs) }

// JUnit writes a suite of each run's verdicts, and one of each arm's trials. Any other tests make a suite before those.
func JUnit(w io.Writer, runs []Run, others ...Test) error {
	var d junitDocument
	d.add("ablate", others)
	seen := map[string]int{}
	for _, run := range runs {
		// Of test cases with one name, GitLab keeps only the first.
		name := run.Table.Name
		if seen[name]++; seen[name] > 1 {
			name += fmt.Sprintf(" (%d)", seen[name])
		}
		if run.Table.Origin != evidence.Live {
			name += " (" + origin(run.Table) + ")"
		}
		d.add(name, verdictTests(run))
		for _, arm := range run.Table.Arms {
			d.add(name+"."+arm.ID, trialTests(run.Table, arm.ID))
		}
	}
	text, err := xml.MarshalIndent(d, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, text)
	}
	return err
}

func (d *junitDocument) add(name string, tests []Test) {
	if len(tests) == 0 {
		return
	}
	suite, counts := junitSuite{Name: plain(name)}, map[TestResult]int{}
	for _, t := range tests {
		counts[t.Result]++
		lines := strings.Split(strings.TrimSpace(cmp.Or(t.Text, t.Message)), "\n")
		for i, line := range lines {
			lines[i] = plain(line)
		}
		result := &junitResult{xml.Name{Local: string(t.Result)}, plain(t.Message), strings.Join(lines, "\n")}
		if t.Result == TestPassed {
			if result.Message = ""; result.Text == "" {
				result = nil
			}
		}
		suite.Cases = append(suite.Cases, junitCase{suite.Name, plain(t.Name), t.seconds, result})
	}
	suite.junitCounts, suite.Skipped = junitCounts{len(tests), counts[TestFailed], counts[TestBroken]}, counts[TestSkipped]
	d.junitCounts = junitCounts{d.Tests + suite.Tests, d.Failures + suite.Failures, d.Errors + suite.Errors}
	d.Suites = append(d.Suites, suite)
}

func verdictTests(run Run) (tests []Test) {
	results := map[compare.Verdict]TestResult{
		compare.Improved: TestPassed, compare.NoWorse: TestPassed, compare.Regressed: TestFailed, compare.Incomparable: TestBroken,
	}
	for i := range run.Result.Comparisons {
		c := &run.Result.Comparisons[i]
		text := comparisonSection(run, c).lines()
		for _, n := range runNotes(run) {
			text += n.label + ": " + plain(n.text) + "\n"
		}
		tests = append(tests, Test{
			Name: c.Candidate + " vs " + c.Baseline, Result: cmp.Or(results[c.Verdict], TestSkipped), Message: headline(run.Table, c), Text: text,
		})
	}
	return tests
}

func trialTests(t *evidence.Table, arm string) (tests []Test) {
	results := map[evidence.Status]TestResult{
		evidence.Passed: TestPassed, evidence.Failed: TestFailed, evidence.Error: TestBroken, evidence.Invalid: TestBroken,
	}
	rows := slices.DeleteFunc(slices.Clone(t.Rows), func(row evidence.Row) bool { return row.Arm != arm })
	slices.SortFunc(rows, func(a, b evidence.Row) int { return cmp.Or(cmp.Compare(a.Task, b.Task), a.Repeat-b.Repeat) })
	for _, row := range rows {
		test := Test{
			Name: fmt.Sprintf("%s #%d", row.Task, row.Repeat), Result: cmp.Or(results[row.Status], TestSkipped), Text: row.Detail + row.LogNote(),
		}
		if row.Status != evidence.Passed {
			test.Message = strings.TrimSuffix(string(row.Status)+": "+brief(cmp.Or(row.Reason, row.Detail)), ": ")
		}
		if len(row.Findings) > 0 {
			test.Text += "\nfindings: " + strings.Join(row.Findings, ", ")
		}
		if seconds, ok := row.Metrics[experiment.MetricWallSeconds]; ok {
			test.seconds = strconv.FormatFloat(seconds, 'f', 3, 64)
		}
		tests = append(tests, test)
	}
	return tests
}
