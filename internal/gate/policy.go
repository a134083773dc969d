package gate

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/contract"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/secret"
	"github.com/ablate/ablate/internal/wire"
	"github.com/ablate/ablate/internal/yamlfile"
)

// PolicyFileName is the usual name of a policy.
const PolicyFileName = "gate-policy.yaml"

// A Policy is what a team asks of a change. A field that is added must be left out of its JSON when it is not used, or
// the hashes of stored policies would change.
type Policy struct {
	yamlfile.Versioned
	Version      string             `json:"version,omitempty" doc:"Your name for this edition. Each result repeats it."`
	Margin       *float64           `json:"margin,omitempty" doc:"The largest decline that counts as no worse. By default the goal's."`
	Repeats      int                `json:"repeats,omitempty" doc:"The fewest that a run may plan."`
	Inconclusive string             `json:"inconclusive,omitempty" enum:"diagnostic,pass" doc:"With pass, only a regression that is shown blocks."`
	HardFailures string             `json:"hard_failures,omitempty" enum:"any,new" doc:"With new, only those that the baseline lacks on the same task block."`
	Conformance  Conformance        `json:"conformance,omitzero" doc:"Under a contract."`
	MaxRatio     map[string]float64 `json:"max_ratio,omitempty" doc:"By cost, the candidate's over the baseline's that both the interval and the totals must be under."`
	MustPass     []string           `json:"must_pass,omitempty" doc:"Tasks, or patterns for them, that the candidate must pass at least once."`
	Upstreams    []string           `json:"upstreams,omitzero" doc:"The origins that may serve the model. The port may be *. By default the providers' own."`
	Reused       string             `json:"reused,omitempty" enum:"diagnostic,pass" doc:"With pass, a baseline from run --reuse is accepted."`
	Calibration  *Calibration       `json:"calibration,omitempty" doc:"Written by audit calibrate. It is no rule."`
}

// A Calibration says what a policy was fitted to.
type Calibration struct {
	Corpus string `json:"corpus" doc:"The hash of the corpus without its holdout."`
	Rules  string `json:"rules" doc:"The policy's hash as it was fitted."`
}

// Conformance is what the candidate's mean must reach, and how it is worked out.
type Conformance struct {
	Min float64 `json:"min,omitempty" doc:"From 0 to 100. By default 85, or none with hard_failures: new."`
	contract.Marks
}

const (
	accepted    = "pass"
	notAccepted = "diagnostic"
	anyFailure  = "any"
	newFailures = "new"
)

// LoadPolicy reads a policy and fills in its defaults. With no file it returns the default one.
func LoadPolicy(file string) (*Policy, error) {
	p := &Policy{Version: "default", Conformance: Conformance{Marks: contract.DefaultMarks}}
	var doc *yamlfile.Doc
	if file != "" {
		var err error
		p.Version = "unversioned"
		if doc, err = yamlfile.Read(file, p, nil); errors.Is(err, fs.ErrNotExist) {
			return nil, hint.With(fmt.Errorf("there is no policy %s", file), "leave out --policy for the default; `ablate schema policy` has the keys")
		} else if err != nil {
			return nil, err
		}
	}
	p.Inconclusive, p.Reused, p.HardFailures = cmp.Or(p.Inconclusive, notAccepted), cmp.Or(p.Reused, notAccepted), cmp.Or(p.HardFailures, anyFailure)
	if !doc.Has("conformance.min") {
		p.Conformance.Min = p.UsualMin()
	}
	if p.Upstreams == nil && !doc.Has("upstreams") {
		p.Upstreams = []string{wire.AnthropicOrigin, wire.OpenAIOrigin, wire.GeminiOrigin}
	}
	if err := errors.Join(p.validate(doc), p.validateConformance(doc)); err != nil {
		return nil, err
	}
	p.MustPass, p.Upstreams = sorted(p.MustPass), append([]string{}, sorted(p.Upstreams)...)
	maps.DeleteFunc(p.Conformance.Weights, func(_ string, weight float64) bool { return weight == 1 })
	return p, nil
}

// UsualMin is the least conformance where the policy names none. An inherited finding caps a trial far below the mark
// for passing, which would block it after all.
func (p *Policy) UsualMin() float64 {
	if p.HardFailures == anyFailure {
		return contract.Passing
	}
	return 0
}

func sorted(list []string) []string { return slices.Compact(slices.Sorted(slices.Values(list))) }

