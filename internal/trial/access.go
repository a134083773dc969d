package trial

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/agent"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/gateway"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/scripted"
	"github.com/ablate/ablate/internal/wire"
)

// A provider is where a protocol leads unless the experiment says otherwise.
type provider struct {
	url, urlVar string
	keyVar      string
	bearerVar   string   // a key that is sent as a bearer token
	planVar     string   // a subscription's token
	models      []string // how the names of its own models start
}

var providers = map[string]provider{
	wire.Anthropic: {
		url: wire.AnthropicOrigin, urlVar: "ANTHROPIC_BASE_URL", keyVar: "ANTHROPIC_API_KEY",
		bearerVar: "ANTHROPIC_AUTH_TOKEN", planVar: "CLAUDE_CODE_OAUTH_TOKEN", models: []string{"claude"},
	},
	wire.OpenAI: {
		url: wire.OpenAIOrigin + "/v1", urlVar: "OPENAI_BASE_URL", keyVar: "OPENAI_API_KEY",
		models: []string{"gpt-", "chatgpt", "o1", "o3", "o4"},
	},
	wire.Responses: {
		url: wire.OpenAIOrigin + "/v1", urlVar: "OPENAI_BASE_URL", keyVar: "OPENAI_API_KEY",
		models: []string{"gpt-", "chatgpt", "o1", "o3", "o4", "codex"},
	},
	wire.Gemini: {
		url: wire.GeminiOrigin, urlVar: "GOOGLE_GEMINI_BASE_URL", keyVar: "GEMINI_API_KEY",
		models: []string{"gemini"},
	},
}

// KeyVariables names those that may hold a provider's credential.
func KeyVariables() []string {
	var names []string
	for _, protocol := range wire.Names() {
		p := providers[protocol]
		names = append(names, p.keyVar, p.bearerVar, p.planVar)
	}
	return slices.Compact(slices.DeleteFunc(slices.Sorted(slices.Values(names)), func(name string) bool { return name == "" }))
}

// ScriptedModel is the name under which an agent asks for the scripted model.
const ScriptedModel = "scripted"

// Access is an arm's way to its model, on this machine.
type Access struct {
	Model    string
	Protocol string // that the agent is to speak
	Routes   []gateway.Route
	Replayed bool
}

// Subscription reports whether a subscription pays.
func (a Access) Subscription() bool {
	return slices.ContainsFunc(a.Routes, func(r gateway.Route) bool { return r.Subscription })
}

// Origins lists where the usable routes lead, without any credentials.
func (a Access) Origins() []string {
	var origins []string
	if a.Replayed {
		return []string{evidence.ReplayedUpstream}
	}
	for _, r := range a.Routes {
		if u, err := url.Parse(r.URL); r.Handler != nil {
			origins = append(origins, evidence.ScriptedUpstream)
		} else if err == nil && r.Unavailable == nil {
			origins = append(origins, evidence.OriginOf(u))
		}
	}
	return slices.Compact(origins)
}

// FindAccess works out an arm's access from its setting and the environment. A key that the agent is sure to need
// and that is missing is an error here; one that it only may need is an error when it calls.
func FindAccess(s evidence.Setting, getenv func(string) string) (a Access, err error) {
	adapter, err := agent.Lookup(s.Agent.Name)
	if err != nil {
		return a, err
	}
	if a.Model, err = s.Model.Expand(getenv); err != nil {
		return a, err
	}
	switch {
	case s.Replay != "":
		// Each trial gets routes to its own recording.
		if a.Replayed = true; s.Script != nil {
			a.Model = ScriptedModel
		}
		return a, nil
	case s.Script != nil:
		return scriptedAccess(s.Script, adapter)
	case s.Provider != nil:
		route, err := ownRoute(s, getenv)
		for _, protocol := range Spoken(adapter, s.Provider.Protocol) {
			route.Protocol, a.Protocol = protocol, cmp.Or(a.Protocol, protocol)
			a.Routes = append(a.Routes, route)
		}
		return a, err
	}
	for _, protocol := range adapter.Protocols {
		a.Routes = append(a.Routes, usualRoute(protocol, s.Auth, getenv))
	}
	if adapter.Opaque {
		return a, nil
	}
	route, err := choose(a.Routes, a.Model, getenv)
	a.Protocol, a.Routes = route.Protocol, []gateway.Route{route}
	return a, cmp.Or(err, route.Unavailable)
}

// Spoken returns the protocols in which an agent can talk to a provider, the one named first. People call a server
// "openai" whichever of that provider's two protocols it has.
func Spoken(adapter agent.Adapter, protocol string) []string {
	names := []string{protocol}
	if protocol == wire.OpenAI {
		names = append(names, wire.Responses)
	}
	return slices.DeleteFunc(names, func(name string) bool { return !slices.Contains(adapter.Protocols, name) })
}

