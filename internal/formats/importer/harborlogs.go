package importer

import (
	"bytes"
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/hint"
)

// A reward with no exception does not show that the agent had its fair go. Its own output may show that it did not.

func pattern(text string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(text) })
}

var (
	unloadedSkill = pattern(`^\S+ +ERROR codex\S* [Ff]ailed to load skill (.+?)/SKILL\.md: (.*)`)
	overflow      = pattern(`(?i)context[ _](window|length)|prompt is too long|token count exceeds|output token maximum`)
	// The stock verifier installs its runner from the network, and writes 0 if that fails.
	missingRunner = pattern(`(?m)test\.sh: line \d+: (uvx?|pytest): command not found`)
)

// agentLogs names the files in which Harbor keeps what an agent printed.
func agentLogs(dir *input) []string {
	names, _ := fs.Glob(os.DirFS(dir.path), "*.txt") // the pattern is valid
	return names
}

// readAgentLogs returns what speaks against a trial's reward, and gives the trial its events. The folder may be nil.
// Only what the agent's program says counts, and nothing that its model wrote or its tools printed.
func readAgentLogs(dir *input, t *Trial) evidence.Ending {
	if dir == nil {
		return evidence.Ending{}
	}
	var failure, why string
	var unloaded []string
	problem := func(what, detail string) {
		if !slices.Contains(unloaded, what) {
			unloaded, why = append(unloaded, what), cmp.Or(why, detail)
			t.Events = append(t.Events, evidence.Event{Type: evidence.EventProblem, Detail: what + ": " + detail})
		}
	}
	for _, name := range agentLogs(dir) {
		file := dir.child(name)
		if file == nil || file.dir {
			continue
		}
		data, err := file.whole()
		if err != nil {
			t.warn("a log of the agent's was not searched for faults (" + err.Error() + ")")
		}
		for line := range bytes.Lines(data) {
			if line[0] != '{' {
				if skill := unloadedSkill().FindSubmatch(bytes.TrimSpace(line[:min(len(line), 1000)])); skill != nil {
					problem("skill "+path.Base(string(skill[1])), string(skill[2]))
				}
				continue
			}
			switch e := gjson.ParseBytes(line); e.Get("type").Str {
			case "turn.completed", "step_finish": // Codex and OpenCode got past any earlier one
				failure = ""
			case "turn.failed":
				failure = cmp.Or(e.Get("error.message").Str, "its turn failed")
			case "error":
				if e.Get("error.name").Str == "APIError" || e.Get("error.name").Str == "ProviderAuthError" {
					failure = cmp.Or(e.Get("error.data.message").Str, "the provider gave an error")
				}
			case "result": // Claude Code calls a provider's fault a success that is an error
				switch failure = ""; {
				case e.Get("is_error").Bool() && e.Get("subtype").Str == "success":
					failure = cmp.Or(e.Get("result").Str, "the provider gave an error")
				case e.Get("subtype").Str == "error_max_turns" || e.Get("error.type").Str == "FatalTurnLimitedError":
					t.Reason = evidence.ReasonTurnLimit
				case e.Get("status").Str == "error" && bytes.Contains(line, []byte("API Error")):
					failure = e.Get("error.message").Str
				}
			case "system":
				for _, server := range e.Get(`mcp_servers.#(status=="failed")#.name`).Array() {
					problem("server "+server.Str, "it did not start")
				}
				for _, plugin := range e.Get("plugin_errors").Array() {
					problem("plugin "+plugin.Get("plugin").Str, cmp.Or(plugin.Get("message").Str, plugin.String()))
				}
			}
		}
	}
	if unloaded != nil {
		t.warn(fmt.Sprintf("the agent logged that parts of its set-up were there and failed to load (such as %s: %.200s)", unloaded[0], why))
	}
	switch {
	case overflow().MatchString(failure):
		t.Reason = evidence.ReasonContextOverflow
	case failure != "":
		return evidence.Ending{Status: evidence.Error, Reason: evidence.ReasonProvider, Detail: fmt.Sprintf("the agent stopped on %.300q", failure)}
	}
	if unloaded != nil {
		return evidence.Ending{Status: evidence.Invalid, Reason: evidence.ReasonNotDelivered, Detail: "the agent failed to load " + hint.Some(unloaded, 2)}
	}
	return evidence.Ending{}
}
