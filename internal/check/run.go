package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"
	"unicode"

	"github.com/ablate/ablate/internal/capped"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/sandbox"
	"github.com/ablate/ablate/internal/tree"
)

const (
	answerFile = ".ablate/answer" // in the home folder
	maxOutput  = 16 << 10         // is kept from each end
)

func checkRun(ctx context.Context, g *grader, c experiment.Check) (finding, error) {
	f, err := g.ready(ctx, nil)
	if err == nil && f.wrong == "" {
		f, _, err = g.execute(ctx, c, c.Run, nil)
	}
	return f, err
}

// ready stages a check that runs something, or finds why it has failed already.
func (g *grader) ready(ctx context.Context, restore []string) (finding, error) {
	if g.Result == nil {
		return finding{}, errNoResult
	}
	err := g.stage(ctx, restore)
	if errors.Is(err, tree.ErrTooLarge) {
		return wrong("an earlier check left a workspace that is %v", err), nil
	}
	return g.unfit, err
}

// execute runs a check's line, with its output through filter if there is one. It reports whether the line ended by itself.
func (g *grader) execute(ctx context.Context, c experiment.Check, line string, filter func(io.Writer) io.WriteCloser, env ...string) (f finding, ended bool, err error) {
	services, err := g.Serve(ctx, g.env)
	if err != nil {
		return f, false, err
	}
	defer services.Close()
	timeout := cmp.Or(c.Timeout, experiment.DefaultCheckTimeout)
	limited, cancel := context.WithTimeout(ctx, time.Duration(timeout))
	defer cancel()
	output := capped.NewBuffer(maxOutput, maxOutput, g.Secrets)
	var w io.WriteCloser = output
	if filter != nil {
		w = filter(output)
	}
	exit, err := g.env.Exec(limited, sandbox.Cmd{
		Args: sandbox.Shell(line), Dir: g.task.Workdir, Stdout: w, Stderr: w,
		Env: slices.Concat(g.Env, services.Env(), []string{
			"ABLATE_TASK=" + g.task.ID, "ABLATE_WORKSPACE=" + g.env.Path(sandbox.Workspace),
			"ABLATE_ANSWER_FILE=" + path.Join(g.env.Path(sandbox.Home), answerFile),
		}, env),
	})
	if filter != nil {
		err = errors.Join(err, w.Close())
	}
	f.output = output.Text()
	switch {
	case err != nil:
		return f, false, err
	case exit.Code == 0:
		ended = true
	case exit.OverDisk:
		f.wrong = "it wrote more than limits.disk"
	case exit.DiskFull:
		return f, false, syscall.ENOSPC
	case services.Err() != nil:
		return f, false, services.Err()
	case limited.Err() != nil:
		f.wrong = fmt.Sprintf("still running after %s", timeout)
	case exit.OutOfMemory:
		f.wrong = "out of memory"
	default:
		f.notFound, ended = g.notFound(line, f.output), true
		lines := strings.Split(strings.TrimSpace(f.output), "\n")
		if f.wrong = fmt.Sprintf("exit status %d", exit.Code); lines[0] != "" {
			f.wrong += ", after " + g.quote(lines[len(lines)-1])
		}
	}
	return f, ended, nil
}

// openResult returns a fresh sandbox that holds the result and nothing hidden, and what stops that from being installed.
func (g *grader) openResult(ctx context.Context) (_ sandbox.Env, unfit finding, _ error) {
	env, err := g.Open(ctx)
	if err != nil {
		return nil, unfit, err
	}
	image, err := g.Result.Image()
	if err == nil {
		err = env.Fill(ctx, sandbox.Workspace, image)
	}
	if err == nil {
		unfit.output, err = g.Install(ctx, env)
		unfit.wrong, _, _ = strings.Cut(unfit.output, "\n")
	}
	if err != nil {
		env.Close()
		return nil, unfit, err
	}
	return env, unfit, nil
}

// stage readies the sandbox for a check. The checks of a trial share it, so that one may build what the next tests.
// But each finds no process running, and the hidden files as they were written.
func (g *grader) stage(ctx context.Context, restore []string) (err error) {
	if g.env == nil {
		if g.env, g.unfit, err = g.openResult(ctx); err != nil {
			return err
		}
	}
	if err := g.env.Sweep(ctx); err != nil {
		return err
	}
	if err := g.restore(ctx, restore); err != nil {
		return err
	}
	folder, err := g.env.Snapshot(ctx, sandbox.Workspace)
	if err != nil {
		return err
	}
	clearing, err := g.standIns(folder)
	if err != nil {
		return err
	}
	if g.task.Workdir != "" && g.task.Workdir != "." {
		clearing = append(clearing, tree.Entry{Path: g.task.Workdir, Kind: tree.Dir, Mode: 0o755}) // even if the agent removed it
	}
	answer := tree.Text(answerFile, *cmp.Or(g.Answer, new("")))
	return errors.Join(
		g.env.CopyIn(ctx, sandbox.Workspace, tree.Of(clearing...)),
		g.env.CopyIn(ctx, sandbox.Workspace, g.Hidden),
		g.env.CopyIn(ctx, sandbox.Home, tree.Of(answer)),
	)
}

// standIns lists for removal what the agent left that would pass for a hidden file, or pass one off as its own.
// What lies at a hidden file's own path needs no such care: laying the file replaces it.
func (g *grader) standIns(folder *tree.Folder) (gone []tree.Entry, _ error) {
	root := g.env.Path(sandbox.Workspace)
	for e, err := range folder.Walk(nil) {
		if err != nil {
			return nil, err
		}
		remove := false
		if dir, base := path.Split(e.Path); path.Base(dir) == "__pycache__" {
			// Python takes compiled code in place of its source.
			module, _, _ := strings.Cut(base, ".")
			_, remove = g.hidden[path.Join(dir, "..", module+".py")]
		}
		if e.Kind == tree.Link && g.Start[e.Path].Target != e.Target {
			// A link to the expected output would equal it, and through /proc or /dev a link can lead anywhere.
			resolved, sure := tree.Resolve(root, e.Path, folder.Readlink)
			name := strings.TrimPrefix(resolved, root+"/")
			_, isHidden := g.hidden[name]
			_, existed := g.Start[name]
			remove = remove || !sure || isHidden && (g.hidden[name].Kind != tree.Dir || !existed) ||
				tree.Within(resolved, "/proc") || tree.Within(resolved, "/dev") && resolved != "/dev/null" ||
				resolved == path.Join(g.env.Path(sandbox.Home), answerFile)
		}
		if remove {
			gone = append(gone, tree.Entry{Path: e.Path, Kind: tree.Gone})
		}
	}
	return gone, nil
}

// notFound returns a program that the check itself names and that its shell did not find, or "". One trial cannot
// show whose fault that is, since the agent may have been meant to supply it. All the trials of a task can.
func (g *grader) notFound(line, output string) string {
	matches := regexp.MustCompile(`(?m): ([^\s/:]+): (?:command )?not found$`).FindAllStringSubmatch(output, 100)
	if matches == nil {
		return ""
	}
	scripts := line
	for e, err := range g.Hidden {
		var text strings.Builder
		if err == nil && e.Kind == tree.File && e.Size < 1<<20 && e.WriteTo(&text) == nil {
			scripts += "\n" + text.String()
		}
	}
	words := strings.FieldsFunc(scripts, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(";&|()`\"'", r) })
	for _, m := range matches {
		if slices.Contains(words, m[1]) {
			return m[1]
		}
	}
	return ""
}
