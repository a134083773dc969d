package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"

	"github.com/ablate/ablate/internal/sandbox/supervisor"
	"github.com/ablate/ablate/internal/sandbox/view"
	"github.com/ablate/ablate/internal/tree"
)

const (
	// The areas lie at fixed paths, since agents write them into their prompts. The folder is one that no host has.
	insideDir      = "/sandbox"
	insideSelf     = insideDir + "/bin/ablate"
	insidePrograms = insideDir + "/programs"
	// Commands run as an ordinary user, whoever runs ablate, so that root and others get the same behaviour.
	insideID = 1000
)

func insideAreas() map[Area]string {
	return map[Area]string{Workspace: path.Join(insideDir, string(Workspace)), Home: path.Join(insideDir, string(Home))}
}

// The commands' user comes first, since under a rootless engine it has root's number.
func userTable(user, group int) string {
	return fmt.Sprintf("%s:x:%d:%d::%s:/bin/sh\nroot:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n", view.User, user, group, insideAreas()[Home])
}

func groupTable(group int) string {
	return fmt.Sprintf("%s:x:%d:\nroot:x:0:\nnogroup:x:65534:\n", view.User, group)
}

// cover makes a folder to mount over a path, which holds only the places for any mounts below that.
func cover(dir, over string, later []supervisor.Mount) error {
	err := os.Mkdir(dir, 0o755)
	for _, m := range later {
		if !tree.Within(m.To, over) {
			continue
		}
		if place := dir + m.To[len(over):]; m.IsFile {
			err = errors.Join(err, os.MkdirAll(filepath.Dir(place), 0o755), os.WriteFile(place, nil, 0o644))
		} else {
			err = errors.Join(err, os.MkdirAll(place, 0o755))
		}
	}
	return err
}
