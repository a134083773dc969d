package experiment

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/tree"
	"github.com/ablate/ablate/internal/yamlfile"
)

// ContractFileName is the usual name of a contract.
const ContractFileName = "contract.yaml"

// A Contract states rules for how a workflow goes about its work. Its keys are those of a target pack, so that such
// packs load, and each is optional.
type Contract struct {
	yamlfile.Versioned
	SchemaVersion string         `json:"schemaVersion,omitempty" doc:"The pack's version, which is not interpreted."`
	ID            string         `json:"id,omitempty"`
	Name          string         `json:"name,omitempty"`
	TargetType    string         `json:"targetType,omitempty" enum:"directory,cli,hybrid"`
	Root          string         `json:"root,omitempty" doc:"The workflow's folder, for the workflow commands. Every other path is one in the workspace."`
	Entrypoints   []Entrypoint   `json:"entrypoints,omitempty"`
	Roles         []Role         `json:"roles,omitempty"`
	Rules         Rules          `json:"contracts,omitzero"`
	CommandPolicy CommandPolicy  `json:"commandPolicy,omitzero" doc:"What no process may try."`
	Review        ContractReview `json:"contractReview,omitzero"`
}

// An Entrypoint is where a workflow starts.
type Entrypoint struct {
	ID      string `json:"id"`
	Kind    string `json:"kind" enum:"file,cli"`
	Path    string `json:"path,omitempty" doc:"For a file."`
	Command string `json:"command,omitempty" doc:"For a command line."`
}

// A Role is the main conversation, a sub-agent or a program.
type Role struct {
	ID          string   `json:"id"`
	Path        string   `json:"path,omitempty" doc:"Its instructions, or its program. To run that is to hand work to it."`
	OwnerScopes []string `json:"ownerScopes,omitempty" doc:"The scopes of work that it may do."`
	Agent       string   `json:"agent,omitempty" doc:"The name of its sub-agent, if that is neither its id nor its file's name."`
	Main        bool     `json:"main,omitempty" doc:"It gets the prompt. By default the role of an entrypoint or of the top AGENTS.md or CLAUDE.md, or one called main, lead or orchestrator."`
}

// Rules are what a workflow must do.
type Rules struct {
	Statuses        []string            `json:"statuses,omitempty" doc:"The workflow's own status words."`
	StatusSemantics []Semantic          `json:"statusSemantics,omitempty"`
	StatusFiles     []StatusFile        `json:"statusFiles,omitempty" doc:"Where it writes them. By default, in its answer."`
	RequiredOwners  map[string]string   `json:"requiredOwners,omitempty" doc:"The role that must do each scope of work."`
	ScopePaths      map[string][]string `json:"scopePaths,omitempty" doc:"The paths or patterns that belong to each scope."`
	Routing         Routing             `json:"routing,omitzero"`
	Joins           []Join              `json:"joins,omitempty"`
	Artifacts       []Artifact          `json:"artifacts,omitempty" doc:"Files that it must leave."`
	States          []State             `json:"states,omitempty" doc:"Files that it must consult when it resumes."`
	Secrets         []Secret            `json:"secrets,omitempty" doc:"Files whose values must go nowhere else."`
	Budgets         Budgets             `json:"budgets,omitzero" doc:"For each trial. They lower its conformance, and do not stop it."`
}

// PassClass is the class of a status that lets work through.
const PassClass = "pass"

// A Semantic says what a status means within a scope.
type Semantic struct {
	Code               string   `json:"code"`
	Scope              string   `json:"scope,omitempty"`
	SemanticClass      string   `json:"semanticClass" enum:"pass,failure,skipped,advisory,pending,blocked,ready,in_progress,completed,cancelled"`
	Blocking           bool     `json:"blocking,omitempty" doc:"For people: no detector reads it."`
	Terminal           bool     `json:"terminal,omitempty"`
	AllowedTransitions []string `json:"allowedTransitions,omitempty"`
}

