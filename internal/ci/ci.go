// Package ci judges a proposed change to a repository's agent set-up. Only the set-up is taken from the change. The
// experiment, the policy and all that is trusted come from the commit that it is to join, so it cannot soften its own test.
package ci

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ablate/ablate/internal/agent"
	"github.com/ablate/ablate/internal/attest"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/gate"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/runner"
	"github.com/ablate/ablate/internal/runner/against"
	"github.com/ablate/ablate/internal/scratch"
	"github.com/ablate/ablate/internal/secret"
	"github.com/ablate/ablate/internal/tree"
	"github.com/ablate/ablate/internal/trial"
)

// Options say what judges a change. A path in the repository means the base's file.
type Options struct {
	Experiment, Policy          string
	ObserverKeys, AuthorityKeys []string
	Qualification               string
	Sign                        string // the observer's private key, which is the machine's
	Base                        string // by default that of the pull request
	FailOn                      string
	Out                         string // a folder that MakeOut has made
	Runner                      runner.Options
}

// reports are all that is left by a job which ended before its run began.
var reports = []string{SummaryFile, JUnitFile, ResultFile}

// MakeOut makes the folder for the results. What is already there may be the change's, and so is never resumed or written through.
func MakeOut(dir string) error {
	if info, err := os.Lstat(dir); err == nil {
		entries, _ := os.ReadDir(dir)
		if !info.IsDir() || slices.ContainsFunc(entries, func(e os.DirEntry) bool { return !slices.Contains(reports, e.Name()) }) {
			return hint.With(fmt.Errorf("%s is already there", dir), "remove it, or choose another folder with --out")
		}
		for _, e := range entries {
			if err := os.Remove(filepath.Join(dir, e.Name())); err != nil {
				return err
			}
		}
	}
	return hint.With(os.MkdirAll(dir, 0o755), "choose another folder with --out")
}

// Judge judges the commit that is checked out. An error is part of the result.
func Judge(ctx context.Context, o Options) *Result {
	j := &job{Options: o, Result: &Result{Format: evidence.Format, Changed: []string{}, Unused: []string{}}}
	if err := j.judge(ctx); err != nil {
		j.fail(err)
	}
	j.Fails = fails(j.Decision, o.FailOn)
	return j.Result
}

type job struct {
	Options
	*Result
	tree *baseTree
}

// tidy makes a message fit to publish. The base's folder is temporary, and nobody knows its files by that name.
func (j *job) tidy(text string) string {
	if j.tree != nil {
		text = strings.ReplaceAll(text, j.tree.dir+"/", "base:")
	}
	return secret.Mask(text)
}

func (j *job) fail(err error) {
	j.Error = j.tidy(err.Error())
	for _, text := range hint.Of(err) {
		j.Hints = append(j.Hints, j.tidy(text))
	}
	if j.Decision != Block { // which the missing trials could not lift
		j.Decision, j.Rule, j.Reasons = Error, "", []string{"The change could not be judged."}
	}
}

func (j *job) judge(ctx context.Context) error {
	c, err := openCheckout(ctx, j.Options)
	if err != nil {
		return err
	}
	j.BaseCommit, j.Commit = c.base, c.head
	temp, err := scratch.New()
	if err != nil {
		return err
	}
	defer temp.Close()
	if j.tree, err = layBase(ctx, c, temp.Next()); err != nil {
		return err
	}
	edits, err := c.edits(ctx)
	if err != nil {
		return err
	}
	getenv := j.environment()
	file := experiment.Locate(j.tree.locate(cmp.Or(j.Experiment, ".")))
	e, unloaded := j.tree.load(file, getenv)
	if unloaded != nil {
		// The change may be the one that brings the experiment, or mends it.
		e = &experiment.Experiment{Path: filepath.Join(j.tree.dir, experiment.FileName), Private: []string{file}}
	}
	defer e.Close()
	e.Private = append(e.Private, j.tree.newTasks(e, edits)...)
	var trusted []string
	for _, name := range slices.Concat(j.ObserverKeys, j.AuthorityKeys, []string{j.Policy, j.Qualification}) {
		trusted = append(trusted, j.tree.locate(name))
	}
	j.Unused = append(j.Unused, j.tree.unused(e, edits, trusted...)...)
	change, err := against.Between(ctx, e, c.fork, c.head)
	if err != nil {
		return err
	}
	j.Changed = append(j.Changed, change.Files()...)

	_, absent := os.Lstat(file)
	name, _ := below(j.tree.dir, file)
	_, unproposed := c.git(ctx, "cat-file", "-e", c.head+":"+name)
	switch first := errors.Is(absent, fs.ErrNotExist); {
	case first && unproposed != nil:
		return unloaded // a wrong path, which would otherwise go unseen until it mattered
	case len(j.Changed) == 0:
		if unloaded != nil && !first {
			j.Warnings = append(j.Warnings, "The base's experiment cannot be read, so a change to the set-up could not be judged: "+j.tidy(unloaded.Error()))
		}
		j.Decision, j.Reasons = Unchanged, []string{"The change leaves the agent set-up alone, so nothing was run and nothing was spent."}
		if status, _ := c.git(ctx, "status", "--porcelain", "--no-renames", "--untracked-files=all", "-z"); slices.ContainsFunc(strings.Split(status, "\x00"), func(line string) bool {
			return len(line) > 3 && agent.InSetup(line[3:])
		}) {
			j.Warnings = append(j.Warnings, "The set-up has edits that are not committed, and those play no part. `ablate run --against` tries them.")
		}
		return nil
	case first:
		j.Decision, j.Rule = DiagnosticOnly, RuleNoExperiment
		j.Reasons = []string{fmt.Sprintf("The base has no %s yet, and a change cannot bring its own test, so nothing was run. Changes that follow this one will be judged.", name)}
		return nil
	case unloaded != nil:
		return unloaded
	}
	j.Runner.Progress.Note(fmt.Sprintf("changed from %.12s: %s", c.fork, hint.Some(j.Changed, 20)))
	if err := change.Apply(e, getenv); err != nil {
		return err
	}
	if err := j.tree.confine(ctx, e); err != nil {
		return err
	}
	return j.test(ctx, e, getenv)
}

