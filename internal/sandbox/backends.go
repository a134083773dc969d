package sandbox

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/ablate/ablate/internal/hint"
)

// The names that choose a back end.
const (
	Auto      = "auto" // the best that isolates; never None
	Namespace = "namespace"
	Docker    = "docker"
	None      = "none"
)

var backends = map[string]func(context.Context, Host) (Backend, error){
	Namespace: newNamespaces,
	Docker:    newContainers,
	None:      newUnconfined,
}

// ErrNoIsolation is wrapped by the error of a back end that this machine cannot run.
var ErrNoIsolation = errors.New("this machine offers no isolation")

// Host says what a back end shows of this machine, beyond its toolchains, and what it must keep from view.
type Host struct {
	Getenv func(string) string
	Mounts []string // further folders or files to show, read-only
	// Hidden paths are covered where they lie under a mount. A folder on the PATH, or in Mounts, that lies inside
	// one is still shown.
	Hidden []string
	// Forbidden paths are covered too, and nothing inside them is ever shown.
	Forbidden []string
	// Blank holds texts of ablate's own program that commands must not read there: the answers of a built-in suite.
	Blank [][]byte
	// Image names what a container holds, in place of this machine's toolchains.
	Image string
	// Programs, if set, returns a folder of builds for Linux on an architecture, or "". A container gets it with its bin on the PATH.
	Programs func(ctx context.Context, architecture string) (dir string, _ error)
	// Note, if set, is told of what takes long.
	Note func(string)
}

func (h Host) note(text string) {
	if h.Note != nil {
		h.Note(text)
	}
}

// Names lists the values that New takes.
func Names() []string { return append([]string{Auto}, slices.Sorted(maps.Keys(backends))...) }

// New returns the named back end, once a trial start has shown that it works here.
func New(ctx context.Context, name string, host Host) (Backend, error) {
	if name == Auto || name == "" {
		if name = Namespace; host.Image != "" {
			name = Docker
		}
	}
	open, ok := backends[name]
	if !ok {
		return nil, hint.With(fmt.Errorf("there is no sandbox called %q", name), "%s", hint.Choices(name, Names()))
	}
	return open(ctx, host)
}
