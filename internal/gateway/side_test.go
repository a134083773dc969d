package gateway

import (
	"net/http"
	"testing"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/wire"
)

func byHeaders(h http.Header, _ *wire.Request) (string, bool) {
	return h.Get("Thread"), h.Get("Side") != ""
}

func TestASideCallIsPaidForAndIsNoTurn(t *testing.T) {
	budget := &purse{}
	r := newRig(t, Config{Classify: byHeaders, Limits: Limits{Turns: 1}, Budget: budget}, fine)
	r.want(200, messages, question, "Side", "1")
	r.want(200, messages, question, "Thread", "child")
	r.want(200, messages, question, "Side", "1") // after the last turn
	r.want(200, messages+"/count_tokens", question, "Side", "1")
	r.awaitExchanges(4)
	if s := r.wantEnd("", "", 1); s.Usage.Total() != 3*usual.Total() || len(budget.settled) != 3 {
		t.Errorf("used %v, and settled %v", s.Usage, budget.settled)
	}
	for _, x := range r.exchanges {
		if x.Side != (x.Seq%2 == 1) || (x.Turn == 1) != (x.Seq == 2) || (x.Thread == "child") != (x.Seq == 2) || x.Answered() != (x.Seq < 4) {
			t.Errorf("exchange %d is turn %d of %q, side %t, answered %t", x.Seq, x.Turn, x.Thread, x.Side, x.Answered())
		}
	}
}

func TestSideCallsAreBoundByTokensAndInNumber(t *testing.T) {
	for reason, tc := range map[string]struct {
		limits         Limits
		answers, turns int
	}{
		evidence.ReasonTokenLimit: {Limits{Tokens: 2500}, 3, 0},
		evidence.ReasonTurnLimit:  {Limits{Turns: 2}, sidesAtFirst + 2*(1+sidesPerTurn), 2},
	} {
		r := newRig(t, Config{Classify: byHeaders, Limits: tc.limits}, fine)
		for n := range tc.answers {
			r.want(200, messages, question, "Side", "1")
			r.awaitExchanges(n + 1)
		}
		r.want(402, messages, question, "Side", "1")
		r.wantEnd(Limit, reason, tc.turns)
	}
}

func TestAFailedSideCallMattersOnlyIfNoRequestCanWork(t *testing.T) {
	for status, want := range map[int]Stop{
		400: {}, 413: {}, 500: {},
		401: {Kind: Fatal, Reason: evidence.ReasonProvider}, 402: {Kind: Quota, Reason: evidence.ReasonQuota},
	} {
		r := newRig(t, Config{Classify: byHeaders}, failing(status, saying("no")))
		r.want(status, messages, question, "Side", "1")
		if r.wantEnd(want.Kind, want.Reason, 0); r.exchanges[0].Answered() {
			t.Errorf("%d was an answer", status)
		}
	}
}

func TestASideCallHealsNothing(t *testing.T) {
	r := newRig(t, Config{Classify: byHeaders}, inTurn(failing(400, saying("no")), fine))
	r.want(400, messages, question)
	r.want(200, messages, question, "Side", "1")
	r.wantEnd(Fault, evidence.ReasonProvider, 0)
}

func TestACompactionIsATurnWhateverTheAgentCallsIt(t *testing.T) {
	r := newRig(t, Config{Classify: byHeaders}, fine)
	r.want(200, responses+"/compact", `{"model":"m","input":[]}`, "Side", "1")
	if s := r.wantEnd("", "", 1); *s.Usage != usual {
		t.Errorf("used %v", s.Usage)
	}
}
