// Package suites holds the built-in tasks. Each folder is an experiment, and its name is the suite's.
package suites

import "embed"

// Files holds the suites.
//
//go:embed all:lite
var Files embed.FS
