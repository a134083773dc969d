// Package experiment reads and validates the files that users write: ablate.yaml and each task's task.yaml.
// It runs nothing.
package experiment
