package tree_test

import (
	"io"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/ablate/ablate/internal/testkit"
	"github.com/ablate/ablate/internal/tree"
)

func TestAProgramCanRunOnceItIsLaid(t *testing.T) {
	dir := t.TempDir()
	folder, err := tree.Open(dir)
	testkit.Must(t, err)
	defer folder.Close()
	testkit.Must(t, folder.Lay(tree.Of(tree.Entry{Path: "a", Mode: 0o755, WriteTo: func(w io.Writer) error {
		inherited, err := syscall.Dup(int(w.(*os.File).Fd())) // as by a child that is forked now
		testkit.Must(t, err)
		time.AfterFunc(50*time.Millisecond, func() { syscall.Close(inherited) })
		_, err = io.WriteString(w, "#!/bin/sh\n")
		return err
	}})))
	testkit.Must(t, exec.Command(dir+"/a").Run())
}
