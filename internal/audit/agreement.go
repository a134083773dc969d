package audit

import (
	"slices"
	"strconv"

	"github.com/ablate/ablate/internal/stats"
)

// The least that the holdout and a study of validity ask.
const (
	leastAgreement = 0.85
	leastKappa     = 0.8
)

// A vote has two parties' classes for one item, as places in a list of classes.
type vote struct{ first, second int }

// A poll sets two parties' classes against each other.
type poll struct {
	classes []string
	votes   []vote
}

func (p *poll) add(first, second string) {
	p.votes = append(p.votes, vote{slices.Index(p.classes, first), slices.Index(p.classes, second)})
}

func (p *poll) matrix(votes []vote) [][]int {
	counts := make([][]int, len(p.classes))
	for i := range counts {
		counts[i] = make([]int, len(p.classes))
	}
	for _, v := range votes {
		counts[v.first][v.second]++
	}
	return counts
}

func (p *poll) agreed() (n int) {
	for _, v := range p.votes {
		if v.first == v.second {
			n++
		}
	}
	return n
}

func (p *poll) agreement() Figure { return share("agreement", p.agreed(), len(p.votes)) }

func (p *poll) kappaOf(votes []vote) (float64, bool) { return stats.Kappa(p.matrix(votes)) }

func (p *poll) kappa(name string) Figure { return resampled(name, p.votes, p.kappaOf) }

// confusion adds the table of counts, with a row for each of the first party's classes.
func (p *poll) confusion(r *Report, corner string) {
	var rows [][]string
	for i, counts := range p.matrix(p.votes) {
		corner += "|" + p.classes[i]
		rows = append(rows, []string{p.classes[i]})
		for _, n := range counts {
			rows[i] = append(rows[i], strconv.Itoa(n))
		}
	}
	r.table("Confusion matrix", corner, rows)
}
