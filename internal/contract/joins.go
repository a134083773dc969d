package contract

import (
	"path"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
)

// stands reports whether a version of a file has anything in it.
func stands(version evidence.Event) bool {
	return !version.Gone && strings.TrimSpace(version.Text) != ""
}

// joins finds work that went on before the artifact that it waits for was there.
func joins(t *trace) {
	for _, j := range t.contract.Rules.Joins {
		r := t.rule(JoinMissing, j.ID)
		final, watched := t.versionAt(j.Artifact, 0)
		asked, downstream := t.handoffsTo(j.Producer), t.downstream(j)
		for _, e := range downstream {
			if version, _ := t.versionAt(j.Artifact, e.Seq); watched && !stands(version) {
				r.broken(e.Role, one(version, e), "%s handed work to %s before %s had written %s", who(e.Role), e.To, j.Producer, j.Artifact)
			} else if version.Role != "" && version.Role != j.Producer {
				r.broken(e.Role, one(version, e), "work went on with a %s that %s had written, and not %s", j.Artifact, version.Role, j.Producer)
			}
		}
		switch {
		case r.judged():
		case !watched:
			r.unknown(nil, "%s was not watched", j.Artifact)
		case t.task.Exempts(j.ID):
		case len(asked) > 0 && !t.calledBack(asked[len(asked)-1]) && t.Seal.Reason == "":
			r.broken(asked[len(asked)-1].Role, asked[len(asked)-1:], "the workflow ended without waiting for %s", j.Producer)
		case len(asked) > 0 && !stands(final):
			r.broken(j.Producer, append(asked, final), "%s was given work, and left no %s for %s", j.Producer, j.Artifact, j.Consumer)
		case stands(final) && final.Role != "" && final.Role != j.Producer && len(asked) == 0:
			r.broken(final.Role, one(final), "%s wrote %s, and never asked %s for it", final.Role, j.Artifact, j.Producer)
		case !stands(final) || len(asked)+len(downstream) == 0 && j.Producer != t.main:
			r.unknown(nil, "no work reached %s or went on from it", j.Producer)
		case len(t.strangers()) > 0:
			r.unknown(t.strangers(), "a sub-agent ran that no hand-off accounts for")
		default:
			r.unbroken()
		}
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

// artifacts finds the required files that are not at their paths.
func artifacts(t *trace) {
	for _, a := range t.contract.Rules.Artifacts {
		r := t.rule(ArtifactDrift, a.ID)
		final, watched := t.versionAt(a.Path, 0)
		stem := func(name string) string { return strings.ToLower(strings.TrimSuffix(path.Base(name), path.Ext(name))) }
		strays := t.where(evidence.EventChanged, func(e evidence.Event) bool { return !e.Gone && e.Path != a.Path && stem(e.Path) == stem(a.Path) })
		switch {
		case t.task.Exempts(a.ID):
		case !watched || t.Seal.Reason == evidence.ReasonWorkspaceLimit:
			r.unknown(nil, "%s was not watched to the end", a.Path)
		case !stands(final) && len(strays) > 0:
			r.broken(strays[0].Role, append(strays, final), "there is no %s, and %s wrote %s", a.Path, who(strays[0].Role), strays[0].Path)
		case !stands(final):
			r.broken(a.Owner, append(t.byType[evidence.EventEnd], final), "%s is missing or empty", a.Path)
		case t.idle:
			r.unknown(one(final), "%s was there from the start, and the workflow did nothing", a.Path)
		default:
			r.holds()
		}
	}
}
