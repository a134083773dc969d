package sandbox

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ablate/ablate/internal/sandbox/engine"
	"github.com/ablate/ablate/internal/sandbox/supervisor"
	"github.com/ablate/ablate/internal/tree"
)

// A steward is a relay's side of a Machine.
type steward struct {
	mu     sync.Mutex
	spares bool
	dirs   []string
	keeper *supervisor.User // the host's user, as the container sees it; nil if that can reach anyone's files
	lent   bool
	had    map[string]ownership // as commands left each path
}

type ownership struct {
	uid, gid int
	mode     fs.FileMode
	inode    uint64
}

// walk visits all in the areas. A command may be at work there, so no link is followed out of one, and what has gone is passed over.
func (s *steward) walk(visit func(root *os.Root, name, key string, now ownership) error) (err error) {
	for _, dir := range s.dirs {
		root, failed := os.OpenRoot(dir)
		if failed != nil {
			return failed
		}
		err = errors.Join(err, fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
			if err == nil && name != "." && dir+"/"+name == s.dirs[len(s.dirs)-1] {
				return fs.SkipDir // a workspace inside the home folder has its own turn
			}
			var info fs.FileInfo
			if err == nil {
				info, err = entry.Info()
			}
			if err == nil {
				stat := info.Sys().(*syscall.Stat_t)
				err = visit(root, name, dir+"/"+name, ownership{int(stat.Uid), int(stat.Gid), info.Mode(), stat.Ino})
			}
			if errors.Is(err, fs.ErrNotExist) {
				return nil
			}
			return err
		}), root.Close())
	}
	return err
}

// lend gives each path the owner and the mode that commands left it with, and what is new to their user.
func (s *steward) lend(request relayRequest) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.dirs, s.keeper, s.lent = request.Args, request.Keeper, true
	return s.walk(func(root *os.Root, name, key string, now ownership) (err error) {
		want, known := s.had[key]
		if !known || want.inode != now.inode || want.mode.Type() != now.mode.Type() {
			want = ownership{int(request.User.ID), int(request.User.Group), now.mode, now.inode}
		}
		if want.uid != now.uid || want.gid != now.gid {
			err = root.Lchown(name, want.uid, want.gid)
		}
		if err == nil && want.mode != now.mode && now.mode&fs.ModeSymlink == 0 {
			err = root.Chmod(name, want.mode)
		}
		return err
	})
}

// takeBack lets the host's user read and remove all in the areas.
func (s *steward) takeBack() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.lent {
		return nil
	}
	s.had, s.lent = map[string]ownership{}, false
	byInode := map[uint64]ownership{} // the second name of a file finds it changed already
	return s.walk(func(root *os.Root, name, key string, now ownership) error {
		if _, seen := byInode[now.inode]; !seen {
			byInode[now.inode] = now
		}
		if s.had[key] = byInode[now.inode]; s.keeper == nil {
			return nil
		}
		return root.Lchown(name, int(s.keeper.ID), int(s.keeper.Group))
	})
}

// own gives the paths below a folder their owners, and folders their modes too. It passes over what has been removed or
// has become another kind of file.
func own(dir string, owners []engine.Owner) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, o := range owners {
		if now, err := root.Lstat(o.Path); err != nil || now.Mode().Type() != o.Mode.Type() {
			continue
		}
		if err = root.Lchown(o.Path, o.User, o.Group); err == nil && o.Mode.IsDir() {
			err = root.Chmod(o.Path, o.Mode)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// census counts the living processes besides the relay. It is OK if none of their threads runs, or waits for a processor or a disk.
func census() relayAnswer {
	processes, idle := map[string]bool{}, true
	threads, _ := filepath.Glob("/proc/[0-9]*/task/*/stat") // the pattern is valid
	for _, thread := range threads {
		pid := strings.Split(thread, "/")[2]
		stat, _ := os.ReadFile(thread) // it may have ended
		fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
		if pid == "1" || pid == strconv.Itoa(os.Getpid()) || len(fields) == 0 || fields[0][0] == 'Z' {
			continue
		}
		processes[pid], idle = true, idle && !bytes.ContainsAny(fields[0], "RD")
	}
	return relayAnswer{Number: len(processes), OK: idle}
}

// spare marks the processes to come by a limit that Linux no longer uses. They inherit it, and cannot raise it again.
func (s *steward) spare() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.spares = true
	return unix.Setrlimit(unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: 1 << 30, Max: 1 << 30})
}

// sweepMarked ends the marked processes, and counts them. It reports false if none are being spared.
func (s *steward) sweepMarked() (count int, swept bool, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.spares {
		return 0, false, nil
	}
	unmarked, ended := regexp.MustCompile(`Max file locks +\S+ +unlimited`), map[int]bool{}
	defer unix.Kill(-1, unix.SIGCONT) //nolint:errcheck // there may be none
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		_ = unix.Kill(-1, unix.SIGSTOP) // all at once, so that none can fork its way past the listing
		entries, err := os.ReadDir("/proc")
		found := false
		for _, entry := range entries {
			if pid, _ := strconv.Atoi(entry.Name()); pid > 1 {
				if limits, _ := os.ReadFile("/proc/" + entry.Name() + "/limits"); !unmarked.Match(limits) {
					_ = unix.Kill(pid, unix.SIGKILL) // it may have ended
					found, ended[pid] = true, true
				}
			}
		}
		if !found || err != nil {
			return len(ended), true, err
		}
	}
	return len(ended), true, errors.New("a process does not die")
}

func layOverRoot(archive io.Reader) error {
	defer io.Copy(io.Discard, archive) //nolint:errcheck // the host waits until all is taken
	root, err := tree.Open("/")
	if err != nil {
		return err
	}
	defer root.Close()
	return root.Lay(engine.ReadTar(archive, nil))
}

func fetch(name string, limit int64) (a relayAnswer) {
	if _, err := os.Lstat(name); err != nil {
		return a
	}
	a.Number = 1
	if f, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOFOLLOW, 0); err == nil {
		defer f.Close()
		if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
			a.Stdout, _ = io.ReadAll(io.LimitReader(f, limit)) // then it is short
		}
	}
	return a
}
