// Ablate-fleet is ablate with its trials on other machines. It alone links Temporal and S3.
package main

import (
	"os"

	"github.com/ablate/ablate/internal/cli"
	"github.com/ablate/ablate/internal/fleet"
	"github.com/ablate/ablate/internal/fleet/s3"
	"github.com/ablate/ablate/internal/fleet/temporal"
)

func main() {
	os.Exit(cli.FleetMain(fleet.Drivers{Queue: temporal.Dial, Bucket: s3.Open}, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
