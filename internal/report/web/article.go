package web

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/compare"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/report/prose"
)

// An article is one run's part of a page.
type article struct {
	Run
	N        int // among the page's
	Caution  string
	Facts    []string
	Progress *progress
	Cards    []card
	Grid     *grid
	Scatter  *scatter
	Stacks   []stack
	Findings list[finding]
	Failures list[failure]
	Index    index
	Stored   []stored
}

type progress struct{ Done, Planned int }

// A card is a verdict as it is drawn.
type card struct {
	Verdict
	Tone             string // good, even, bad or open
	Effects, Further []effect
	Lead             *lead
}

type effect struct {
	Measure
	Plot *plot
}

// Drawn reports whether it has a plot.
func (c card) Drawn() bool {
	return slices.ContainsFunc(c.Effects, func(e effect) bool { return e.Plot != nil })
}

// Margin words the first that it has.
func (c card) Margin() string {
	for _, e := range c.Effects {
		switch s := e.Span; {
		case s == nil || s.Margin == 0:
		case s.Ratio:
			return "×" + prose.Figures(s.Margin, 4)
		default:
			return prose.Figures(-100*s.Margin, 4) + " points"
		}
	}
	return ""
}

// A lead points from a verdict to the task that shows most of it.
type lead struct{ Task, Why, Link string }

func newArticle(n int, run Run) *article {
	t := run.Table
	a := &article{Run: run, N: n, Caution: prose.Caution(t.Origin)}
	done, tasks := 0, map[string]bool{}
	for i := range t.Rows {
		if tasks[t.Rows[i].Task] = true; !t.Rows[i].Cut() {
			done++
		}
	}
	if t.State == evidence.Unfinished && (done < len(t.Rows) || t.Origin != evidence.Imported) { // an import may not know what it lacks
		a.Progress = &progress{done, len(t.Rows)}
	}
	a.Facts = []string{hint.Plural(len(tasks), "task"), hint.Plural(len(t.Arms), "arm"), hint.Plural(len(t.Rows), "trial")}
	for _, of := range []func(evidence.TableArm) string{
		func(arm evidence.TableArm) string { return arm.Agent }, func(arm evidence.TableArm) string { return arm.Model },
	} {
		if len(t.Arms) > 0 && of(t.Arms[0]) != "" && !slices.ContainsFunc(t.Arms, func(arm evidence.TableArm) bool { return of(arm) != of(t.Arms[0]) }) {
			a.Facts = append(a.Facts, of(t.Arms[0]))
		}
	}
	a.Notes = nil
	for _, note := range run.Notes {
		if note.Label == "spent" {
			a.Facts = append(a.Facts, "spent "+note.Text)
		} else {
			a.Notes = append(a.Notes, note)
		}
	}
	for _, v := range run.Verdicts {
		a.Cards = append(a.Cards, card{Verdict: v, Tone: tone(t, v.Comparison), Effects: effects(v.Measures), Further: effects(v.Further)})
	}
	return a
}

// gather adds what takes a pass over the trials.
func (a *article) gather(served bool, runs int) (err error) {
	a.Grid = newGrid(a.N, a.Table, a.Result.Comparisons)
	for i, c := range a.Cards {
		a.Cards[i].Lead = a.Grid.lead(c.Comparison)
	}
	a.Scatter, a.Stacks = newScatter(a.Table, a.Result), tokenStacks(a.Table)
	a.Findings, a.Failures = a.Grid.findings(), a.Grid.failures()
	if a.Index = newIndex(a.Table); !served && a.Table.Folder != nil {
		a.Stored, err = store(a.Table, a.Grid.byInterest(), runs)
	}
	return err
}

func tone(t *evidence.Table, c *compare.Comparison) string {
	switch {
	case c == nil:
		return "none"
	case c.Conduct != nil && c.Conduct.HardFailures > 0:
		return "bad"
	case t.State == evidence.Unfinished:
		return "open"
	}
	if tone, ok := map[compare.Verdict]string{compare.Improved: "good", compare.NoWorse: "even", compare.Regressed: "bad"}[c.Verdict]; ok {
		return tone
	}
	return "open"
}

// title is what a tab or a link's preview shows.
func (a *article) title() string {
	title := a.Table.Name
	if len(a.Cards) == 1 {
		title = fmt.Sprintf("%s: %s", a.Cards[0].Subject, a.Cards[0].Headline)
	}
	if a.Table.Origin != evidence.Live {
		title += " (" + string(a.Table.Origin) + ")"
	}
	return title
}

// Changes lists the comparisons that have something to say of delivery.
func (a *article) Changes() []card {
	return slices.DeleteFunc(slices.Clone(a.Cards), func(c card) bool { return len(c.Delivery) == 0 })
}

// figures sums up a trial's costs.
func figures(row *evidence.Row) string {
	var parts []string
	if row.Score != nil && *row.Score > 0 && *row.Score < 1 {
		parts = append(parts, "score "+prose.Percent(*row.Score))
	}
	if turns, ok := row.Metrics[experiment.MetricTurns]; ok {
		parts = append(parts, hint.Plural(int(turns), "turn"))
	}
	for _, m := range [][2]string{{experiment.MetricTokens, " tokens"}, {experiment.MetricCost}, {experiment.MetricWallSeconds}} {
		if v, ok := row.Metrics[m[0]]; ok {
			parts = append(parts, prose.Amount(m[0], v)+m[1])
		}
	}
	return strings.Join(parts, " · ")
}
