// Package stacks holds the built-in stacks. Each folder is one, as docs/stacks.md describes.
package stacks

import "embed"

// Disguise ends the name of a scaffold's file that cannot be embedded under its own, as a go.mod cannot.
const Disguise = ".in"

// Files holds the stacks.
//
//go:embed all:apiplatform all:django all:go all:laravel all:nestjs all:nextjs all:runtime all:rust
var Files embed.FS
