package web

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/report/prose"
)

// A list has the first of some items.
type list[T any] struct {
	Items []T
	More  int
}

// A group is the trials of one arm that have the same thing to say. The first stands for all.
type group struct {
	Task, Arm     string
	Trials, Tasks int
	Link          string

	row, last int
	tasks     map[string]bool
}

func (g *group) add(i int, row *evidence.Row) {
	if g.Trials++; g.Trials == 1 {
		g.Task, g.Arm, g.row, g.tasks = row.Task, row.Arm, i, map[string]bool{}
	}
	g.tasks[row.Task], g.last = true, i
	g.Tasks = len(g.tasks)
}

type finding struct {
	*group
	evidence.Finding
	Links []eventLink
}

type eventLink struct {
	Seq  int
	Link string
}

type failure struct {
	*group
	Status         evidence.Status
	Reason, Detail string
}

// A page lists so many of each.
const (
	mostFindings = 200
	mostEvents   = 8
	mostFailures = 12
)

func (g *grid) groupedFindings() (all []finding) {
	groups := map[[4]string]*group{}
	for i := range g.table.Rows {
		row := &g.table.Rows[i]
		for _, f := range cmp.Or(row.Conduct, &evidence.Conduct{}).Findings {
			key := [4]string{row.Task, row.Arm, f.Code, f.Rule}
			if groups[key] == nil {
				groups[key] = &group{}
				all = append(all, finding{group: groups[key], Finding: f})
			} else if groups[key].last == i {
				continue
			}
			groups[key].add(i, row)
		}
	}
	slices.SortStableFunc(all, func(a, b finding) int {
		return cmp.Or(cmp.Compare(a.Severity, b.Severity), g.columns[b.Arm]-g.columns[a.Arm], b.Trials-a.Trials, cmp.Compare(a.Task, b.Task))
	})
	return all
}

func (g *grid) findings() list[finding] {
	all := g.groupedFindings()
	shown := all[:min(len(all), mostFindings)]
	for i := range shown {
		f := &shown[i]
		pair, side := g.beside(f.row)
		f.Link = g.link(pair, url.Values{"tab": {"events"}})
		for _, seq := range f.Events[:min(len(f.Events), mostEvents)] {
			f.Links = append(f.Links, eventLink{seq, g.link(pair, url.Values{"tab": {"events"}, "event": {side + strconv.Itoa(seq)}})})
		}
		g.linked = append(g.linked, pair[:]...)
	}
	return list[finding]{shown, len(all) - len(shown)}
}

// failures lists the commonest reasons for which trials did not pass.
func (g *grid) failures() list[failure] {
	var all []failure
	groups := map[[4]string]*group{}
	for i := range g.table.Rows {
		if row := &g.table.Rows[i]; ran(row) && row.Status != evidence.Passed && row.Status != evidence.NoOutcome && row.Reason+row.Detail != "" {
			detail := prose.Brief(row.Detail)
			key := [4]string{row.Arm, string(row.Status), row.Reason, detail}
			if groups[key] == nil {
				groups[key] = &group{}
				all = append(all, failure{groups[key], row.Status, prose.Brief(row.Reason), detail})
			}
			groups[key].add(i, row)
		}
	}
	slices.SortStableFunc(all, func(a, b failure) int {
		return cmp.Or(b.Trials-a.Trials, cmp.Compare(a.Task, b.Task), g.columns[a.Arm]-g.columns[b.Arm])
	})
	shown := all[:min(len(all), mostFailures)]
	for _, f := range shown {
		pair, _ := g.beside(f.row)
		f.Link, g.linked = g.link(pair, url.Values{"tab": {"checks"}}), append(g.linked, pair[:]...)
	}
	return list[failure]{shown, len(all) - len(shown)}
}

// byInterest lists the rows that ran: those that the page's links open, from its top down, and then the others.
func (g *grid) byInterest() (rows []int) {
	seen := map[int]bool{-1: true}
	add := func(more ...int) {
		for _, i := range more {
			if !seen[i] {
				rows, seen[i] = append(rows, i), true
			}
		}
	}
	add(g.linked...)
	for _, first := range []bool{true, false} {
		for _, l := range g.Lines {
			for _, c := range l.Cells {
				if first && c.Link != "" {
					add(c.pair[:]...)
				} else if !first {
					add(c.rows...)
				}
			}
		}
	}
	return rows
}
