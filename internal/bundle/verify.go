package bundle

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/ablate/ablate/internal/compare"
	"github.com/ablate/ablate/internal/contract"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/report"
	"github.com/ablate/ablate/internal/runner"
)

const keepHint = "if a check or a rule depends on a value that may be published, leave it with --keep, as in --keep '*@your.org' or --keep /opt/tools"

func reportOf(run *evidence.Run, format string) ([]byte, error) {
	t, err := run.Table(contract.Judge)
	if err != nil {
		return nil, err
	}
	result, err := compare.Compare(t, compare.Options{})
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	err = report.Write(&text, format, t, result)
	return text.Bytes(), err
}

// resultsOf returns all of a run's verdicts, figures and findings.
func resultsOf(run *evidence.Run) ([]byte, error) { return reportOf(run, "json") }

// verify sees that the copy gives the original's results, when it is read and when it is graded again.
func (x *exporter) verify(ctx context.Context, original []byte, copied *evidence.Run) error {
	results, err := resultsOf(copied)
	if err != nil {
		return hint.With(fmt.Errorf("masking has made the copy unreadable: %s", err.Error()), keepHint)
	}
	// These quote the evidence, cut short or masked again. The tools are in the order of their names.
	prose := []string{"detail", "warning", "warnings", "mend", "unique_tools"}
	if at := difference(x.masker.Bytes(original, nil), results, prose...); at != "" {
		return hint.With(fmt.Errorf("masking would change the results, first at %s of the JSON report", at), keepHint)
	}
	var slots []evidence.Planned
	masked := copied.Plan.Schedule()
	for i, p := range x.from.Plan.Schedule() {
		if x.touched[p.Slot.Folder()] || x.renamed[p.Task.ChecksHash] != "" || surroundings(p) != surroundings(masked[i]) {
			t, err := x.from.Trial(p)
			if err != nil {
				return err
			}
			if t != nil && t.Gradable() && t.Grade(p.Task.ChecksHash) != nil {
				slots = append(slots, p)
			}
		}
	}
	switch {
	case len(slots) == 0:
		return nil
	case x.NoVerify:
		x.warn("Masking changed what the checks of %s read, and it was not verified that they still give the same grades. "+
			"The recorded grades are the run's; those of a later score may not be.", hint.Plural(len(slots), "trial"))
		return nil
	}
	x.Progress.Note(fmt.Sprintf("grading again %s whose checks read something masked", hint.Plural(len(slots), "trial")))
	x.record.Regraded = len(slots)
	return hint.With(x.regrade(ctx, copied, slots), "with --no-verify the bundle is made all the same, and its reports say that grading it again may give other results")
}

// surroundings stands for what a trial's checks run among.
func surroundings(p evidence.Planned) string { return evidence.Hash(p.Task.Services, p.Task.Stack) }

func (x *exporter) regrade(ctx context.Context, copied *evidence.Run, slots []evidence.Planned) error {
	o := x.Options.Options
	o.Getenv = func(name string) string { return cmp.Or(x.mounts[name], x.Getenv(name)) }
	masked, err := runner.NewRegrader(ctx, copied, o)
	if err != nil {
		return err
	}
	defer masked.Close()
	var plain *runner.Regrader
	openPlain := sync.OnceValue(func() (err error) {
		plain, err = runner.NewRegrader(ctx, x.from, o)
		return err
	})
	var drifted atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(o.Jobs)
	for _, p := range slots {
		group.Go(func() error {
			t, err := x.from.Trial(p)
			if err != nil {
				return err
			}
			now, err := masked.Grade(ctx, p.Slot)
			if err != nil {
				return fmt.Errorf("grading trial %s again: %w", p.Slot, err)
			}
			if disagreement(t.Grade(p.Task.ChecksHash), now) == "" {
				return nil
			}
			// The checks may have ceased to hold for another reason, such as a toolchain that has gone.
			if err := openPlain(); err != nil {
				return err
			}
			unmasked, err := plain.Grade(ctx, p.Slot)
			if err != nil {
				return err
			}
			if what := disagreement(unmasked, now); what != "" {
				return hint.With(fmt.Errorf("masking would change the grade of trial %s: %s", p.Slot, what), keepHint)
			}
			drifted.Add(1)
			return nil
		})
	}
	if err = group.Wait(); plain != nil {
		plain.Close()
	}
	if n := drifted.Load(); n > 0 {
		x.warn("At export, the checks of %s no longer gave the recorded grades, masked or not. So what masking does to them is not known.", hint.Plural(int(n), "trial"))
	}
	return err
}

// disagreement says how a grade of the copy differs from one of the original, or returns "".
func disagreement(was, now *evidence.Grade) string {
	word := func(passed *bool) string {
		if passed == nil {
			return "unknown"
		}
		return map[bool]string{true: "passed", false: "failed"}[*passed]
	}
	for i, c := range now.Checks {
		if i < len(was.Checks) && word(was.Checks[i].Passed) != word(c.Passed) {
			return fmt.Sprintf("the check %q goes from %s to %s", c.Name, word(was.Checks[i].Passed), word(c.Passed))
		}
	}
	if evidence.Hash(was.Status, was.Score, was.Outcomes, was.Metrics) != evidence.Hash(now.Status, now.Score, now.Outcomes, now.Metrics) {
		return "its figures differ"
	}
	return ""
}

// difference returns the first place at which two JSON documents differ, but for some keys, or "".
func difference(a, b []byte, ignored ...string) string {
	var x, y any
	if json.Unmarshal(a, &x) != nil || json.Unmarshal(b, &y) != nil {
		return "the top"
	}
	var differ func(at string, x, y any) string
	differ = func(at string, x, y any) (where string) {
		xs, isList := x.([]any)
		ys, _ := y.([]any)
		xm, isMap := x.(map[string]any)
		ym, _ := y.(map[string]any)
		switch {
		case isList && ys != nil && len(xs) == len(ys):
			for i := 0; i < len(xs) && where == ""; i++ {
				where = differ(fmt.Sprint(at, ".", i), xs[i], ys[i])
			}
		case isMap && ym != nil:
			for _, key := range slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(xm)), maps.Keys(ym))))) {
				if where == "" && !slices.Contains(ignored, key) {
					where = differ(at+"."+key, xm[key], ym[key])
				}
			}
		case isList || isMap || x != y:
			where = at[min(1, len(at)):]
		}
		return where
	}
	return differ("", x, y)
}
