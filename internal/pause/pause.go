// Package pause waits for a time, or until a context ends.
package pause

import (
	"context"
	"time"
)

// For reports whether it waited that long.
func For(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
