package gateway

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/pause"
	"github.com/ablate/ablate/internal/wire"
)

func TestPassingTroubleIsHiddenFromTheAgentAndItsClock(t *testing.T) {
	const wait = 50 * time.Millisecond
	var p purse
	r := newRig(t, Config{Budget: &p}, inTurn(failing(429, "", "Retry-After-Ms", "50"), failing(529, ""), failing(503, "<html>"), cutting, fine))
	start := time.Now()
	r.want(200, messages, streamQuestion)
	s := r.wantEnd("", "", 1)
	if len(r.exchanges) != 1 || r.exchanges[0].Waited < wait.Seconds() || s.Waited < wait || time.Since(start) < wait || *s.Usage != usual {
		t.Errorf("%d exchanges, the first waiting %vs; summary %+v", len(r.exchanges), r.exchanges[0].Waited, s)
	}
	if len(p.settled) != 5 || p.reserved != 5 {
		t.Fatalf("%d reservations, settled as %+v", p.reserved, p.settled)
	}
	for _, c := range p.settled[:3] {
		if c.Tokens != 0 || c.USD == nil || *c.USD != 0 || c.Estimated {
			t.Errorf("a refused request was settled as %+v", c)
		}
	}
}

func TestLastingTroubleIsAFault(t *testing.T) {
	for name, tc := range map[string]struct {
		upstream http.HandlerFunc
		hits     int64
	}{
		"rate limit":          {failing(429, saying("slow down"), "Retry-After", "0"), attemptsWhenLimited},
		"limit by the minute": {failing(429, saying("You exceeded your current quota. Please retry in 2s"), "Retry-After", "0"), attemptsWhenLimited},
		"high demand":         {google(503, "UNAVAILABLE", "This model is currently experiencing high demand.", `{"retryDelay":"0s"}`), attemptsWhenLimited},
		"server error":        {failing(500, ""), attemptsWhenBroken},
		"dropped connection":  {cutting, attemptsWhenBroken},
		"refused connection":  {nil, 0},
	} {
		t.Run(name, func(t *testing.T) {
			var p purse
			r := newRig(t, Config{Budget: &p}, tc.upstream)
			if tc.upstream == nil {
				r.upstream.Close()
			}
			r.post(messages, question)
			r.awaitStop()
			if r.wantEnd(Fault, evidence.ReasonProvider, 0); r.hits.Load() != tc.hits || len(p.settled) != p.reserved {
				t.Errorf("%d attempts arrived; %d of %d reservations were settled", r.hits.Load(), len(p.settled), p.reserved)
			}
			if tc.hits == 0 && p.settled[0].Tokens != 0 {
				t.Errorf("a request that was never sent cost %+v", p.settled[0])
			}
		})
	}
}

func TestAnExhaustedQuotaStopsAtOnce(t *testing.T) {
	reset := time.Now().Add(3 * time.Hour)
	for name, tc := range map[string]struct {
		upstream http.HandlerFunc
		renewal  time.Time
	}{
		"402":                {upstream: failing(402, "")},
		"insufficient_quota": {upstream: failing(429, `{"error":{"code":"insufficient_quota","message":"x"}}`)},
		"credit":             {upstream: failing(400, saying("Your credit balance is too low"))},
		"usage limit":        {upstream: failing(400, saying("You have reached your specified API usage limits"))},
		"inside a stream":    {upstream: failing(200, "data: "+saying("Insufficient credits")+"\n\n")},
		"long wait":          {failing(429, "", "Retry-After", "10800"), reset},
		"long wait by date":  {failing(429, "", "Retry-After", reset.UTC().Format(http.TimeFormat)), reset},
		"subscription": {
			failing(429, "", "Anthropic-Ratelimit-Unified-Status", "rejected", "Anthropic-Ratelimit-Unified-Reset", "2000000000"),
			time.Unix(2_000_000_000, 0),
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, Config{}, tc.upstream)
			r.post(messages, streamQuestion)
			r.awaitStop()
			r.want(402, messages, question)
			if at := r.wantEnd(Quota, evidence.ReasonQuota, 0).Stop.RetryAt; r.hits.Load() != 1 || at.Sub(tc.renewal).Abs() > time.Minute {
				t.Errorf("%d requests arrived; renewal at %v", r.hits.Load(), at)
			}
		})
	}
}

