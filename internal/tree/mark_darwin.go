package tree

import (
	"syscall"

	"golang.org/x/sys/unix"
)

func changeTime(s *syscall.Stat_t) int64 { return s.Ctimespec.Nano() }

// birthTime gives the time of the last change, since macOS puts a file's birth back with its other dates.
func birthTime(_ int, _ string, s *unix.Stat_t) int64 { return s.Ctim.Nano() }
