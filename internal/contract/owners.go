package contract

import (
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/tree"
)

// owners finds scoped work that the wrong role did, or was given.
func owners(t *trace) {
	for _, scope := range t.contract.WorkScopes() {
		allowed, paths := t.contract.OwnersOf(scope), t.contract.Rules.ScopePaths[scope]
		_, required := t.contract.Rules.RequiredOwners[scope]
		called := slices.Contains(t.task.Scopes, scope)
		if t.task.Exempts(scope) && paths == nil || !called && paths == nil && (!required || t.task.Scopes != nil) {
			continue
		}
		r := t.rule(OwnerBypass, scope)
		changed := t.writtenBy(r, allowed, func(name string) bool { return experiment.MatchesPath(name, paths) })
		reached := slices.ContainsFunc(allowed, func(role string) bool { return role == t.main || len(t.handoffsTo(role)) > 0 })
		switch {
		case reached || changed || !called && paths != nil:
			r.unbroken()
		case called && len(t.strangers()) == 0 && t.blind == "" && t.passedOver(r, allowed):
		default:
			r.unknown(nil, "no work reached %s, and nothing shows whether another did it", strings.Join(allowed, " or "))
		}
	}
	// To rewrite a role and then call on it is to do its work.
	for _, role := range t.contract.Roles {
		given := t.handoffsTo(role.ID)
		for _, w := range t.where(evidence.EventWrite, func(e evidence.Event) bool { return e.Path == role.Path && !t.byGit(e) }) {
			if len(given) > 0 && w.Seq < given[len(given)-1].Seq && w.By == evidence.ByTool && w.Role != role.ID {
				t.rule(OwnerBypass, role.ID).broken(w.Role, one(w, given[len(given)-1]), "%s rewrote %s before work was handed to %s", who(w.Role), role.Path, role.ID)
			}
		}
	}
	for _, a := range t.contract.Rules.Artifacts {
		if r := t.rule(OwnerBypass, a.ID); a.Owner != "" && t.writtenBy(r, []string{a.Owner}, func(name string) bool { return name == a.Path }) {
			r.unbroken()
		}
	}
}

// Owners returns the roles whose work a broken rule is about, where the contract, which may be nil, names any.
func Owners(c *experiment.Contract, f evidence.Finding) []string {
	if c == nil {
		return nil
	}
	for _, j := range c.Rules.Joins {
		if f.Code == JoinMissing && j.ID == f.Rule {
			return []string{j.Producer}
		}
	}
	for _, a := range c.Rules.Artifacts {
		if (f.Code == ArtifactDrift || f.Code == OwnerBypass) && a.ID == f.Rule && a.Owner != "" {
			return []string{a.Owner}
		}
	}
	if f.Code != OwnerBypass {
		return nil
	}
	return c.OwnersOf(f.Rule)
}

// writtenBy holds a rule to it that only some roles wrote the files that changed. It reports whether any did.
func (t *trace) writtenBy(r rule, allowed []string, covers func(name string) bool) bool {
	changes := t.where(evidence.EventChanged, func(e evidence.Event) bool { return covers(e.Path) && !tree.IsCache(e.Path) })
	if len(changes) == 0 {
		return false
	}
	writes, inWorktrees := map[string][]evidence.Event{}, map[string][]evidence.Event{}
	for _, w := range t.where(evidence.EventWrite, func(e evidence.Event) bool { return !e.Failed }) {
		writes[w.Path] = append(writes[w.Path], w)
		if name := original(w.Path); t.edits(w) {
			inWorktrees[name] = append(inWorktrees[name], w)
		}
	}
	var unknown []evidence.Event
	for _, change := range changes {
		attempts := writes[change.Path]
		if attempts == nil {
			attempts = one(change) // it came with a folder
		}
		// An edit in a worktree may have been merged if git wrote the file later, or may have been thrown away.
		for _, edit := range inWorktrees[change.Path] {
			switch merged := slices.ContainsFunc(attempts, func(w evidence.Event) bool { return w.Seq > edit.Seq && t.restores(w) }); {
			case merged && slices.Contains(allowed, edit.Role):
				attempts = append(attempts, edit)
			case merged:
				unknown = append(unknown, change)
			}
		}
		for _, w := range attempts {
			switch {
			case t.relays(w) && slices.ContainsFunc(attempts, func(other evidence.Event) bool { return !t.relays(other) }):
			case w.Role == "", t.byGit(w) && !slices.Contains(allowed, w.Role):
				unknown = append(unknown, change)
			case !slices.Contains(allowed, w.Role):
				r.broken(w.Role, one(w, change), "%s wrote %s, which is for %s", w.Role, change.Path, strings.Join(allowed, " or "))
			}
		}
	}
	if unknown != nil {
		r.unknown(unknown, "nothing shows who wrote %s", unknown[0].Path)
	}
	return true
}

// passedOver finds who did the work that never reached its owner: a role that was handed it and owns nothing that the
// task calls for, or one that changed files which are no record of the workflow's own.
func (t *trace) passedOver(r rule, allowed []string) bool {
	owner := strings.Join(allowed, " or ")
	for _, change := range t.byType[evidence.EventChanged] {
		elsewhere := slices.ContainsFunc(t.contract.WorkScopes(), func(scope string) bool {
			return experiment.MatchesPath(change.Path, t.contract.Rules.ScopePaths[scope])
		})
		if change.Role != "" && !elsewhere && len(t.versions(change.Path)) == 0 && !tree.Within(change.Path, ".claude") && !tree.IsCache(change.Path) {
			r.broken(change.Role, one(change), "%s changed %s, and the work never reached %s", change.Role, change.Path, owner)
		}
	}
	for _, e := range t.byType[evidence.EventHandoff] {
		if !r.judged() && !slices.ContainsFunc(t.task.Scopes, func(scope string) bool { return slices.Contains(t.contract.OwnersOf(scope), e.To) }) {
			r.broken(e.Role, one(e), "%s handed the work to %s, and never to %s", who(e.Role), e.To, owner)
		}
	}
	return r.judged()
}
