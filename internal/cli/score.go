package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/runner"
)

func (a *app) scoreCommand() *cobra.Command {
	var workspace, task, stack, answer string
	var asRun bool
	cmd := &cobra.Command{
		Use:   "score RUN",
		Short: "Grade a run again from its evidence, with no model call",
		Long: "Score grades each trial again, with the checks as the experiment has them now. Earlier grades stay on record.\n" +
			"With --workspace and --task it grades any folder instead; the argument is then optional, and names the run\n" +
			"or experiment that has the task.",
		Example: "  ablate score .ablate/runs/guide-check-1a2b3c4d\n  ablate score --workspace ~/attempt --task fix-dates",
		Args:    between(0, 1),
	}
	o, flags := a.runnerOptions(cmd), cmd.Flags()
	signFlag(cmd, o)
	flags.BoolVar(&asRun, "as-run", false, "use the checks that the run stored")
	flags.StringVar(&workspace, "workspace", "", "grade a copy of this `folder`")
	flags.StringVar(&task, "task", "", "the `task` to grade it by: an id or a task's folder")
	flags.StringVar(&stack, "stack", "", "the `stack` over whose scaffold to lay it")
	flags.StringVar(&answer, "answer", "", "the `text` to grade as its answer")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case (workspace == "") != (task == "") || workspace == "" && (flags.Changed("answer") || stack != ""):
			return usageError(cmd, errors.New("to grade a folder, give both --workspace and --task"))
		case workspace != "" && o.Key != nil:
			return usageError(cmd, errors.New("the grade of a folder is not kept, so there is nothing to sign"))
		case workspace == "" && len(args) == 0:
			return usageError(cmd, errors.New("name the run to grade"))
		case workspace == "":
			run, err := runner.Score(cmd.Context(), args[0], asRun, *o)
			if a.display.end(); err != nil {
				return err
			}
			return a.conclude(run, nil)
		}
		var given *string
		if flags.Changed("answer") {
			given = &answer
		}
		grade, err := runner.ScoreFolder(cmd.Context(), workspace, task, stack, first(args), given, *o)
		if err != nil {
			return err
		}
		if err := a.print(grade, func(w io.Writer) error { return writeGrade(w, grade) }); err != nil || grade.Status != evidence.Error {
			return err
		}
		if !slices.ContainsFunc(grade.Checks, func(c evidence.CheckResult) bool { return c.Passed == nil && (c.Kind == "answer" || c.Kind == "tool") }) {
			return errors.New(grade.Detail)
		}
		return hint.With(errors.New(grade.Detail), "an answer check needs --answer, and a tool check needs a trial")
	}
	return cmd
}

func writeGrade(w io.Writer, g evidence.Grade) error {
	var text strings.Builder
	for _, c := range g.Checks {
		result := "unknown"
		if c.Passed != nil {
			result = map[bool]string{true: "passed", false: "failed"}[*c.Passed]
		}
		fmt.Fprintln(&text, strings.TrimSuffix(fmt.Sprintf("%-8s %s: %s", result, c.Name, c.Detail), ": "))
		for _, a := range c.Assertions {
			if a.Expected != "" {
				fmt.Fprintf(&text, "    %s\n      expected %s\n      got      %s\n", a.Name, indent(a.Expected), indent(a.Actual))
			}
		}
		if result != "passed" && c.Output != "" {
			fmt.Fprintln(&text, "    "+indent(strings.TrimSpace(c.Output)))
		}
	}
	if g.Score != nil {
		fmt.Fprintf(&text, "%s, with a score of %.2f\n", g.Status, *g.Score)
	}
	_, err := io.WriteString(w, inert(text.String()))
	return err
}