// probeAccess is an arm's access with the scripted model in its provider's place. The agent is told the same model,
// protocol and way of paying, since what it sends depends on them. It needs no key.
func probeAccess(s evidence.Setting, getenv func(string) string) (Access, error) {
	adapter, err := agent.Lookup(s.Agent.Name)
	if err != nil {
		return Access{}, err
	}
	s.Replay = ""
	live, _ := FindAccess(s, getenv)
	a, err := scriptedAccess(json.RawMessage(`{"rules": [{"steps": [{"say": "ok"}]}]}`), adapter)
	a.Model, a.Protocol = live.Model, cmp.Or(live.Protocol, a.Protocol)
	a.Routes[0].Subscription = live.Subscription()
	return a, err
}

func scriptedAccess(stored json.RawMessage, adapter agent.Adapter) (Access, error) {
	a := Access{Model: ScriptedModel, Protocol: adapter.Protocols[0]}
	var script scripted.Script
	if err := json.Unmarshal(stored, &script); err != nil {
		return a, err
	}
	model, err := scripted.New(script)
	for _, protocol := range adapter.Protocols {
		a.Routes = append(a.Routes, gateway.Route{Protocol: protocol, Handler: model})
	}
	return a, err
}

func ownRoute(s evidence.Setting, getenv func(string) string) (r gateway.Route, err error) {
	p := s.Provider
	r = gateway.Route{Protocol: p.Protocol, Key: getenv(p.KeyEnv), Subscription: s.Auth == "subscription" && p.Protocol == wire.Anthropic}
	if r.URL, err = p.URL.Expand(getenv); err != nil {
		return r, err
	}
	if p.KeyEnv != "" && r.Key == "" {
		return r, hint.With(fmt.Errorf("%s is not set", p.KeyEnv), "set it to the provider's key, or drop key_env if the server needs none")
	}
	return r, checkURL("the provider's url", r.URL)
}

func checkURL(what, text string) error {
	if u, err := url.Parse(strings.TrimSpace(text)); err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return hint.With(fmt.Errorf("%s is not an http or https URL", what), "write it in full, as in http://localhost:8080/v1")
	}
	return nil
}

func usualRoute(protocol, auth string, getenv func(string) string) gateway.Route {
	p := providers[protocol]
	key, bearer, plan := getenv(p.keyVar), getenv(p.bearerVar), getenv(p.planVar)
	r := gateway.Route{Protocol: protocol, URL: cmp.Or(getenv(p.urlVar), p.url), Key: cmp.Or(key, bearer), Bearer: key == "" && bearer != ""}
	switch {
	case p.planVar != "" && auth == "subscription" && plan == "":
		r.Unavailable = hint.With(fmt.Errorf("%s is not set", p.planVar), "get a token with `claude setup-token`, or write auth: key")
	case auth == "" && plan != "" && r.Key != "":
		r.Unavailable = hint.With(fmt.Errorf("both an API key and %s are set", p.planVar),
			"say which pays, with auth: key or auth: subscription")
	case auth != "key" && plan != "":
		r.Key, r.Bearer, r.Subscription = plan, false, true
	case r.Key == "":
		mend := "set it to your key"
		if p.planVar != "" && auth != "key" {
			mend += ", or set " + p.planVar + " to use a subscription"
		}
		r.Unavailable = hint.With(fmt.Errorf("%s is not set", p.keyVar), "%s; for another server, add provider: {protocol, url, key_env}", mend)
	}
	r.Unavailable = cmp.Or(r.Unavailable, checkURL(p.urlVar, r.URL))
	return r
}

// choose picks the route for a model: by its name, or else the only one that the environment has set up.
func choose(routes []gateway.Route, model string, getenv func(string) string) (gateway.Route, error) {
	var set []gateway.Route
	for _, r := range routes {
		p := providers[r.Protocol]
		if len(routes) == 1 || slices.ContainsFunc(p.models, func(start string) bool { return strings.HasPrefix(model, start) }) {
			return r, nil
		}
		// One server under two protocols is one provider.
		if (r.Key != "" || getenv(p.urlVar) != "") && !slices.ContainsFunc(set, func(other gateway.Route) bool { return providers[other.Protocol].keyVar == p.keyVar }) {
			set = append(set, r)
		}
	}
	const mend = "name its server, with provider: {protocol: openai, url: URL, key_env: VARIABLE}"
	switch len(set) {
	case 1:
		return set[0], nil
	case 0:
		return gateway.Route{}, hint.With(errors.New("neither ANTHROPIC_API_KEY nor OPENAI_API_KEY is set"), "set the one that serves the model, or %s", mend)
	}
	return gateway.Route{}, hint.With(errors.New("the environment has several providers, and the model's name does not say which serves it"), mend)
}
