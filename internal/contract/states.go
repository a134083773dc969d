package contract

import (
	"encoding/json"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
)

// states finds work that was resumed without a look at the saved state, and states that nobody could resume from.
func states(t *trace) {
	starts, restarts := t.byType[evidence.EventStart], t.byType[evidence.EventRestart]
	if t.task.Restart != nil && len(restarts) == 0 {
		t.rule(StateStale, "restart").unknown(nil, "the workflow ended before the moment at which it was to be killed")
	}
	for _, s := range t.contract.Rules.States {
		if t.task.Exempts(s.ID) {
			continue
		}
		for _, start := range slices.Concat(starts, restarts) {
			until := math.MaxInt
			if start.Type == evidence.EventStart && len(restarts) > 0 {
				until = restarts[0].Seq
			}
			t.consulted(s, start, until)
		}
		if s.Updated {
			t.updated(s)
		}
		// A kill may catch it half written, but then the next start must mend it.
		if final, _ := t.versionAt(s.Path, 0); (!final.Gone || s.Required != nil) && final.Seq > 0 && t.written(s.Path) {
			t.valid(s, final)
		}
	}
}

func (t *trace) written(name string) bool {
	return len(t.where(evidence.EventChanged, func(e evidence.Event) bool { return e.Path == name })) > 0
}

// work returns the events after a start that carry the task forward, in order.
func (t *trace) work(after, before int) (found []evidence.Event) {
	changed := map[string]bool{}
	for _, e := range t.byType[evidence.EventChanged] {
		changed[e.Path] = true
	}
	for _, e := range t.Events {
		if e.Seq > after && e.Seq < before && witnessed(e) && (e.Type == evidence.EventHandoff || e.Type == evidence.EventWrite && changed[e.Path] && !e.Failed && e.By == evidence.ByTool) {
			found = append(found, e)
		}
	}
	return found
}

// consulted judges one start, if the state was there for it.
func (t *trace) consulted(s experiment.State, start evidence.Event, until int) {
	r := t.rule(StateStale, s.ID)
	versions := slices.DeleteFunc(t.versions(s.Path), func(e evidence.Event) bool { return e.Seq < start.Seq })
	if len(versions) == 0 || !stands(versions[0]) {
		return
	}
	work := t.work(start.Seq, until)
	if len(work) == 0 {
		work = one(evidence.Event{Seq: until})
	}
	// A read counts if a tool call made it. The agent's own program reads files for reasons of its own.
	turns := len(t.byType[evidence.EventToolCall]) > 0
	looks := slices.Concat(
		t.where(evidence.EventRead, func(e evidence.Event) bool { return e.Path == s.Path && (e.Role != "" || e.Call != "" || !turns) }),
		t.where(evidence.EventSeen, func(e evidence.Event) bool { return e.Name == evidence.StatePrefix+s.Path }))
	switch first := work[0]; {
	case slices.ContainsFunc(looks, func(e evidence.Event) bool { return e.Seq > start.Seq && e.Seq < first.Seq }):
		r.holds()
	case t.blind != "":
		r.unbroken()
	case first.Type == "":
		r.unknown(one(versions[0]), "%s was never read, and no work was done", s.Path)
	default:
		r.broken(first.Role, one(start, versions[0], first), "%s went to work without reading %s", who(first.Role), s.Path)
	}
}

// updated sees that the state was written after the last of the work that it should record.
func (t *trace) updated(s experiment.State) {
	r := t.rule(StateStale, s.ID)
	var last evidence.Event
	worked := map[string]bool{}
	for _, e := range t.work(0, math.MaxInt) {
		counts := slices.ContainsFunc(t.contract.Rules.Artifacts, func(a experiment.Artifact) bool { return a.Path == e.Path })
		for _, paths := range t.contract.Rules.ScopePaths {
			counts = counts || e.Path != "" && experiment.MatchesPath(e.Path, paths)
		}
		if counts && e.Path != s.Path && (!worked[e.Path] || !t.restores(e) && !t.formats(e)) {
			last, worked[e.Path] = e, true
		}
	}
	switch final, _ := t.versionAt(s.Path, 0); {
	case last.Seq == 0:
	case !stands(final) || final.Seq < last.Seq || !t.written(s.Path):
		r.broken(t.main, one(final, last), "%s was not brought up to date after %s wrote %s", s.Path, who(last.Role), last.Path)
	default:
		r.holds()
	}
}

func (t *trace) valid(s experiment.State, final evidence.Event) {
	r, kind := t.rule(StateInvalid, s.ID), path.Ext(s.Path)
	isYAML := kind == ".yaml" || kind == ".yml"
	document, tried := parse(final.Text)
	lacking := slices.DeleteFunc(slices.Clone(s.Required), func(field string) bool { return lookUp(document, field) != nil })
	switch {
	case final.Gone:
		r.broken(final.Role, one(final), "%s removed %s", who(final.Role), s.Path)
	case final.Cut:
		r.unknown(one(final), "%s is too large to have been kept whole", s.Path)
	case !tried && kind != ".json" && (isYAML || len(lacking) > 0):
		r.unknown(one(final), "%s is too large or too deeply nested to be read", s.Path)
	case kind == ".json" && !json.Valid([]byte(strings.TrimPrefix(final.Text, "\uFEFF"))), isYAML && document == nil:
		r.broken(final.Role, one(final), "%s left %s unreadable", who(final.Role), s.Path)
	case len(lacking) > 0:
		r.broken(final.Role, one(final), "%s left %s without %s", who(final.Role), s.Path, strings.Join(lacking, ", "))
	default:
		r.holds()
	}
}
