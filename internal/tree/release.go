package tree

import (
	"os"
	"syscall"
)

// Release closes a locked file. Closing alone would leave the lock with any child that is between its fork and its exec.
func Release(locked *os.File) error {
	_ = syscall.Flock(int(locked.Fd()), syscall.LOCK_UN) // it may have none
	return locked.Close()
}
