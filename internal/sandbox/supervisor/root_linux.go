package supervisor

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// A builder assembles a root file system in a folder, and keeps the first error.
type builder struct {
	root string
	err  error
}

func (b *builder) do(what, where string, step func(at string) error) {
	if b.err != nil {
		return
	}
	if err := step(filepath.Join(b.root, where)); err != nil {
		b.err = fmt.Errorf("%s %s: %w", what, where, err)
	}
}

func (b *builder) mount(kind, where string, flags uintptr, options string) {
	b.do("mounting "+kind+" on", where, func(at string) error {
		if err := os.MkdirAll(at, 0o755); err != nil {
			return err
		}
		return unix.Mount(kind, at, kind, flags|unix.MS_NOSUID, options)
	})
}

func (b *builder) bind(m Mount) {
	b.do("mounting", m.To, func(at string) error {
		err := mountPoint(at, m.IsFile)
		if err == nil {
			err = unix.Mount(m.From, at, "", unix.MS_BIND|unix.MS_REC, "")
		}
		if m.Optional {
			return nil
		}
		return err
	})
}

func (b *builder) hide(m Mount) {
	b.do("hiding", m.To, func(at string) error {
		var err error
		if m.IsFile {
			err = unix.Mount("/dev/null", at, "", unix.MS_BIND, "")
		} else {
			err = unix.Mount("tmpfs", at, "tmpfs", unix.MS_NOSUID, "mode=755")
		}
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.EACCES) {
			return nil // it has gone, or is out of this user's reach anyway
		}
		return err
	})
}

func (b *builder) setAttr(where string, flags uint, attr unix.MountAttr) {
	b.do("setting the rights of", where, func(at string) error { return unix.MountSetattr(unix.AT_FDCWD, at, flags, &attr) })
}

func mountPoint(at string, isFile bool) error {
	if !isFile {
		return os.MkdirAll(at, 0o755)
	}
	if _, err := os.Lstat(at); err == nil {
		return nil
	}
	return inParent(at, func() error { return unix.Mknod(at, unix.S_IFREG|0o644, 0) })
}

// inParent calls create, again after making the parent of at if that was missing.
func inParent(at string, create func() error) error {
	if err := create(); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(at), 0o755); err != nil {
		return err
	}
	return create()
}

// buildRoot replaces the root file system with one that holds only what start lists.
func buildRoot(start Start) error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("making the mounts private: %w", err)
	}
	unix.Umask(0o022)
	b := &builder{root: start.Root}
	b.mount("tmpfs", "/", 0, "mode=755")
	temporary := "mode=1777"
	if start.TmpSize > 0 {
		temporary += fmt.Sprintf(",size=%d", start.TmpSize)
	}
	b.mount("tmpfs", "/tmp", 0, temporary) // before the mounts, some of which may lie in it

	links := map[string]string{
		"/dev/fd": "/proc/self/fd", "/dev/stdin": "fd/0", "/dev/stdout": "fd/1", "/dev/stderr": "fd/2",
		"/dev/ptmx": "pts/ptmx", "/var/tmp": "/tmp",
	}
	for _, set := range []map[string]string{links, start.Links} {
		for name, target := range set {
			b.do("linking", name, func(at string) error { return inParent(at, func() error { return os.Symlink(target, at) }) })
		}
	}
	for name, content := range start.Files {
		b.do("writing", name, func(at string) error {
			return inParent(at, func() error { return os.WriteFile(at, []byte(content), 0o644) })
		})
	}
	for _, device := range []string{"null", "zero", "full", "random", "urandom", "tty"} {
		b.bind(Mount{From: "/dev/" + device, To: "/dev/" + device, IsFile: true, Optional: device == "tty"})
	}
	later := []string{"/proc", "/dev/pts", "/dev/shm"}
	for _, m := range start.Writable {
		later = append(later, m.To)
	}
	for _, name := range later {
		b.do("making", name, func(at string) error { return os.MkdirAll(at, 0o755) })
	}
	for _, m := range start.Mounts {
		if m.From == "" {
			b.hide(m)
		} else {
			b.bind(m)
		}
	}
	b.setAttr("/", unix.AT_RECURSIVE, unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY | unix.MOUNT_ATTR_NOSUID})
	b.setAttr("/tmp", 0, unix.MountAttr{Attr_clr: unix.MOUNT_ATTR_RDONLY})

	b.mount("tmpfs", "/dev/shm", 0, temporary)
	b.mount("devpts", "/dev/pts", unix.MS_NOEXEC, "newinstance,ptmxmode=0666,mode=620")
	b.mount("proc", "/proc", unix.MS_NODEV|unix.MS_NOEXEC, "")
	if start.GuardProc {
		b.guardProc()
	}
	for _, m := range start.Writable {
		b.bind(m)
	}
	b.do("entering", "/", func(at string) error {
		// With both arguments the same, the old root lands on top of the new one, and can be detached from there.
		if err := unix.Chdir(at); err != nil {
			return err
		}
		if err := unix.PivotRoot(".", "."); err != nil {
			return err
		}
		return errors.Join(unix.Unmount(".", unix.MNT_DETACH), unix.Chdir("/"))
	})
	return b.err
}

func (b *builder) guardProc() {
	for _, name := range []string{"sys", "sysrq-trigger", "irq", "bus", "fs", "acpi", "scsi", "driver"} {
		b.do("guarding", "/proc/"+name, func(at string) error {
			if err := unix.Mount(at, at, "", unix.MS_BIND, ""); err != nil {
				if errors.Is(err, fs.ErrNotExist) {
					return nil
				}
				return err
			}
			return unix.MountSetattr(unix.AT_FDCWD, at, 0, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
		})
	}
}
