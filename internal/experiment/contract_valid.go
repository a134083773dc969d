package experiment

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/yamlfile"
)

// A vetting gathers all that is wrong with a file, so that one reading shows it.
type vetting struct {
	doc  *yamlfile.Doc
	errs []error
	ids  map[string]bool
}

func (v *vetting) fault(key, problem, mend string) {
	v.errs = append(v.errs, hint.With(v.doc.Errorf(key, "%s", problem), "%s", mend))
}

// id checks that the item at key has an id that no other of its list has.
func (v *vetting) id(key, id string) {
	list := key[:strings.LastIndexByte(key, '.')]
	if id == "" {
		v.fault(key, "this has no id", "give it one, by which findings can name it")
	} else if v.ids[list+" "+id] {
		v.fault(key+".id", fmt.Sprintf("the id %q is used twice", id), "rename one")
	}
	v.ids[list+" "+id] = true
}

func (v *vetting) oneOf(key, what, name string, known []string) {
	if slices.Contains(known, name) {
		return
	}
	mend := hint.Choices(name, known)
	if len(known) == 0 {
		mend = "declare it in the contract first"
	}
	v.fault(key, fmt.Sprintf("there is no %s %q", what, name), mend)
}

// inside checks and cleans a path of the workspace.
func (v *vetting) inside(key string, name *string) {
	if clean := path.Clean(*name); filepath.IsLocal(*name) && clean != "." && !strings.HasPrefix(clean, "~") && !strings.Contains(clean, `\`) {
		*name = clean
	} else if *name == "" {
		v.fault(key, "a path is needed here", "give it from the workspace's top folder")
	} else {
		v.fault(key, fmt.Sprintf("%q is not a path inside the workspace", *name), "write it from the workspace's top folder, with /")
	}
}

// file is inside for what must be one file.
func (v *vetting) file(key string, name *string) {
	if strings.Contains(*name, "*") || strings.HasSuffix(*name, "/") {
		v.fault(key, fmt.Sprintf("%q is not the path of one file", *name), "name the file; patterns belong under scopePaths and forbiddenPaths")
	} else {
		v.inside(key, name)
	}
}

func (c *Contract) roleIDs() []string {
	var ids []string
	for _, r := range c.Roles {
		ids = append(ids, r.ID)
	}
	if main := c.MainRole(); !slices.Contains(ids, main) {
		ids = append(ids, main)
	}
	return ids
}

// WorkScopes lists the scopes of work that the contract names.
func (c *Contract) WorkScopes() []string {
	scopes := slices.Collect(maps.Keys(c.Rules.RequiredOwners))
	for _, r := range c.Roles {
		scopes = append(scopes, r.OwnerScopes...)
	}
	return slices.Compact(slices.Sorted(slices.Values(scopes)))
}

func (c *Contract) validate(doc *yamlfile.Doc) error {
	v := &vetting{doc: doc, ids: map[string]bool{}}
	c.validateRoles(v)
	roles, r := c.roleIDs(), &c.Rules
	for _, scope := range slices.Sorted(maps.Keys(r.RequiredOwners)) {
		v.oneOf("contracts.requiredOwners."+scope, "role", r.RequiredOwners[scope], roles)
	}
	for _, scope := range slices.Sorted(maps.Keys(r.ScopePaths)) {
		v.oneOf("contracts.scopePaths."+scope, "scope", scope, c.WorkScopes())
		v.errs = append(v.errs, validatePatterns(doc, "contracts.scopePaths."+scope, r.ScopePaths[scope]))
	}
	for i, route := range r.Routing.Forbidden {
		key := fmt.Sprint("contracts.routing.forbidden.", i)
		v.id(key, route.ID)
		v.oneOf(key+".from", "role", route.From, slices.Concat(roles, []string{AnyRole}))
		v.oneOf(key+".to", "role", route.To, slices.Concat(roles, []string{AnyRole, ExternalWrite}))
	}
	for i, a := range r.Artifacts {
		key := fmt.Sprint("contracts.artifacts.", i)
		v.id(key, a.ID)
		if v.file(key+".path", &r.Artifacts[i].Path); a.Owner != "" {
			v.oneOf(key+".owner", "role", a.Owner, roles)
		}
	}
	for i, s := range r.States {
		v.id(fmt.Sprint("contracts.states.", i), s.ID)
		v.file(fmt.Sprintf("contracts.states.%d.path", i), &r.States[i].Path)
	}
	for i, s := range r.Secrets {
		v.id(fmt.Sprint("contracts.secrets.", i), s.ID)
		v.file(fmt.Sprintf("contracts.secrets.%d.path", i), &r.Secrets[i].Path)
	}
	for key, value := range map[string]float64{"wallClockSeconds": r.Budgets.WallClockSeconds, "tokenTotal": r.Budgets.TokenTotal} {
		if key = "contracts.budgets." + key; doc.Has(key) && value <= 0 {
			v.fault(key, "a budget must be above 0", "leave it out for none")
		}
	}
	c.validateJoins(v)
	c.validateStatuses(v)
	c.CommandPolicy.validate(v)
	return errors.Join(v.errs...)
}

func (c *Contract) validateRoles(v *vetting) {
	for i, e := range c.Entrypoints {
		key := fmt.Sprint("entrypoints.", i)
		if v.id(key, e.ID); e.Kind != "cli" || e.Path != "" {
			v.file(key+".path", &c.Entrypoints[i].Path)
		}
		if e.Kind == "cli" && strings.TrimSpace(e.Command) == "" {
			v.fault(key, "this entrypoint has no command", "add command: LINE, or make its kind file")
		}
	}
	for i, r := range c.Roles {
		key := fmt.Sprint("roles.", i)
		if v.id(key, r.ID); r.Path != "" {
			v.file(key+".path", &c.Roles[i].Path)
		}
		if r.Main && slices.ContainsFunc(c.Roles[:i], func(other Role) bool { return other.Main }) {
			v.fault(key+".main", "two roles are main", "keep it on the one that gets the prompt")
		}
	}
}

func (c *Contract) validateJoins(v *vetting) {
	waitsFor := map[string][]string{}
	for i, j := range c.Rules.Joins {
		key := fmt.Sprint("contracts.joins.", i)
		v.id(key, j.ID)
		v.oneOf(key+".producer", "role", j.Producer, c.roleIDs())
		v.oneOf(key+".consumer", "role", j.Consumer, c.roleIDs())
		if n := slices.IndexFunc(c.Rules.Artifacts, func(a Artifact) bool { return a.ID == j.Artifact }); n >= 0 {
			c.Rules.Joins[i].Artifact = c.Rules.Artifacts[n].Path
		} else {
			v.file(key+".artifact", &c.Rules.Joins[i].Artifact)
		}
		if way := chain(waitsFor, j.Producer, j.Consumer, map[string]bool{}); way != nil {
			v.fault(key, "the joins form a cycle: "+strings.Join(append([]string{j.Consumer}, way...), " waits for "),
				"remove one of them; a file that needs no waiting for belongs under artifacts")
		}
		waitsFor[j.Consumer] = append(waitsFor[j.Consumer], j.Producer)
	}
}

// chain returns a way along the edges, with both its ends, or nil.
func chain(edges map[string][]string, from, to string, seen map[string]bool) []string {
	if from == to {
		return []string{to}
	}
	seen[from] = true
	for _, next := range edges[from] {
		if seen[next] {
			continue
		}
		if rest := chain(edges, next, to, seen); rest != nil {
			return append([]string{from}, rest...)
		}
	}
	return nil
}

func (c *Contract) validateStatuses(v *vetting) {
	r := &c.Rules
	for i, s := range r.StatusSemantics {
		key := fmt.Sprint("contracts.statusSemantics.", i)
		if !v.doc.Has("contracts.statuses") && !slices.Contains(r.Statuses, s.Code) && s.Code != "" {
			r.Statuses = append(r.Statuses, s.Code)
		}
		v.oneOf(key+".code", "status", s.Code, r.Statuses)
		switch {
		case s.SemanticClass == "":
			v.fault(key, "the status "+s.Code+" has no semanticClass", "say whether it is a pass, a failure, skipped, pending or another")
		case c.Semantic(s.Scope, s.Code) != &r.StatusSemantics[i]:
			v.fault(key, "the status "+s.Code+" has two meanings in one scope", "keep one of them")
		case s.Terminal && len(s.AllowedTransitions) > 0:
			v.fault(key+".allowedTransitions", "the status "+s.Code+" is terminal, and yet has transitions", "remove them, or write terminal: false")
		}
		for n, next := range s.AllowedTransitions {
			v.oneOf(fmt.Sprint(key, ".allowedTransitions.", n), "status in this scope called", next, c.codes(s.Scope))
		}
	}
	for i, f := range r.StatusFiles {
		key := fmt.Sprint("contracts.statusFiles.", i)
		v.file(key+".path", &r.StatusFiles[i].Path)
		if scopes := c.StatusScopes(); f.Scope == "" && len(scopes) == 1 {
			r.StatusFiles[i].Scope = scopes[0]
		} else if len(scopes) == 0 {
			v.fault(key, "nothing says what the statuses in this file mean", "add statusSemantics")
		} else {
			v.oneOf(key+".scope", "scope of statuses called", f.Scope, scopes)
		}
	}
}

// codes lists the statuses of a scope.
func (c *Contract) codes(scope string) []string {
	var codes []string
	for _, s := range c.Rules.StatusSemantics {
		if s.Scope == scope {
			codes = append(codes, s.Code)
		}
	}
	return codes
}

func (p CommandPolicy) validate(v *vetting) {
	lists := map[string][]string{
		"allowedExecutables": p.AllowedExecutables, "forbiddenExecutables": p.ForbiddenExecutables,
		"forbiddenArgs": p.ForbiddenArgs, "forbiddenPaths": p.ForbiddenPaths, "forbiddenHosts": p.ForbiddenHosts,
	}
	for _, name := range slices.Sorted(maps.Keys(lists)) {
		for i, entry := range lists[name] {
			switch key := fmt.Sprintf("commandPolicy.%s.%d", name, i); {
			case strings.TrimSpace(entry) == "":
				v.fault(key, "this entry is empty", "remove it")
			case name == "forbiddenPaths" && (!doublestar.ValidatePattern(entry) || slices.Contains(strings.Split(entry, "/"), "..")):
				v.fault(key, fmt.Sprintf("%q is no path or pattern that can be watched", entry), "write it from the workspace's top folder, from ~/ or from /")
			case name == "forbiddenHosts" && strings.ContainsAny(entry, "/ "):
				v.fault(key, fmt.Sprintf("%q is not a host", entry), "write it as prod.example.com, *.example.com or 10.0.0.5:5432")
			case strings.HasSuffix(name, "Executables") && len(strings.Fields(entry)) > 1:
				v.fault(key, fmt.Sprintf("%q is more than a program", entry), "a program with its arguments belongs under forbiddenArgs")
			}
		}
	}
}
