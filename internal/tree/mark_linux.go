package tree

import (
	"syscall"

	"golang.org/x/sys/unix"
)

func changeTime(s *syscall.Stat_t) int64 { return s.Ctim.Nano() }

// birthTime gives the time of the last change where the file system keeps none of birth.
func birthTime(dir int, name string, s *unix.Stat_t) int64 {
	var x unix.Statx_t
	if unix.Statx(dir, name, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_BTIME, &x) != nil || x.Mask&unix.STATX_BTIME == 0 {
		return s.Ctim.Nano()
	}
	return x.Btime.Sec*1e9 + int64(x.Btime.Nsec)
}
