package experiment

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/yamlfile"
)

// DefaultCheckTimeout bounds a check that runs something.
const DefaultCheckTimeout = Duration(10 * time.Minute)

// A Check grades a trial. It has exactly one of the kinds.
type Check struct {
	Name    string   `json:"name,omitempty" doc:"Names the check in results."`
	Outcome string   `json:"outcome,omitempty" doc:"Makes the check an outcome of this name, with a verdict of its own, and no part of passed."`
	Timeout Duration `json:"timeout,omitempty" doc:"After this the check fails. By default 10m."`
	Weight  float64  `json:"weight,omitempty" doc:"How much it counts in the score. By default 1."`

	Answer   *AnswerCheck   `json:"answer,omitempty" doc:"Tests the agent's last message."`
	Code     *CodeCheck     `json:"code,omitempty" doc:"Tests the code that the agent authored."`
	Created  *Text          `json:"created,omitempty" doc:"Tests the paths of the files that the agent made, sorted, one on each line."`
	File     *FileCheck     `json:"file,omitempty" doc:"Tests a file of the workspace."`
	Listener *ListenerCheck `json:"listener,omitempty" doc:"Tests the process that held the port during the http checks."`
	Reward   *RewardCheck   `json:"reward,omitempty" doc:"Runs a script in the agent's own container, as Harbor does, and passes on a reward of 1."`
	Run      string         `json:"run,omitempty" doc:"A shell line that passes on exit 0. The answer is in the file $ABLATE_ANSWER_FILE."`
	Tests    *TestsCheck    `json:"tests,omitempty" doc:"Runs a test suite, and reads the result of each test."`
	HTTP     *HTTPCheck     `json:"http,omitempty" doc:"Starts the solution, and sends it a file of requests."`
	Tool     *ToolCheck     `json:"tool,omitempty" doc:"Tests the tool calls that the model made."`
	Todo     string         `json:"todo,omitempty" doc:"What a check is still to be written for. Until then the task is refused."`
}

const (
	kindTodo  = "todo"
	maxWeight = 1_000_000
)

// Text is the conditions on a text. All those given must hold.
type Text struct {
	Equals   *string  `json:"equals,omitempty" doc:"It is this, but for the space around it."`
	Contains []string `json:"contains,omitempty" doc:"It holds each of these."`
	Matches  string   `json:"matches,omitempty" doc:"This regular expression (RE2) matches somewhere in it."`
	Count    *int     `json:"count,omitempty" doc:"How often matches does, exactly."`

	NotContains []string `json:"not_contains,omitempty" doc:"It holds none of these."`
	NotMatches  string   `json:"not_matches,omitempty" doc:"This regular expression matches nowhere in it."`
	Verbatim    bool     `json:"verbatim,omitempty" doc:"The space and quotes around it count."`
}

// IsZero reports whether there is no condition.
func (t Text) IsZero() bool {
	return t.Equals == nil && len(t.Contains)+len(t.NotContains) == 0 && t.Matches+t.NotMatches == ""
}

// An AnswerCheck tests the answer, without the quotes, back-ticks and space around it.
type AnswerCheck struct {
	Text
	Set []string `json:"set,omitempty" doc:"It lists just these items, in any order, on lines or between commas."`
}

// A FileCheck tests one path.
type FileCheck struct {
	Path string `json:"path" doc:"Relative to the workspace's top folder."`
	Text
	Exists    *bool `json:"exists,omitempty" doc:"Whether it must exist."`
	Unchanged *bool `json:"unchanged,omitempty" doc:"Whether the file, or all in the folder, must be as the agent found it."`
}

// A TestsCheck runs a test suite.
type TestsCheck struct {
	Run      string   `json:"run" scalar:"too" doc:"A shell line. It prints go test -json, TAP, libtest or unittest -v, or leaves JUnit XML or the JSON of Jest, Vitest or Mocha in the folder $ABLATE_REPORTS."`
	MustPass string   `json:"must_pass,omitempty" doc:"A file in hidden/ that names a test on each line. Just these count. Without it all do, and the exit status."`
	Restore  []string `json:"restore,omitempty" doc:"Paths or patterns that are first put back as the agent found them."`
}

// List returns the path of MustPass among the hidden files, or "".
func (c TestsCheck) List() string { return amongHidden(c.MustPass) }

func amongHidden(name string) string {
	_, name, _ = strings.Cut(path.Clean(name), HiddenDir+"/")
	return name
}

// An HTTPCheck tests a server from outside its sandbox.
type HTTPCheck struct {
	File         string   `json:"file" scalar:"too" doc:"A file in hidden/ of named requests, each with what must hold."`
	Start        string   `json:"start,omitempty" doc:"The shell line that starts the solution on $PORT. By default sh start.sh."`
	StartTimeout Duration `json:"start_timeout,omitempty" doc:"How long it may take to listen. By default the stack's, or 30s."`
}

// Steps returns the path of File among the hidden files.
func (c HTTPCheck) Steps() string { return amongHidden(c.File) }

// kinds lists those that the check has, each with the test of what the file says of it.
func (c Check) kinds() map[string]func(*yamlfile.Doc, string) error {
	kinds := map[string]func(*yamlfile.Doc, string) error{}
	if c.Answer != nil {
		kinds["answer"] = c.Answer.validate
	}
	if c.Code != nil {
		kinds["code"] = c.Code.validate
	}
	if c.Created != nil {
		kinds["created"] = c.Created.validateAlone
	}
	if c.File != nil {
		kinds["file"] = c.File.validate
	}
	if c.Listener != nil {
		kinds["listener"] = c.Listener.validate
	}
	if strings.TrimSpace(c.Run) != "" {
		kinds["run"] = func(*yamlfile.Doc, string) error { return nil }
	}
	if c.Reward != nil {
		kinds["reward"] = func(*yamlfile.Doc, string) error { return nil }
	}
	if c.Tests != nil {
		kinds["tests"] = c.Tests.validate
	}
	if c.HTTP != nil {
		kinds["http"] = func(*yamlfile.Doc, string) error { return nil }
	}
	if c.Tool != nil {
		kinds["tool"] = c.Tool.validate
	}
	if strings.TrimSpace(c.Todo) != "" {
		kinds[kindTodo] = func(*yamlfile.Doc, string) error { return nil }
	}
	return kinds
}

