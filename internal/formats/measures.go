package formats

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/ablate/ablate/internal/experiment"
)

// counts are the metrics that are whole numbers.
var counts = append([]string{
	experiment.MetricTurns, experiment.MetricToolCalls, experiment.MetricFirstCorrectFile, experiment.MetricTokens,
	experiment.MetricTokensIn, experiment.MetricTokensOut, experiment.MetricCacheCreation, experiment.MetricCacheRead,
}, experiment.CodeMetrics...)

// measures are the metrics that every trial may have.
var measures = append([]string{experiment.MetricWallSeconds, experiment.MetricCost, experiment.MetricAgentCost}, counts...)

// measuresMark returns the decimal mark that the score and the measures agree on, or 0.
func (r *reader) measuresMark() byte {
	columns := []column{r.column("score")}
	for _, name := range measures {
		columns = append(columns, r.column(name))
	}
	return r.markOf(slices.DeleteFunc(columns, func(c column) bool { return c == absent })...)
}

// metrics reads the measures.
func (r *reader) metrics() error {
	fileMark := sync.OnceValue(r.measuresMark)
	for _, name := range measures {
		c := r.take(name)
		if c == absent {
			continue
		}
		columnMark := sync.OnceValue(func() byte { return r.markOf(c) })
		for i, rec := range r.records {
			cell := rec.cell(c)
			if unknown(cell) {
				continue
			}
			v, err := number(cell, 0)
			if errors.Is(err, errAmbiguous) {
				mark := columnMark()
				if mark == 0 {
					mark = r.likelyMark(cell, slices.Contains(counts, name), fileMark())
				}
				v, err = number(cell, mark)
			}
			if err == nil && v < 0 {
				err = errors.New("which is less than nothing")
			}
			if err != nil {
				return r.errorAt(rec, c, err.Error(), "write a plain number such as 1234 or 1234.5, or leave the cell empty if it is not known")
			}
			r.setMetric(i, name, v)
		}
	}
	return nil
}

// likelyMark gives the decimal mark for a number like 1,234 when the rest of its column does not, or 0.
func (r *reader) likelyMark(cell string, whole bool, fileMark byte) byte {
	point := strings.Contains(cell, ".")
	switch {
	case whole && point: // a count has no fraction, so the mark groups thousands
		if fileMark == ',' || fileMark == 0 && r.delimiter == ';' {
			return ','
		}
		return 0
	case whole && fileMark != ',':
		return '.'
	case whole:
		return 0
	case fileMark == 0 && point && r.delimiter == ',':
		return '.'
	}
	return fileMark
}

func (r *reader) setMetric(i int, name string, v float64) {
	row := &r.table.Rows[i]
	if row.Metrics == nil {
		row.Metrics = map[string]float64{}
	}
	row.Metrics[name] = v
}

// otherColumns reads a column of 1 and 0, or yes and no, as a named outcome, and any other of numbers as a metric.
// Columns of text are notes.
func (r *reader) otherColumns() error {
	r.spellTallies()
	fileMark := sync.OnceValue(r.measuresMark)
	// A report of ours writes 1.0 and 0.0 to tell a metric from an outcome.
	ours := r.column("status") != absent && r.column("first_correct_file_turn") != absent
	for i, name := range r.header {
		c := column(i)
		if name == "" || slices.Contains(r.taken, c) || slices.Contains(settingColumns, key(name)) {
			continue
		}
		mark := r.markOf(c)
		if mark == 0 && slices.ContainsFunc(r.records, func(rec record) bool { return isAmbiguous(rec.cell(c)) }) {
			if mark = fileMark(); r.delimiter == ',' {
				mark = cmp.Or(mark, '.')
			}
		}
		var known, truths, numbers, ambiguous int
		var odd record // the first that is neither
		for _, rec := range r.records {
			if unknown(rec.cell(c)) {
				continue
			}
			known++
			_, isTruth := truth(rec.cell(c))
			if !isTruth && !ours {
				_, isTruth = yesOrNo(rec.cell(c), mark)
			}
			_, err := number(rec.cell(c), mark)
			if errors.Is(err, errAmbiguous) {
				ambiguous++
			}
			if isTruth {
				truths++
			}
			if err == nil {
				numbers++
			}
			if !isTruth && err != nil && odd.line == 0 {
				odd = rec
			}
		}
		switch {
		case known == 0:
		case truths == known && (numbers < known || !r.tally(name)):
			r.outcome(c, mark)
		case numbers == known:
			for i, rec := range r.records {
				if v, err := number(rec.cell(c), mark); err == nil {
					r.setMetric(i, name, v)
				}
			}
		case numbers+ambiguous == known && odd.line > 0:
			r.warn("The column %s is ignored, since line %d has %.40q in it, %s.", name, odd.line, odd.cell(c), errAmbiguous)
		case 2*max(truths, numbers) > known && odd.line > 0:
			r.warn("The column %s is ignored, since line %d has %.40q in it.", name, odd.line, odd.cell(c))
		}
	}
	return nil
}

// spellTallies names a pair such as "API passed" and "API total" as the statistics know it.
func (r *reader) spellTallies() {
	for i, name := range r.header {
		total := experiment.TotalOf(key(name))
		if c := r.column(total); total != "" && c != absent && !r.tally(name) {
			r.header[i], r.header[c] = key(name), total
		}
	}
}

// tally reports whether a column is one of a pair that counts passes and their total, however few those are.
func (r *reader) tally(name string) bool {
	return slices.ContainsFunc(r.header, func(passed string) bool {
		total := experiment.TotalOf(passed)
		return total != "" && (name == passed || name == total) && slices.Contains(r.header, total)
	})
}

// outcome reads a named outcome. An empty cell is an unknown outcome, unless the task was graded and never has a
// value: then the task has no such outcome.
func (r *reader) outcome(c column, mark byte) {
	graded, valued := map[string]bool{}, map[string]bool{}
	for i, rec := range r.records {
		row := &r.table.Rows[i]
		graded[row.Task] = graded[row.Task] || row.Status.Graded()
		valued[row.Task] = valued[row.Task] || !unknown(rec.cell(c))
	}
	for i, rec := range r.records {
		row := &r.table.Rows[i]
		if graded[row.Task] && !valued[row.Task] {
			continue
		}
		var value *float64
		if yes, ok := yesOrNo(rec.cell(c), mark); yes {
			value = new(1.0)
		} else if ok {
			value = new(0.0)
		}
		if row.Outcomes == nil {
			row.Outcomes = map[string]*float64{}
		}
		row.Outcomes[r.header[c]] = value
	}
}
