package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ablate/ablate/internal/attest"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/git"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/sandbox"
	"github.com/ablate/ablate/internal/secret"
	"github.com/ablate/ablate/internal/tree"
	"github.com/ablate/ablate/internal/trial/canary"
)

// signing is what a run needs to be signed. The zero value is for one that is not.
type signing struct {
	notary     evidence.Notary
	signer     *attest.Notary // the same
	key        *attest.Key
	observer   evidence.Observer
	credential *attest.Credential
}

func newSigning(o Options) (s signing, err error) {
	if o.Key == nil {
		return s, nil
	}
	if o.Sandbox == sandbox.None {
		return s, hint.With(errors.New("with no sandbox, an agent or a check could read the signing key"), "leave out --sandbox none, or --sign")
	}
	notary, err := attest.NewNotary(o.Key, o.Version)
	if notary.Trust(o.WorkerKeys); err == nil && o.Reuse != nil {
		err = notary.Admit(o.Reuse)
	}
	if err != nil {
		return s, err
	}
	s = signing{notary: notary, signer: notary, key: o.Key, observer: notary.Observer}
	if o.Qualification != "" {
		credential, err := attest.ReadCredential(o.Qualification, o.Getenv)
		s.credential = &credential
		return s, cmp.Or(err, s.covered(""))
	}
	return s, nil
}

// covered sees, before anything is spent, that the qualification is one with which the run could pass.
func (s signing) covered(backend string) error {
	if s.credential == nil {
		return nil
	}
	q, err := s.credential.Claims()
	if err != nil {
		return err
	}
	if why := q.Lacks(s.observer, backend, time.Now()); why != "" {
		return hint.With(fmt.Errorf("%s %s", s.credential.Name, why),
			"renew it with `ablate observer qualify`; or leave out --qualification, and give the gate one later")
	}
	return nil
}

const moveKey = "keep the key outside the repository, the run and all that the sandbox shows, such as in ~/.config/ablate; if an agent may have had it, make a new one"

// keepsKey refuses a plan that would hand the key to a sandbox, or publish it with the run.
func (s signing) keepsKey(p *evidence.Plan, inputs evidence.Store, out string, secrets *secret.Set, getenv func(string) string) error {
	if s.key == nil {
		return nil
	}
	refuse := func(format string, args ...any) error { return hint.With(fmt.Errorf(format, args...), moveKey) }
	if s.key.Path != "" && tree.Within(s.key.Path, tree.Real(out)) {
		return refuse("the signing key lies in the run's folder")
	}
	sought := secret.NewSet(secret.Secret{Name: "key", Value: s.key.Text()})
	for _, name := range slices.Concat(p.Variables, p.Keys) {
		if sought.Text(getenv(name)); len(sought.Found()) > 0 {
			return refuse("the experiment uses the variable %s, which holds the signing key", name)
		}
	}
	written, _ := json.Marshal(p) // plain data
	if sought.Text(string(written)); len(sought.Found()) > 0 {
		return refuse("the signing key is written in the experiment, a task or a stack")
	}
	for _, l := range p.Layers() {
		for e, err := range inputs.Read(l, secrets) {
			if err == nil && e.Kind == tree.File {
				w := sought.Writer(io.Discard)
				err = errors.Join(e.WriteTo(w), w.Close())
			}
			if err != nil {
				return err
			}
			if len(sought.Found()) > 0 {
				return refuse("a sandbox could read the signing key: it is in %s, among the files of a task, a service, a stack or an arm", e.Path)
			}
		}
	}
	return nil
}

// tryCanaries repeats the quick canaries in the very sandbox that the trials will have.
func (s signing) tryCanaries(ctx context.Context, backend sandbox.Backend) ([]evidence.Canary, error) {
	if s.key == nil {
		return nil, nil
	}
	canaries, err := canary.Run(ctx, backend, canary.Key{Path: s.key.Path, Texts: []string{s.key.Text()}})
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(canaries, func(c evidence.Canary) bool { return c.Name == evidence.KeyCanary && !c.Held }); i >= 0 {
		return nil, hint.With(fmt.Errorf("a sandbox could read the signing key: %s", canaries[i].Detail), moveKey)
	}
	if err := attest.Held(canaries); err != nil {
		return nil, errors.Join(err, hint.With(errors.New("this sandbox cannot make a signed run"), "`ablate doctor` says what this machine lacks; without --sign the run is diagnostic"))
	}
	return canaries, s.covered(backend.Capabilities().Backend)
}

// keep puts the qualification with the run, where a verifier looks for one.
func (s signing) keep(run *evidence.Run) error {
	if s.credential == nil {
		return nil
	}
	return evidence.WriteFile(filepath.Join(run.Dir, evidence.QualificationFile), s.credential.Data)
}

// source returns the state of the repository that holds the experiment, or else the working directory, or nil.
func source(ctx context.Context, e *experiment.Experiment, out string) *evidence.Source {
	for _, dir := range []string{cmp.Or(e.Repository, e.Home()), "."} {
		found, err := git.Output(ctx, dir, "rev-parse", "--show-toplevel", "HEAD")
		top, commit, _ := strings.Cut(strings.TrimSpace(found), "\n")
		if err != nil {
			continue
		}
		args := []string{"status", "--porcelain", "--untracked-files=normal", "--", "."}
		if own, err := filepath.Rel(top, tree.Real(out)); err == nil && filepath.IsLocal(own) {
			args = append(args, ":(exclude,literal)"+own)
		}
		changes, err := git.Output(ctx, top, args...)
		s := &evidence.Source{Commit: commit, Dirty: e.Repository == "" && (err != nil || changes != "")}
		if e.Against != "" {
			base, _ := git.Output(ctx, top, "rev-parse", "--quiet", "--verify", "--end-of-options", e.Against+"^{commit}") // its arms were just made
			s.Base = strings.TrimSpace(base)
		}
		return s
	}
	return nil
}

// also returns the source of a run that was begun in one state of a repository, and goes on in another.
func also(first, now *evidence.Source) *evidence.Source {
	if first == nil {
		return nil
	}
	both := *first
	both.Dirty = first.Dirty || now == nil || now.Dirty || now.Commit != first.Commit
	return &both
}
