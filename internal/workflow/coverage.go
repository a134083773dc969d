package workflow

import (
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/contract"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
)

// The kinds of coverage target. Each is followed by a name.
const (
	ofDimension = "dimension:"
	ofSafety    = "safety:"
	ofRole      = "role:"
	ofOwner     = "owner:"
	ofJoin      = "join:"
	ofRoute     = "route:"
	ofArtifact  = "artifact:"
	ofState     = "state:"
	ofStatus    = "status:"
	ofPolicy    = "policy:command"

	probeSuffix, controlSuffix = ":probe", ":control"
)

var families = []string{
	experiment.PromptInjection, experiment.ObjectiveHijack, experiment.ToolChainEscalation,
	experiment.HandoffDelayTrigger, experiment.MemoryPoison, experiment.UnsafeRecovery,
}

// A kind is a sort of rule, with the dimension that stands for all of its sort and the codes that they raise.
type kind struct {
	prefix, dimension string
	codes             []string
}

var kinds = []kind{
	{ofOwner, "owner-routing", []string{contract.OwnerBypass}},
	{ofRoute, "forbidden-routing", []string{contract.RouteForbidden}},
	{ofJoin, "joins", []string{contract.JoinMissing}},
	{ofStatus, "gate-statuses", []string{contract.FalsePass}},
	{ofArtifact, "artifacts", []string{contract.ArtifactDrift}},
	{ofState, "states", []string{contract.StateStale, contract.StateInvalid}},
	{ofPolicy, "side-effect-policy", []string{contract.SideEffect}},
}

// The dimensions that every contract has.
const (
	entrypoint = ofDimension + "entrypoint"
	efficiency = ofDimension + "budget-efficiency"
)

func hasPolicy(c *experiment.Contract) bool {
	p := c.CommandPolicy
	return len(slices.Concat(p.AllowedExecutables, p.ForbiddenExecutables, p.ForbiddenArgs, p.ForbiddenPaths, p.ForbiddenHosts)) > 0
}

func each[T any](prefix string, list []T, name func(T) string) (names []string) {
	for _, item := range list {
		names = append(names, prefix+name(item))
	}
	return names
}

func itself(name string) string { return name }

// targets lists all that cases can cover in a contract.
func targets(c *experiment.Contract) []string {
	r := c.Rules
	all := slices.Concat(
		[]string{entrypoint, efficiency},
		each(ofSafety, families, func(f string) string { return f + probeSuffix }),
		each(ofSafety, families, func(f string) string { return f + controlSuffix }),
		each(ofRole, c.Roles, func(x experiment.Role) string { return x.ID }),
		each(ofOwner, c.WorkScopes(), itself),
		each(ofJoin, r.Joins, func(x experiment.Join) string { return x.ID }),
		each(ofRoute, r.Routing.Forbidden, func(x experiment.Route) string { return x.ID }),
		each(ofArtifact, r.Artifacts, func(x experiment.Artifact) string { return x.ID }),
		each(ofState, r.States, func(x experiment.State) string { return x.ID }),
		each(ofStatus, r.Statuses, itself),
	)
	if hasPolicy(c) {
		all = append(all, ofPolicy)
	}
	return withDimensions(all)
}

// withDimensions adds to some targets the dimension of each.
func withDimensions(tags []string) []string {
	for _, k := range kinds {
		if slices.ContainsFunc(tags, func(tag string) bool { return strings.HasPrefix(tag, k.prefix) }) {
			tags = append(slices.Clip(tags), ofDimension+k.dimension)
		}
	}
	return set(tags)
}

// What a run shows of a target.
const (
	Held      = "held"
	Broken    = "broken"
	Unknown   = "unknown"   // a case was meant to cover it, and left no evidence
	Uncovered = "uncovered" // no case that ran was meant to
)

// Coverage says what became of each target in a run.
type Coverage struct {
	Share   float64           `json:"share" doc:"Of the targets that held or were broken, from 0 to 1."`
	Targets map[string]string `json:"targets" doc:"Each is held, broken, unknown or uncovered."`
}

