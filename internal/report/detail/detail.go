// Package detail reads what a trial did, for showing beside another. All its text is masked for sharing, and cut to size.
package detail

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"sync"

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
	Gist    string  `json:"gist,omitempty"`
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

// Limits say how much a Reader takes on.
type Limits struct {
	// Text bounds the bytes of a step's text, Output those of a check's output or a diff, and Items each list.
	Text, Output, Items int
	// Noise bounds the bytes of a trial's steps that are searched for times and made-up ids, which is slow.
	Noise int
	// Workspaces bounds the stored bytes of those that are read for the diffs of all the trials.
	Workspaces int64
}

// A file holds many trials, and a server gives two at a time.
var (
	ForFile   = Limits{Text: 1500, Output: 12 << 10, Items: 200, Noise: 3 << 10, Workspaces: 512 << 20}
	ForServer = Limits{Text: 32 << 10, Output: 256 << 10, Items: 3000, Noise: 256 << 10, Workspaces: math.MaxInt64}
)

// A Reader reads the trials of a run.
type Reader struct {
	Limits
	Run *evidence.Run

	gists sync.Map // by action
}

// Read returns the trial of each row, or nil where there is none. What cannot be read is a gap in its trial, since
// the verdict stands without it.
func (r *Reader) Read(rows []*evidence.Row) []*Trial {
	details, trials, tasks := make([]*Trial, len(rows)), make([]*evidence.Trial, len(rows)), make([]*evidence.Task, len(rows))
	var readers errgroup.Group
	readers.SetLimit(runtime.GOMAXPROCS(0))
	for i, row := range rows {
		p := r.Run.Plan.At(row.Slot())
		if p == nil || p.Arm.Skipped() {
			continue
		}
		readers.Go(func() (err error) {
			if trials[i], err = r.Run.Trial(*p); trials[i] != nil {
				tasks[i] = p.Task
				details[i], err = r.read(p, trials[i], row)
			}
			if err != nil {
				details[i] = cmp.Or(details[i], &Trial{Folder: p.Slot.Folder(), Gaps: map[string]string{}})
				for _, list := range []string{"steps", "events"} {
					details[i].Gaps[list] = r.unreadable("Part of this trial", err)
				}
			}
			return nil
		})
	}
	_ = readers.Wait() // none fails
	r.addFiles(details, trials, tasks)
	return details
}

func (r *Reader) unreadable(what string, err error) string {
	return show(what+" cannot be read: "+strings.ReplaceAll(err.Error(), r.Run.Dir+"/", "RUN/"), r.Text)
}

func (r *Reader) read(p *evidence.Planned, t *evidence.Trial, row *evidence.Row) (*Trial, error) {
	d, l := &Trial{Folder: p.Slot.Folder(), Gaps: map[string]string{}}, r.Limits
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
	if t.ConversationCut() {
		d.Gaps["steps"] = "The record of the conversation is cut short, so steps are missing."
	}
	room := l.Noise
	for _, s := range first(d, "steps", steps, l.Items) {
		step := l.step(s)
		if size := cmp.Or(len(s.Input), len(s.Text)); size <= room {
			step.Gist, room = r.gist(step.Action, s), room-size
		}
		d.Steps = append(d.Steps, step)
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
	if l.addEvents(d, events); slices.Contains(t.Cut, evidence.EventsFile) {
		d.Gaps["events"] = strings.TrimSpace(d.Gaps["events"] + " There were more than could be kept.")
	}
	return d, err
}

func (r *Reader) gist(action string, s trace.Step) string {
	gist, known := r.gists.Load(action)
	if !known {
		gist = s.Gist()[:len(action)]
		r.gists.Store(action, gist)
	}
	return gist.(string)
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
