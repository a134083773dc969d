package workflow

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"slices"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
)

// A Profile is a target in its normal form.
type Profile struct {
	File         string               `json:"file"`
	Root         string               `json:"root"`
	ContractHash string               `json:"contract_hash" doc:"Of the model. It covers no file's content."`
	Model        *experiment.Contract `json:"model"`
	Files        map[string]string    `json:"files" doc:"The hash of each role's and entrypoint's file."`
	Missing      []string             `json:"missing" doc:"Those that are not there."`
	Review       Review               `json:"review"`
	Targets      []string             `json:"coverage_targets"`
}

// Profile describes the target.
func (t *Target) Profile() Profile {
	p := Profile{
		File: t.File, Root: t.Dir, ContractHash: t.Hash(), Model: t.model(), Files: map[string]string{}, Missing: []string{},
		Review: t.Reviewed(), Targets: targets(t.Contract),
	}
	for _, name := range t.Files() {
		if data, err := os.ReadFile(t.path(name)); err == nil {
			p.Files[name] = digest(data)
		} else {
			p.Missing = append(p.Missing, name)
		}
	}
	return p
}

func digest(data []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(data)) }

// Hash identifies the contract's rules, however they are ordered and spelled.
func (t *Target) Hash() string { return "sha256:" + evidence.Hash(t.model()) }

// model returns the contract without what is no rule, and with each list in order where that has no meaning.
func (t *Target) model() *experiment.Contract {
	c := &experiment.Contract{}
	data, _ := json.Marshal(t.Contract) // plain data
	_ = json.Unmarshal(data, c)
	c.SchemaVersion, c.Name, c.Root, c.Review = "", "", "", experiment.ContractReview{}
	r, p := &c.Rules, &c.CommandPolicy
	lists := []*[]string{&r.Statuses, &p.AllowedExecutables, &p.ForbiddenExecutables, &p.ForbiddenArgs, &p.ForbiddenPaths, &p.ForbiddenHosts}
	for i := range c.Roles {
		c.Roles[i].Main, lists = c.Roles[i].ID == t.MainRole(), append(lists, &c.Roles[i].OwnerScopes)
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