// environment is what the experiment and the set-up can read of the job's. It lacks the signing key, which a .mcp.json
// could name, and the folders of the PATH that lie in the checkout.
func (j *job) environment() func(string) string {
	return func(name string) string {
		value := j.Runner.Getenv(name)
		switch {
		case attest.FromVariable+name == j.Sign:
			return ""
		case name == "PATH":
			return strings.Join(slices.DeleteFunc(filepath.SplitList(value), func(dir string) bool {
				return tree.Within(tree.Real(dir), j.tree.top)
			}), string(filepath.ListSeparator))
		}
		return value
	}
}

// test runs the experiment and gates it. All that the gate needs is read first, so that a slip there costs nothing.
func (j *job) test(ctx context.Context, e *experiment.Experiment, getenv func(string) string) error {
	request, err := j.request()
	if err != nil {
		return err
	}
	o := j.Runner
	o.Out, o.Getenv, e.Repository = filepath.Join(j.Out, RunDir), getenv, j.tree.top
	if slices.ContainsFunc(e.Arms, func(arm experiment.Arm) bool { return lacksKey(arm, getenv) }) {
		return j.preflight(ctx, e, o)
	}
	if variable, ok := strings.CutPrefix(j.Sign, attest.FromVariable); ok && j.Runner.Getenv(variable) == "" {
		j.Warnings = append(j.Warnings, variable+" is not set, so the run is not signed.")
	} else if j.Sign != "" {
		if o.Key, err = attest.ReadKey(j.Sign, j.Runner.Getenv); err != nil {
			return err
		}
		if o.Qualification, err = j.tree.file(j.Qualification); err != nil {
			return err
		}
	}
	run, cause := runner.Run(ctx, e, o)
	if run == nil {
		return cause
	}
	j.Run = run.Dir
	request.Runs, request.Now = []string{run.Dir}, time.Now()
	if j.Gate, err = gate.Decide(request); err != nil {
		return errors.Join(cause, err)
	}
	j.Decision, j.Rule, j.Reasons = string(j.Gate.Decision), j.Gate.Rule, j.Gate.Reasons
	return cmp.Or(cause, allBroken(j.Gate.Table))
}

func (j *job) request() (r gate.Request, err error) {
	files := [][]string{j.ObserverKeys, j.AuthorityKeys, {j.Qualification}, {j.Policy}}
	for i, names := range files {
		files[i] = nil
		for _, name := range names {
			if file, err := j.tree.file(name); err != nil {
				return r, err
			} else if file != "" {
				files[i] = append(files[i], file)
			}
		}
	}
	if r.Policy, err = gate.LoadPolicy(cmp.Or(files[3]...)); err != nil {
		return r, err
	}
	r.Trust, err = attest.ReadTrust(files[0], files[1], files[2], j.Runner.Getenv)
	return r, err
}

// lacksKey reports whether an arm needs a model, and the job has no key for any. A key for the wrong provider is an error of the run.
func lacksKey(arm experiment.Arm, getenv func(string) string) bool {
	switch {
	case arm.Model.Script != "":
		return false
	case arm.Provider != nil:
		return arm.Provider.KeyEnv != "" && getenv(arm.Provider.KeyEnv) == ""
	case arm.Agent.Name == experiment.CommandAgent && arm.Model.Name == "":
		return false
	}
	return !slices.ContainsFunc(trial.KeyVariables(), func(name string) bool { return getenv(name) != "" })
}

func (j *job) preflight(ctx context.Context, e *experiment.Experiment, o runner.Options) error {
	arms, err := runner.Preflight(ctx, e, o)
	if err != nil {
		return err
	}
	j.Preflight = map[string]*runner.ArmPreflight{}
	for _, arm := range arms {
		j.Preflight[arm.ID] = arm
	}
	j.Decision, j.Rule = DiagnosticOnly, RuleNoKey
	j.Reasons = []string{"This job has no key for the model, as a fork's has none, so only the free preflight ran. " +
		"It shows what reaches the model, and not whether the change helps or hurts. Run the job with a key for a verdict."}
	return runner.Failure(arms)
}

// allBroken returns an error for a run with an arm of which no trial says anything.
func allBroken(t *evidence.Table) error {
	for _, arm := range cmp.Or(t, &evidence.Table{}).Arms {
		says := func(r evidence.Row) bool {
			return r.Arm == arm.ID && (r.Status.Graded() || r.Status == evidence.Invalid)
		}
		i := slices.IndexFunc(t.Rows, func(r evidence.Row) bool { return r.Arm == arm.ID && r.Status == evidence.Error })
		if i >= 0 && !slices.ContainsFunc(t.Rows, says) {
			return fmt.Errorf("every trial of %s ended in an error, the first with: %s", arm.ID, t.Rows[i].Detail)
		}
	}
	return nil
}
