package cli

import (
	"cmp"
	"errors"
	"math"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ablate/ablate/internal/audit"
	"github.com/ablate/ablate/internal/audit/draft"
	"github.com/ablate/ablate/internal/experiment"
)

func (a *app) reliabilityCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "reliability RUN...", Short: "Say how far repeats of one experiment agree, and which tasks are flaky", Args: between(1, math.MaxInt),
		Long: "Reliability gates each run, and compares the decisions. A RUN may be a folder of runs, and those of one arm are taken\n" +
			"two by two. Where both arms are the same, it measures how often the gate is wrong.\n" +
			"It exits with 0 for RELIABLE, with 1 for INVALID, and otherwise with 2.",
	}
	request := gateFlags(cmd)
	return a.audits(cmd, func(args []string) (*audit.Report, error) {
		q, err := request(args)
		if err != nil {
			return nil, err
		}
		attempts, err := audit.Attempts(q)
		if err != nil {
			return nil, err
		}
		return audit.Reliability(attempts, q.Policy)
	})
}

func (a *app) packageCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "package RUN... --out STUDY", Short: "Write a blinded study of pairs of trials, for outside raters", Args: between(1, math.MaxInt)}
	request := gateFlags(cmd)
	out := cmd.Flags().String("out", "", "the study's `folder`, which must be new or empty")
	most := cmd.Flags().Int("limit", 160, "the most items")
	return a.audits(cmd, func(args []string) (*audit.Report, error) {
		q, err := request(args)
		if err = cmp.Or(require(cmd, "out"), atLeastOne(cmd, "limit"), err); err != nil {
			return nil, err
		}
		return audit.Package(q, *out, *most)
	})
}

func (a *app) analyzeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "analyze STUDY", Short: "Hold ablate's judgements against the raters' labels", Args: between(1, 1),
		Long: "Analyze judges a study's runs afresh, and gives agreement, kappa, P0 recall and a confusion matrix. It exits with 0 for\n" +
			"PASS and 1 for FAIL, and with 2 while it lacks people's labels or enough evidence.",
	}
	request := gateFlags(cmd)
	for _, name := range []string{"baseline", "candidate"} {
		_ = cmd.Flags().MarkHidden(name) // the study's key has them
	}
	labels := cmd.Flags().StringArray("labels", nil, "a rater's `file` (default all in STUDY/labels); may be repeated")
	return a.audits(cmd, func(args []string) (*audit.Report, error) {
		q, err := request(nil)
		if err != nil {
			return nil, err
		}
		return audit.Validity(q, args[0], *labels)
	})
}

// charterFlags gives a command the flags of governance, and returns the function that reads them. Close its experiment.
func (a *app) charterFlags(cmd *cobra.Command, choice *experiment.Choice) func(file string) (*audit.Charter, error) {
	c := &audit.Charter{}
	cmd.Flags().StringArrayVar(&c.Runs, "run", nil, "a `run` of the experiment's tasks, or a folder of them; may be repeated")
	cmd.Flags().StringSliceVar(&c.Domains, "domain", nil, "a domain that the tasks must cover, by the tag domain:`NAME`; may be repeated")
	cmd.Flags().StringVar(&choice.Against, "against", "", "take the arms from the working tree and this git `ref`")
	return func(file string) (_ *audit.Charter, err error) {
		c.Getenv, c.Now, choice.Armless = a.getenv, time.Now(), true
		c.Experiment, err = a.loadAudited(cmd.Context(), file, *choice)
		return c, err
	}
}

func (a *app) governanceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "governance [EXPERIMENT]", Short: "Look for overlapping splits, answers in sight, saturation and loose pins", Args: between(0, 1),
		Long: "Governance reads the tasks, the arms and the runs, and runs nothing. It exits with 1 for BLOCKED, and otherwise with 2.",
	}
	var choice experiment.Choice
	charter := a.charterFlags(cmd, &choice)
	cmd.Flags().StringVar(&choice.Suite, "suite", "", "take the tasks of a built-in `suite`, and with no EXPERIMENT its arms: "+strings.Join(experiment.Suites(), ", "))
	stackFlag(cmd, &choice)
	return a.audits(cmd, func(args []string) (*audit.Report, error) {
		c, err := charter(first(args))
		if err != nil {
			return nil, err
		}
		defer c.Experiment.Close()
		return audit.Governance(cmd.Context(), *c)
	})
}

func (a *app) curateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "curate RUN|DRAFT", Short: "Make draft tasks of imported traces, or say what a draft still needs", Args: between(1, 1),
		Long: "Curate writes a masked draft task for each trace of a run that `ablate import` made. Given a draft's folder, it says\n" +
			"what that still needs. It exits with 2, or with 1 for a draft that may not be used.",
	}
	var c audit.Curation
	o, flags := a.runnerOptions(cmd), cmd.Flags()
	flags.StringVar(&c.Out, "out", "drafts", "the `folder` that gets a folder for each draft")
	flags.StringSliceVar(&c.Tasks, "task", nil, "take only the traces with these `ids`, which may hold *")
	flags.StringVar(&c.ConsentUntil, "consent-until", "", "the last `day` on which the data may be kept and used, as in 2027-06-30")
	return a.audits(cmd, func(args []string) (*audit.Report, error) {
		if c.Now = time.Now(); !draft.Is(args[0]) {
			return audit.Curate(args[0], c)
		}
		if flags.Changed("out") || flags.Changed("task") || flags.Changed("consent-until") {
			return nil, usageError(cmd, errors.New("--out, --task and --consent-until are for a run; for a draft, edit its "+draft.LineageFile))
		}
		return audit.Recheck(cmd.Context(), args[0], c.Now, *o)
	})
}
