// Package web writes runs as one HTML page that needs nothing else. The page shows all but single trials without its
// script, and its policy lets it run no other script and reach no other place.
package web

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"io/fs"
	"strings"
	"sync"

	"github.com/ablate/ablate/internal/compare"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/report/prose"
)

// A Page is some runs, with the words that all formats have for them.
type Page struct {
	Runs   []Run
	Sheets []prose.Sheet // over all the runs
	// Served is set for a page whose trials a server gives on demand.
	Served *Served
}

// Served says how a page asks its server.
type Served struct {
	Run   string // the server's name for it
	Stamp string // which changes with the run
}

// A Run is one with its words.
type Run struct {
	Table    *evidence.Table
	Result   *compare.Result
	Verdicts []Verdict
	Notes    []Note
	Sheets   []prose.Sheet
}

// A Verdict is what a run shows about one comparison, or about an arm that is in none.
type Verdict struct {
	Comparison        *compare.Comparison // nil for an arm
	Subject, Headline string
	Sentence, Size    string
	Measures, Further []Measure
	Notes, Delivery   []Note
}

// A Measure is a row of figures.
type Measure struct {
	Name, Values, Change, Interval, Remark string
	Span                                   *Span
}

// A Note is a sentence under a label.
type Note struct{ Label, Text string }

//go:embed assets/*.html assets/*.css assets/*.js
var assets embed.FS

func joined(pattern string) string {
	var all strings.Builder
	names, _ := fs.Glob(assets, pattern) // the pattern is valid
	for _, name := range names {
		text, _ := assets.ReadFile(name)
		all.Write(text)
	}
	return all.String()
}

var script = sync.OnceValue(func() string { return "(() => {\n'use strict';\n" + joined("assets/*.js") + "start();\n})();" })

// Policy returns the content security policy of a page.
func Policy(served bool) string {
	sum := sha256.Sum256([]byte(script()))
	policy := fmt.Sprintf("default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'sha256-%s'", base64.StdEncoding.EncodeToString(sum[:]))
	if served {
		policy += "; connect-src 'self'"
	}
	return policy
}

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"style":  func() template.CSS { return template.CSS(joined("assets/*.css")) },
		"script": func() template.JS { return template.JS(script()) },
		"policy": Policy,
		"plain":  prose.Plain,
		"arrow":  strings.NewReplacer(" -> ", " → ").Replace,
		"times":  strings.NewReplacer("x0", "×0", "x1", "×1", "x2", "×2", "x3", "×3", "x4", "×4", "x5", "×5", "x6", "×6", "x7", "×7", "x8", "×8", "x9", "×9").Replace,
		"plural": hint.Plural,
		"at":     func(share float64) string { return fmt.Sprintf("%.2f%%", 100*share) },
	}).ParseFS(assets, "assets/*.html"))
})

// A document is what the template gets.
type document struct {
	Page
	Title    string
	Articles []*article
}

// Write writes the page.
func Write(w io.Writer, p Page) error {
	d := document{Page: p, Title: hint.Plural(len(p.Runs), "run")}
	for i, run := range p.Runs {
		a := newArticle(i, run)
		if err := a.gather(p.Served != nil, len(p.Runs)); err != nil {
			return err
		}
		d.Articles = append(d.Articles, a)
	}
	if len(p.Runs) == 1 {
		d.Title = d.Articles[0].title()
	}
	return templates().ExecuteTemplate(w, "report.html", d)
}

// A Listed run is a line of a server's first page.
type Listed struct {
	Run, Name, State, Started, Problem string
	Trials                             int
}

// WriteList writes a server's first page.
func WriteList(w io.Writer, folder, stamp string, runs []Listed) error {
	return templates().ExecuteTemplate(w, "list.html", map[string]any{"Title": "Runs", "Folder": folder, "Runs": runs, "Served": &Served{Stamp: stamp}})
}

// WriteHeadlines writes the part of that page that takes reading a run.
func WriteHeadlines(w io.Writer, run Run) error {
	return templates().ExecuteTemplate(w, "headlines", newArticle(0, run))
}
