package stats

import "math"

// Wilson bounds a pass rate. With no trials the interval is [0, 1].
func Wilson(passes, trials int, alpha float64) (lower, upper float64) {
	if trials == 0 {
		return 0, 1
	}
	k, n, z := float64(passes), float64(trials), normalQuantile(1-alpha)
	centre, radius := k+z*z/2, z*math.Sqrt(k*(n-k)/n+z*z/4)
	return max(0, (centre-radius)/(n+z*z)), min(1, (centre+radius)/(n+z*z))
}

// A Tally counts the graded trials of one task in one arm.
type Tally struct{ Trials, Passes int }

// PassK gives pass@k, the chance that any of k trials passes, and pass^k, the chance that all do, each averaged over
// the tasks. Element 0 is for k = 1. They go up to most, or to the fewest trials that a task has.
func PassK(tasks []Tally, most int) (anyOf, allOf []float64) {
	if len(tasks) == 0 {
		most = 0
	}
	for _, t := range tasks {
		most = min(most, t.Trials)
	}
	anyOf, allOf = make([]float64, most), make([]float64, most)
	for _, t := range tasks {
		none, all := 1.0, 1.0
		for k := range most {
			none *= float64(max(0, t.Trials-t.Passes-k)) / float64(t.Trials-k)
			all *= float64(max(0, t.Passes-k)) / float64(t.Trials-k)
			anyOf[k] += 1 - none
			allOf[k] += all
		}
	}
	for k := range most {
		anyOf[k] /= float64(len(tasks))
		allOf[k] /= float64(len(tasks))
	}
	return anyOf, allOf
}

// Kappa is Cohen's measure of two raters' agreement beyond chance, from a square table of counts with a row for each
// label of the first and a column for each of the second. It is undefined when both only ever give the same label.
func Kappa(table [][]int) (kappa float64, ok bool) {
	rows, columns := make([]float64, len(table)), make([]float64, len(table))
	var total, agreed, chance float64
	for i, row := range table {
		for j, n := range row {
			rows[i] += float64(n)
			columns[j] += float64(n)
			total += float64(n)
		}
		agreed += float64(row[i])
	}
	for i := range table {
		chance += rows[i] * columns[i]
	}
	if chance == total*total {
		return 0, false
	}
	return (agreed*total - chance) / (total*total - chance), true
}
