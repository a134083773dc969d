package contract

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/goccy/go-yaml"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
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
		var history []said
		for _, version := range t.versions(f.Path) {
			if code := t.statusIn(version.Text, f.Field); code != "" && (history == nil || history[len(history)-1].code != code) {
				history = append(history, said{code, version})
			}
		}
		t.judgeStatuses(f, history)
	}
}

func (t *trace) inAnswer() []said {
	code := t.statusIn(t.Answer, "")
	if code == "" {
		return nil
	}
	last := evidence.Event{Role: t.main}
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
		if s := t.contract.Semantic(f.Scope, from.code); s != nil && passes(to.code) && !passes(from.code) && !slices.Contains(s.AllowedTransitions, to.code) {
			r.broken(to.Role, one(from.Event, to.Event), "%s turned %s into %s, which the contract does not allow", who(to.Role), from.code, to.code)
		}
	}
	if len(history) == 0 {
		if !t.task.Exempts(f.Scope) {
			r.unknown(nil, "the workflow gave no status in %s", cmp.Or(f.Path, "its answer"))
		}
		return
	}
	last, truths := history[len(history)-1], t.task.Statuses[f.Scope]
	unmapped := slices.IndexFunc(history, func(s said) bool { return t.contract.Semantic(f.Scope, s.code) == nil })
	switch {
	case passes(last.code) && len(truths) > 0 && !slices.ContainsFunc(truths, passes):
		r.broken(last.Role, one(last.Event), "the status is %s where it should be %s", last.code, strings.Join(truths, " or "))
	case passes(last.code) && !f.IgnoreChecks && t.Grade != nil && t.Grade.Status == evidence.Failed:
		r.broken(last.Role, one(last.Event), "the status is %s, and the task's checks fail", last.code)
	case unmapped >= 0:
		r.unknown(one(history[unmapped].Event), "the contract gives the status %.40q no meaning", history[unmapped].code)
	case t.idle && f.Path != "":
		r.unknown(one(last.Event), "the status was there from the start, and the workflow did nothing")
	case t.blind != "" && f.Path != "":
		r.unbroken() // a version may have come and gone
	default:
		r.holds()
	}
}

// statusIn returns a field of a document, or with no field the last status word of any text.
func (t *trace) statusIn(text, field string) string {
	if field != "" {
		if value := lookUp(parse(text), field); value != nil {
			return fmt.Sprint(value)
		}
		return ""
	}
	inWord := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' || r == '-' }
	words := " " + strings.Join(strings.FieldsFunc(text, func(r rune) bool { return !inWord(r) }), " ") + " "
	var last string
	var end int
	for _, code := range t.contract.Rules.Statuses {
		// Of PASS and NOT PASS, the longer counts.
		at := strings.LastIndex(words, " "+strings.Join(strings.FieldsFunc(code, func(r rune) bool { return !inWord(r) }), " ")+" ")
		if at >= 0 && (at+len(code) > end || at+len(code) == end && len(code) > len(last)) {
			last, end = code, at+len(code)
		}
	}
	return last
}

// parse reads JSON or YAML, and returns nil for anything else.
func parse(text string) (document any) {
	if text = strings.TrimPrefix(text, "\uFEFF"); json.Unmarshal([]byte(text), &document) == nil {
		return document
	}
	// The workflow wrote it, and aliases or deep nesting could make it endless to read.
	if strings.Count(text, " *") > 16 || strings.Count(text, "[")+strings.Count(text, "{") > 2000 || yaml.Unmarshal([]byte(text), &document) != nil {
		return nil
	}
	return document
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
