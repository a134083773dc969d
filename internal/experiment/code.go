package experiment

import (
	"errors"
	"fmt"
	"regexp"

	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/yamlfile"
)

// The metrics of the code that an agent authored.
const (
	MetricAuthoredLines = "authored_lines"
	MetricAuthoredFiles = "authored_files"
	MetricLinesAdded    = "lines_added"
	MetricLinesRemoved  = "lines_removed"
	MetricFilesChanged  = "files_changed"
	MetricComplexity    = "complexity"
	MetricComplexityMax = "complexity_max"
	MetricConfigKeys    = "config_keys"
	MetricSQLStatements = "sql_statements"
)

// CodeMetrics are costs that a task may give no occasion for, so that they are zero in both arms.
var CodeMetrics = []string{
	MetricAuthoredLines, MetricAuthoredFiles, MetricLinesAdded, MetricLinesRemoved, MetricFilesChanged,
	MetricComplexity, MetricComplexityMax, MetricConfigKeys, MetricSQLStatements,
}

// A CodeCheck tests the lines that the agent authored, without their comments. All its rules must hold.
type CodeCheck struct {
	Files   []string `json:"files,omitempty" doc:"Paths or patterns of the files to read. By default all but prose."`
	Except  []string `json:"except,omitempty" doc:"Those of them to leave out."`
	Scope   string   `json:"scope,omitempty" enum:"all,change" doc:"In a task that starts from another: all that was authored, by default, or only this task's change."`
	Present []string `json:"present,omitempty" doc:"Each of these regular expressions (RE2) matches somewhere."`
	Absent  []string `json:"absent,omitempty" doc:"None of these matches anywhere."`
	Routes  *Routes  `json:"routes,omitempty" doc:"Enough of the routes are declared the framework's way."`
	Ignore  []string `json:"ignore,omitempty" doc:"A match that starts within a match of one of these counts for no rule: an empty declaration, or an exception."`
}

// ScopeChange has a code check leave out the work on earlier tasks.
const ScopeChange = "change"

// Routes counts two ways to declare one. Each match is a route.
type Routes struct {
	Framework []string `json:"framework" doc:"Regular expressions for a route that is declared the framework's way."`
	Bypass    []string `json:"bypass" doc:"And for one that goes round it."`
	AtLeast   *float64 `json:"at_least,omitempty" doc:"The share that must be the framework's. By default 1."`
}

// CodePattern compiles a rule's expression, in which ^ and $ match at each line.
func CodePattern(pattern string) (*regexp.Regexp, error) { return regexp.Compile("(?m)" + pattern) }

func (c *CodeCheck) validate(doc *yamlfile.Doc, key string) error {
	if len(c.Present)+len(c.Absent) == 0 && c.Routes == nil {
		return hint.With(doc.Errorf(key, "the check has no rule"), "give it present, absent or routes")
	}
	errs := []error{
		validatePatterns(doc, key+".files", c.Files), validatePatterns(doc, key+".except", c.Except),
		validateExpressions(doc, key+".present", c.Present), validateExpressions(doc, key+".absent", c.Absent), validateExpressions(doc, key+".ignore", c.Ignore),
	}
	if r := c.Routes; r != nil {
		key += ".routes"
		if len(r.Framework) == 0 || len(r.Bypass) == 0 {
			errs = append(errs, hint.With(doc.Errorf(key, "a share of routes needs both framework and bypass"), "to ask for one of them alone, use present or absent"))
		}
		if r.AtLeast != nil && !(*r.AtLeast > 0 && *r.AtLeast <= 1) {
			errs = append(errs, hint.With(doc.Errorf(key+".at_least", "at_least must be above 0 and at most 1"), "four in five is 0.8"))
		}
		errs = append(errs, validateExpressions(doc, key+".framework", r.Framework), validateExpressions(doc, key+".bypass", r.Bypass))
	}
	return errors.Join(errs...)
}

func validateExpressions(doc *yamlfile.Doc, key string, patterns []string) error {
	for i, pattern := range patterns {
		at := key
		if item := fmt.Sprintf("%s.%d", key, i); doc.Has(item) {
			at = item
		}
		switch re, err := regexp.Compile(pattern); {
		case err != nil:
			return hint.With(doc.Errorf(at, "%w", err), `the syntax is RE2, which has no look-ahead; put the pattern in single quotes, and write a bracket as \(`)
		case re.MatchString(""):
			return hint.With(doc.Errorf(at, "%q matches where there is no text at all", pattern), "say what must stand there")
		}
	}
	return nil
}
