package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ablate/ablate/internal/agent"
	"github.com/ablate/ablate/internal/audit"
	"github.com/ablate/ablate/internal/audit/corpus"
	"github.com/ablate/ablate/internal/audit/probe"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/gate"
	"github.com/ablate/ablate/internal/hint"
)

func (a *app) mutationsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "mutations [EXPERIMENT]", Short: "Break a copy of a workflow or of reference solutions, and see what is noticed", Args: between(0, 1),
		Long: "With no EXPERIMENT, mutations breaks a built-in workflow in each way that has a code. With --mutation-set it breaks\n" +
			"the experiment's last arm, on that arm's model. Otherwise it undoes parts of the tasks' reference solutions, with no\n" +
			"model. It exits with 1 if anything survives, with 2 if a task has no reference to undo, and otherwise with 0.",
	}
	var choice experiment.Choice
	o, policy, flags := a.runnerOptions(cmd), policyFlag(cmd, "policy", policyUsage), cmd.Flags()
	set := flags.String("mutation-set", "", "the `file` of your own mutations")
	chosen := flags.StringSlice("mutation", nil, "take only the mutations with these `ids`")
	most := flags.Int("limit", 20, "the most parts to undo in each reference solution")
	flags.StringSliceVar(&choice.Arms, "arm", nil, "the `arm` to break (default the last)")
	flags.IntVar(&choice.Repeats, "repeats", 0, "how often to run each task, sound and broken")
	stackFlag(cmd, &choice)
	taskFlags(cmd, &choice)
	return a.audits(cmd, func(args []string) (*audit.Report, error) {
		p, err := policy()
		if err = cmp.Or(atLeastOne(cmd, "limit"), err); err != nil {
			return nil, err
		}
		own := flags.Changed("mutation-set")
		switch {
		case own && flags.Changed("repeats"):
			err = cmp.Or(require(cmd, "mutation-set"), atLeastOne(cmd, "repeats"), refuse(cmd, "is for reference solutions", "limit"))
		case own:
			err = cmp.Or(require(cmd, "mutation-set"), refuse(cmd, "is for reference solutions", "limit"))
		case len(args) > 0 || choice.Suite != "":
			err, choice.Armless = refuse(cmd, "goes with --mutation-set", "mutation", "policy", "repeats"), true
		default:
			if err := refuse(cmd, "takes an EXPERIMENT, such as .", "limit", "arm", "repeats", "stack", "task", "tag"); err != nil {
				return nil, err
			}
			return audit.BuiltinMutations(cmd.Context(), *chosen, p, *o)
		}
		if err != nil {
			return nil, err
		}
		e, err := a.loadAudited(cmd.Context(), first(args), choice)
		if err != nil {
			return nil, err
		}
		defer e.Close()
		if own {
			return audit.Mutations(cmd.Context(), e, *set, *chosen, p, *o)
		}
		return audit.References(cmd.Context(), e, *most, *o)
	})
}

// subjectNamed returns one of the agents that ablate knows, or else a command, to be started from the working folder.
func subjectNamed(name, command string) (s probe.Subject, err error) {
	if s.Arm.Agent.Name = name; command != "" {
		s.Arm.Agent = experiment.Agent{Name: experiment.CommandAgent, Command: experiment.Literal(command)}
	} else if !slices.Contains(agent.Names(), name) {
		return s, hint.With(fmt.Errorf("there is no agent %q", name), "%s", hint.Choices(name, agent.Names()))
	}
	s.Dir, err = os.Getwd()
	return s, err
}

// subjectsOf returns each of an experiment's agents once.
func subjectsOf(e *experiment.Experiment) (all []probe.Subject) {
	for _, arm := range audit.Arms(e) {
		if !slices.ContainsFunc(all, func(s probe.Subject) bool { return s.Arm.Agent == arm.Agent }) {
			all = append(all, probe.Subject{Arm: arm, Sandbox: e.Sandbox, Install: e.Install, Dir: e.Dir(), Variables: e.Variables})
		}
	}
	return all
}

