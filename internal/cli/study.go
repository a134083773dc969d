package cli

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/ablate/ablate/internal/attest"
	"github.com/ablate/ablate/internal/compare"
	"github.com/ablate/ablate/internal/contract"
	"github.com/ablate/ablate/internal/gate"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/report/study"
)

// studyCommands are the sub-commands of report.
func (a *app) studyCommands() (commands []*cobra.Command) {
	for _, s := range []struct {
		use, short string
		most, exit int
		// flags gives the command its own, and returns what makes its document.
		flags func(*cobra.Command) studyFunc
	}{
		{"decision RUN [RUN]", "Set out the gate's decision, with its risks, actions and retest conditions", 2, exitDone, decisionStudy},
		{"trace-diff RUN [RUN [RUN]]", "Say what a candidate did differently, and where it parted from its baseline", 3, exitDone, traceDiffStudy},
		{"trajectory RUN [RUN]", "Follow each defect: its onset, spread, detection and recovery (exits with 2)", 2, exitDiagnostic, trajectoryStudy},
		{"economics RUN [RUN]", "Set what each task achieved against its tokens and time (exits with 2)", 2, exitDiagnostic, economicsStudy},
		{"trials RUN|FILE.csv", "Give pass@k and pass^k by arm and task (exits with 2)", 1, exitDiagnostic, trialsStudy},
		{"trend RUN...", "Follow arms over runs, in eras of like conditions", math.MaxInt, exitDone, trendStudy},
		{"ranking RUN|FILE.csv...", "Rank arms or agents, or say why they cannot be", math.MaxInt, exitDone, rankingStudy},
	} {
		cmd := &cobra.Command{Use: s.use, Short: s.short, Args: func(cmd *cobra.Command, args []string) error {
			err := between(1, s.most)(cmd, args)
			if _, absent := os.Stat(cmd.Name()); len(args) == 0 && absent == nil {
				return hint.With(err, "for the report of the run called %s, write ./%[1]s", cmd.Name())
			}
			return err
		}}
		cmd.RunE = a.studyOutput(cmd, s.flags(cmd), s.exit)
		commands = append(commands, cmd)
	}
	return commands
}

type studyFunc func(args []string) (study.Document, error)

// studyOutput gives a command the flags that say where its document goes, and returns what runs it.
func (a *app) studyOutput(cmd *cobra.Command, document studyFunc, exit int) func(*cobra.Command, []string) error {
	o := a.outputFlags(cmd, "md", "json")
	return func(_ *cobra.Command, args []string) error {
		if err := o.settle(); err != nil {
			return err
		}
		d, err := document(args)
		if err != nil {
			return err
		}
		err = o.writeDocument(d)
		if err == nil && exit != exitDone {
			return exitStatus(exit)
		}
		return err
	}
}

func armFlags(cmd *cobra.Command) *compare.Options {
	o := &compare.Options{}
	cmd.Flags().StringVar(&o.Baseline, "baseline", "", "the `arm` to compare with (default the experiment's); of two runs, the first has it")
	cmd.Flags().StringVar(&o.Candidate, "candidate", "", "the only `arm` to compare (default all)")
	return o
}

func trialFlags(cmd *cobra.Command) *study.Choice {
	c := &study.Choice{}
	cmd.Flags().StringSliceVar(&c.Tasks, "task", nil, "only this `task`, or those of a pattern; may be repeated")
	cmd.Flags().IntVar(&c.Repeat, "trial", 0, "only the repeat with this `number`, from 1")
	return c
}

func decisionStudy(cmd *cobra.Command) studyFunc {
	request, flags := gateFlags(cmd), cmd.Flags()
	stored := flags.String("gate-result", "", "refuse unless the result in this `file` is the same (default the run's "+gate.ResultFile+", if it has one)")
	ignore := flags.Bool("ignore-stored", false, "do not look at the run's "+gate.ResultFile)
	return func(args []string) (study.Document, error) {
		own := resultFile(args[len(args)-1])
		switch _, absent := os.Stat(own); {
		case flags.Changed("gate-result") && (*stored == "" || *ignore):
			return nil, usageError(cmd, errors.New("--gate-result takes a file, and does not go with --ignore-stored"))
		case !*ignore && absent == nil:
			*stored = cmp.Or(*stored, own)
		}
		q, err := request(args)
		if err != nil {
			return nil, err
		}
		return study.NewDecision(q, *stored)
	}
}

func traceDiffStudy(cmd *cobra.Command) studyFunc {
	o, choice, trusted := armFlags(cmd), trialFlags(cmd), trustFlags(cmd)
	mutant := cmd.Flags().String("mutant", "", "the `arm` that has a fault put in, in place of --candidate; of three runs, the second has it")
	restored := cmd.Flags().String("restored", "", "the `arm` that has it taken out again; the last run has it")
	return func(args []string) (study.Document, error) {
		if *mutant != "" && o.Candidate != "" {
			return nil, usageError(cmd, errors.New("the mutant is the candidate; give --mutant or --candidate"))
		}
		o.Candidate = cmp.Or(o.Candidate, *mutant)
		trust, err := trusted()
		if err != nil {
			return nil, err
		}
		sources, err := readSources(args, nil, trust, contract.Judge)
		if err != nil {
			return nil, err
		}
		return study.NewTraceDiff(sources, *o, *restored, *choice)
	}
}

func trajectoryStudy(cmd *cobra.Command) studyFunc {
	o, choice := armFlags(cmd), trialFlags(cmd)
	var outside study.Outside
	cmd.Flags().StringVar(&outside.Judge, "judge", "", "set the findings of a model, in this `file`, beside the detectors'")
	cmd.Flags().StringArrayVar(&outside.Labels, "labels", nil, "a `file` of one rater's labels; two or more give precision and recall")
	return func(args []string) (study.Document, error) {
		sources, err := readSources(args, nil, attest.Trust{}, contract.Judge)
		if err != nil {
			return nil, err
		}
		return study.NewTrajectory(sources, *o, *choice, outside)
	}
}

func economicsStudy(cmd *cobra.Command) studyFunc {
	o := armFlags(cmd)
	at := cmd.Flags().String("generated-at", "", "the `time` to put in the report, so that it is the same each time (default now)")
	return func(args []string) (_ study.Document, err error) {
		when := time.Now().Truncate(time.Second)
		if cmd.Flags().Changed("generated-at") {
			if when, err = time.Parse(time.RFC3339, *at); err != nil {
				return nil, hint.With(fmt.Errorf("%q is not a time with its zone", *at), "write it as in 2026-01-31T12:00:00Z")
			}
		}
		sources, err := readSources(args, nil, attest.Trust{}, contract.Judge)
		if err != nil {
			return nil, err
		}
		return study.NewEconomics(sources, *o, when)
	}
}

func trialsStudy(cmd *cobra.Command) studyFunc {
	var columns []string
	columnFlag(cmd, &columns)
	ks := cmd.Flags().IntSlice("k", nil, "the `numbers` of trials, as in 1,3,5 (default from 1 to the repeats, or to 10)")
	return func(args []string) (study.Document, error) {
		sources, err := readSources(args, columns, attest.Trust{}, contract.Judge)
		if err != nil {
			return nil, err
		}
		return study.NewTrials(sources[0], *ks)
	}
}

func trendStudy(cmd *cobra.Command) studyFunc {
	files := cmd.Flags().StringArray("policy", nil, "the gate's policy `file`, for its margin and marks: one for all the runs, or one for each in turn")
	return func(args []string) (study.Document, error) {
		if len(*files) > 1 && len(*files) != len(args) {
			return nil, usageError(cmd, fmt.Errorf("there are %d policies for %d runs", len(*files), len(args)))
		}
		var sources []*study.Source
		var policies []*gate.Policy
		for i := range args {
			policy, err := gate.LoadPolicy(first((*files)[min(i, max(0, len(*files)-1)):]))
			if err != nil {
				return nil, err
			}
			one, err := readSources(args[i:i+1], nil, attest.Trust{}, policy.Conformance.Judge)
			if err != nil {
				return nil, err
			}
			sources, policies = append(sources, one...), append(policies, policy)
		}
		return study.NewTrend(sources, policies)
	}
}

func rankingStudy(cmd *cobra.Command) studyFunc {
	var columns []string
	columnFlag(cmd, &columns)
	by := cmd.Flags().String("by", study.ByArm, "`what` to rank: arm or agent")
	arms := cmd.Flags().StringSlice("arm", nil, "only this `arm`; may be repeated")
	return func(args []string) (study.Document, error) {
		sources, err := readSources(args, columns, attest.Trust{}, contract.Judge)
		if err != nil {
			return nil, err
		}
		return study.NewRanking(sources, *by, *arms)
	}
}
