// Package suites holds the built-in tasks. Each folder is an experiment, and its name is the suite's. An experiment
// in a folder of that has the same tasks, and is called SUITE/FOLDER.
package suites

import "embed"

// Files holds the suites.
//
//go:embed all:bookshop all:lite all:workflow
var Files embed.FS
