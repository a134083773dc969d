package evidence

import (
	"syscall"
	"testing"

	"github.com/ablate/ablate/internal/testkit"
)

func TestAClosedRunIsFreeThoughAForkStillHasItsLockOpen(t *testing.T) {
	dir := t.TempDir()
	run, err := Create(dir, Plan{}, nil)
	testkit.Must(t, err)
	inherited, err := syscall.Dup(int(run.lock.Fd()))
	testkit.Must(t, err)
	defer syscall.Close(inherited)
	testkit.Must(t, run.Close())
	run, err = Create(dir, Plan{}, nil)
	testkit.Must(t, err)
	testkit.Must(t, run.Close())
}
