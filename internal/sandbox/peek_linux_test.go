package sandbox

import (
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"testing"
)

// A child that is forked while a file is open closes it later, which inotify tells as it does the end of a read.
func TestAPeekIsNoReadWhileProgramsStart(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "state"), make([]byte, 1<<20), 0o644); err != nil {
		t.Fatal(err)
	}
	var reads atomic.Int32
	w, err := watchReads(&peeker{workspace: dir}, Observer{Files: []string{"state"}, Read: func(string) { reads.Add(1) }})
	if err != nil {
		t.Fatal(err)
	}
	defer w.events.Close()
	var done atomic.Bool
	go func() {
		defer done.Store(true)
		for range 100 {
			if err := exec.Command("true").Run(); err != nil {
				t.Error(err)
			}
		}
	}()
	for !done.Load() {
		if _, ok := w.Peek("state", 1<<20); !ok {
			t.Error("the file was not read")
		}
		w.Peek(".", 0)
	}
	if n := reads.Load(); n > 0 {
		t.Errorf("%d of ablate's own reads were told as the agent's", n)
	}
}
