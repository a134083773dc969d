package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/ablate/ablate/internal/attest"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/gateway"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/runner/plan"
	"github.com/ablate/ablate/internal/sandbox"
	"github.com/ablate/ablate/internal/trial"
)

// A Site does all of a run that takes a sandbox or a model's key. On this machine it is a [trial.Preparer], whose
// methods these are.
type Site interface {
	Conditions(context.Context, *evidence.Arm, trial.Probe) (evidence.Conditions, error)
	Finds(ctx context.Context, name string) (bool, error)
	Toolchains() []string
	Scaffold(context.Context, *evidence.Arm) ([]evidence.Placed, error)
	Start(context.Context, *evidence.Task, *evidence.Arm) (trial.Start, error)
	Prepare(context.Context, *evidence.Task, *evidence.Arm, trial.Start) (trial.Start, error)
	GradeUntouched(ctx context.Context, task *evidence.Task, layers []evidence.Placed, answer *string) (evidence.Grade, error)
	GradeReference(context.Context, *evidence.Task, experiment.Limits, []evidence.Placed) (evidence.Grade, error)
	// Run gets a [Lease] for its budget, or none for a probe.
	Run(context.Context, trial.Spec, gateway.Budget) (*evidence.Trial, *gateway.Stop, error)
	Regrade(context.Context, *evidence.Task, *evidence.Arm, *evidence.Trial) error
	Close() error
}

// A Fleet is other machines that work for a run.
type Fleet interface {
	// Open returns their site, with the canaries of a signed run.
	Open(context.Context, Commission) (FleetSite, []evidence.Canary, error)
	// Redeem waits for an attempt that an earlier process sent out, and enters what it has spent. It returns the trial in
	// the run's staging folder, or nil if it never began or is no longer wanted.
	Redeem(context.Context, Redemption) (*evidence.Trial, error)
}

// A FleetSite is a fleet as one start of a run has it.
type FleetSite interface {
	Site
	// Image returns the digest of the image that a task names, which a worker has. If the task has a digest, it is that one.
	Image(context.Context, *evidence.Task) (string, error)
}

// A Commission is a run as a fleet gets it.
type Commission struct {
	Plan *evidence.Plan
	// Host has the folders, the variables and the recordings, and no sandbox. Its folders change once the run has one.
	Host    *trial.Host
	Sandbox SandboxSpec
	// KeepsImage returns an error for an image, or the lack of one, in which the run cannot go on.
	KeepsImage func(string) error
	Notary     *attest.Notary // nil unless the run is signed
}

// A SandboxSpec is the sandbox that a run asks for. It survives JSON.
type SandboxSpec struct {
	Backend string            `json:"backend,omitempty"`
	Sight   sandbox.Host      `json:"sight"`
	Agents  map[string]string `json:"agents,omitempty"` // the version of each that a container gets
	Images  bool              `json:"images,omitempty"` // some task brings one
}

// A Redemption is a ticket with what it takes to redeem it.
type Redemption struct {
	Ticket evidence.Ticket
	Run    *evidence.Run
	Tab    *Tab
	Notary *attest.Notary
}

// openSite opens a sandbox here, or has the fleet's workers open theirs.
func (r *runner) openSite(ctx context.Context) (err error) {
	sight, name, err := sightOf(r.exp, r.exp.Sandbox.Mounts, r.Out, r.Options)
	if err != nil {
		return err
	}
	if r.Fleet != nil {
		return r.openFleet(ctx, sight, name)
	}
	if r.host.Backend, err = newBackend(ctx, name, sight, r.Options); err != nil {
		return err
	}
	if r.site = r.preparer; r.Key == nil { // with one, nobody vouches for what is in it
		r.preparer.Cache = plan.Cache(r.exp)
	}
	if err := keepsImage(r.run, r.host.Backend.Capabilities().Image); err != nil {
		return err
	}
	r.canaries, err = r.signing.tryCanaries(ctx, r.host.Backend)
	return err
}

func (r *runner) openFleet(ctx context.Context, sight sandbox.Host, name string) error {
	if sight.Image != "" && cmp.Or(name, sandbox.Auto) == sandbox.Auto {
		name = sandbox.Docker // or a worker's own choice could leave the image out
	}
	images := slices.ContainsFunc(r.draft.Tasks, func(t evidence.Task) bool { return t.Image != nil })
	site, canaries, err := r.Fleet.Open(ctx, Commission{
		Plan: &r.draft.Plan, Host: r.host, Sandbox: SandboxSpec{name, sight, agentsOf(r.exp), images}, Notary: r.signing.signer,
		KeepsImage: func(image string) error { return keepsImage(r.run, image) },
	})
	if err != nil {
		return err
	}
	r.site, r.canaries = site, canaries
	return r.bindOnFleet(ctx, site)
}

// sameProgram reports whether an arm's command agent has the program that it had under some earlier conditions. On this
// machine the arm's hash sees to that, and it cannot for a program that lies on the workers.
func (r *runner) sameProgram(arm *evidence.Arm, earlier evidence.Conditions) bool {
	was, is := earlier.AgentProgram, r.conditions[arm.ID].AgentProgram
	if was == is {
		return true
	}
	hashed := plan.HostProgram(arm.Agent, r.Getenv)
	return cmp.Or(was, hashed) == cmp.Or(is, hashed)
}

// keepsProgram refuses to add to an arm the trials of another program.
func (r *runner) keepsProgram(arm *evidence.Arm) error {
	if r.run == nil || r.run.Plan.Arm(arm.ID) == nil || r.run.Plan.Arm(arm.ID).Hash != arm.Hash {
		return nil
	}
	for _, start := range slices.Backward(r.run.Starts) {
		if earlier, ran := start.Conditions[arm.ID]; ran && r.sameProgram(arm, earlier) {
			break
		} else if ran {
			return hint.With(fmt.Errorf("the agent's program of arm %s is not the one that made its trials so far", arm.Name), "put that one back, or give run another --out")
		}
	}
	return nil
}

// OpenSandbox opens the sandbox in which a worker serves a run. With a key, that has to pass the quick canaries, and
// any qualification has to cover it. The image of the options is for a run that names none.
func OpenSandbox(ctx context.Context, spec SandboxSpec, o Options) (sandbox.Backend, []evidence.Canary, error) {
	signing, err := newSigning(o)
	if err != nil {
		return nil, nil, err
	}
	if err := sandbox.TakesImages(spec.Backend); err != nil && spec.Images {
		return nil, nil, fmt.Errorf("a task of the run: %w", err)
	}
	sight := spec.Sight
	if sight.Getenv, sight.Programs = o.Getenv, agentBuilds(spec.Agents, o); sight.StandIn == "" {
		sight.Image = cmp.Or(sight.Image, o.Image)
	}
	backend, err := newBackend(ctx, spec.Backend, sight, o)
	if err != nil {
		return nil, nil, err
	}
	canaries, err := signing.tryCanaries(ctx, backend)
	if err != nil {
		backend.Close()
		return nil, nil, err
	}
	return backend, canaries, nil
}
