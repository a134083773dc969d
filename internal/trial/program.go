package trial

import (
	"cmp"
	"context"
	"net/http"
	"path"
	"slices"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/sandbox"
)

// filesDir is the folder, in a program's home folder, that holds its files.
const filesDir = "files"

// homeOf returns a program's home folder: the one that setup made, with the program's files.
func homeOf(p evidence.Program, layers []evidence.Placed) []evidence.Placed {
	home := only(sandbox.Home, layers)
	if p.Files != "" {
		home = append(home, evidence.Placed{Area: string(sandbox.Home), Under: filesDir, Layer: p.Files})
	}
	return home
}

// A sidecar is a sandbox beside the agent's, with a program ready to run in it.
type sidecar struct {
	sandbox.Env
	filled indexes
	hatch  *hatch
	cmd    sandbox.Cmd
}

// openSidecar opens a sandbox on main's workspace, in which a program has only what was declared for it.
func (h *Host) openSidecar(ctx context.Context, main sandbox.Env, limits experiment.Limits, p evidence.Program, home []evidence.Placed,
	servers map[string]http.Handler,
) (_ *sidecar, err error) {
	s := &sidecar{}
	if s.Env, err = main.Beside(ctx, sandboxLimits(limits)); err != nil {
		return nil, err
	}
	if s.filled, err = h.fill(ctx, s.Env, home); err != nil {
		return nil, err
	}
	files := path.Join(s.Path(sandbox.Home), filesDir)
	own := map[string]string{evidence.FilesVariable: files, "ABLATE_WORKSPACE": s.Path(sandbox.Workspace)}
	x := expander{getenv: func(name string) string { return cmp.Or(own[name], h.Getenv(name)) }}
	line, args, env := x.text(p.Command), x.list(p.Args), x.environ(p.Env)
	if s.hatch, err = openHatch(ctx, s.Env, x.list(p.Allow), servers); err != nil || x.err != nil {
		s.close()
		return nil, cmp.Or(x.err, err)
	}
	// The line may hold a credential, which any user of the machine could read among a process's arguments.
	if len(args) > 0 {
		line = `exec "$ABLATE_PROGRAM" "$@"`
		env = append(env, "ABLATE_PROGRAM="+x.text(p.Command))
	}
	s.cmd = sandbox.Cmd{
		Args: slices.Concat(sandbox.Shell(`eval "$ABLATE_LINE"`), []string{"sh"}, args),
		Env:  slices.Concat(s.hatch.env, env, []string{"ABLATE_LINE=" + line, evidence.FilesVariable + "=" + files, "ABLATE_WORKSPACE=" + own["ABLATE_WORKSPACE"]}),
	}
	return s, nil
}

func (s *sidecar) close() {
	if s.hatch != nil {
		s.hatch.Close()
	}
	s.Close()
}
