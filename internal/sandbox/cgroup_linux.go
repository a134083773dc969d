package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/ablate/ablate/internal/sandbox/supervisor"
)

const cgroupRoot = "/sys/fs/cgroup"

// cgroups makes a control group for each sandbox. The two prefixes are the same under version 2.
type cgroups struct{ memory, pids string }

// findCgroups looks for a place where this user may limit memory and processes, and returns nil if there is none.
// id tells one back end of a process from another.
func findCgroups(id string) *cgroups {
	membership, _ := os.ReadFile("/proc/self/cgroup")
	memory, pids := cgroupParents(cgroupRoot, string(membership))
	if memory == "" || pids == "" {
		return nil
	}
	sweepCgroups(memory)
	sweepCgroups(pids)
	name := fmt.Sprintf("ablate-%d-%s-", os.Getpid(), id)
	return &cgroups{filepath.Join(memory, name), filepath.Join(pids, name)}
}

// sweepCgroups removes the groups of ablate processes that are gone. One that holds a process cannot be removed.
func sweepCgroups(parent string) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		var pid int
		if _, err := fmt.Sscanf(entry.Name(), "ablate-%d-", &pid); err == nil && pid > 0 && errors.Is(unix.Kill(pid, 0), unix.ESRCH) {
			_ = unix.Rmdir(filepath.Join(parent, entry.Name()))
		}
	}
}

func cgroupParents(root, membership string) (memory, pids string) {
	writable := func(dir string) bool { return unix.Access(dir, unix.W_OK) == nil }
	for line := range strings.Lines(membership) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) < 3 {
			continue
		}
		own := filepath.Join(root, fields[1], fields[2])
		switch {
		case fields[1] == "memory" && writable(own):
			memory = own
		case fields[1] == "pids" && writable(own):
			pids = own
		case fields[1] == "":
			// Under version 2 a group with processes cannot limit its children, so look above: to the part that
			// the service manager has delegated to this user.
			for dir := own; strings.HasPrefix(dir, root) && writable(dir); dir = filepath.Dir(dir) {
				text, _ := os.ReadFile(filepath.Join(dir, "cgroup.subtree_control"))
				if on := strings.Fields(string(text)); slices.Contains(on, "memory") && slices.Contains(on, "pids") && owned(dir) {
					return dir, dir
				}
			}
		}
	}
	return memory, pids
}

// owned reports whether a group is this user's. Inside its namespace, not even root can enter another's.
func owned(dir string) bool {
	var stat unix.Stat_t
	return unix.Stat(dir, &stat) == nil && int(stat.Uid) == os.Geteuid()
}

type cgroup struct {
	dirs   []string
	events string // the file that counts oom_kill
	kinds  []supervisor.Group
	files  []*os.File // by which the supervisor joins
}

func (c *cgroups) create(name string, limits Limits) (_ *cgroup, err error) {
	memory, pids := c.memory+name, c.pids+name
	g := &cgroup{dirs: slices.Compact([]string{memory, pids})}
	defer func() {
		if err != nil {
			closeAll(g.files)
			_ = g.remove()
		}
	}()
	kind, join, flag := supervisor.TasksFile, "tasks", os.O_WRONLY
	limit, swap, swapLimit, events := "memory.limit_in_bytes", "memory.memsw.limit_in_bytes", limits.Memory, "memory.oom_control"
	if memory == pids {
		kind, join, flag = supervisor.Directory, ".", os.O_RDONLY
		limit, swap, swapLimit, events = "memory.max", "memory.swap.max", 0, "memory.events"
	}
	g.events = filepath.Join(memory, events)
	for _, dir := range g.dirs {
		if err := os.Mkdir(dir, 0o755); err != nil {
			return nil, err
		}
		f, err := os.OpenFile(filepath.Join(dir, join), flag, 0)
		if err != nil {
			return nil, err
		}
		g.kinds, g.files = append(g.kinds, kind), append(g.files, f)
	}
	set := func(dir, file string, value int64) error {
		return os.WriteFile(filepath.Join(dir, file), []byte(strconv.FormatInt(value, 10)), 0o644)
	}
	if limits.Memory > 0 {
		err = set(memory, limit, limits.Memory)
		_ = set(memory, swap, swapLimit) // absent where swap is not accounted
	}
	if limits.Processes > 0 {
		err = errors.Join(err, set(pids, "pids.max", int64(limits.Processes)))
	}
	return g, err
}

func (g *cgroup) oomKills() int { return g.count("oom_kill") }

func (g *cgroup) count(event string) int {
	text, _ := os.ReadFile(g.events)
	fields := strings.Fields(string(text))
	if i := slices.Index(fields, event); i >= 0 && i+1 < len(fields) {
		n, _ := strconv.Atoi(fields[i+1])
		return n
	}
	return 0
}

// starved reports whether the group has lost a process through no fault of its own: it has neither reached its limit, nor held
// half of all the memory that there is. The kernel counts a kill alike when the machine, or a group above, runs out.
func (g *cgroup) starved() bool {
	bytes := func(dir, file string) int64 {
		text, _ := os.ReadFile(filepath.Join(dir, file))
		n, _ := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64)
		return n
	}
	dir := filepath.Dir(g.events)
	limit, peak, reached := "memory.max", bytes(dir, "memory.peak"), g.count("oom") > 0
	if filepath.Base(g.events) != "memory.events" {
		// Version 1 has no such count, and its peak may stop a little short of the limit.
		limit, peak = "memory.limit_in_bytes", bytes(dir, "memory.max_usage_in_bytes")
		reached = peak >= bytes(dir, limit)/16*15
	}
	var machine unix.Sysinfo_t
	_ = unix.Sysinfo(&machine) // it fails only for a bad address
	all := int64(machine.Totalram) * int64(machine.Unit)
	for above := filepath.Dir(dir); strings.HasPrefix(above, cgroupRoot); above = filepath.Dir(above) {
		if n := bytes(above, limit); n > 0 {
			all = min(all, n)
		}
	}
	return g.oomKills() > 0 && !reached && peak < all/2
}

func (g *cgroup) remove() error {
	var errs []error
	for _, dir := range g.dirs {
		// One that is still busy with a dying process goes at a later start.
		if err := unix.Rmdir(dir); !errors.Is(err, unix.EBUSY) {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}
