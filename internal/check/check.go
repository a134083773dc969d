// Package check grades what an agent left: its answer, its workspace and its tool calls.
//
// A check that the agent's work makes fail, hang or run out of memory has failed. Only one that could not do its
// own job is broken, and that is never held against the agent.
package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/ablate/ablate/internal/check/authored"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/sandbox"
	"github.com/ablate/ablate/internal/secret"
	"github.com/ablate/ablate/internal/stub"
	"github.com/ablate/ablate/internal/tree"
)

// Work is what there is to grade. No process of the agent's may be alive.
type Work struct {
	Answer *string          // nil when there is none to look at, as against an empty one
	Events []evidence.Event // nil likewise
	// CutShort is set if the agent crashed, or a limit stopped it.
	CutShort bool
	Start    tree.Index   // the workspace as the agent found it
	Given    tree.Source  // the files of that
	Result   *tree.Folder // and as it left it; nil if the evidence was cut short
	Changes  []tree.Entry // from Start to Result; nil if they have not been listed
	// Origin is set where the start holds the work on earlier tasks. It returns the start without that.
	Origin func(context.Context) (tree.Index, tree.Source, error)
	Root   string // where the agent saw the workspace
	Hidden tree.Source
	// Verifier is what the script of a reward check did.
	Verifier *evidence.VerifierRun
	// Open returns a fresh sandbox with an empty workspace.
	Open    func(context.Context) (sandbox.Env, error)
	Secrets *secret.Set
	Env     []string // for all that a check runs
	// Install readies a sandbox that holds the result. It returns what is wrong with the result, if that stops it.
	Install func(context.Context, sandbox.Env) (failure string, _ error)
	// Serve starts the task's services afresh, for a sandbox.
	Serve func(context.Context, sandbox.Env) (Services, error)
}

// Services are a task's, for one check.
type Services interface {
	Env() []string
	Databases() map[string]func(ctx context.Context, sql string) ([]map[string]any, error)
	Stubs() map[string]*stub.Stub
	// Err says which of them has died, if one has.
	Err() error
	Close()
}

// A finding is a check's result: what was wrong, or nothing if it passed.
type finding struct {
	wrong, output, notFound string
	tests                   map[string]bool
	assertions              []evidence.Assertion
	reward                  *float64
	metrics                 map[string]float64
}

func wrong(format string, args ...any) finding { return finding{wrong: fmt.Sprintf(format, args...)} }

// kinds holds the function for each kind of check. An error means that the check is broken.
var kinds = map[string]func(context.Context, *grader, experiment.Check) (finding, error){
	"answer":   checkAnswer,
	"code":     checkCode,
	"created":  checkCreated,
	"file":     checkFile,
	"listener": checkListener,
	"reward":   checkReward,
	"run":      checkRun,
	"tests":    checkTests,
	"http":     checkHTTP,
	"tool":     checkTool,
}

// errUnobserved is wrapped by the error of a check that had nothing to go on. Trying again would not help.
var errUnobserved = errors.New("unknown")

var errNoResult = fmt.Errorf("%w: the workspace was too large to store whole", errUnobserved)

type grader struct {
	Work
	task    *evidence.Task
	hidden  tree.Index
	code    *authored.Code
	whole   *authored.Code // with the work on earlier tasks
	seen    sightings
	env     sandbox.Env        // shared by the checks that run something
	metrics map[string]float64 // that checks have found
	unfit   finding            // why nothing can run there
}

// retries is how often a broken grading is tried again.
const retries = 2

// Grade runs a task's checks. The error is ctx's, or says that the hidden files cannot be read.
func Grade(ctx context.Context, task *evidence.Task, w Work) (evidence.Grade, error) {
	hidden := tree.Index{}
	if err := hidden.Add(w.Hidden); err != nil {
		return evidence.Grade{}, err
	}
	for try := 0; ; try++ {
		g := &grader{Work: w, task: task, hidden: hidden, metrics: map[string]float64{}}
		results, broken := g.run(ctx)
		if !broken || try == retries || ctx.Err() != nil {
			grade := sum(task, results)
			if turn, ok := firstTouch(w.Events, task, w.Root); ok {
				grade.Metrics[experiment.MetricFirstCorrectFile] = float64(turn)
			}
			maps.Copy(grade.Metrics, g.metrics)
			g.measure(ctx, &grade)
			return grade, ctx.Err()
		}
	}
}

