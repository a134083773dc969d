//go:build !linux

package sandbox

import (
	"context"
	"errors"
)

func (l *link) observe(_ context.Context, _ Observer, p peeker) Observation {
	p.why = errors.ErrUnsupported
	return p
}
