package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/ablate/ablate/internal/attest"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/qualify"
	"github.com/ablate/ablate/internal/tree"
	"github.com/ablate/ablate/internal/trial/canary"
)

func (a *app) observerCommand() *cobra.Command {
	return group("observer", "Make keys, qualify this program and its sandbox, and verify a signed run",
		a.keygenCommand(), a.qualifyCommand(), a.observerVerifyCommand())
}

// A keyDocument is what keygen prints under --json.
type keyDocument struct {
	Private     string `json:"private_key" doc:"Its file."`
	Public      string `json:"public_key" doc:"Its file."`
	Fingerprint string `json:"fingerprint"`
}

func (a *app) keygenCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "keygen --out PREFIX", Short: "Write a new pair of keys, PREFIX.key and PREFIX.pub",
		Example: "  ablate observer keygen --out ~/.config/ablate/observer", Args: between(0, 0),
	}
	prefix := cmd.Flags().String("out", "", "the files' `name`, without .key or .pub")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := require(cmd, "out"); err != nil {
			return err
		}
		if strings.HasSuffix(*prefix, "/") {
			return hint.With(fmt.Errorf("%s is a folder", *prefix), "add the files' name, as in %sobserver", *prefix)
		}
		name := strings.TrimSuffix(*prefix, ".key")
		key, err := attest.Generate(name)
		if err != nil {
			return err
		}
		d := keyDocument{name + ".key", name + ".pub", key.Public().Fingerprint()}
		return a.print(d, func(w io.Writer) error {
			_, err := fmt.Fprintf(w, "%s signs. Keep it secret, and out of the repository.\n%s verifies. Its fingerprint is %s.\n", d.Private, d.Public, d.Fingerprint)
			return err
		})
	}
	return cmd
}

// A qualifyDocument is what qualify prints under --json.
type qualifyDocument struct {
	Qualified bool   `json:"qualified"`
	Out       string `json:"out,omitempty" doc:"The signed file. None is written unless every result held."`
	attest.Qualification
}

func (a *app) qualifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "qualify --observer-key KEY --authority-key KEY --out FILE",
		Short: "Test this program's sandbox and detectors, and have an authority sign the result",
		Long: "Qualify runs live canaries in this machine's sandbox, and a known-bad case for each detector. If all hold, the\n" +
			"authority signs the observer's key, this program and the back end. It needs no model and no network.",
		Args: between(0, 0),
	}
	o, flags, lasts := a.runnerOptions(cmd), cmd.Flags(), experiment.Duration(30*24*time.Hour)
	observerKey := flags.String("observer-key", "", "the private `key` that will sign runs")
	authorityKey := flags.String("authority-key", "", "another private `key`, which signs the qualification")
	out := flags.String("out", "", "the `file` to write")
	flags.TextVar(&lasts, "valid-for", lasts, "the `time` until it expires, such as 90d")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := require(cmd, "observer-key", "authority-key", "out"); err != nil {
			return err
		}
		key, err := attest.ReadKey(*observerKey, os.Getenv)
		authority, other := attest.ReadKey(*authorityKey, os.Getenv)
		switch err = errors.Join(err, other); {
		case err != nil:
			return err
		case key.Public() == authority.Public():
			return attest.ErrOwnAuthority
		case tree.Real(*out) == key.Path || tree.Real(*out) == authority.Path:
			return hint.With(fmt.Errorf("%s is one of the keys", *out), "give --out another name")
		}
		var d qualifyDocument
		if d.Observer, err = attest.ObserverOf(key, version()); err != nil {
			return err
		}
		if d.Backend, d.Results, err = qualify.Examine(cmd.Context(), canary.Key{Path: key.Path, Texts: []string{key.Text()}}, *o); err != nil {
			return err
		}
		d.Issued = time.Now().UTC().Truncate(time.Second)
		d.Expires = d.Issued.Add(time.Duration(lasts))
		signed, err := attest.Qualify(authority, d.Qualification)
		if err == nil {
			if info, err := os.Stat(*out); err == nil && info.IsDir() || strings.HasSuffix(*out, "/") {
				*out = filepath.Join(*out, evidence.QualificationFile)
			}
			err = cmp.Or(os.MkdirAll(filepath.Dir(*out), 0o755), evidence.WriteFile(*out, signed))
		}
		if err == nil {
			d.Qualified, d.Out = true, *out
		}
		return errors.Join(a.print(d, d.write), err)
	}
	return cmd
}

