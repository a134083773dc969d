package service

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/sandbox"
)

func startCommand(ctx context.Context, _ *Provider, set *Set, r *running) error {
	layers := set.site.Home
	if r.Files != "" {
		layers = slices.Concat([]evidence.Placed{{Area: string(sandbox.Workspace), Layer: r.Files}}, layers)
	}
	p, err := set.open(ctx, r, layers)
	if err != nil {
		return err
	}
	variables, err := set.attach(ctx, p.env, slices.DeleteFunc(slices.Clone(set.list), func(other *running) bool { return other.Kind == experiment.CommandService }))
	if err != nil {
		return err
	}
	variables = append(variables, fmt.Sprint("PORT=", p.port))
	return p.launch(ctx, r.Command, variables, r.StartTimeout, func(ctx context.Context) error {
		switch {
		case r.Ready.Path != "":
			return p.get(ctx, r.Ready.Path)
		case r.Ready.Run != "":
			exit, err := p.env.Exec(ctx, sandbox.Cmd{Args: sandbox.Shell(r.Ready.Run), Env: variables})
			if err == nil && exit.Code != 0 {
				err = fmt.Errorf("its probe exits with status %d", exit.Code)
			}
			return err
		}
		conn, err := p.dial(ctx, "", "")
		if err == nil {
			conn.Close()
		}
		return err
	})
}

func (p *process) get(ctx context.Context, path string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, fmt.Sprint("http://127.0.0.1:", p.port, path), nil)
	if err != nil {
		return err
	}
	response, err := (&http.Transport{DialContext: p.dial, DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return err
	}
	if response.Body.Close(); response.StatusCode >= http.StatusBadRequest {
		return fmt.Errorf("%s gives %s", path, response.Status)
	}
	return nil
}
