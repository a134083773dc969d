package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/git"
	"github.com/ablate/ablate/internal/workflow"
)

func (a *app) workflowCommand() *cobra.Command {
	cmd := group("workflow", "Test a workflow of rules, roles and gates against its contract",
		a.draftCommand(), a.reviewCommand(), a.profileCommand(), a.planCommand(), a.materializeCommand(), a.evaluateCommand())
	cmd.Example = "  ablate workflow init\n  ablate workflow review\n  ablate workflow evaluate"
	return cmd
}

// A targetChoice names a workflow.
type targetChoice struct{ file, root string }

func targetFlags(cmd *cobra.Command) *targetChoice {
	c := &targetChoice{}
	cmd.Flags().StringVar(&c.file, "target", "", "the workflow's contract `file` (default the experiment's, or "+experiment.ContractFileName+")")
	cmd.Flags().StringVar(&c.root, "target-root", "", "the workflow's `folder`, in place of the contract's root")
	return c
}

func (c *targetChoice) open() (*workflow.Target, error) {
	return workflow.Open(cmp.Or(c.file, workflow.Locate(experiment.FileName, os.Getenv)), c.root)
}

func (a *app) draftCommand() *cobra.Command {
	var o workflow.InitOptions
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Draft a contract from a workflow's agent files, and list its open questions",
		Long:  "Init reads the instructions and the sub-agents. It runs nothing, and never overwrites.",
		Args:  between(0, 0),
		RunE: func(*cobra.Command, []string) error {
			d, err := workflow.Init(o)
			if err != nil {
				return err
			}
			return a.print(d, func(w io.Writer) error {
				_, err := fmt.Fprint(w, inert(fmt.Sprintf("Wrote %s.\n%sOpen questions:\n  - %s\nSettle them in the file. Then:\n  %s\n",
					d.File, outline(d.Contract), strings.Join(d.Questions, "\n  - "), commandLine("workflow", "review", "--target", d.File))))
				return err
			})
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&o.Root, "agent-root", "", "the workflow's `folder` (default this one)")
	flags.StringVar(&o.Out, "out", "", "the `file` to write (default "+experiment.ContractFileName+" in that folder)")
	flags.StringVar(&o.ID, "target-id", "", "the contract's `id` (default the folder's name)")
	flags.StringVar(&o.Command, "command", "", "for a command-line workflow, the `line` that starts it")
	return cmd
}

// outline lists what a contract declares.
func outline(c *experiment.Contract) (text string) {
	parts := map[string][]string{"statuses": c.Rules.Statuses, "scopes": c.WorkScopes()}
	for _, r := range c.Roles {
		parts["roles"] = append(parts["roles"], r.ID)
	}
	for _, r := range c.Rules.Routing.Forbidden {
		parts["routes"] = append(parts["routes"], r.ID)
	}
	for _, j := range c.Rules.Joins {
		parts["joins"] = append(parts["joins"], j.ID)
	}
	for _, x := range c.Rules.Artifacts {
		parts["artifacts"] = append(parts["artifacts"], x.Path)
	}
	for _, s := range c.Rules.States {
		parts["states"] = append(parts["states"], s.Path)
	}
	p := c.CommandPolicy
	parts["forbidden"] = slices.Concat(p.ForbiddenExecutables, p.ForbiddenArgs, p.ForbiddenPaths, p.ForbiddenHosts)
	for _, name := range []string{"roles", "scopes", "statuses", "routes", "joins", "artifacts", "states", "forbidden"} {
		if len(parts[name]) > 0 {
			text += fmt.Sprintf("  %-10s %s\n", name, strings.Join(parts[name], ", "))
		}
	}
	return text
}

func (a *app) reviewCommand() *cobra.Command {
	var reviewer string
	cmd := &cobra.Command{
		Use:   "review",
		Short: "Record an owner's approval of the contract as it is",
		Long:  "Review writes the hash of the rules into the contract's contractReview. An edit to the rules outdates it,\nand one to a comment or to a role's instructions does not.",
		Args:  between(0, 0),
	}
	target := targetFlags(cmd)
	cmd.Flags().StringVar(&reviewer, "reviewer", "", "the `name` of who approves (default git's user.name)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		t, err := target.open()
		if err != nil {
			return err
		}
		if reviewer == "" {
			reviewer, _ = git.Text(cmd.Context(), ".", "config", "user.name") // without one it is asked for
		}
		if reviewer = strings.TrimSpace(reviewer); reviewer == "" {
			return usageError(cmd, errors.New("--reviewer must say who approves"))
		}
		if err := t.Approve(reviewer, time.Now()); err != nil {
			return err
		}
		a.warnOf(t)
		return a.printProfile(t)
	}
	return cmd
}

// warnOf tells what weakens a target.
func (a *app) warnOf(t *workflow.Target) {
	for _, d := range t.Diagnose()[1:] {
		if !d.OK {
			a.display.Note("warning: " + d.Detail)
		}
	}
}

func (a *app) profileCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "profile", Short: "Print the contract's normal form, with its hash and those of its files", Args: between(0, 0)}
	target := targetFlags(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		t, err := target.open()
		if err != nil {
			return err
		}
		return a.printProfile(t)
	}
	return cmd
}

func (a *app) printProfile(t *workflow.Target) error {
	p := t.Profile()
	return a.print(p, func(w io.Writer) error {
		text := fmt.Sprintf("%s\n  hash       %s\n  review     %s: %s\n  root       %s\n%s", p.File, p.ContractHash, p.Review.State, p.Review.Detail, p.Root, outline(p.Model))
		for _, name := range slices.Sorted(maps.Keys(p.Files)) {
			text += fmt.Sprintf("  file       %.19s  %s\n", p.Files[name], name)
		}
		for _, name := range p.Missing {
			text += fmt.Sprintf("  missing    %s\n", name)
		}
		_, err := fmt.Fprint(w, inert(text))
		return err
	})
}