// FailAll is the grade of work that is beyond grading through the agent's own doing.
func FailAll(task *evidence.Task, why string) evidence.Grade {
	var results []evidence.CheckResult
	for i, c := range task.Checks {
		result := describe(i, c)
		result.Passed, result.Detail = new(false), why
		results = append(results, result)
	}
	return sum(task, results)
}

func describe(i int, c experiment.Check) evidence.CheckResult {
	return evidence.CheckResult{Name: cmp.Or(c.Name, c.Outcome, fmt.Sprintf("%s %d", c.Kind(), i+1)), Kind: c.Kind(), Outcome: c.Outcome}
}

func (g *grader) run(ctx context.Context) (results []evidence.CheckResult, broken bool) {
	defer func() {
		if g.env != nil {
			g.env.Close()
		}
	}()
	for i, c := range g.task.Checks {
		result := describe(i, c)
		var f finding
		err := errors.New("this version of ablate has no such kind of check")
		if check, ok := kinds[c.Kind()]; ok {
			f, err = check(ctx, g, c)
		}
		if result.Output, result.NotFound, result.Tests = f.output, f.notFound, f.tests; err != nil {
			result.Detail, broken = err.Error(), broken || !errors.Is(err, errUnobserved)
		} else {
			result.Passed, result.Detail, result.Assertions, result.Reward = new(f.wrong == ""), f.wrong, f.assertions, f.reward
			maps.Copy(g.metrics, f.metrics)
		}
		results = append(results, result)
	}
	return results, broken
}

// sum makes a grade of the results of a task's checks. If one that decides has no result, neither has the trial:
// to count just those trials that some other check failed would drag the pass rate down.
func sum(task *evidence.Task, results []evidence.CheckResult) evidence.Grade {
	g := evidence.Grade{Time: time.Now().UTC(), ChecksHash: task.ChecksHash, Status: evidence.Passed, Checks: results, Metrics: tallies(task, results)}
	passed, deciding := 0.0, 0.0
	for i, r := range results {
		if r.Outcome != "" {
			if g.Outcomes == nil {
				g.Outcomes = map[string]*float64{}
			}
			switch so, seen := g.Outcomes[r.Outcome]; {
			case r.Passed == nil || seen && so == nil:
				g.Outcomes[r.Outcome] = nil
			case !*r.Passed:
				g.Outcomes[r.Outcome] = new(0.0)
			case !seen:
				g.Outcomes[r.Outcome] = new(1.0)
			}
			continue
		}
		held, of := share(r)
		earned, weight := *cmp.Or(r.Reward, new(float64(held))), cmp.Or(task.Checks[i].Weight, 1)
		switch passed, deciding = passed+weight*earned, deciding+weight*float64(of); {
		case r.Passed == nil && g.Status != evidence.Error:
			g.Status, g.Detail = evidence.Error, r.Name+": "+r.Detail
		case r.Passed == nil || *r.Passed:
		case g.Status == evidence.Passed:
			g.Status, g.Detail = evidence.Failed, r.Name+": "+r.Detail
		}
	}
	if g.Status != evidence.Error && deciding > 0 {
		g.Score = new(passed / deciding)
	}
	return g
}

// share says how many of a check's parts passed, and how many it has. Each assertion counts as a check would.
func share(r evidence.CheckResult) (passed, of int) {
	for _, a := range r.Assertions {
		if a.Passed {
			passed++
		}
	}
	if r.Assertions == nil && r.Passed != nil && *r.Passed {
		passed = 1
	}
	return passed, max(1, len(r.Assertions))
}

// quote shows the start of a text that the agent wrote.
func (g *grader) quote(text string) string {
	const most, searched = 200, 16 << 10
	// Redacting comes first, as the cut could leave a part of a secret.
	if text = g.Secrets.Text(text[:min(len(text), searched)]); len(text) > most {
		return fmt.Sprintf("%q...", text[:most])
	}
	return fmt.Sprintf("%q", text)
}
