// Package version knows the formats of ablate's own files that this program reads, and refuses a newer one by name.
package version

import (
	"errors"
	"fmt"

	"github.com/ablate/ablate/internal/hint"
)

// Current is the format that is written. Every kind of file has had only this one.
const Current = 1

// Key is the top-level key under which a file gives its format.
const Key = "format"

// Readable lists the formats that are read.
func Readable() []int { return []int{Current} }

// ErrInvalid is wrapped by the error for a file whose format is no version at all.
var ErrInvalid = errors.New("format must be the version of the file's layout, a whole number from 1")

// IsNewer reports whether an error is that for a file from a later release.
func IsNewer(err error) bool {
	_, ok := errors.AsType[*NewerError](err)
	return ok
}

// A NewerError is that for a file from a later release.
type NewerError struct {
	What   string
	Format int64
}

func (e *NewerError) Error() string {
	return fmt.Sprintf("%s has format %d, and this ablate reads up to %d", e.What, e.Format, Current)
}

// Check returns a NewerError if a format is one. It comes before all else, which may mean something new.
func Check(what string, format int64) error {
	if format <= Current {
		return nil
	}
	return hint.With(&NewerError{what, format}, "upgrade ablate")
}
