package web

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/ablate/ablate/internal/compare"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/report/prose"
)

// A stack splits each arm's mean tokens into parts.
type stack struct {
	Title, Caption string
	Parts          []part
	Bars           []bar
}

type part struct {
	N    int // which pattern it has
	Name string
}

type bar struct {
	Arm, Total string
	Known      string // how many of the trials it is over, if not all
	Pieces     []piece
}

type piece struct {
	part
	Width  float64
	Amount string
}

var kinds = []string{experiment.MetricTokensIn, experiment.MetricCacheCreation, experiment.MetricCacheRead, experiment.MetricTokensOut}

// The purposes of tokens.
const (
	opening = iota
	conversation
	output
	subAgents
	sideCalls
)

func tokenStacks(t *evidence.Table) (stacks []stack) {
	purposes := readPurposes(t)
	byPurpose := stack{Title: "By purpose", Caption: "The opening is the first request: the system prompt, tools, instructions and task. Each turn sends it again."}
	if byPurpose.fill(t, []string{"Opening", "Conversation since", "Output", "Sub-agents", "Side calls"}, func(i int) []float64 { return purposes[i] }) {
		stacks = append(stacks, byPurpose)
	}
	byKind := stack{Title: "By kind", Caption: "As the provider reported them. Each kind has its own price."}
	if byKind.fill(t, []string{"Fresh input", "Cache writes", "Cache reads", "Output"}, func(i int) (amounts []float64) {
		for _, kind := range kinds {
			v, known := t.Rows[i].Metrics[kind]
			if !known {
				return nil
			}
			amounts = append(amounts, v)
		}
		return amounts
	}) {
		stacks = append(stacks, byKind)
	}
	return stacks
}

// readPurposes splits the tokens of each row whose events account for them all.
func readPurposes(t *evidence.Table) [][]float64 {
	all := make([][]float64, len(t.Rows))
	if t.Folder == nil {
		return all
	}
	var readers errgroup.Group
	readers.SetLimit(runtime.GOMAXPROCS(0))
	for i, row := range t.Rows {
		total := row.Metrics[experiment.MetricTokens]
		if total == 0 {
			continue
		}
		readers.Go(func() error {
			requests, _ := t.Folder.Billed(row.Slot()) // without them the split is unknown
			if amounts := split(requests); sum(amounts) == total {
				all[i] = amounts
			}
			return nil
		})
	}
	_ = readers.Wait() // none fails
	return all
}

func split(requests []evidence.Event) []float64 {
	amounts, first := make([]float64, sideCalls+1), int64(0)
	for _, e := range requests {
		switch input := e.Usage.Total() - e.Usage.Output; {
		case e.Type != evidence.EventTurn:
			amounts[sideCalls] += float64(e.Usage.Total())
		case e.Thread != "":
			amounts[subAgents] += float64(e.Usage.Total())
		default:
			first = cmp.Or(first, input)
			amounts[opening] += float64(min(first, input))
			amounts[conversation] += float64(max(0, input-first))
			amounts[output] += float64(e.Usage.Output)
		}
	}
	return amounts
}

func sum(amounts []float64) (total float64) {
	for _, v := range amounts {
		total += v
	}
	return total
}

// fill takes the means over the trials that a verdict counts, and reports whether any has tokens.
func (s *stack) fill(t *evidence.Table, names []string, of func(row int) []float64) bool {
	type tally struct {
		sums          []float64
		known, trials int
	}
	tallies, used, most := map[string]*tally{}, make([]bool, len(names)), 0.0
	for _, arm := range t.Arms {
		tallies[arm.ID] = &tally{sums: make([]float64, len(names))}
	}
	pastCut := compare.PastCut(t)
	for i, row := range t.Rows {
		if !row.Status.Measured() || pastCut[i] {
			continue
		}
		arm, amounts := tallies[row.Arm], of(i)
		if arm.trials++; amounts != nil {
			arm.known++
		}
		for n, v := range amounts {
			arm.sums[n], used[n] = arm.sums[n]+v, used[n] || v > 0
		}
	}
	for _, arm := range tallies {
		most = max(most, sum(arm.sums)/float64(max(1, arm.known)))
	}
	for n, name := range names {
		if used[n] {
			s.Parts = append(s.Parts, part{n, name})
		}
	}
	for _, a := range t.Arms {
		arm, b := tallies[a.ID], bar{Arm: a.ID, Total: "unknown"}
		if arm.known > 0 {
			b.Total = prose.Amount(experiment.MetricTokens, sum(arm.sums)/float64(arm.known))
		}
		if arm.known < arm.trials {
			b.Known = fmt.Sprintf("known in %d of %s", arm.known, hint.Plural(arm.trials, "trial"))
		}
		for _, p := range s.Parts {
			if b.Pieces = append(b.Pieces, piece{part: p, Amount: "unknown"}); arm.known > 0 {
				mean := arm.sums[p.N] / float64(arm.known)
				b.Pieces[len(b.Pieces)-1] = piece{p, mean / most, prose.Amount(experiment.MetricTokens, mean)}
			}
		}
		if arm.trials > 0 {
			s.Bars = append(s.Bars, b)
		}
	}
	return slices.Contains(used, true)
}
