package fleet

import (
	"strings"
	"testing"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/testkit"
	"github.com/ablate/ablate/internal/testkit/docker"
)

func TestAWorkerTakesOnlyTheRunsImage(t *testing.T) {
	engine, image := docker.Need(t)
	var m images
	pulls := 0
	find := func(name, digest string) (string, error) {
		task := &evidence.Task{}
		task.Image, task.ImageDigest = &evidence.Image{Image: experiment.Image{Name: name}}, digest
		return m.find(t.Context(), task, testkit.Getenv("DOCKER_HOST", engine), func(string) { pulls++ })
	}
	digest, err := find(image, "")
	testkit.Must(t, err)
	if _, err := find(image, "sha256:"+evidence.Sum(nil)); err == nil || !strings.Contains(err.Error(), "is "+digest+", and the run's is") {
		t.Errorf("where the name leads to another image: %v", err)
	}
	const gone = "127.0.0.1:0/none:1" // a registry at which nothing can listen
	if found, err := find(gone, digest); found != digest || err != nil {
		t.Errorf("where only the name has gone: %q, %v", found, err)
	}
	for range 2 {
		if _, err := find(gone, ""); err == nil || !strings.Contains(err.Error(), "cannot be pulled") || pulls != 1 {
			t.Errorf("after %d pulls: %v", pulls, err)
		}
	}
}
