package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/ablate/ablate/internal/check/httpcheck"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/tree"
)

// Steps reads the file of an http check from among the hidden files.
func Steps(c *experiment.HTTPCheck, hidden tree.Source) (*httpcheck.File, error) {
	return httpcheck.Load(c.Steps(), func(name string) ([]byte, error) {
		for e, err := range hidden {
			if err != nil {
				return nil, err
			}
			if e.Path == name && e.Kind == tree.File {
				var text strings.Builder
				err := e.WriteTo(&text)
				return []byte(text.String()), err
			}
		}
		return nil, fmt.Errorf("%s/%s: %w", experiment.HiddenDir, name, fs.ErrNotExist)
	})
}

// checkHTTP starts the solution in a sandbox of its own, which has no hidden file, and sends the requests from outside.
func checkHTTP(ctx context.Context, g *grader, c experiment.Check) (finding, error) {
	if g.Result == nil {
		return finding{}, errNoResult
	}
	steps, err := Steps(c.HTTP, g.Hidden)
	if err != nil {
		return finding{}, err
	}
	env, unfit, err := g.openResult(ctx)
	if err != nil {
		return finding{}, err
	}
	defer env.Close()
	if unfit.wrong != "" {
		g.seen.tried = true
		return unanswered(steps, unfit), nil
	}
	services, err := g.Serve(ctx, env)
	if err != nil {
		return finding{}, err
	}
	defer services.Close()
	s, err := g.start(ctx, env, cmp.Or(c.HTTP.Start, "sh start.sh"), services)
	if err != nil {
		return finding{}, err
	}
	var f finding
	if f.wrong = s.await(ctx, time.Duration(cmp.Or(c.HTTP.StartTimeout, g.task.StartTimeout, experiment.DefaultStartTimeout))); f.wrong != "" {
		if g.elsewhere(ctx, s) {
			f.wrong = "the solution listens at $PORT, but not on 127.0.0.1: localhost may mean ::1 alone, so bind 127.0.0.1 or 0.0.0.0"
		}
		f = unanswered(steps, f)
	} else {
		g.watch(ctx, s)
		limited, cancel := context.WithTimeout(ctx, time.Duration(cmp.Or(c.Timeout, experiment.DefaultCheckTimeout)))
		defer cancel()
		f.assertions, err = steps.Run(limited, httpcheck.Target{
			Dial: s.dial, Host: fmt.Sprint("127.0.0.1:", s.port), Databases: services.Databases(), Stubs: services.Stubs(),
		})
		f.wrong = failures(f.assertions)
		g.watch(ctx, s)
	}
	if err = errors.Join(err, s.stop(ctx)); f.wrong != "" {
		f.output, err = s.log.Text(), cmp.Or(services.Err(), err)
	}
	g.seen.tried = g.seen.tried || err == nil
	return f, err
}

// unanswered fails every assertion, for the one reason.
func unanswered(steps *httpcheck.File, f finding) finding {
	for _, name := range steps.Names() {
		f.assertions = append(f.assertions, evidence.Assertion{Name: name})
	}
	return f
}

// failures sums up those of some assertions, or returns "".
func failures(all []evidence.Assertion) string {
	failed := slices.DeleteFunc(slices.Clone(all), func(a evidence.Assertion) bool { return a.Passed })
	if len(failed) == 0 {
		return ""
	}
	return fmt.Sprintf("%d of %d assertions failed, the first %q: expected %s; got %s", len(failed), len(all), failed[0].Name, failed[0].Expected, failed[0].Actual)
}

// tallies counts the assertions of all the http checks that decide, and of each that has a name.
func tallies(task *evidence.Task, results []evidence.CheckResult) map[string]float64 {
	metrics := map[string]float64{}
	count := func(passedName, totalName string, r evidence.CheckResult) {
		passed, of := share(r)
		metrics[passedName] += float64(passed)
		metrics[totalName] += float64(of)
	}
	for i, r := range results {
		if r.Assertions == nil {
			continue
		}
		if r.Outcome == "" {
			count(experiment.MetricAssertionsPassed, experiment.MetricAssertionsTotal, r)
		}
		if passed, total := task.Checks[i].Tally(); passed != "" {
			count(passed, total, r)
		}
	}
	return metrics
}
