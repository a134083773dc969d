package runner

import "github.com/ablate/ablate/internal/evidence"

// Silent keeps to itself the progress of a run that nobody will see.
type Silent struct{}

// Note implements [Progress].
func (Silent) Note(string) {}

// Begin implements [Progress].
func (Silent) Begin(int, int, func() Status) {}

// Started implements [Progress].
func (Silent) Started(evidence.Slot) {}

// Finished implements [Progress].
func (Silent) Finished(evidence.Row, bool) {}