func TestWhatOnlyTheUserCanMendIsFatal(t *testing.T) {
	for name, upstream := range map[string]http.HandlerFunc{
		"bad key":          failing(401, ""),
		"no permission":    failing(403, ""),
		"unknown model":    failing(404, saying("model: m")),
		"unknown, by code": failing(400, `{"error":{"code":"model_not_found"}}`),
		"redirect":         failing(307, "", "Location", "/elsewhere"),
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, Config{}, upstream)
			r.post(messages, question)
			r.awaitStop()
			if err := r.wantEnd(Fatal, evidence.ReasonProvider, 0).Stop.Err; r.hits.Load() != 1 || len(hint.Of(err)) != 1 {
				t.Errorf("%d requests arrived; the error %q has hints %q", r.hits.Load(), err, hint.Of(err))
			}
		})
	}
}

func TestAFaultThatReachesTheAgentIsNoTurnAndHeals(t *testing.T) {
	then := func(text string) http.HandlerFunc {
		return starting(func(w http.ResponseWriter, _ *http.Request) { emit(w, []byte(text)) })
	}
	for name, upstream := range map[string]http.HandlerFunc{
		"cut":         starting(cutting),
		"ends early":  then(""),
		"error event": then("event: error\ndata: " + saying("oops") + "\n\n"),
		"garbled":     then("data: {]\n\n"),
		"web page":    failing(200, "<html>"),
		"empty":       failing(200, ""),
		"400":         failing(400, saying("unknown beta")),
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, Config{}, upstream)
			r.post(messages, streamQuestion)
			r.wantEnd(Fault, evidence.ReasonProvider, 0)

			r = newRig(t, Config{Limits: Limits{Turns: 1, Tokens: 10}}, inTurn(upstream, fine))
			r.post(messages, streamQuestion)
			r.awaitExchanges(1)
			r.want(200, messages, streamQuestion)
			s := r.wantEnd("", "", 1)
			if x := r.exchanges[0]; *s.Usage != usual || x.Turn != 0 || x.Failure == "" || x.Waited == 0 {
				t.Errorf("usage is %v, and the fault was recorded as %+v", s.Usage, x)
			}
		})
	}
}

func TestACutStreamLooksCutAndTheRunPaysForIt(t *testing.T) {
	for _, route := range []Route{{URL: "UPSTREAM"}, {Handler: starting(cutting)}} {
		var p purse
		route.Protocol = wire.Anthropic
		r := newRig(t, Config{Budget: &p, Routes: []Route{route}}, starting(cutting))
		a := r.post(messages, streamQuestion)
		r.wantEnd(Fault, evidence.ReasonProvider, 0)
		if c := p.settled[0]; a.err == nil || !c.Estimated || c.Tokens <= usual.Input {
			t.Errorf("the agent's error is %v, and the charge %+v", a.err, c)
		}
	}
}

func TestOnlyItsOwnRetryHealsAFault(t *testing.T) {
	t.Run("not another thread", func(t *testing.T) {
		r := newRig(t, Config{}, inTurn(starting(cutting), fine))
		r.post(messages, streamQuestion, agentID, "child")
		r.want(200, messages, question)
		r.wantEnd(Fault, evidence.ReasonProvider, 1)
	})
	t.Run("not a request from before it", func(t *testing.T) {
		release := make(chan struct{})
		r := newRig(t, Config{}, inTurn(starting(func(http.ResponseWriter, *http.Request) { <-release }), fine))
		body := r.open()
		defer body.Close()
		r.want(200, messages, question)
		close(release)
		_, _ = io.Copy(io.Discard, body)
		r.wantEnd(Fault, evidence.ReasonProvider, 1)
	})
	t.Run("not going on from the part that arrived", func(t *testing.T) {
		r := newRig(t, Config{}, inTurn(starting(cutting), fine))
		r.post(messages, streamQuestion)
		r.want(402, messages, `{"messages":[{"role":"user","content":"hi"},{"role":"assistant","content":"the ans"},{"role":"user","content":"go on"}]}`)
		r.wantEnd(Fault, evidence.ReasonProvider, 0)
	})
}

func TestRepeatedFaultsEndTheTrial(t *testing.T) {
	r := newRig(t, Config{}, starting(cutting))
	for range 3 * maxFailuresInARow {
		r.post(messages, streamQuestion)
	}
	if r.wantEnd(Fault, evidence.ReasonProvider, 0); r.hits.Load() != maxFailuresInARow {
		t.Errorf("%d requests arrived", r.hits.Load())
	}
}

