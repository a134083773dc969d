//go:build !linux

package sandbox

import (
	"context"
	"fmt"
	"runtime"

	"github.com/ablate/ablate/internal/hint"
)

func newNamespaces(context.Context, Host) (Backend, error) {
	return nil, hint.With(fmt.Errorf("%w: namespaces need Linux, and this is %s", ErrNoIsolation, runtime.GOOS),
		"run ablate in a Linux virtual machine")
}
