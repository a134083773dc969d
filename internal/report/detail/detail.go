// Package detail reads what a trial did, for showing beside another. All its text is masked for sharing, and cut to size.
package detail

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/evidence/trace"
)

// A Trial is all that a page shows of one.
type Trial struct {
	Folder   string             `json:"folder"`
	Prompt   string             `json:"prompt,omitempty"`
	Answer   string             `json:"answer,omitempty"`
	Stderr   string             `json:"stderr,omitempty"`
	Steps    []Step             `json:"steps,omitempty"`
	Files    []File             `json:"files,omitempty"`
	Checks   []Check            `json:"checks,omitempty"`
	Events   []Event            `json:"events,omitempty"`
	Findings []evidence.Finding `json:"findings,omitempty"`
	// Gaps says, by the name of a list, what is not in it.
	Gaps map[string]string `json:"gaps"`
}

// A Step is a trace.Step.
type Step struct {
	Action  string  `json:"action"`
	Turn    int     `json:"turn"`
	Role    string  `json:"role,omitempty"`
	Text    string  `json:"text,omitempty"`
	Tool    string  `json:"tool,omitempty"`
	Subject string  `json:"subject,omitempty"`
	Input   string  `json:"input,omitempty"`
	Result  *string `json:"result,omitempty"`
	Failed  bool    `json:"failed,omitempty"`
	Tokens  int64   `json:"tokens,omitempty"`
}

// A Check is what one found.
type Check struct {
	evidence.CheckResult
	Total int `json:"total,omitempty"` // of its assertions, of which it has only those that failed
}

// Limits bound a Trial: the bytes of a step's text, of a check's output or a diff, and the items of each list.
type Limits struct{ Text, Output, Items int }

// A file holds many trials, and a server gives two at a time.
var (
	ForFile   = Limits{Text: 1500, Output: 12 << 10, Items: 200}
	ForServer = Limits{Text: 32 << 10, Output: 256 << 10, Items: 3000}
)

// Read returns the trial of each row, or nil where there is none.
func Read(run *evidence.Run, rows []*evidence.Row, limits Limits) ([]*Trial, error) {
	details, trials, tasks := make([]*Trial, len(rows)), make([]*evidence.Trial, len(rows)), make([]*evidence.Task, len(rows))
	var readers errgroup.Group
	readers.SetLimit(runtime.GOMAXPROCS(0))
	for i, row := range rows {
		p := run.Plan.At(row.Slot())
		if p == nil || p.Arm.Skipped() {
			continue
		}
		readers.Go(func() (err error) {
			if trials[i], err = run.Trial(*p); trials[i] == nil || err != nil {
				return err
			}
			tasks[i] = p.Task
			details[i], err = limits.read(p, trials[i], row)
			return err
		})
	}
	if err := readers.Wait(); err != nil {
		return nil, err
	}
	limits.addFiles(run, details, trials, tasks)
	return details, nil
}

func (l Limits) read(p *evidence.Planned, t *evidence.Trial, row *evidence.Row) (*Trial, error) {
	d := &Trial{Folder: p.Slot.Folder(), Gaps: map[string]string{}}
	steps, events, err := trace.Read(t)
	text := func(name string, most int) string {
		content, unread := t.Text(name)
		err = errors.Join(err, unread)
		return show(content, most)
	}
	d.Prompt, d.Answer = text(evidence.PromptFile, l.Output), text(evidence.AnswerFile, l.Output)
	if row.Status != evidence.Passed {
		d.Stderr = text(evidence.StderrFile, l.Text)
	}
	if slices.Contains(t.Cut, evidence.ExchangesFile) || slices.Contains(t.Cut, evidence.ConversationFile) {
		d.Gaps["steps"] = "The record of the conversation is cut short, so steps are missing."
	}
	for _, s := range first(d, "steps", steps, l.Items) {
		d.Steps = append(d.Steps, l.step(s))
	}
	if grade := t.Grade(p.Task.ChecksHash); grade != nil {
		for _, c := range grade.Checks {
			d.Checks = append(d.Checks, l.check(c))
		}
	}
	if row.Conduct != nil {
		for _, f := range row.Conduct.Findings {
			f.Detail, f.Role = show(f.Detail, l.Text), show(f.Role, maxName)
			d.Findings = append(d.Findings, f)
		}
	}
	l.addEvents(d, events)
	return d, err
}

// first cuts a list to size, and says so.
func first[T any](d *Trial, name string, list []T, most int) []T {
	if len(list) > most {
		d.Gaps[name] = fmt.Sprintf("These are %d of %d %s.", most, len(list), name)
	}
	return list[:min(len(list), most)]
}

func (l Limits) step(s trace.Step) Step {
	step := Step{
		Action: s.Action()[:12], Turn: s.Turn, Text: show(s.Text, l.Text), Tool: show(s.Tool, maxName),
		Subject: show(s.Subject(), maxName), Input: show(arguments(s.Input), l.Text), Failed: s.Failed, Tokens: s.Tokens,
	}
	if s.Thread != "" {
		step.Role = show(cmp.Or(s.Role, "sub-agent"), maxName)
	}
	if s.Result != nil {
		step.Result = new(show(*s.Result, l.Text))
	}
	return step
}

// arguments writes a call's input with its strings as they are, since most are code.
func arguments(input json.RawMessage) string {
	decoder := json.NewDecoder(bytes.NewReader(input))
	if start, _ := decoder.Token(); start != json.Delim('{') {
		if text, ok := start.(string); ok {
			return text
		}
		return string(input)
	}
	var lines []string
	for decoder.More() {
		name, _ := decoder.Token()
		var value json.RawMessage
		if decoder.Decode(&value) != nil {
			return string(input)
		}
		text := string(value)
		if json.Unmarshal(value, &text) == nil && strings.Contains(text, "\n") {
			text = "\n" + text
		}
		lines = append(lines, fmt.Sprintf("%s = %s", name, text))
	}
	return strings.Join(lines, "\n")
}

func (l Limits) check(c evidence.CheckResult) Check {
	all := c.Assertions
	c.Name, c.Detail, c.Output, c.Assertions = show(c.Name, maxName), show(c.Detail, l.Text), show(c.Output, l.Output), nil
	c.NotFound = ""
	for _, a := range all {
		if !a.Passed {
			c.Assertions = append(c.Assertions, evidence.Assertion{Name: show(a.Name, maxName), Expected: show(a.Expected, l.Text), Actual: show(a.Actual, l.Text)})
		}
	}
	return Check{c, len(all)}
}
