package audit

import (
	"errors"
	"testing"

	"github.com/ablate/ablate/internal/audit/probe"
)

func TestAKnownAgentMayNotLoseItsEvidence(t *testing.T) {
	refused := &probe.Result{Refused: map[string]error{"subagent": errors.New("no")}}
	for _, c := range []struct {
		agent, absent string
		want          Status
	}{
		{"claude-code", "ADAPTER_TOOLS", Fail},
		{"claude-code", "ADAPTER_SUBAGENT", Fail},
		{"claude-code", "ADAPTER_IDENTITY", Fail},
		{"codex", "ADAPTER_HOOKS", Pass},
		{"builtin", "ADAPTER_SUBAGENT", Pass},
		{"command", "ADAPTER_TOOLS", Pass},
	} {
		r := newReport("conformance", c.agent, nil)
		r.add(c.absent, Absent, "It was not seen")
		if r.holdTo(c.agent, refused); r.conclude(Pass, Fail).Status != c.want {
			t.Errorf("%s without %s is %s", c.agent, c.absent, r.Status)
		}
	}
}
