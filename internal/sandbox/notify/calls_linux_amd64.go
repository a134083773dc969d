package notify

import "golang.org/x/sys/unix"

func olderCalls() map[uint32]call {
	first, second := pathAt{cwd, 0}, pathAt{cwd, 1}
	return map[uint32]call{
		unix.SYS_OPEN:     {kind: Write, paths: []pathAt{first}, flags: 1},
		unix.SYS_CREAT:    {kind: Write, follows: true, paths: []pathAt{first}},
		unix.SYS_RENAME:   {kind: Write, paths: []pathAt{first, second}},
		unix.SYS_RENAMEAT: {kind: Write, paths: []pathAt{{0, 1}, {2, 3}}},
		unix.SYS_UNLINK:   {kind: Write, removes: true, paths: []pathAt{first}},
		unix.SYS_RMDIR:    {kind: Write, removes: true, paths: []pathAt{first}},
		unix.SYS_MKDIR:    {kind: Write, makes: true, paths: []pathAt{first}},
		unix.SYS_LINK:     {kind: Write, paths: []pathAt{first, second}},
		unix.SYS_SYMLINK:  {kind: Write, paths: []pathAt{second}},
	}
}
