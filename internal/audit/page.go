package audit

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/ablate/ablate/internal/report/prose"
)

// Markdown writes the report, and after it any parts.
func (r *Report) Markdown() string {
	var p prose.Page
	r.write(&p, "#")
	for _, part := range r.Parts {
		part.write(&p, "##")
	}
	return strings.TrimSuffix(p.String(), "\n")
}

func (r *Report) write(p *prose.Page, level string) {
	const rest = "The JSON has them."
	p.Paragraph(fmt.Sprintf("%s Audit of %s: %s", level, titles[r.Audit], r.Status), "")
	subject := "Audited: " + r.Subject
	if r.Policy != nil {
		subject += fmt.Sprintf(". Policy: %s (%.19s)", r.Policy.Version, r.Policy.Hash)
	}
	p.Paragraph("", subject+".")
	for _, note := range r.Notes {
		p.Paragraph("> ", note)
	}
	var checks, figures [][]string
	for _, c := range r.Checks {
		result := c.Result
		if result == Failed || result == Open {
			result = strings.ToUpper(result)
		}
		checks = append(checks, []string{c.Name, result, c.Detail})
	}
	for _, f := range r.Figures {
		interval := ""
		if f.Lower != nil {
			interval = decimal(*f.Lower) + " to " + decimal(*f.Upper)
		}
		figures = append(figures, []string{f.Name, f.text(), interval})
	}
	p.Table([]string{"Check", "Result", "Detail"}, checks, rest)
	p.Table([]string{"Figure", "Value", "95% interval"}, figures, rest)
	for _, t := range r.Tables {
		p.Paragraph(level+"# ", t.Title)
		p.Table(t.Header, t.Rows, rest)
	}
}

var titles = map[string]string{
	"corpus": "the gold corpus", "mutations": "mutations", "references": "the reference solutions", "calibrate": "calibration", "holdout": "the holdout", "reliability": "reliability",
	"validity": "validity", "governance": "governance", "conformance": "an agent's conformance", "curate": "curation", "health": "health",
	"qualification": "the sandbox",
}

func (f Figure) text() string {
	switch {
	case f.Value == nil:
		return "unknown"
	case f.Count != nil:
		return fmt.Sprintf("%s (%d/%d)", decimal(*f.Value), *f.Count, f.Of)
	}
	return decimal(*f.Value)
}

// decimal cuts a number to three places, and does not round it up to a threshold that it misses.
func decimal(v float64) string {
	text := strconv.FormatFloat(v, 'f', 9, 64)
	if text = strings.TrimSuffix(strings.TrimRight(text[:len(text)-6], "0"), "."); text == "-0" {
		return "0"
	}
	return text
}
