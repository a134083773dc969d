package cli

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ablate/ablate/internal/attest"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/gate"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/report"
)

// trustFlags gives a command the flags that say whom to believe, and returns the function that reads what they name.
func trustFlags(cmd *cobra.Command) func() (attest.Trust, error) {
	flags := cmd.Flags()
	observers := flags.StringArray("trusted-observer-key", nil, "believe runs that are signed with this public `key`; may be repeated")
	authorities := flags.StringArray("trusted-qualification-key", nil, "believe qualifications that are signed with this public `key`; may be repeated")
	qualifications := flags.StringArray("qualification", nil, "the `file` from observer qualify (default the one in the run); may be repeated")
	return func() (attest.Trust, error) {
		return attest.ReadTrust(*observers, *authorities, *qualifications, os.Getenv)
	}
}

// gateFlags gives a command the flags that a decision depends on, and returns the function that reads them.
func gateFlags(cmd *cobra.Command) func(runs []string) (gate.Request, error) {
	var q gate.Request
	var policy string
	trust, flags := trustFlags(cmd), cmd.Flags()
	flags.StringVar(&policy, "policy", "", policyUsage)
	flags.StringVar(&q.Baseline, "baseline", "", "the `arm` to compare with (default the experiment's)")
	flags.StringVar(&q.Candidate, "candidate", "", "the only `arm` to judge (default all)")
	flags.StringVar(&q.Commit, "commit", "", "pass only a run that was made in a clean checkout of the commit with this `hash`")
	return func(runs []string) (_ gate.Request, err error) {
		if q.Commit != "" && (len(q.Commit) < 7 || strings.Trim(q.Commit, "0123456789abcdefABCDEF") != "") {
			return q, hint.With(fmt.Errorf("%q is not a commit's hash", q.Commit), "`git rev-parse HEAD` prints one")
		}
		if q.Policy, err = gate.LoadPolicy(policy); err != nil {
			return q, err
		}
		q.Runs, q.Now = runs, time.Now()
		q.Trust, err = trust()
		return q, err
	}
}

func (a *app) gateCommand() *cobra.Command {
	var out string
	cmd := &cobra.Command{
		Use:   "gate RUN [RUN]",
		Short: "Decide from signed evidence whether a change may be released",
		Long: "Gate checks the signatures, works out the findings and the statistics afresh, and applies a policy. It exits with\n" +
			"0 for PASS, 1 for BLOCK and 2 for DIAGNOSTIC_ONLY. Of two runs, the first has the baseline and the second the candidate.",
		Example: "  ablate gate RUN\n  ablate gate RUN --policy gate-policy.yaml --trusted-observer-key ci.pub --trusted-qualification-key owner.pub",
		Args:    between(1, 2),
	}
	request, flags := gateFlags(cmd), cmd.Flags()
	flags.StringVar(&out, "out", "", "write "+gate.ResultFile+" to this `file` or folder (default the candidate's run)")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if out == "" {
			out = resultFile(args[len(args)-1])
		}
		// An error must leave no earlier decision to be taken for this one.
		if old, err := os.ReadFile(outFile(out, gate.ResultFile)); err == nil && out != "" && bytes.HasPrefix(old, []byte("{")) &&
			bytes.Contains(old, []byte("\n  \"decision\":")) {
			_ = os.Remove(outFile(out, gate.ResultFile))
		}
		q, err := request(args)
		if err != nil {
			return err
		}
		result, err := gate.Decide(q)
		if err != nil {
			return err
		}
		if out != "" {
			err = save(out, gate.ResultFile, func(w io.Writer) error { return writeJSON(w, result) })
		}
		// The decision on a run that is read-only stands, unless an earlier one is left there to contradict it.
		if _, stale := os.Stat(out); err != nil && !flags.Changed("out") && stale != nil {
			a.display.Note("warning: the result is not kept, for want of an --out that can be written: " + err.Error())
			err = nil
		}
		printed := a.print(result, func(w io.Writer) error { return report.Decision(w, result) })
		return cmp.Or(hint.With(err, "name a place that can be written with --out"), printed, decided(result.Decision))
	}
	return cmd
}

// resultFile returns where the decision on a run is kept, or "" for what is no run.
func resultFile(run string) string {
	if filepath.Base(run) == evidence.ManifestFile {
		run = filepath.Dir(run)
	}
	for _, sign := range []string{evidence.ManifestFile, evidence.RunSignatureFile} {
		if _, err := os.Lstat(filepath.Join(run, sign)); err == nil {
			return filepath.Join(run, gate.ResultFile)
		}
	}
	return ""
}

// decided returns what ends the program with a decision's exit code.
func decided(d gate.Decision) error {
	switch d {
	case gate.Pass:
		return nil
	case gate.Diagnostic:
		return exitStatus(exitDiagnostic)
	}
	return exitStatus(exitError)
}