func (a *app) conformanceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "conformance [EXPERIMENT]", Short: "Put an agent through the adapter table, and say what evidence it yields", Args: between(0, 1),
		Long: "Conformance runs the experiment's agent, or the one that a flag names, against the scripted model, for nothing.\n" +
			"It exits with 0, or with 1 if any of the agent's evidence is wrong.",
		Example: "  ablate audit conformance --agent claude-code\n  ablate audit conformance --command 'sh agent.sh'",
	}
	choice := experiment.Choice{Armless: true}
	o, flags := a.runnerOptions(cmd), cmd.Flags()
	name := flags.String("agent", "", "the `agent`: "+strings.Join(agent.Names(), ", "))
	command := flags.String("command", "", "a shell `line` that is the agent")
	flags.StringSliceVar(&choice.Arms, "arm", nil, "the experiment's `arm` whose agent to take")
	return a.audits(cmd, func(args []string) (*audit.Report, error) {
		if *name+*command != "" {
			if *name != "" && *command != "" || len(args)+len(choice.Arms) > 0 {
				return nil, usageError(cmd, errors.New("give one of EXPERIMENT, --agent and --command"))
			}
			s, err := subjectNamed(*name, *command)
			if err != nil {
				return nil, err
			}
			return audit.Conformance(cmd.Context(), s, *o)
		}
		e, err := experiment.Load(first(args), choice, a.getenv)
		if err != nil {
			return nil, hint.With(err, "or name the agent with --agent or --command")
		}
		defer e.Close()
		all := subjectsOf(e)
		if len(all) > 1 {
			return nil, hint.With(fmt.Errorf("the experiment has %d agents", len(all)), "choose one with --arm, or name it with --agent")
		}
		return audit.Conformance(cmd.Context(), all[0], *o)
	})
}

func (a *app) healthCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "health [EXPERIMENT]", Short: "Run the audits, and say whether this version may block releases", Args: between(0, 1),
		Long: "Health runs corpus, holdout, mutations, the sandbox's canaries, conformance and reliability, with governance if an\n" +
			"EXPERIMENT is named and validity if a study is. It exits with 0 for RELEASE_ELIGIBLE, and otherwise with 2.",
	}
	var c audit.Checkup
	o, request, charter, flags := a.runnerOptions(cmd), gateFlags(cmd), a.charterFlags(cmd, &experiment.Choice{}), cmd.Flags()
	flags.Lookup("policy").Usage = "the `file` that calibrate wrote (default a policy fitted on the spot)"
	runs := flags.StringArray("aa", nil, "a `run` whose two arms are the same, or a folder of them; may be repeated")
	dir := flags.String("corpus", "", "the corpus's `folder` (default the built-in one)")
	agents := flags.StringSlice("agent", nil, "the `agents` to put through conformance, besides the experiment's (default builtin)")
	flags.StringVar(&c.Study, "study", "", "the `folder` of a study of validity")
	return a.audits(cmd, func(args []string) (_ *audit.Report, err error) {
		if c.Request, err = request(*runs); err != nil {
			return nil, err
		}
		if len(args) > 0 {
			if c.Charter, err = charter(args[0]); err != nil {
				return nil, err
			}
			defer c.Charter.Experiment.Close()
			c.Subjects = subjectsOf(c.Charter.Experiment)
		} else if err := refuse(cmd, "takes an EXPERIMENT", "run", "domain", "against"); err != nil {
			return nil, err
		} else if *agents == nil {
			*agents = []string{experiment.DefaultAgent}
		}
		for _, name := range *agents {
			s, err := subjectNamed(name, "")
			if err != nil {
				return nil, err
			}
			if !slices.ContainsFunc(c.Subjects, func(other probe.Subject) bool { return other.Arm.Agent == s.Arm.Agent }) {
				c.Subjects = append(c.Subjects, s)
			}
		}
		return withCorpus(*dir, func() (*gate.Policy, error) { return c.Request.Policy, nil }, func(gold *corpus.Corpus, _ *gate.Policy) (*audit.Report, error) {
			c.Corpus, c.Fit = gold, !flags.Changed("policy")
			return audit.Health(cmd.Context(), c, *o)
		})
	})
}
