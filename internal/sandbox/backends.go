package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"

	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/sandbox/engine"
)

// The names that choose a back end.
const (
	Auto      = "auto" // the best that isolates; never None
	Namespace = "namespace"
	Docker    = "docker"
	Seatbelt  = "seatbelt"
	None      = "none"
)

var backends = map[string]func(context.Context, Host) (Backend, error){
	Namespace: newNamespaces,
	Docker:    newContainers,
	Seatbelt:  newSeatbelt,
	None:      newUnconfined,
}

// UsualImage is for an experiment that names none. It has git and the usual tools, and no language.
const UsualImage = "buildpack-deps:stable"

// ErrNoIsolation is wrapped by the error of a back end that this machine cannot run.
var ErrNoIsolation = errors.New("this machine offers no isolation")

// Host says what a back end shows of this machine, beyond its toolchains, and what it must keep from view.
type Host struct {
	Getenv func(string) string `json:"-"`
	Mounts []string            // further folders or files to show, read-only
	// Hidden paths are covered where they lie under a mount. A folder on the PATH, or in Mounts, that lies inside
	// one is still shown.
	Hidden []string
	// Forbidden paths are covered too, and nothing inside them is ever shown.
	Forbidden []string
	// Blank holds texts of ablate's own program that commands must not read there: the answers of a built-in suite.
	Blank [][]byte
	// Image names what a container holds, in place of this machine's toolchains.
	Image string
	// StandIn is the image of some task, if all bring one. Without an Image, it serves for what belongs to no task.
	StandIn string
	// Programs, if set, returns a folder of builds for Linux on an architecture, or "". A container gets it with its bin on the PATH.
	Programs func(ctx context.Context, architecture string) (dir string, _ error) `json:"-"`
	// Note, if set, is told of what takes long.
	Note func(string) `json:"-"`
}

func (h Host) note(text string) {
	if h.Note != nil {
		h.Note(text)
	}
}

// Names lists the values that New takes.
func Names() []string { return append([]string{Auto}, slices.Sorted(maps.Keys(backends))...) }

// Best names the back end that Auto stands for.
func Best(ctx context.Context, host Host) string {
	return best(runtime.GOOS, host.Image, func() bool {
		client, err := engine.Connect(ctx, host.Getenv)
		if err == nil {
			client.Close()
		}
		return err == nil
	})
}

func best(system, image string, engineAnswers func() bool) string {
	switch {
	case image != "" || system == "darwin" && engineAnswers():
		return Docker
	case system == "darwin":
		return Seatbelt
	}
	return Namespace
}

// New returns the named back end, once a trial start has shown that it works here.
func New(ctx context.Context, name string, host Host) (Backend, error) {
	if name == Auto || name == "" {
		name = Best(ctx, host)
	}
	if name == Docker {
		host.Image = cmp.Or(host.Image, UsualImage)
	}
	open, ok := backends[name]
	if !ok {
		return nil, hint.With(fmt.Errorf("there is no sandbox called %q", name), "%s", hint.Choices(name, Names()))
	}
	return open(ctx, host)
}
