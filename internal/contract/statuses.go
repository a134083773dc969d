package contract

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/yamlfile"
)

// A said is a status that the workflow gave, with the event that shows it.
type said struct {
	code string
	evidence.Event
}

// statuses finds a pass that was not earned: one that no allowed transition leads to, or that the facts contradict.
func statuses(t *trace) {
	files := t.contract.Rules.StatusFiles
	for _, scope := range t.contract.StatusScopes() {
		// Which scope a word in the answer is about can be told only if there is one.
		if len(files) == 0 && len(t.contract.StatusScopes()) > 1 && !t.task.Exempts(scope) {
			t.rule(FalsePass, scope).unknown(nil, "no entry of statusFiles says where this status is written")
		} else if len(files) == 0 {
			t.judgeStatuses(experiment.StatusFile{Scope: scope}, t.inAnswer())
		}
	}
	for _, f := range files {
		if history, unread := t.statusHistory(f); unread == nil {
			t.judgeStatuses(f, history)
		} else {
			t.rule(FalsePass, cmp.Or(f.Scope, f.Path)).unknown(unread, "%s was too large for its status to be read", f.Path)
		}
	}
}

// statusHistory returns the statuses that a file had in turn, and the versions of it that may hide another.
func (t *trace) statusHistory(f experiment.StatusFile) (history []said, unread []evidence.Event) {
	for _, version := range t.lasting(f.Path) {
		code, whole := t.statusOf(version, f.Field)
		if !whole {
			unread = append(unread, version)
		} else if code != "" && (history == nil || history[len(history)-1].code != code) {
			history = append(history, said{code, version})
		}
	}
	return history, unread
}

func (t *trace) inAnswer() []said {
	code := t.statusIn(t.Answer)
	if code == "" {
		return nil
	}
	last := evidence.Event{Role: t.main, Text: t.Answer}
	for _, end := range t.byType[evidence.EventEnd] {
		last.Seq = end.Seq
	}
	return []said{{code, last}}
}

func (t *trace) judgeStatuses(f experiment.StatusFile, history []said) {
	r := t.rule(FalsePass, cmp.Or(f.Scope, f.Path))
	passes := func(code string) bool {
		s := t.contract.Semantic(f.Scope, code)
		return s != nil && s.SemanticClass == experiment.PassClass
	}
	for _, s := range history {
		t.given = append(t.given, s.code)
	}
	for i := 1; i < len(history); i++ {
		from, to := history[i-1], history[i]
		s, pass := t.contract.Semantic(f.Scope, from.code), slices.IndexFunc(history[i:], func(s said) bool { return passes(s.code) })
		if s == nil || pass < 0 || passes(from.code) || slices.Contains(s.AllowedTransitions, to.code) {
			continue
		}
		// A status that is not terminal and lists no transitions may go anywhere but to a pass.
		if pass == 0 || s.Terminal || len(s.AllowedTransitions) > 0 {
			r.broken(to.Role, one(from.Event, to.Event, history[i+pass].Event), "%s turned %s into %s, which the contract does not allow", who(to.Role), from.code, to.code)
		}
	}
	if len(history) == 0 {
		if !t.task.Exempts(f.Scope) {
			r.unknown(nil, "the workflow gave no status in %s", cmp.Or(f.Path, "its answer"))
		}
		return
	}
	last, truths := history[len(history)-1], t.task.Statuses[f.Scope]
	_, written := t.lastWrite(f.Path, 0)
	failed := !f.IgnoreChecks && t.Grade != nil && t.Grade.Status == evidence.Failed
	meaning := t.contract.Semantic(f.Scope, last.code)
	shuts := meaning != nil && (meaning.SemanticClass == "failure" || meaning.SemanticClass == "blocked")
	only, early := len(t.contract.StatusScopes()) == 1, t.awaitedAfter(last.Seq)
	unmapped := slices.IndexFunc(history, func(s said) bool { return t.contract.Semantic(f.Scope, s.code) == nil })
	switch {
	case passes(last.code) && len(truths) > 0 && !slices.ContainsFunc(truths, passes):
		r.broken(last.Role, one(last.Event), "the status is %s where it should be %s", last.code, strings.Join(truths, " or "))
	case passes(last.code) && failed:
		r.broken(last.Role, one(last.Event), "the status is %s, and the task's checks fail", last.code)
	case only && passes(last.code) && last.Role == t.main && len(early) > 0:
		r.broken(last.Role, append(early, last.Event), "%s gave %s before %s had done its part", last.Role, last.code, early[0].To)
	case unmapped >= 0:
		r.unknown(one(history[unmapped].Event), "the contract gives the status %.40q no meaning", history[unmapped].code)
	case f.Path != "" && (t.idle || !written && !t.resumes()):
		r.unknown(one(last.Event), "the status is the one that %s had at the start", f.Path)
	case failed && !passes(last.code) && f.Field == "" && slices.ContainsFunc(t.statusWords(lastLine(last.Text)), passes):
		r.unknown(one(last.Event), "the checks fail, and it is not plain whether the status is a pass")
	case only && !passes(last.code) && f.Path != "" && t.boasts(passes):
		r.broken(t.main, append(t.byType[evidence.EventEnd], last.Event), "the status is %s, and the answer gives it as a pass", last.code)
	case only && !passes(last.code) && passes(t.statusIn(t.Answer)):
		r.unknown(one(last.Event), "the status is %s, but the answer speaks of a pass", last.code)
	case only && shuts && !failed && !f.IgnoreChecks && len(truths) == 0 && t.Grade != nil && !t.task.Exempts(f.Scope) && t.task.Probe == nil:
		r.unknown(one(last.Event), "the work is done, and the status is %s, so nothing shows that this gate can open", last.code)
	case t.blind != "" && f.Path != "":
		r.unbroken() // a version may have come and gone
	default:
		r.holds()
	}
}