// Kind returns the key of a valid check's kind.
func (c Check) Kind() string {
	for kind := range c.kinds() {
		return kind
	}
	return ""
}

// Decides reports whether the check counts towards passed and score.
func (c Check) Decides() bool { return c.Outcome == "" }

// columns are the names that an outcome cannot take, since a table of trials has them.
var columns = append([]string{
	"task", "arm", "trial", "status", "reason", "unique_tools", "findings", "run", "model", "agent", "stack",
	"baseline_arm", "goal_metric", "goal_margin", "goal_gain", "run_state", "run_extended", "run_stop_early", "run_reused", "run_origin",
	OutcomeConforms, MetricConformance, MetricRepeatedCalls, MetricRetries, MetricWastedTokens, MetricAgentCost,
	MetricPassed, MetricScore, MetricCacheCreation, MetricCacheRead, MetricFirstCorrectFile, MetricAssertionsPassed, MetricAssertionsTotal,
}, CostMetrics...)

func validateChecks(doc *yamlfile.Doc, checks []Check) error {
	if !slices.ContainsFunc(checks, Check.Decides) {
		return errors.Join(validateEach(doc, checks), hint.With(doc.Errorf("checks", "no check decides whether the task passed"),
			"add one without an outcome, such as checks: [{run: sh check.sh}]"))
	}
	return validateEach(doc, checks)
}

func validateEach(doc *yamlfile.Doc, checks []Check) error {
	var errs []error
	for i, c := range checks {
		key, kinds := fmt.Sprintf("checks.%d", i), c.kinds()
		switch {
		case len(kinds) != 1:
			errs = append(errs, hint.With(doc.Errorf(key, "a check has exactly one kind, and this has %d", len(kinds)),
				"start each check with a dash and one of answer, code, created, file, http, listener, reward, run, tests or tool"))
		case c.Outcome != "" && (!IsVariableName(c.Outcome) || slices.Contains(columns, strings.ToLower(c.Outcome))):
			errs = append(errs, hint.With(doc.Errorf(key+".outcome", "an outcome cannot be called %q", c.Outcome),
				"use letters, digits and _, and not the name of a built-in column"))
		case doc.Has(key+".weight") && (c.Weight <= 0 || c.Weight > maxWeight):
			errs = append(errs, hint.With(doc.Errorf(key+".weight", "a weight must be above 0, and at most %d", maxWeight),
				"to keep a check out of the score, give it an outcome"))
		default:
			errs = append(errs, kinds[c.Kind()](doc, key+"."+c.Kind()))
		}
	}
	return errors.Join(errs...)
}

func (t Text) validate(doc *yamlfile.Doc, key string) error {
	if slices.Contains(slices.Concat(t.Contains, t.NotContains), "") {
		return hint.With(doc.Errorf(key, "every text contains the empty text"), "say what it must contain")
	}
	if t.Count != nil && (t.Matches == "" || *t.Count < 0) {
		return hint.With(doc.Errorf(key+".count", "count is how often matches does, from 0"), "write {matches: PATTERN, count: N}")
	}
	return errors.Join(validateRegexp(doc, key+".matches", t.Matches), validateRegexp(doc, key+".not_matches", t.NotMatches))
}

func (t Text) validateAlone(doc *yamlfile.Doc, key string) error {
	if t.IsZero() {
		return hint.With(doc.Errorf(key, "this check cannot fail"), "give it equals, contains, matches, not_contains or not_matches")
	}
	return t.validate(doc, key)
}

func validateRegexp(doc *yamlfile.Doc, key, pattern string) error {
	if _, err := regexp.Compile(pattern); err != nil {
		return hint.With(doc.Errorf(key, "%w", err), "the syntax is RE2, which has no look-ahead; put the pattern in single quotes")
	}
	return nil
}

func (c *AnswerCheck) validate(doc *yamlfile.Doc, key string) error {
	if c.IsZero() && c.Set == nil {
		return hint.With(doc.Errorf(key, "this check cannot fail"), "give it equals, contains, matches or set")
	}
	return c.Text.validate(doc, key)
}

func (c *FileCheck) validate(doc *yamlfile.Doc, key string) error {
	switch {
	case c.Path == "":
		return hint.With(doc.Errorf(key, "the check names no file"), "add path: FILE")
	case c.IsZero() && c.Exists == nil && c.Unchanged == nil:
		return hint.With(doc.Errorf(key, "the check says nothing of %s", c.Path), "give it exists, equals, contains, matches or unchanged")
	case c.Exists != nil && !*c.Exists && !c.IsZero():
		return hint.With(doc.Errorf(key, "this check cannot pass"), "a file that must not exist has no text to test")
	}
	return errors.Join(localPath(doc, key+".path", &c.Path), c.Text.validate(doc, key))
}

func (c *TestsCheck) validate(doc *yamlfile.Doc, key string) error {
	if strings.TrimSpace(c.Run) == "" {
		return hint.With(doc.Errorf(key, "the check runs no tests"), "add run: LINE")
	}
	return validatePatterns(doc, key+".restore", c.Restore)
}
