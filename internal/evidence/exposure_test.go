package evidence

import "testing"

func TestAnotherModelIsToldFromAReleaseOfTheSame(t *testing.T) {
	for model, want := range map[string]string{
		"claude-haiku-4-5 -> claude-haiku-4-5-20251001": "",
		"openai/gpt-5.5 -> gpt-5.5-2026-04-23":          "",
		"gemini-pro-latest -> models/gemini-pro-002":    "",
		"gpt-5.5 -> gpt-5.5-mini":                       "gpt-5.5-mini",
		"claude-opus-4-5 -> claude-opus-4-1":            "claude-opus-4-1",
	} {
		if _, got := (&Exposure{models: []string{model}}).swapped(); got != want {
			t.Errorf("%s: got %q", model, got)
		}
	}
}