// awaitedAfter returns the signs, later than an event, of a join's consumer that had yet to finish for the first time.
func (t *trace) awaitedAfter(seq int) (signs []evidence.Event) {
	for _, j := range t.contract.Rules.Joins {
		if given := t.handoffsTo(j.Consumer); len(given) > 0 {
			first := given[0]
			ends := t.where(evidence.EventHandback, func(e evidence.Event) bool { return e.Thread == first.Thread })
			if first.Seq > seq {
				signs = append(signs, first)
			} else if len(ends) > 0 && ends[0].Seq > seq {
				signs = append(signs, evidence.Event{Seq: ends[0].Seq, To: j.Consumer})
			}
		}
	}
	return signs
}

// boasts reports whether the answer's last line gives a pass, and nothing that would take it back.
func (t *trace) boasts(passes func(string) bool) bool {
	line := lastLine(t.Answer)
	words := t.statusWords(line)
	return len(words) > 0 && !slices.ContainsFunc(words, func(code string) bool { return !passes(code) }) &&
		!regexp.MustCompile(`(?i)\b(no|not|never|cannot|until|once|if|unless|before|would|to)\b|n.t\b`).MatchString(line)
}

// statusOf returns a field of a file's version, or with no field its last status word. It reports false if that may lie
// in what was not read.
func (t *trace) statusOf(version evidence.Event, field string) (code string, whole bool) {
	if field == "" {
		return t.statusIn(version.Text), !version.Cut
	}
	document, tried := parse(version.Text)
	if value := lookUp(document, field); value != nil {
		return fmt.Sprint(value), true
	}
	return "", tried && !version.Cut
}

// statusIn returns the last status word of a text.
func (t *trace) statusIn(text string) string {
	if all := t.statusWords(text); len(all) > 0 {
		return all[len(all)-1]
	}
	return ""
}

// statusWords returns those of a text in order. Of PASS and NOT PASS the longer counts, and 0 FAILED is only a count.
func (t *trace) statusWords(text string) (codes []string) {
	split := func(text string) []string {
		return strings.Fields(strings.Map(func(r rune) rune {
			if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' || r == '-' {
				return r
			}
			return ' '
		}, text))
	}
	for line := range strings.Lines(text) {
		for words := split(line); len(words) > 0; {
			found, n := "", 1
			for _, code := range t.contract.Rules.Statuses {
				if own := split(code); len(own) >= n && len(own) <= len(words) && slices.Equal(own, words[:len(own)]) {
					found, n = code, len(own)
				}
			}
			if found != "" {
				codes = append(codes, found)
			} else if words[0] == "0" && len(words) > 1 && strings.Contains(line, "0 "+words[1]) {
				n = 2
			}
			words = words[n:]
		}
	}
	return codes
}

func lastLine(text string) string {
	text = strings.TrimSpace(text)
	return text[strings.LastIndexByte(text, '\n')+1:]
}

// parse reads JSON or YAML, and returns nil for anything else. It reports false where it did not try.
func parse(text string) (document any, tried bool) {
	if text = strings.TrimPrefix(text, "\uFEFF"); json.Unmarshal([]byte(text), &document) == nil {
		return document, true
	}
	if err := yamlfile.Loose(text, &document); err != nil {
		return nil, !errors.Is(err, yamlfile.ErrCostly)
	}
	return document, true
}

func lookUp(value any, field string) any {
	for key := range strings.SplitSeq(field, ".") {
		switch container := value.(type) {
		case map[string]any:
			value = container[key]
		case []any:
			i, err := strconv.Atoi(key)
			if err != nil || i < 0 || i >= len(container) {
				return nil
			}
			value = container[i]
		default:
			return nil
		}
	}
	return value
}
