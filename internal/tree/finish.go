package tree

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
	"time"
)

// finish gives a file that was written its mode, and closes it.
//
// A child that another goroutine forked meanwhile has the file open too, until it executes its program, and until then
// Linux refuses to run the file, as "text file busy". The child shares any lock on it, so the end of one is waited for.
func finish(file *os.File, mode fs.FileMode) error {
	if err := file.Chmod(mode); err != nil || mode&0o111 == 0 {
		return errors.Join(err, file.Close())
	}
	again, err := os.Open(fmt.Sprint("/proc/self/fd/", file.Fd()))
	if err != nil {
		return file.Close()
	}
	defer again.Close()
	_ = syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) // without locks there is nothing to wait on
	err = file.Close()
	for deadline := time.Now().Add(10 * time.Second); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		if !errors.Is(syscall.Flock(int(again.Fd()), syscall.LOCK_SH|syscall.LOCK_NB), syscall.EWOULDBLOCK) {
			break
		}
	}
	return err
}