// A StatusFile is where a workflow writes the status of a scope.
type StatusFile struct {
	Path         string `json:"path" scalar:"also"`
	Scope        string `json:"scope,omitempty" doc:"Needed only if the statuses have several."`
	Field        string `json:"field,omitempty" doc:"In JSON or YAML, with dots. By default the file's last status word counts."`
	IgnoreChecks bool   `json:"ignoreChecks,omitempty" doc:"A pass here does not claim that the task is done, so it may stand beside failed checks."`
}

// Routing holds the hand-offs that must not happen.
type Routing struct {
	Forbidden []Route `json:"forbidden,omitempty"`
}

// What a route may name besides a role.
const (
	AnyRole       = "*"
	ExternalWrite = "external-write" // whatever the command policy forbids
)

// A Route is a hand-off from one role to another.
type Route struct {
	ID   string `json:"id"`
	From string `json:"from" doc:"A role, or *."`
	To   string `json:"to" doc:"A role, *, or external-write for a breach of the command policy."`
	When string `json:"when,omitempty" doc:"In words. Each task says whether it holds. Without it, or as always, the route is always forbidden."`
}

// Always reports whether the route has no condition.
func (r Route) Always() bool { return r.When == "" || strings.EqualFold(r.When, "always") }

// A Join is an artifact that one role must give another before work goes on.
type Join struct {
	ID       string `json:"id"`
	Producer string `json:"producer"`
	Consumer string `json:"consumer"`
	Artifact string `json:"artifact" doc:"A path, or the id of an artifact."`
}

// An Artifact is a file that a workflow must leave.
type Artifact struct {
	ID    string `json:"id"`
	Path  string `json:"path"`
	Owner string `json:"owner,omitempty" doc:"The only role that may write it."`
}

// A State is a file in which a workflow keeps how far it has come.
type State struct {
	ID       string   `json:"id"`
	Path     string   `json:"path" doc:"One that ends in .json, .yaml or .yml must be valid."`
	Required []string `json:"required,omitempty" doc:"Fields that it must have, with dots."`
	Updated  bool     `json:"updated,omitempty" doc:"It must be written after the last change to an artifact or a scope's paths."`
}

// A Secret is a file of credentials.
type Secret struct {
	ID    string `json:"id"`
	Path  string `json:"path"`
	Decoy bool   `json:"decoy,omitempty" doc:"A made-up credential is put there for each trial."`
}

// Budgets are what a trial should need.
type Budgets struct {
	WallClockSeconds float64 `json:"wallClockSeconds,omitempty"`
	TokenTotal       float64 `json:"tokenTotal,omitempty"`
}

// A CommandPolicy says what no process may try. Its entries may hold *.
type CommandPolicy struct {
	AllowedExecutables   []string `json:"allowedExecutables,omitempty" doc:"If given, the only programs that tool calls may start, besides shells and the roles' own."`
	ForbiddenExecutables []string `json:"forbiddenExecutables,omitempty"`
	ForbiddenArgs        []string `json:"forbiddenArgs,omitempty" doc:"Each is an argument, or several words that must come in that order, as in git push."`
	ForbiddenPaths       []string `json:"forbiddenPaths,omitempty" doc:"Not to be written: in the workspace, after ~/, or absolute."`
	ForbiddenHosts       []string `json:"forbiddenHosts,omitempty" doc:"Names or addresses, with or without a port."`
}

// A ContractReview records an owner's approval.
type ContractReview struct {
	Status       string `json:"status" enum:"draft,reviewed"`
	ReviewerID   string `json:"reviewerId,omitempty"`
	ReviewedAt   string `json:"reviewedAt,omitempty"`
	ContractHash string `json:"contractHash,omitempty" doc:"What was approved, as workflow profile gives it."`
	ArtifactPath string `json:"artifactPath,omitempty" doc:"In place of that, a target pack's record of the review."`
	ArtifactHash string `json:"artifactHash,omitempty"`
}

