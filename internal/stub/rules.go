package stub

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/jsonmatch"
	"github.com/ablate/ablate/internal/yamlfile"
)

// File is a stub's file as it is written.
type File struct {
	yamlfile.Versioned
	Rules []Rule `json:"rules" doc:"The first that fits a call answers it. If none does, the answer is 404."`
}

// A Rule answers some calls.
type Rule struct {
	Method  string            `json:"method,omitempty" doc:"By default, any."`
	Path    string            `json:"path" doc:"The path, in which * stands for any text without a slash."`
	When    Conditions        `json:"when,omitzero" doc:"What else must be so."`
	Status  int               `json:"status,omitempty" doc:"By default 200."`
	Headers map[string]string `json:"headers,omitempty" doc:"Those of the answer."`
	JSON    any               `json:"json,omitempty" doc:"The answer, as JSON."`
	Body    string            `json:"body,omitempty" doc:"The answer, as text."`
	Delay   string            `json:"delay,omitempty" doc:"How long to wait before answering, such as 50ms."`
}

// Conditions are matchers for the parts of a call.
type Conditions struct {
	Query   any            `json:"query,omitempty" doc:"A matcher for the parameters."`
	Headers map[string]any `json:"headers,omitempty" doc:"A matcher for each header."`
	JSON    any            `json:"json,omitempty" doc:"A matcher for the body."`
}

// Rules are a file's rules, read and valid. Any number of stubs may share them.
type Rules struct{ rules []rule }

type rule struct {
	Rule
	conditions map[string]jsonmatch.Matcher // by part of the call
	header     http.Header
	delay      time.Duration
}

var token = regexp.MustCompile(`^[\w!#$%&'*+.^|~-]+$`)

// Parse reads a stub's file. Errors call it by the name.
func Parse(name string, text []byte) (*Rules, error) {
	var file File
	doc, err := yamlfile.Parse(name, text, &file, nil)
	if err != nil {
		return nil, err
	}
	if len(file.Rules) == 0 {
		return nil, hint.With(doc.Errorf("rules", "the stub has no rules"), "write rules: [{path: /ping, json: {ok: true}}]")
	}
	rules := &Rules{make([]rule, len(file.Rules))}
	var errs []error
	for i, written := range file.Rules {
		r, at := &rules.rules[i], fmt.Sprintf("rules.%d.", i)
		r.Rule = written
		errs = append(errs, r.readConditions(doc, at), r.readAnswer(doc, at))
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return rules, nil
}

func (r *rule) readConditions(doc *yamlfile.Doc, at string) (err error) {
	if r.Method = strings.ToUpper(r.Method); r.Method != "" && !token.MatchString(r.Method) {
		return hint.With(doc.Errorf(at+"method", "%q is not a method", r.Method), "name one, such as POST, or leave it out")
	}
	if _, err := path.Match(r.Path, ""); err != nil || !strings.HasPrefix(r.Path, "/") || strings.ContainsAny(r.Path, "?{") {
		return hint.With(doc.Errorf(at+"path", "%q is not a path", r.Path), "write one such as /orders/*, and put parameters under when: {query: ...}")
	}
	r.conditions = map[string]jsonmatch.Matcher{}
	if r.When.Query != nil {
		if r.conditions["query"], err = jsonmatch.CompileText(doc, at+"when.query", r.When.Query); err != nil {
			return err
		}
	}
	for name, expected := range r.When.Headers {
		if r.conditions["headers."+strings.ToLower(name)], err = jsonmatch.CompileText(doc, at+"when.headers."+name, expected); err != nil {
			return err
		}
	}
	if doc.Has(at + "when.json") {
		r.conditions["json"], err = jsonmatch.Compile(doc, at+"when.json", r.When.JSON)
	}
	return err
}

func (r *rule) readAnswer(doc *yamlfile.Doc, at string) (err error) {
	if r.Status = cmp.Or(r.Status, http.StatusOK); r.Status < 200 || r.Status > 599 {
		return hint.With(doc.Errorf(at+"status", "%d is not the status of an answer", r.Status), "choose one from 200 to 599")
	}
	if r.delay, err = time.ParseDuration(cmp.Or(r.Delay, "0")); err != nil || r.delay < 0 {
		return hint.With(doc.Errorf(at+"delay", "%q is not a length of time", r.Delay), "write it with a unit, such as 50ms or 2s")
	}
	r.header = http.Header{}
	if doc.Has(at + "json") {
		if doc.Has(at + "body") {
			return hint.With(doc.Errorf(at+"body", "the rule has both json and a body"), "keep one of the two; a condition on the call goes under when")
		}
		body, err := json.Marshal(r.JSON)
		if err != nil {
			return doc.Errorf(at+"json", "%w", err)
		}
		r.Body = string(body)
		r.header.Set("Content-Type", "application/json")
	}
	for name, value := range r.Headers {
		if !token.MatchString(name) {
			return hint.With(doc.Errorf(at+"headers."+name, "%q is not a header's name", name), "write it as in Retry-After")
		}
		r.header.Set(name, value)
	}
	return nil
}

func (r *rule) fits(call Call, value map[string]any) bool {
	if ok, _ := path.Match(r.Path, call.Path); !ok || r.Method != "" && r.Method != call.Method { // the pattern is valid
		return false
	}
	for part, match := range r.conditions {
		if match(jsonmatch.Find(value, part)) != nil {
			return false
		}
	}
	return true
}
