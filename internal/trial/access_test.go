package trial

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/testkit"
)

func TestTheModelIsFoundAsUsersExpect(t *testing.T) {
	for _, c := range []struct{ agent, model, auth, env, want string }{
		{"builtin", "claude-x", "", "ANTHROPIC_API_KEY a OPENAI_API_KEY o", "anthropic [https://api.anthropic.com] a"},
		{"builtin", "gpt-x", "", "ANTHROPIC_API_KEY a OPENAI_API_KEY o", "openai [https://api.openai.com] o"},
		{"builtin", "small", "", "OPENAI_API_KEY o OPENAI_BASE_URL http://u:p@localhost:1/v1", "openai [http://localhost:1] o"},
		{"builtin", "small", "", "ANTHROPIC_API_KEY a OPENAI_API_KEY o", "several providers"},
		{"builtin", "small", "", "", "neither ANTHROPIC_API_KEY nor OPENAI_API_KEY"},
		{"builtin", "gpt-x", "", "ANTHROPIC_API_KEY a", "OPENAI_API_KEY is not set"},
		{"claude-code", "opus", "", "ANTHROPIC_AUTH_TOKEN b", " b bearer"},
		{"claude-code", "opus", "", "CLAUDE_CODE_OAUTH_TOKEN s", " s subscription"},
		{"claude-code", "opus", "", "ANTHROPIC_API_KEY a CLAUDE_CODE_OAUTH_TOKEN s", "both an API key and"},
		{"claude-code", "opus", "key", "ANTHROPIC_API_KEY a CLAUDE_CODE_OAUTH_TOKEN s", "] a"},
		{"claude-code", "opus", "key", "CLAUDE_CODE_OAUTH_TOKEN s", "ANTHROPIC_API_KEY is not set"},
		{"claude-code", "opus", "subscription", "ANTHROPIC_API_KEY a", "CLAUDE_CODE_OAUTH_TOKEN is not set"},
		{"claude-code", "opus", "", "ANTHROPIC_API_KEY a ANTHROPIC_BASE_URL localhost:1", "ANTHROPIC_BASE_URL is not an http"},
		{"command", "", "", "", " [] "},
		{"command", "", "", "GEMINI_API_KEY g", " [https://generativelanguage.googleapis.com] "},
	} {
		setting := evidence.Setting{Agent: experiment.Agent{Name: c.agent}, Model: experiment.Template(c.model), Auth: c.auth}
		a, err := FindAccess(setting, testkit.Getenv(strings.Fields(c.env)...))
		got := fmt.Sprint(err)
		if err == nil {
			r := a.Routes[0]
			got = fmt.Sprint(a.Protocol, " ", a.Origins(), " ", r.Key, map[bool]string{true: " bearer"}[r.Bearer], map[bool]string{true: " subscription"}[r.Subscription])
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%+v gives %s", c, got)
		}
	}
}
