package httpcheck

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/jsonmatch"
	"github.com/ablate/ablate/internal/stub"
)

// Once maxStalls steps in a row have run out of time, the next wait a fifth as long, until one does not.
const (
	defaultTimeout = 10 * time.Second
	maxStalls      = 3
)

// A Target is a running solution and its services.
type Target struct {
	// Dial is the only way by which a check connects to anything.
	Dial func(context.Context) (net.Conn, error)
	// Host is the server's address as the server knows it, such as 127.0.0.1:8080.
	Host string
	// Databases run one statement as the owner, and give rows of JSON values. An error that has a method
	// SQLState() string may be the solution's doing; any other breaks the check.
	Databases map[string]func(ctx context.Context, sql string) ([]map[string]any, error)
	Stubs     map[string]*stub.Stub
}

type run struct {
	Target
	captured map[string]capture
	lost     map[string]string // for a value that is missing, the step that should have captured it
	statuses map[int]bool      // of all answers
	stalls   int
	stalled  bool  // in this step
	broken   error // the check's own fault
}

// Run makes the requests in order, and gives an assertion for each step. When ctx's deadline passes, the steps that
// are left fail. An error means that the check is broken or was cancelled, and says nothing of the solution.
func (f *File) Run(ctx context.Context, target Target) ([]evidence.Assertion, error) {
	for name := range f.databases {
		if target.Databases[name] == nil {
			return nil, fmt.Errorf("%s needs the database %s", f.name, name)
		}
	}
	for name := range f.stubs {
		if target.Stubs[name] == nil {
			return nil, fmt.Errorf("%s needs the stub %s", f.name, name)
		}
	}
	r := &run{Target: target, captured: map[string]capture{}, lost: map[string]string{}, statuses: map[int]bool{}}
	assertions := make([]evidence.Assertion, len(f.steps))
	for i, s := range f.steps {
		m := r.step(ctx, s)
		if errors.Is(ctx.Err(), context.Canceled) {
			return nil, ctx.Err()
		}
		if r.broken != nil {
			return nil, fmt.Errorf("%s: %s: %w", f.name, s.name, r.broken)
		}
		if assertions[i] = (evidence.Assertion{Name: s.name, Passed: m == nil}); m != nil {
			assertions[i].Expected, assertions[i].Actual = m.Path+": "+m.Expected, m.Actual
		}
	}
	// A server that refuses everything in one way is right about some refusals only by chance.
	if seen := slices.Collect(maps.Keys(r.statuses)); len(seen) == 1 && seen[0] >= http.StatusBadRequest && f.expectsOtherThan(seen[0]) {
		for i, a := range assertions {
			if a.Passed {
				assertions[i] = evidence.Assertion{Name: a.Name, Expected: "answers that depend on the request", Actual: fmt.Sprint(seen[0], " for every one")}
			}
		}
	}
	return assertions, nil
}

func (f *File) expectsOtherThan(status int) bool {
	return slices.ContainsFunc(f.steps, func(s step) bool {
		return slices.ContainsFunc(s.exchanges, func(x *exchange) bool { return len(x.status) > 0 && !slices.Contains(x.status, status) })
	})
}

func (r *run) step(ctx context.Context, s step) (m *mismatch) {
	if ctx.Err() != nil {
		return &mismatch{Path: "the step", Expected: "to be reached", Actual: "the check's time ran out before it"}
	}
	r.stalled = false
	for _, x := range s.exchanges {
		a := attempt{run: r, exchange: x, got: map[string]bool{}}
		if m == nil {
			m = a.make(ctx)
		}
		for name := range x.capture {
			if !a.got[name] {
				delete(r.captured, name)
				r.lost[name] = s.name
			}
		}
	}
	if r.stalls++; !r.stalled {
		r.stalls = 0
	}
	return m
}

// An attempt is an exchange as it happens.
type attempt struct {
	*run
	*exchange
	got map[string]bool // the values that it has captured
}

func (a *attempt) patience() time.Duration {
	if a.stalls >= maxStalls && len(a.fail) == 0 {
		return cmp.Or(a.timeout, defaultTimeout) / 5
	}
	return cmp.Or(a.timeout, defaultTimeout)
}

// within runs something that the solution can hold up. If its time runs out, it returns words for that.
func (a *attempt) within(ctx context.Context, do func(context.Context)) (late string) {
	limited, cancel := context.WithTimeout(ctx, a.patience())
	defer cancel()
	do(limited)
	// A connection with the same deadline may notice it before the context does.
	if deadline, _ := limited.Deadline(); time.Now().Before(deadline) && limited.Err() == nil {
		return ""
	}
	if a.stalled = true; ctx.Err() != nil {
		return "none before the check's time ran out"
	}
	return fmt.Sprint("none within ", a.patience())
}

