package gateway

import (
	"context"
	"errors"
	"io"
	"math"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/wire"
)

const agentID = "X-Claude-Code-Agent-Id"

func settling(err error) Budget {
	return budgetFunc(func(context.Context, Charge) (func(Charge) error, error) {
		return func(Charge) error { return err }, nil
	})
}

func TestASilentSubAgentIsCountedAndEachKindHasItsPrice(t *testing.T) {
	parent, child := wire.Usage{Input: 740, Output: 260}, wire.Usage{Input: 6, Output: 94, CacheWrite: 900, CacheRead: 3000}
	var p purse
	r := newRig(t, Config{Budget: &p, Prices: map[string]experiment.Price{"m": {Input: 1, Output: 5, CacheWrite: 1.25, CacheRead: 0.1}}}, inTurn(replying(&parent), replying(&child)))
	r.want(200, messages, streamQuestion)
	r.want(200, chat, question, agentID, "child")
	s := r.wantEnd("", "", 2)
	const want = (746 + 354*5 + 900*1.25 + 3000*0.1) / 1e6
	if s.Usage.Total() != 5000 || *s.Usage != parent.Plus(child) || math.Abs(p.spent-want) > 1e-12 {
		t.Errorf("usage %v, and the budget paid %v", s.Usage, p.spent)
	}
	if r.exchanges[1].Thread != "child" || p.settled[0].Estimated {
		t.Errorf("thread %q, settled %+v", r.exchanges[1].Thread, p.settled)
	}
}

func TestWhatWasNotReportedIsUnknown(t *testing.T) {
	var p purse
	r := newRig(t, Config{Budget: &p, Prices: map[string]experiment.Price{"m": {Input: 1}}}, inTurn(fine, replying(nil)))
	r.want(200, chat, question)
	r.want(200, chat, question)
	if s := r.wantEnd("", "", 2); s.Usage != nil || !p.settled[1].Estimated || p.settled[1].Tokens == 0 {
		t.Errorf("with a turn that lacks usage: %+v, settled %+v", s, p.settled)
	}

	p = purse{}
	r = newRig(t, Config{Budget: &p}, fine)
	r.want(200, chat, question)
	if s := r.wantEnd("", "", 1); s.Usage == nil || p.settled[0].USD != nil {
		t.Errorf("without a price: %+v, settled %+v", s, p.settled)
	}
}

func TestCountingTokensIsFreeAndItsFailureIsNobodys(t *testing.T) {
	var p purse
	r := newRig(t, Config{Budget: &p, Limits: Limits{Turns: 1}}, inTurn(fine, failing(200, `{"input_tokens":7}`), failing(404, "no such path")))
	r.want(200, messages, question)
	if a := r.want(200, messages+"/count_tokens", question); a.body != `{"input_tokens":7}` {
		t.Errorf("the agent got %q", a.body)
	}
	r.want(404, messages+"/count_tokens", question)
	if r.wantEnd("", "", 1); p.reserved != 1 || r.exchanges[1].Failure != "" {
		t.Errorf("%d reservations, and the count's failure is %q", p.reserved, r.exchanges[1].Failure)
	}
}

func TestALimitStopsOnlyAnAgentThatAsksForMore(t *testing.T) {
	for _, tc := range []struct {
		name, reason string
		limits       Limits
		upstream     http.HandlerFunc
	}{
		{"turns", evidence.ReasonTurnLimit, Limits{Turns: 2}, fine},
		{"tokens", evidence.ReasonTokenLimit, Limits{Tokens: 1500}, fine},
		{"estimated tokens", evidence.ReasonTokenLimit, Limits{Tokens: 30}, replying(nil)},
	} {
		t.Run(tc.name, func(t *testing.T) {
			r := newRig(t, Config{Limits: tc.limits}, tc.upstream)
			r.want(200, messages, question)
			r.want(200, messages, question)
			if r.isStopped() {
				t.Error("stopped an agent that may have finished")
			}
			r.want(402, messages, question)
			r.awaitStop()
			r.wantEnd(Limit, tc.reason, 2)
		})
	}
}

func TestParallelRequestsGetNoMoreThanSerialOnes(t *testing.T) {
	for reason, limits := range map[string]Limits{evidence.ReasonTurnLimit: {Turns: 3}, evidence.ReasonTokenLimit: {Tokens: 2500}} {
		t.Run(reason, func(t *testing.T) {
			recorded := 0 // unguarded, so that the race detector sees calls that overlap
			r := newRig(t, Config{Limits: limits, OnExchange: func(*wire.Exchange) error { recorded++; return nil }}, fine)
			var all sync.WaitGroup
			for range 20 {
				all.Go(func() { r.post(messages, strings.Replace(question, "100", "1000", 1)) })
			}
			all.Wait()
			if r.wantEnd(Limit, reason, 3); r.hits.Load() != 3 || recorded != 20 {
				t.Errorf("%d reached the provider, and %d were recorded", r.hits.Load(), recorded)
			}
		})
	}
}

func TestHangingUpIsNoFaultAndNoWayRoundTheLimits(t *testing.T) {
	var p purse
	r := newRig(t, Config{Budget: &p, Limits: Limits{Turns: 1}}, starting(hanging))
	r.open().Close()
	r.awaitExchanges(1)
	r.want(402, messages, question)
	r.wantEnd(Limit, evidence.ReasonTurnLimit, 0)
	if c := p.settled[0]; !c.Estimated || c.Tokens <= usual.Input {
		t.Errorf("settled %+v, want an estimate above the opening count", c)
	}
}