func (d qualifyDocument) write(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, r := range d.Results {
		fmt.Fprintf(table, "%s\t%s\t%s\n", map[bool]string{true: "held", false: "FAILED"}[r.Held], r.Name, inert(r.Detail))
	}
	if d.Qualified {
		fmt.Fprintf(table, "\n%s qualifies the key with this build of ablate (%.12s), in the sandbox %s, until %s.\n", d.Out, d.Observer.Binary, d.Backend, d.Expires.Format(time.DateOnly))
	}
	return table.Flush()
}

// The states of a run's evidence.
const (
	evidenceValid   = "VALID"
	evidenceInvalid = "INVALID"
	evidenceWhole   = "DIAGNOSTIC_ONLY"
)

// A standingDocument is what observer verify prints under --json.
type standingDocument struct {
	Status string `json:"status" enum:"VALID,INVALID,DIAGNOSTIC_ONLY"`
	Reason string `json:"reason"`
	*attest.Standing
}

func (a *app) observerVerifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify RUN",
		Short: "Check a run's signatures, offline",
		Long: "Verify checks every file of a run against its signatures. With an authority's key it believes whichever observer\n" +
			"that has qualified. It exits with 0 for a valid run, 1 for one that is altered or wrongly signed, and 2 for one\n" +
			"that is whole and that no given key vouches for. It says nothing of the results: that is the gate's job.",
		Args: between(1, 1),
	}
	readTrust := trustFlags(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		trust, err := readTrust()
		if err = errors.Join(err, evidence.Sought(args[0])); err != nil {
			return err
		}
		trust.Delegate = true
		var s *attest.Standing
		run, err := evidence.Open(args[0])
		if err == nil {
			_, s, err = attest.Verify(run, trust, nil, time.Now())
		}
		d := standingDocument{Status: evidenceWhole, Standing: s}
		switch {
		case err != nil:
			return errors.Join(a.print(standingDocument{Status: evidenceInvalid, Reason: err.Error()}, func(w io.Writer) error {
				_, err := fmt.Fprintln(w, evidenceInvalid)
				return err
			}), err)
		case s.Signature == "":
			d.Reason = "The run is unsigned. Its files match their seals, which anyone could have written."
		case !s.Qualified && (trust.Authorities != nil || trust.Credentials != nil):
			d.Reason = "The run is whole, and its observer is unqualified: " + s.Unqualified + "."
		case !s.Trusted:
			d.Reason = "The run is whole under the key that it names. Say whom to believe, with --trusted-observer-key or --trusted-qualification-key."
		case s.Open:
			d.Reason = "The run is whole so far. Its list of trials is still open: it is in progress, or was killed."
		case s.Qualified:
			d.Status, d.Reason = evidenceValid, "The run is as a qualified observer signed it."
		default:
			d.Status, d.Reason = evidenceValid, "The run is as a trusted key signed it. No qualification was asked for."
		}
		if run.State != evidence.Finished && !s.Open {
			d.Reason += " It is not finished."
		}
		if err := a.print(d, d.write); err != nil || d.Status == evidenceValid {
			return err
		}
		return exitStatus(exitDiagnostic)
	}
	return cmd
}

func (d standingDocument) write(w io.Writer) error {
	var text strings.Builder
	fmt.Fprintf(&text, "%s: %s\n", d.Status, d.Reason)
	if d.Signature != "" {
		fmt.Fprintf(&text, "  run        %s, with %d signed trials\n", d.Run, d.Trials)
	}
	for _, o := range d.Observers {
		fmt.Fprintf(&text, "  observer   %s, ablate %s (%.12s), sandbox %s\n", o.Fingerprint, o.Version, o.Binary, cmp.Or(strings.Join(o.Backends, ", "), "unused"))
	}
	if s := d.Source; s != nil && d.Signature != "" {
		fmt.Fprintf(&text, "  commit     %s%s\n", s.Commit, map[bool]string{true: ", with changes"}[s.Dirty])
	}
	_, err := io.WriteString(w, inert(text.String()))
	return err
}