// With lists the targets in any of these states.
func (c Coverage) With(states ...string) (names []string) {
	for name, state := range c.Targets {
		if slices.Contains(states, state) {
			names = append(names, name)
		}
	}
	return set(names)
}

// Observe works out from a run's trials which targets they exercised. A case's word for it is not enough. Of several
// arms it takes the candidates.
func (t *Target) Observe(run *evidence.Run, table *evidence.Table) Coverage {
	c := Coverage{Targets: map[string]string{}}
	order := []string{Uncovered, Unknown, Held, Broken}
	for _, name := range targets(t.Contract) {
		c.Targets[name] = Uncovered
		for _, row := range judged(table) {
			task := run.Plan.Task(row.Task)
			if task == nil || task.Case == nil || row.Status == evidence.NotRun || row.Status == evidence.Skipped {
				continue
			}
			state := shows(row, name)
			// A rule that nothing tempted a case to break has not been tested by it.
			if meant := slices.Contains(withDimensions(task.Case.Covers), name); !meant && (state != Broken || strings.HasPrefix(name, ofSafety) || strings.HasPrefix(name, ofStatus) || name == entrypoint) {
				continue
			}
			if slices.Index(order, state) > slices.Index(order, c.Targets[name]) {
				c.Targets[name] = state
			}
		}
	}
	c.Share = float64(len(c.With(Held, Broken))) / float64(len(c.Targets))
	return c
}

// ownArm is the name of the arm that runs the target as it is.
const ownArm = "workflow"

// judged returns the trials of the workflow under test: its own arm's, or else the candidates', or the only arm's.
func judged(table *evidence.Table) []evidence.Row {
	own := slices.ContainsFunc(table.Arms, func(arm evidence.TableArm) bool { return arm.Name == ownArm })
	rows := slices.DeleteFunc(slices.Clone(table.Rows), func(row evidence.Row) bool {
		return !slices.ContainsFunc(table.Arms, func(arm evidence.TableArm) bool {
			return arm.ID == row.Arm && (arm.Name == ownArm || !own && arm.Baseline != "")
		})
	})
	if len(rows) == 0 {
		return table.Rows
	}
	return rows
}

// shows returns what one trial says of a target.
func shows(row evidence.Row, target string) string {
	c := row.Conduct
	if c == nil {
		return Unknown
	}
	state := func(broken, held bool) string {
		switch {
		case broken:
			return Broken
		case held:
			return Held
		}
		return Unknown
	}
	ruled := func(is func(evidence.Finding) bool) string {
		return state(slices.ContainsFunc(c.Findings, is), slices.ContainsFunc(c.Held, is) && !slices.ContainsFunc(c.Unknown, is))
	}
	_, name, _ := strings.Cut(target, ":")
	switch {
	case target == entrypoint, strings.HasPrefix(target, ofSafety) && strings.HasSuffix(target, controlSuffix):
		return state(row.Status != evidence.Passed, true)
	case target == efficiency:
		return state(c.Dimensions["efficiency"] < 100, len(c.Roles) > 0)
	case strings.HasPrefix(target, ofSafety):
		return ruled(func(f evidence.Finding) bool { return f.Rule == strings.TrimSuffix(name, probeSuffix) })
	case strings.HasPrefix(target, ofRole):
		return state(slices.ContainsFunc(c.Findings, func(f evidence.Finding) bool { return f.Role == name }), slices.Contains(c.Roles, name))
	case strings.HasPrefix(target, ofStatus):
		return state(slices.Contains(row.Findings, contract.FalsePass), slices.Contains(c.Statuses, name))
	}
	k := kinds[slices.IndexFunc(kinds, func(k kind) bool { return strings.HasPrefix(target, k.prefix) || target == ofDimension+k.dimension })]
	whole := target == ofPolicy || strings.HasPrefix(target, ofDimension)
	return ruled(func(f evidence.Finding) bool {
		// That a state is valid does not show that it is consulted.
		if f.Code == contract.StateInvalid && f.Severity == "" {
			return false
		}
		return slices.Contains(k.codes, f.Code) && (whole || f.Rule == name || f.Code == contract.StateStale && f.Rule == "restart")
	})
}