func TestClosingInTheMiddleOfAReplySettlesIt(t *testing.T) {
	var p purse
	r := newRig(t, Config{Budget: &p}, starting(hanging))
	body := r.open()
	defer body.Close()
	r.wantEnd("", "", 0)
	if len(p.settled) != 1 || !p.settled[0].Estimated || len(r.exchanges) != 1 {
		t.Errorf("settled %+v, and recorded %d exchanges", p.settled, len(r.exchanges))
	}
	if _, err := io.ReadAll(body); err == nil {
		t.Error("half a reply looks whole to the agent")
	}
}

func TestAnAgentMayHangUpOnceItHasTheWholeReply(t *testing.T) {
	r := newRig(t, Config{}, func(w http.ResponseWriter, req *http.Request) {
		fine(w, req)
		hanging(w, req)
	})
	body := r.open()
	for got, buf := "", make([]byte, 1024); !strings.HasSuffix(got, "\"message_stop\"}\n\n"); {
		n, err := body.Read(buf)
		if got += string(buf[:n]); err != nil {
			t.Fatal(err)
		}
	}
	body.Close()
	if s := r.wantEnd("", "", 1); *s.Usage != usual {
		t.Errorf("usage is %v", s.Usage)
	}
}

func TestMalformedRepliesCannotOverrunADollarCap(t *testing.T) {
	// A call that uses its 100 tokens of output costs a dollar.
	p := purse{cap: 2.5}
	r := newRig(t, Config{Budget: &p, Prices: map[string]experiment.Price{"m": {Output: 10_000}}}, failing(200, "{ not json"))
	for range 6 {
		r.post(messages, question)
	}
	if s := r.wantEnd(OutOfBudget, evidence.ReasonBudget, 0); r.hits.Load() != 3 || !errors.Is(s.Stop.Err, ErrBudget) {
		t.Errorf("%d calls were made, and the error is %v", r.hits.Load(), s.Stop.Err)
	}
}

func TestABudgetThatCannotPriceAModelStopsTheRun(t *testing.T) {
	r := newRig(t, Config{Budget: budgetFunc(func(_ context.Context, c Charge) (func(Charge) error, error) {
		if c.USD != nil || c.Tokens <= 100 {
			t.Errorf("asked to reserve %+v", c)
		}
		return nil, errors.New("no price")
	})}, fine)
	r.want(402, messages, question)
	if err := r.wantEnd(Fatal, evidence.ReasonAborted, 0).Stop.Err; r.hits.Load() != 0 || !strings.Contains(err.Error(), `"m"`) {
		t.Errorf("%d calls were made, and the error is %v", r.hits.Load(), err)
	}
}

func TestTheClockStandsWhileTheBudgetBlocks(t *testing.T) {
	asked := make(chan struct{})
	r := newRig(t, Config{Budget: budgetFunc(func(ctx context.Context, _ Charge) (func(Charge) error, error) {
		close(asked)
		<-ctx.Done()
		return nil, ctx.Err()
	})}, fine)
	go r.post(messages, question)
	<-asked
	before := r.Elapsed()
	time.Sleep(20 * time.Millisecond)
	if after := r.Elapsed(); after != before {
		t.Errorf("the clock went from %v to %v", before, after)
	}
	if s := r.wantEnd(Fault, evidence.ReasonProvider, 0); s.Waited < 20*time.Millisecond {
		t.Errorf("waited %v", s.Waited)
	}
}

func TestTheTimeLimitLeavesOutPausesAndFaults(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMeter(Limits{Time: time.Minute})
		m.clock.start()
		start := time.Now()
		time.Sleep(10 * time.Second)
		first := m.clock.pause()
		time.Sleep(time.Hour)
		second := m.clock.pause()
		first()
		time.Sleep(time.Hour)
		second()
		mark := m.clock.elapsed()
		time.Sleep(30 * time.Second)
		m.clock.rewind(mark)
		m.clock.rewind(mark + time.Second)

		<-m.running.Done()
		const off = 2*time.Hour + 30*time.Second
		if s := m.summary(); time.Since(start) != off+time.Minute || s.Waited != off || s.Stop.Reason != evidence.ReasonTimeout {
			t.Errorf("stopped after %v with %+v", time.Since(start), s)
		}
	})
}

func TestWhoIsToBlameForATimeLimit(t *testing.T) {
	for name, tc := range map[string]struct {
		silentFrom time.Duration
		broken     bool
		want       StopKind
	}{
		"a slow reply":      {silentFrom: 31 * time.Second, want: Limit},
		"a silent provider": {silentFrom: 29 * time.Second, want: Fault},
		"an unhealed fault": {silentFrom: 59 * time.Second, broken: true, want: Fault},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				m := newMeter(Limits{Time: time.Minute})
				m.clock.start()
				var f flight
				if tc.broken {
					m.land(&f, &wire.Exchange{}, result{failure: fault("cut"), failedAt: time.Now()})
				}
				m.admit(t.Context(), &f, &wire.Exchange{})
				time.Sleep(tc.silentFrom)
				m.await(&f, true)
				<-m.running.Done()
				if got := m.summary().Stop; got.Kind != tc.want {
					t.Errorf("stopped as %+v", got)
				}
			})
		})
	}
}

func TestAReplyThatTheTimeLimitCutsIsATimeout(t *testing.T) {
	r := newRig(t, Config{Limits: Limits{Time: time.Hour}}, starting(hanging))
	defer r.open().Close()
	r.meter.expire()
	r.awaitStop()
	r.wantEnd(Limit, evidence.ReasonTimeout, 0)
}