func (a *attempt) filler() *filler {
	return &filler{lookup: func(name string) (capture, bool) { c, ok := a.captured[name]; return c, ok }}
}

func (a *attempt) lacks(f *filler) *mismatch {
	if f.missing == "" {
		return nil
	}
	return &mismatch{Path: "${" + f.missing + "}", Expected: "a value", Actual: fmt.Sprintf("the step %q did not capture it", a.lost[f.missing])}
}

func (a *attempt) match(e expectation, actual any) *mismatch {
	f := a.filler()
	match, err := e.compile(nil, "", f.value(e.expected))
	if f.missing != "" {
		return a.lacks(f)
	}
	if err != nil { // it was valid without the solution's values
		return &mismatch{Path: e.subject, Expected: "captured values that suit the matcher", Actual: jsonmatch.Clip(err.Error())}
	}
	return match(actual).Under(e.subject)
}

func (a *attempt) make(ctx context.Context) *mismatch {
	messages := make([]message, len(a.requests))
	for i, r := range a.requests {
		f := a.filler()
		var err error
		if messages[i], err = r.build(f, a.Host); f.missing != "" {
			return a.lacks(f)
		} else if err != nil {
			return &mismatch{Path: r.method + " " + r.path, Expected: "a link to the server", Actual: jsonmatch.Clip(err.Error())}
		}
	}
	before, m := a.arrange(ctx)
	if m == nil {
		m = a.ask(ctx, messages)
	}
	if m == nil {
		m = a.inspect(ctx, before)
	}
	return m.Under(messages[0].String() + ": ")
}

// ask sends the messages, and judges the answers and the calls that they caused.
func (a *attempt) ask(ctx context.Context, messages []message) *mismatch {
	for name, s := range a.Stubs {
		s.TakeCalls()
		s.Fail(a.fail[name])
		defer s.Fail("")
	}
	var answers []*answer
	late := a.within(ctx, func(ctx context.Context) { answers = send(ctx, a.Dial, messages) })
	tally := map[string]any{}
	for _, got := range answers {
		if got.err != nil {
			return &mismatch{Path: "answer", Expected: "a whole one", Actual: cmp.Or(late, jsonmatch.Clip(got.err.Error()))}
		}
		a.statuses[got.status] = true
		count, _ := tally[strconv.Itoa(got.status)].(float64)
		tally[strconv.Itoa(got.status)] = count + 1
	}
	// Values are kept even from an answer that is wrong otherwise, so that one defect does not fail the later steps too.
	uncaptured := a.keep(answers[0])
	if a.tally != nil {
		if a.match(*a.tally, tally) != nil {
			return &mismatch{Path: "statuses", Expected: jsonmatch.Show(object(a.tally.expected)["$exact"]), Actual: jsonmatch.Show(tally)}
		}
	}
	for _, got := range answers {
		if m := got.judge(a.exchange, a.match); m != nil {
			return m
		}
	}
	return cmp.Or(uncaptured, a.judgeCalls())
}

func (a *attempt) keep(got *answer) (first *mismatch) {
	for _, name := range slices.Sorted(maps.Keys(a.capture)) {
		place := a.capture[name]
		value, m := got.find(place)
		if m == nil && (value == nil || value == jsonmatch.Absent || len(jsonmatch.Text(value)) > maxCaptured) {
			m = &mismatch{Path: place, Expected: fmt.Sprintf("a value of at most %d KiB for ${%s}", maxCaptured>>10, name), Actual: jsonmatch.Show(value)}
		}
		if first = cmp.Or(first, m); m == nil {
			a.captured[name], a.got[name] = capture{value, got.to.url}, true
		}
	}
	return first
}

func (a *attempt) judgeCalls() *mismatch {
	for _, e := range a.calls {
		calls, lost := a.Stubs[e.subject].TakeCalls()
		if lost > 0 {
			return &mismatch{Path: "calls." + e.subject, Expected: jsonmatch.Show(e.expected), Actual: fmt.Sprint(len(calls)+lost, " calls, more than the log holds")}
		}
		values := make([]any, len(calls))
		for i, call := range calls {
			values[i] = call.Value()
		}
		e.subject = "calls." + e.subject
		if m := a.match(e, values); m != nil {
			return m
		}
	}
	return nil
}