func TestSilenceIsTheProvidersFault(t *testing.T) {
	for name, upstream := range map[string]http.HandlerFunc{"at the start": hanging, "midway": starting(hanging)} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, Config{}, upstream, func(s *surroundings) { s.silence = 50 * time.Millisecond })
			r.post(messages, streamQuestion)
			if s := r.wantEnd(Fault, evidence.ReasonProvider, 0); !strings.Contains(s.Stop.Err.Error(), "silent") || s.Waited < 50*time.Millisecond {
				t.Errorf("%v, with %v given back", s.Stop.Err, s.Waited)
			}
		})
	}
	for beat, kind := range map[string]StopKind{
		"event: ping\ndata: {\"type\":\"ping\"}\n\n": Fault, ": still here\n\n": Fault,
		`data: {"type":"content_block_delta","delta":{"thinking":"on"}}` + "\n\n": Limit,
	} {
		t.Run("at the time limit", func(t *testing.T) {
			t.Parallel()
			r := newRig(t, Config{Limits: Limits{Time: time.Second}}, starting(func(w http.ResponseWriter, req *http.Request) {
				for pause.For(req.Context(), 10*time.Millisecond) {
					emit(w, []byte(beat))
				}
			}))
			ctx, end := context.WithCancel(t.Context())
			defer context.AfterFunc(r.meter.running, end)()
			r.do(r.request(ctx, messages, streamQuestion))
			if stop := r.Close().Stop; stop == nil || stop.Kind != kind {
				t.Errorf("a stream of %q ends in %+v", beat, stop)
			}
		})
	}
	t.Run("when the agent gives up first", func(t *testing.T) {
		ctx, giveUp := context.WithCancel(t.Context())
		r := newRig(t, Config{}, func(w http.ResponseWriter, req *http.Request) {
			time.Sleep(time.Millisecond)
			giveUp()
			hanging(w, req)
		}, func(s *surroundings) { s.patience = time.Millisecond })
		r.do(r.request(ctx, messages, question))
		r.wantEnd(Fault, evidence.ReasonProvider, 0)
	})
}

func TestAnEndlessReplyIsCutOff(t *testing.T) {
	r := newRig(t, Config{}, starting(func(w http.ResponseWriter, req *http.Request) {
		for line := bytes.Repeat([]byte("x"), 1<<20); req.Context().Err() == nil; {
			_, _ = w.Write(line)
		}
	}), func(s *surroundings) { s.maxResponse = maxCapture + 1<<20 })
	body := r.open()
	defer body.Close()
	_, _ = io.Copy(io.Discard, body)
	if r.wantEnd(Fault, evidence.ReasonProvider, 0); !r.exchanges[0].Cut || len(r.exchanges[0].Response) != maxCapture {
		t.Errorf("kept %d bytes, cut: %v", len(r.exchanges[0].Response), r.exchanges[0].Cut)
	}
}

func TestAContextOverflowIsTheAgentsUnlessItRecovers(t *testing.T) {
	overflow := failing(400, saying("prompt is too long: 250000 tokens > 200000 maximum"))
	r := newRig(t, Config{}, overflow)
	r.want(400, messages, question)
	if r.isStopped() {
		t.Error("the agent got no chance to recover")
	}
	r.wantEnd(Limit, evidence.ReasonContextOverflow, 0)

	for _, thread := range []string{"", "child"} {
		r = newRig(t, Config{}, inTurn(overflow, fine))
		r.want(400, messages, question, agentID, thread)
		r.want(200, messages, question)
		r.wantEnd("", "", 1)
	}
}

func TestOneTrialsRateLimitHoldsBackTheOthers(t *testing.T) {
	throttle := NewThrottle()
	first := newRig(t, Config{Throttle: throttle}, inTurn(failing(429, "", "Retry-After", "120"), fine))
	go first.post(messages, question)
	eventually(t, func() bool { return time.Until(throttle.Until()) > time.Minute })

	second := newRig(t, Config{Throttle: throttle, Routes: []Route{{Protocol: wire.Anthropic, URL: first.upstream.URL}}}, nil)
	go second.post(messages, question)
	eventually(t, func() bool { return second.meter.clock.waited() > 10*time.Millisecond })
	newRig(t, Config{Throttle: throttle}, fine).want(200, messages, question)

	// An agent that tires of the wait has not failed.
	if second.wantEnd(Fault, evidence.ReasonProvider, 0); first.hits.Load() != 1 {
		t.Errorf("%d requests arrived", first.hits.Load())
	}
}

