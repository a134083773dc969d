// Ablate tells whether a change to a coding agent's set-up helped, hurt or only cost money.
package main

import (
	"os"

	"github.com/ablate/ablate/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:], os.Stdin, os.Stdout, os.Stderr)) }
