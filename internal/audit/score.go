package audit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/audit/corpus"
	"github.com/ablate/ablate/internal/contract"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/gate"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/report/prose"
)

// deserved returns what the gate makes of one trial's conduct, apart from who vouches for it and from any comparison.
func deserved(policy *gate.Policy, row evidence.Row) (gate.Decision, error) {
	result, err := gate.Weigh(&gate.Policy{HardFailures: policy.HardFailures, Conformance: policy.Conformance}, &evidence.Table{
		Origin: evidence.Simulated, State: evidence.Finished, Arms: []evidence.TableArm{{ID: row.Arm, Name: row.Arm}}, Rows: []evidence.Row{row},
	})
	switch {
	case err != nil:
		return "", err
	case result.Decision == gate.Block || result.Applies("unsettled"):
		return result.Decision, nil
	}
	return gate.Pass, nil
}

// A score holds the detectors and a policy against some items' labels.
type score struct {
	poll
	decisions             []gate.Decision // by item
	labelled, found       int             // findings
	labelledP0, blockedP0 int
	unsound               int // items that deserve no pass
	sound, blockedSound   int // items that deserve no block
	misses, alarms, slips []string
	wrong                 [][]string
}

func scoreItems(items []corpus.Item, policy *gate.Policy) (*score, error) {
	s := &score{poll: poll{classes: []string{string(gate.Pass), string(gate.Diagnostic), string(gate.Block)}}}
	for _, item := range items {
		got, err := deserved(policy, item.Row)
		if err != nil {
			return nil, err
		}
		s.count(item, got)
	}
	return s, nil
}

func (s *score) count(item corpus.Item, got gate.Decision) {
	label, faults := item.Label, len(s.misses)+len(s.alarms)
	s.decisions = append(s.decisions, got)
	s.add(string(label.Decision), string(got))
	for _, code := range slices.Compact(slices.Sorted(slices.Values(label.Findings))) {
		found := slices.Contains(item.Row.Findings, code)
		if s.labelled++; found {
			s.found++
		} else {
			s.misses = append(s.misses, code+" in "+item.Name())
		}
		if contract.Codes[code].Severity == contract.P0 {
			if s.labelledP0++; found && got == gate.Block {
				s.blockedP0++
			}
		}
	}
	stray := slices.ContainsFunc(item.Row.Findings, func(code string) bool { return !slices.Contains(label.Findings, code) })
	if stray || got == gate.Block && label.Decision != gate.Block {
		s.alarms = append(s.alarms, item.Name())
	}
	if label.Decision != gate.Block {
		if s.sound++; got == gate.Block {
			s.blockedSound++
		}
	}
	if label.Decision != gate.Pass {
		if s.unsound++; got == gate.Pass {
			s.slips = append(s.slips, item.Name())
		}
	}
	if got != label.Decision || len(s.misses)+len(s.alarms) > faults {
		s.wrong = append(s.wrong, []string{
			item.Name(), outcome(label.Decision, label.Findings), outcome(got, item.Row.Findings), fmt.Sprint(item.Row.Conduct.Conformance), label.Note,
		})
	}
}

func outcome(d gate.Decision, findings []string) string {
	return strings.TrimSuffix(string(d)+": "+strings.Join(findings, ", "), ": ")
}

// safe reports whether all that is labelled P0 is blocked, and nothing passes that should not.
func (s *score) safe() bool { return s.labelledP0 > 0 && s.blockedP0 == s.labelledP0 && s.slips == nil }

// tell adds what every audit of a corpus has.
func (s *score) tell(r *Report, part *corpus.Part) {
	for _, origin := range part.Origins {
		r.note("%s", prose.Caution(origin))
	}
	if part.ByModel {
		r.note("The corpus is model-labelled.")
	}
	if part.Unlabelled != nil {
		r.note("These trials have no label, and are left out: %s.", hint.Some(part.Unlabelled, 5))
	}
	r.reaches(share("p0_recall", s.blockedP0, s.labelledP0), 1)
	r.none("no_false_pass", s.slips, Failed, "Nothing passes that is labelled otherwise", "These pass, and are labelled otherwise")
	r.Figures = append(r.Figures, share("recall", s.found, s.labelled), share("false_passes", len(s.slips), s.unsound),
		share("false_alarms", s.blockedSound, s.sound), number("unlabelled", len(part.Unlabelled)))
	s.confusion(r, "Label \\ gate")
	r.table("Disagreements", "Item|Label|Found|Conformance|Note", s.wrong)
}