// Each trial ends with all its turns, counted once each, or as the provider's fault.
func TestAStormFailsNoTrialAndCountsNothingTwice(t *testing.T) {
	const trials, turns = 12, 4
	limited, overloaded := failing(429, "", "Retry-After-Ms", "1"), failing(529, "")
	weather := []http.HandlerFunc{fine, fine, fine, limited, limited, overloaded, overloaded, cutting, starting(cutting), failing(200, "data: {]\n\n")}
	var random [trials]*rand.Rand // one each, so that the order of arrival decides nothing
	shared, throttle := newRig(t, Config{}, func(w http.ResponseWriter, req *http.Request) {
		if i, _ := strconv.Atoi(req.Header.Get("Trial")); i == 0 {
			limited(w, req)
		} else {
			weather[random[i].IntN(len(weather))](w, req)
		}
	}), NewThrottle()
	var all sync.WaitGroup
	var whole atomic.Int64
	for i := range trials {
		random[i] = rand.New(rand.NewPCG(12, uint64(i)))
		r := newRig(t, Config{Throttle: throttle, Limits: Limits{Turns: turns}, Routes: []Route{{Protocol: wire.Anthropic, URL: shared.upstream.URL}}}, nil,
			func(s *surroundings) { s.backoff = 10 * time.Microsecond })
		all.Go(func() {
			heard := 0
			for heard < turns && !r.isStopped() {
				if a := r.post(messages, streamQuestion, "Trial", strconv.Itoa(i)); strings.Contains(a.body, "message_stop") {
					heard++
				}
			}
			switch s := r.Close(); {
			case s.Turns != heard || heard > 0 && s.Usage.Total() != int64(heard)*usual.Total():
				t.Errorf("trial %d heard %d replies, and is summed up as %+v", i, heard, s)
			case s.Stop == nil && heard == turns:
				whole.Add(1)
			case s.Stop == nil || s.Stop.Kind != Fault:
				t.Errorf("trial %d was stopped by %+v", i, s.Stop)
			}
		})
	}
	if all.Wait(); whole.Load() < trials/2 || whole.Load() == trials {
		t.Errorf("%d trials came through", whole.Load())
	}
}

func TestAfterARateLimitRequestsGoOneByOneUntilItEases(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		throttle := NewThrottle()
		throttle.slow("a", 8*time.Second)
		throttle.slow("a", time.Second)
		if wait := throttle.take("a"); wait != 8*time.Second {
			t.Errorf("the wait is %v", wait)
		}
		time.Sleep(8 * time.Second)
		if first, second := throttle.take("a"), throttle.take("a"); first != 0 || second != time.Second || !throttle.Until().IsZero() {
			t.Errorf("the waits are %v and %v, until %v", first, second, throttle.Until())
		}
		for range 20 {
			throttle.ease("a")
		}
		time.Sleep(time.Second)
		if wait := throttle.take("a") + throttle.take("a"); wait != 0 {
			t.Errorf("still waiting %v", wait)
		}
	})
}

func TestAStreamWithNoFinishIsAFaultThoughTheAgentLeavesAtItsLastEvent(t *testing.T) {
	r := newRig(t, Config{}, inTurn(fine, func(w http.ResponseWriter, request *http.Request) {
		emit(w, wire.Event("", []byte(`{"choices":[{"delta":{"content":"The ans"}}]}`)), wire.Event("", []byte("[DONE]")))
		<-request.Context().Done()
	}))
	r.post(chat, streamQuestion)
	response, err := r.client.Do(r.request(t.Context(), chat, streamQuestion))
	if err != nil {
		t.Fatal(err)
	}
	for lines := bufio.NewScanner(response.Body); lines.Scan(); {
		if strings.Contains(lines.Text(), "[DONE]") {
			break
		}
	}
	response.Body.Close()
	r.awaitExchanges(2)
	if r.Close().Stop == nil {
		t.Error("the trial would be graded on half a reply")
	}
}
