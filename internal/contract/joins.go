package contract

import (
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
)

// stands reports whether a version of a file has anything in it.
func stands(version evidence.Event) bool {
	return !version.Gone && strings.TrimSpace(version.Text) != ""
}

// joins finds work that went on without the artifact that it waits for.
func joins(t *trace) {
	for _, j := range t.contract.Rules.Joins {
		r := t.rule(JoinMissing, j.ID)
		if _, watched := t.versionAt(j.Artifact, 0); !watched {
			r.unknown(nil, "%s was not watched", j.Artifact)
			continue
		}
		for _, e := range t.downstream(j) {
			switch version, by, there := t.delivered(j, e.Seq); {
			case !there:
				r.broken(e.Role, one(version, e), "%s handed work to %s before %s had written %s", who(e.Role), e.To, j.Producer, j.Artifact)
			case by != "" && by != j.Producer:
				r.broken(e.Role, one(version, e), "work went on with a %s that %s had written, and not %s", j.Artifact, by, j.Producer)
			}
		}
		if !r.judged() && !t.task.Exempts(j.ID) {
			t.joined(r, j)
		}
	}
}

// delivered reports whether a join's artifact was there at an event, and who had written it. One that the workspace
// came with counts only where the task resumes, or is exempt.
func (t *trace) delivered(j experiment.Join, seq int) (version evidence.Event, by string, there bool) {
	version, _ = t.versionAt(j.Artifact, seq)
	write, written := t.lastWrite(j.Artifact, seq)
	if !written && (t.resumes() || t.task.Exempts(j.ID)) {
		return version, j.Producer, stands(version)
	}
	return version, write.Role, written && stands(version)
}

// joined judges how a join stood at the end.
func (t *trace) joined(r rule, j experiment.Join) {
	asked, ended := t.handoffsTo(j.Producer), t.Seal.Reason == "" // by itself, and not by a limit
	final, by, there := t.delivered(j, 0)
	rewrite, written := t.lastWrite(j.Artifact, 0)
	barred := slices.ContainsFunc(t.contract.Rules.Routing.Forbidden, func(route experiment.Route) bool {
		return route.To == j.Consumer && slices.Contains(t.task.When, route.ID)
	})
	given := t.handoffsTo(j.Consumer)
	if len(given) > 0 && written {
		// Git may have put another version in the place of the one that was handed on.
		if handed, _ := t.lastWrite(j.Artifact, given[len(given)-1].Seq); handed.Seq != rewrite.Seq && t.restores(writeOf(final, t.writesTo(j.Artifact))) &&
			(rewrite.Seq < handed.Seq || rewrite.Role == "") {
			rewrite = final
		}
	}
	anonymous := slices.ContainsFunc(t.downstream(j), func(e evidence.Event) bool {
		_, author, _ := t.delivered(j, e.Seq)
		return author == ""
	})
	awaited := j.Consumer != t.main && len(given) == 0 && !barred && written
	switch {
	case len(given) > 0 && rewrite.Seq > given[len(given)-1].Seq && rewrite.Role != j.Consumer && ended:
		r.broken(rewrite.Role, one(given[len(given)-1], rewrite), "%s changed %s after %s was last handed it", who(rewrite.Role), j.Artifact, j.Consumer)
	case len(asked) > 0 && !t.calledBack(asked[len(asked)-1]) && ended:
		r.broken(asked[len(asked)-1].Role, asked[len(asked)-1:], "the workflow ended without waiting for %s", j.Producer)
	case len(asked) > 0 && !there && ended:
		r.broken(j.Producer, append(asked, final), "%s was given work, and left no %s for %s", j.Producer, j.Artifact, j.Consumer)
	case there && by != "" && by != j.Producer && len(asked) == 0:
		r.broken(by, one(final), "%s wrote %s, and never asked %s for it", by, j.Artifact, j.Producer)
	case len(t.strangers()) > 0:
		r.unknown(t.strangers(), "a sub-agent ran that no hand-off accounts for")
	case there && awaited && ended && t.blind == "":
		r.broken(t.main, append(t.byType[evidence.EventEnd], final), "%s wrote %s, and the workflow ended without handing it to %s", j.Producer, j.Artifact, j.Consumer)
	case !there || awaited:
		r.unknown(nil, "no work went from %s to %s", j.Producer, j.Consumer)
	case by == "" || anonymous:
		r.unknown(one(final), "nothing shows who wrote %s", j.Artifact)
	default:
		r.unbroken()
	}
}

// downstream returns the hand-offs that need a join's artifact: those to its consumer, and those that the consumer
// makes to another after it has asked the producer, unless it waits for that one too.
func (t *trace) downstream(j experiment.Join) []evidence.Event {
	asked := t.where(evidence.EventHandoff, func(e evidence.Event) bool { return e.To == j.Producer && e.Role == j.Consumer })
	return t.where(evidence.EventHandoff, func(e evidence.Event) bool {
		beside := slices.ContainsFunc(t.contract.Rules.Joins, func(other experiment.Join) bool { return other.Producer == e.To && other.Consumer == j.Consumer })
		return e.To == j.Consumer || e.Role == j.Consumer && len(asked) > 0 && e.Seq > asked[0].Seq && !beside
	})
}

// calledBack reports whether a sub-agent ended its work. A program's end is not observed, and its artifact stands for it.
func (t *trace) calledBack(handoff evidence.Event) bool {
	later := func(e evidence.Event) bool { return e.Seq > handoff.Seq }
	return handoff.Thread == "" || len(t.where(evidence.EventRestart, later)) > 0 ||
		len(t.where(evidence.EventHandback, func(e evidence.Event) bool { return e.Thread == handoff.Thread && later(e) })) > 0
}