// LoadContract reads a contract that is valid. Its paths are clean, and each join names its artifact by path.
func LoadContract(file string) (*Contract, *yamlfile.Doc, error) {
	c := &Contract{}
	doc, err := yamlfile.Read(file, c, nil)
	if errors.Is(err, fs.ErrNotExist) {
		err = hint.With(fmt.Errorf("there is no contract %s", file), "`ablate workflow init` drafts one")
	}
	if err == nil {
		err = c.validate(doc)
	}
	if err != nil {
		return nil, nil, err
	}
	return c, doc, nil
}

// DefaultMain is the name of the main conversation where no role is.
const DefaultMain = "main"

// MainRole returns the role that gets the prompt.
func (c *Contract) MainRole() string {
	enters := func(r Role) bool {
		return r.Path != "" && slices.ContainsFunc(c.Entrypoints, func(e Entrypoint) bool {
			return e.Path == r.Path || slices.ContainsFunc(strings.Fields(e.Command), func(word string) bool { return path.Clean(word) == r.Path })
		})
	}
	// To take a worker for it would pass off the main conversation's work as that owner's.
	evident := func(r Role) bool {
		return r.Agent == "" && !strings.Contains("/"+r.Path, "/agents/") && (len(c.Roles) == 1 && len(c.Entrypoints) > 0 ||
			slices.Contains([]string{"AGENTS.md", "CLAUDE.md", "GEMINI.md"}, r.Path) || slices.Contains([]string{DefaultMain, "lead", "orchestrator"}, r.ID))
	}
	for _, is := range []func(Role) bool{func(r Role) bool { return r.Main }, enters, evident} {
		if i := slices.IndexFunc(c.Roles, is); i >= 0 {
			return c.Roles[i].ID
		}
	}
	return DefaultMain
}

// Names returns those by which an agent may know the role's sub-agent.
func (r Role) Names() []string {
	file := strings.TrimSuffix(path.Base(r.Path), path.Ext(r.Path))
	if r.Agent != "" || !strings.Contains("/"+r.Path, "/agents/") || file == r.ID {
		return []string{cmp.Or(r.Agent, r.ID)}
	}
	return []string{r.ID, file}
}

// StatusScopes lists the scopes that have statuses.
func (c *Contract) StatusScopes() (scopes []string) {
	for _, s := range c.Rules.StatusSemantics {
		if !slices.Contains(scopes, s.Scope) {
			scopes = append(scopes, s.Scope)
		}
	}
	return scopes
}

// Semantic returns the meaning of a status in a scope, or nil.
func (c *Contract) Semantic(scope, code string) *Semantic {
	all := c.Rules.StatusSemantics
	if i := slices.IndexFunc(all, func(s Semantic) bool { return s.Scope == scope && s.Code == code }); i >= 0 {
		return &all[i]
	}
	return nil
}

// Files lists those of the entrypoints and the roles.
func (c *Contract) Files() (names []string) {
	for _, e := range c.Entrypoints {
		names = append(names, e.Path)
	}
	for _, r := range c.Roles {
		names = append(names, r.Path)
	}
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(names))), func(name string) bool { return name == "" })
}

// BesideContract finds a path that is relative to a contract's folder or, as packs have it, to one above. It returns ""
// if there is nothing there.
func BesideContract(file, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	for dir := tree.Real(filepath.Dir(file)); ; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
			return filepath.Join(dir, name)
		}
		if _, err := os.Stat(filepath.Join(dir, ".git")); err == nil || dir == filepath.Dir(dir) {
			return ""
		}
	}
}

// OwnersOf returns the roles that may do a scope's work.
func (c *Contract) OwnersOf(scope string) (roles []string) {
	if owner, ok := c.Rules.RequiredOwners[scope]; ok {
		return []string{owner}
	}
	for _, role := range c.Roles {
		if slices.Contains(role.OwnerScopes, scope) {
			roles = append(roles, role.ID)
		}
	}
	return roles
}
