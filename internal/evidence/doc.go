// Package evidence is the run folder: what a trial leaves, how it is sealed and committed, and how it is read back.
// The format is described in docs/results.md.
package evidence
