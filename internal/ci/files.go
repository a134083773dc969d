package ci

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/gate"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/report"
	"github.com/ablate/ablate/internal/report/prose"
)

// What the folder of the results holds.
const (
	RunDir      = "run"
	SummaryFile = "summary.md"
	JUnitFile   = "junit.xml"
	ResultFile  = "ci-result.json"
)

// Save writes the result's files into a folder, whatever the decision.
func (r *Result) Save(dir string) error {
	if r.Gate != nil {
		if err := writeJSON(filepath.Join(r.Run, gate.ResultFile), r.Gate); err != nil {
			return err
		}
	}
	outcome := map[string]report.TestResult{Pass: report.TestPassed, Block: report.TestFailed, Error: report.TestBroken}[r.Decision]
	if r.Decision == DiagnosticOnly && r.Fails {
		outcome = report.TestFailed
	}
	var junit bytes.Buffer
	decision := report.Test{Name: "decision", Result: cmp.Or(outcome, report.TestSkipped), Message: r.Headline(), Text: r.explanation()}
	if err := report.JUnit(&junit, r.Runs(), decision); err != nil {
		return err
	}
	return errors.Join(
		r.savePage(filepath.Join(dir, evidence.PageFile)),
		writeJSON(filepath.Join(dir, ResultFile), r),
		evidence.WriteFile(filepath.Join(dir, JUnitFile), junit.Bytes()),
		evidence.WriteFile(filepath.Join(dir, SummaryFile), r.summary()),
	)
}

func (r *Result) savePage(file string) error {
	runs := r.Runs()
	if runs == nil {
		return nil
	}
	var page bytes.Buffer
	if err := report.WriteAll(&page, "html", runs); err != nil {
		return err
	}
	return evidence.WriteFile(file, page.Bytes())
}

func writeJSON(file string, document any) error {
	text, err := json.MarshalIndent(document, "", "  ")
	if err != nil {
		return err
	}
	return evidence.WriteFile(file, append(text, '\n'))
}

// Runs holds the run with its comparison, as the gate read them, if it did.
func (r *Result) Runs() []report.Run {
	if r.Gate == nil || r.Gate.Table == nil || r.Gate.Comparison == nil {
		return nil
	}
	return []report.Run{{Table: r.Gate.Table, Result: r.Gate.Comparison}}
}

// summary is a page of Markdown.
func (r *Result) summary() []byte {
	var page bytes.Buffer
	line := func(format string, texts ...string) {
		var escaped []any
		for _, text := range texts {
			escaped = append(escaped, prose.Escape(text))
		}
		fmt.Fprintf(&page, format+"\n", escaped...)
	}
	line("# ablate: %s\n", r.Headline())
	for _, reason := range r.Reasons {
		line("- **Why:** %s", reason)
	}
	for text := range strings.Lines(r.Error) {
		line("- **Error:** %s", strings.TrimSpace(text))
	}
	for _, mend := range r.Hints {
		line("- **Hint:** %s", mend)
	}
	if len(r.Changed) > 0 {
		line("- **Set-up changed:** %s", hint.Some(r.Changed, 20))
	}
	if r.Commit != "" {
		line("- **Commits:** the set-up is from %.12s, and the test from the base, %.12s", r.Commit, r.BaseCommit)
	}
	for _, text := range r.Notes() {
		line("- **Note:** %s", text)
	}
	if r.Preflight != nil {
		line("\n## Preflight\n\n| Arm | Piece | Delivery | Detail |\n|---|---|---|---|")
	}
	for _, id := range slices.Sorted(maps.Keys(r.Preflight)) {
		arm := r.Preflight[id]
		if arm.Bytes > 0 {
			line("| %s | first request | | %s |", id, fmt.Sprintf("about %d tokens, with %d tools", arm.Tokens, len(arm.Tools)))
		}
		for _, p := range arm.Pieces {
			if p.Arm != id {
				p.Detail = "leaked from arm " + p.Arm
			}
			line("| %s | %s | %s | %s |", id, p.Name, string(p.Delivery), p.Detail)
		}
	}
	if runs := r.Runs(); runs != nil {
		line("")
		_ = report.WriteAll(&page, "md", runs) // to memory
	}
	return page.Bytes()
}
