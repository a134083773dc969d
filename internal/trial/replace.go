package trial

import (
	"maps"
	"path"
	"slices"

	"github.com/ablate/ablate/internal/agent"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/tree"
)

// withoutSetup returns a layer that removes the agent set-up which a scaffold and a task's workspace came with.
func (p *Preparer) withoutSetup(brought []evidence.Placed, generated []string) (evidence.Layer, error) {
	return p.removals.get(evidence.Hash(brought, generated), func() (evidence.Layer, error) {
		tops := map[string]bool{}
		for e, err := range p.files(brought) {
			if err != nil {
				return "", err
			}
			if name := e.Path; agent.InSetup(name) && !experiment.MatchesPath(name, generated) {
				for agent.InSetup(path.Dir(name)) {
					name = path.Dir(name)
				}
				tops[name] = true
			}
		}
		var gone []tree.Entry
		for _, name := range slices.Sorted(maps.Keys(tops)) {
			gone = append(gone, tree.Entry{Path: name, Kind: tree.Gone})
		}
		return p.Inputs.Put(tree.Of(gone...), evidence.Plain, p.Secrets)
	})
}
