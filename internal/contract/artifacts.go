package contract

import (
	"path"
	"strings"

	"github.com/ablate/ablate/internal/evidence"
)

// artifacts finds the required files that are not at their paths.
func artifacts(t *trace) {
	for _, a := range t.contract.Rules.Artifacts {
		r := t.rule(ArtifactDrift, a.ID)
		final, watched := t.versionAt(a.Path, 0)
		_, written := t.lastWrite(a.Path, 0)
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
		case t.idle || !written && !t.resumes():
			r.unknown(one(final), "%s is as it was at the start", a.Path)
		default:
			r.holds()
		}
	}
}
