package fleet

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/secret"
)

// markOf stands for a variable's value, which never leaves a machine. It is empty for one that is unset. For a credential
// it says no more, since another token is no other set-up.
func markOf(name string, getenv func(string) string) string {
	if getenv(name) == "" {
		return ""
	}
	return cmp.Or(secret.Fingerprint([]string{name}, getenv), "set")
}

// Getenv reads this machine's variables. For one that only the workers have, it returns a stand-in, which changes when
// their value does.
func (c *Client) Getenv(name string) string {
	if value := c.Environment(name); value != "" || c.offered[name] == "" {
		return value
	}
	return fmt.Sprintf("set-on-the-workers-%.16s", evidence.Hash(name, c.offered[name]))
}

// marks returns those of the variables that a plan has the workers expand. Others only served to read the experiment.
func (c *Client) marks(p *evidence.Plan) (map[string]string, error) {
	text, marks := encode(p), map[string]string{}
	for _, name := range p.Variables {
		used := slices.ContainsFunc([]string{"${%s}", "${%s:-", "[secret:%s]"}, func(form string) bool { return bytes.Contains(text, fmt.Appendf(nil, form, name)) })
		if !used && !slices.Contains(p.Install.Env, name) {
			continue
		}
		if strings.HasPrefix(name, secret.LiteralPrefix) {
			return nil, hint.With(errors.New("a credential is spelled out in the settings of an MCP server, and none is sent to a worker"),
				"write ${NAME} in its place, and start the workers with --env NAME")
		}
		marks[name] = cmp.Or(markOf(name, c.Environment), c.offered[name])
	}
	return marks, nil
}

// agrees returns an error unless a worker's variables are those that a run was planned with.
func agrees(offered, wanted map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		switch offered[name] {
		case wanted[name]:
		case "":
			return hint.With(fmt.Errorf("the experiment uses ${%s}, which it does not offer", name), "set it for each worker, and start them with --env %s", name)
		default:
			return hint.With(fmt.Errorf("its ${%s} is not the one that the run was planned with", name), "give all workers the same value, and the client that or none")
		}
	}
	return nil
}

// restore puts a worker's values in place of the markers in a text.
func restore(text string, names []string, secrets *secret.Set) (string, error) {
	return secrets.Restore(text, slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !strings.Contains(text, "[secret:"+name) }))
}
