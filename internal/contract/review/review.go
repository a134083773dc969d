// Package review says whether an owner has approved a contract as it is now.
package review

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/goccy/go-yaml"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/plainjson"
	"github.com/ablate/ablate/internal/textfile"
)

// Of holds the review of the contract in a file against its rules.
func Of(c *experiment.Contract, file string) evidence.Review {
	r := c.Review
	if r.Status != "reviewed" {
		return evidence.Review{State: evidence.ReviewMissing, Detail: "no owner has approved the contract"}
	}
	found := evidence.Review{State: evidence.ReviewOutdated, Reviewer: r.ReviewerID, At: r.ReviewedAt, Detail: fmt.Sprintf("the rules have changed since %s approved them", r.ReviewerID)}
	current := r.ContractHash == Hash(c)
	if r.ContractHash == "" {
		var record struct{ ContractHash, Decision, ReviewerID string }
		data, err := os.ReadFile(experiment.BesideContract(file, r.ArtifactPath))
		if err != nil || "sha256:"+evidence.Sum(data) != r.ArtifactHash || json.Unmarshal(data, &record) != nil || record.Decision != "approved" || record.ReviewerID != r.ReviewerID {
			found.Detail = "the review has no contractHash, and no record at artifactPath bears it out"
			return found
		}
		current = record.ContractHash == packHash(c, file)
	}
	if current {
		found.State, found.Detail = evidence.ReviewCurrent, fmt.Sprintf("approved by %s on %.10s", r.ReviewerID, r.ReviewedAt)
	}
	return found
}

// packHash is the hash that the record of a target pack's review approves: that of the pack as it is written, flattened.
func packHash(c *experiment.Contract, file string) string {
	var pack map[string]any
	text, _ := textfile.Read(file, 4<<20) // it has been loaded, within the limits on aliases
	_ = yaml.Unmarshal(text, &pack)
	flat := map[string]any{"schemaVersion": "0.1.0", "targetId": c.ID, "root": "target://root", "evidenceRefs": c.Files()}
	for _, key := range []string{"targetType", "entrypoints", "roles", "commandPolicy"} {
		flat[key] = pack[key]
	}
	rules, _ := pack["contracts"].(map[string]any)
	maps.Copy(flat, rules)
	return "sha256:" + evidence.Sum([]byte(plainjson.Text(flat)))
}

// Hash identifies the contract's rules, however they are ordered and spelled.
func Hash(c *experiment.Contract) string { return "sha256:" + evidence.Hash(Model(c)) }

// Model returns the contract without what is no rule, and with each list in order where that has no meaning.
func Model(written *experiment.Contract) *experiment.Contract {
	c := &experiment.Contract{}
	data, _ := json.Marshal(written) // plain data
	_ = json.Unmarshal(data, c)
	c.SchemaVersion, c.Name, c.Root, c.Review = "", "", "", experiment.ContractReview{}
	r, p := &c.Rules, &c.CommandPolicy
	lists := []*[]string{&r.Statuses, &p.AllowedExecutables, &p.ForbiddenExecutables, &p.ForbiddenArgs, &p.ForbiddenPaths, &p.ForbiddenHosts}
	for i := range c.Roles {
		c.Roles[i].Main, lists = c.Roles[i].ID == written.MainRole(), append(lists, &c.Roles[i].OwnerScopes)
	}
	for i := range r.StatusSemantics {
		lists = append(lists, &r.StatusSemantics[i].AllowedTransitions)
	}
	for i := range r.States {
		lists = append(lists, &r.States[i].Required)
	}
	for _, list := range lists {
		*list = set(*list)
	}
	for scope, paths := range r.ScopePaths {
		r.ScopePaths[scope] = set(paths)
	}
	sortBy(c.Roles, func(x experiment.Role) string { return x.ID })
	sortBy(r.StatusSemantics, func(x experiment.Semantic) string { return x.Scope + " " + x.Code })
	sortBy(r.StatusFiles, func(x experiment.StatusFile) string { return x.Scope + " " + x.Path + " " + x.Field })
	sortBy(r.Routing.Forbidden, func(x experiment.Route) string { return x.ID })
	sortBy(r.Joins, func(x experiment.Join) string { return x.ID })
	sortBy(r.Artifacts, func(x experiment.Artifact) string { return x.ID })
	sortBy(r.States, func(x experiment.State) string { return x.ID })
	sortBy(r.Secrets, func(x experiment.Secret) string { return x.ID })
	return c
}

func sortBy[T any](list []T, key func(T) string) {
	slices.SortFunc(list, func(a, b T) int { return cmp.Compare(key(a), key(b)) })
}

func set(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }
