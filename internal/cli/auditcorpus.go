package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/ablate/ablate/internal/audit"
	"github.com/ablate/ablate/internal/audit/corpus"
	"github.com/ablate/ablate/internal/gate"
	"github.com/ablate/ablate/internal/hint"
)

// withCorpus audits the corpus in a folder, or with none the built-in one.
func withCorpus(dir string, policy func() (*gate.Policy, error), run func(*corpus.Corpus, *gate.Policy) (*audit.Report, error)) (*audit.Report, error) {
	p, err := policy()
	if err != nil {
		return nil, err
	}
	c, err := corpus.Open(dir)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	return run(c, p)
}

func (a *app) corpusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "corpus [CORPUS]", Short: "Hold the detectors and the gate against labelled trials", Args: between(0, 1),
		Long: "Corpus judges each trial of a gold corpus afresh, and reports recall, false alarms and false passes. With no\n" +
			"CORPUS it takes the built-in one. It exits with 0 if every label is met, and otherwise with 1.",
	}
	policy := policyFlag(cmd, "policy", policyUsage)
	pin := cmd.Flags().Bool("pin", false, "first pin CORPUS as it now stands")
	unpack := cmd.Flags().Bool("unpack", false, "first write the built-in corpus into CORPUS, a new folder")
	return a.audits(cmd, func(args []string) (_ *audit.Report, err error) {
		switch dir := first(args); {
		case (*pin || *unpack) && dir == "":
			err = usageError(cmd, errors.New("--pin and --unpack take the corpus's folder"))
		case *pin && *unpack:
			err = usageError(cmd, errors.New("give --pin or --unpack, which writes the pins too"))
		case *unpack:
			err = corpus.Unpack(dir)
		case *pin:
			err = corpus.WritePins(dir)
		}
		if err != nil {
			return nil, err
		}
		return withCorpus(first(args), policy, audit.Corpus)
	})
}

func (a *app) calibrateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "calibrate [CORPUS]", Short: "Fit a gate policy, without reading the holdout", Args: between(0, 1),
		Long: "Calibrate fits the weights and the minimum of conformance to a corpus, and the margin and the repeats to A/A runs.\n" +
			"It exits with 2 once it has written a policy, which has yet to meet the holdout, and with 1 if none is safe.",
	}
	var f audit.Fitting
	previous, flags := policyFlag(cmd, "previous-policy", "keep the other rules of this `file`"), cmd.Flags()
	out := flags.String("out", gate.PolicyFileName, "the policy's `file` or folder; another policy is never overwritten")
	flags.StringVar(&f.Version, "policy-version", "1.0.0", "the policy's `version`")
	runs := flags.StringArray("aa", nil, "a `run` whose two arms are the same, or a folder of them; may be repeated")
	flags.IntVar(&f.MostRepeats, "max-repeats", 10, "with --aa, the most repeats that you will pay for")
	flags.Float64Var(&f.WidestMargin, "max-margin", 0, "with --aa, the `share` to which the margin may be widened to keep within them (default not at all)")
	return a.audits(cmd, func(args []string) (*audit.Report, error) {
		if err := cmp.Or(require(cmd, "out", "policy-version"), atLeastOne(cmd, "max-repeats")); err != nil {
			return nil, err
		}
		if !(f.WidestMargin >= 0 && f.WidestMargin <= 0.5) {
			return nil, usageError(cmd, errors.New("--max-margin is a share of at most 0.5: twenty points is 0.2"))
		}
		if err := refuse(cmd, "goes with --aa", "max-repeats", "max-margin"); err != nil && *runs == nil {
			return nil, err
		}
		return withCorpus(first(args), previous, func(c *corpus.Corpus, p *gate.Policy) (_ *audit.Report, err error) {
			f.Previous = p
			if f.Attempts, err = audit.Attempts(gate.Request{Runs: *runs, Policy: p}); err != nil {
				return nil, err
			}
			r, fitted, err := audit.Calibrate(c, f)
			if fitted != nil {
				err = a.keepPolicy(outFile(*out, gate.PolicyFileName), fitted)
			}
			return r, err
		})
	})
}

func (a *app) keepPolicy(file string, p *gate.Policy) error {
	if _, err := os.Stat(file); err == nil {
		if old, err := gate.LoadPolicy(file); err != nil || old.Edition() != p.Edition() || old.Calibration == nil || *old.Calibration != *p.Calibration {
			return hint.With(fmt.Errorf("%s is there already, and is not this policy", file), "give --out another name; --previous-policy %s keeps its other rules", file)
		}
		a.display.Note(file + " is this policy already")
		return nil
	}
	err := save(file, gate.PolicyFileName, func(w io.Writer) error {
		_, err := io.WriteString(w, p.Text())
		return err
	})
	if err == nil {
		a.display.Note("wrote " + file)
	}
	return err
}

func (a *app) holdoutCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "holdout [CORPUS]", Short: "Validate a fitted policy on the trials that the fit never saw", Args: between(0, 1)}
	file := cmd.Flags().String("policy", gate.PolicyFileName, "the `file` that calibrate wrote")
	return a.audits(cmd, func(args []string) (*audit.Report, error) {
		if _, err := os.Stat(*file); err != nil {
			return nil, hint.With(fmt.Errorf("there is no policy %s", *file), "`ablate audit calibrate` writes one, and --policy names it")
		}
		return withCorpus(first(args), func() (*gate.Policy, error) { return gate.LoadPolicy(*file) }, audit.Holdout)
	})
}