// validate also gives each upstream its usual spelling.
func (p *Policy) validate(doc *yamlfile.Doc) error {
	var errs []error
	if p.Margin != nil && (*p.Margin < 0 || *p.Margin >= 1) {
		errs = append(errs, hint.With(doc.Errorf("margin", "the margin must be at least 0 and less than 1"), "ten points is 0.1; with 0, only an improvement passes"))
	}
	if p.Repeats < 0 {
		errs = append(errs, hint.With(doc.Errorf("repeats", "the repeats cannot be negative"), "leave the key out to accept any number"))
	}
	for _, metric := range slices.Sorted(maps.Keys(p.MaxRatio)) {
		if key := "max_ratio." + metric; !experiment.IsCost(metric) {
			errs = append(errs, hint.With(doc.Errorf(key, "%q is not a cost", metric), "%s", hint.Choices(metric, experiment.CostMetrics)))
		} else if p.MaxRatio[metric] <= 0 {
			errs = append(errs, hint.With(doc.Errorf(key, "a ratio must be above 0"), "to allow a quarter more, write 1.25"))
		}
	}
	for i, pattern := range p.MustPass {
		if _, err := path.Match(pattern, ""); err != nil || pattern == "" {
			errs = append(errs, hint.With(doc.Errorf(fmt.Sprint("must_pass.", i), "%q is not a task or a pattern", pattern), "write it as in release-*"))
		}
	}
	for i, written := range p.Upstreams {
		text, anyPort := strings.CutSuffix(strings.TrimSuffix(written, "/"), ":*")
		u, err := url.Parse(text)
		if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" || u.User != nil || strings.Contains(u.Host, "*") || anyPort && u.Port() != "" {
			errs = append(errs, hint.With(doc.Errorf(fmt.Sprint("upstreams.", i), "%q is not a server's origin", secret.Mask(written)), "write it as in %s, or http://localhost:*; only the port may be *", wire.AnthropicOrigin))
		} else if p.Upstreams[i] = evidence.OriginOf(u); anyPort {
			p.Upstreams[i] += ":*"
		}
	}
	return errors.Join(errs...)
}

func (p *Policy) validateConformance(doc *yamlfile.Doc) error {
	var errs []error
	c := p.Conformance
	marks := map[string]float64{"conformance.min": c.Min, "conformance.caps.p0": float64(c.Caps.P0), "conformance.caps.p1": float64(c.Caps.P1)}
	for _, key := range slices.Sorted(maps.Keys(marks)) {
		// A share such as 0.85 would be a minimum that everything meets.
		if v := marks[key]; v < 0 || v > 100 || v > 0 && v <= 1 && key == "conformance.min" {
			errs = append(errs, hint.With(doc.Errorf(key, "%s is on a scale from 0 to 100", key), "write it as in 85"))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.Weights)) {
		if key := "conformance.weights." + name; !slices.Contains(contract.Dimensions(), name) {
			errs = append(errs, hint.With(doc.Errorf(key, "there is no dimension %q", name), "%s", hint.Choices(name, contract.Dimensions())))
		} else if c.Weights[name] < 0 {
			errs = append(errs, hint.With(doc.Errorf(key, "a weight cannot be negative"), "0 leaves the dimension out"))
		}
	}
	return errors.Join(errs...)
}

// Text returns the file from which LoadPolicy would give the policy again.
func (p *Policy) Text() string {
	// For these, 0 is not the default.
	c := map[string]any{"min": p.Conformance.Min, "caps": map[string]int{"p0": p.Conformance.Caps.P0, "p1": p.Conformance.Caps.P1}}
	if len(p.Conformance.Weights) > 0 {
		c["weights"] = p.Conformance.Weights
	}
	rest := *p
	rest.Conformance, rest.Calibration = Conformance{}, nil
	text := yamlfile.Encode(rest) + yamlfile.Key("conformance", c)
	if p.Calibration != nil {
		text += yamlfile.Key("calibration", p.Calibration)
	}
	return text
}

// An Edition identifies a policy. Results of different hashes answer different questions.
type Edition struct {
	Version string `json:"version"`
	Hash    string `json:"hash" doc:"Of its rules with their defaults, however they are ordered and spelled."`
}

// Edition returns the policy's.
func (p *Policy) Edition() Edition {
	rules := *p
	rules.Version, rules.Calibration = "", nil
	return Edition{p.Version, "sha256:" + evidence.Hash(rules)}
}

// allows reports whether an upstream, as the evidence has it, is on the list.
func (p *Policy) allows(upstream string) bool {
	return slices.ContainsFunc(p.Upstreams, func(origin string) bool {
		host, anyPort := strings.CutSuffix(origin, ":*")
		port, ok := strings.CutPrefix(upstream, host+":")
		return upstream == host || strings.HasSuffix(upstream, evidence.OriginDigest(host)) || anyPort && ok && strings.Trim(port, "0123456789") == ""
	})
}
