package supervisor

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

type process struct {
	pid, parent int
	memory      int64 // resident and not backed by a file
}

// processes lists those in /proc, but for the supervisor.
func processes() []process {
	entries, _ := os.ReadDir("/proc")
	var list []process
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil || pid == os.Getpid() {
			continue
		}
		if status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)); err == nil {
			list = append(list, process{pid, int(field(status, "PPid")), field(status, "RssAnon") << 10})
		}
	}
	return list
}

// field reads a number from the lines "Name: 12 kB" of a file in /proc.
func field(text []byte, name string) int64 {
	_, rest, _ := bytes.Cut(text, []byte("\n"+name+":"))
	line, _, _ := bytes.Cut(rest, []byte("\n"))
	n, _ := strconv.ParseInt(string(bytes.TrimSpace(bytes.TrimSuffix(line, []byte("kB")))), 10, 64)
	return n
}

// watchMemory stands in for a control group: while the sandbox is over its limit, it kills the largest process.
// Resource limits would not do. They count address space, which Go, Node and Java reserve far beyond their use.
func (s *server) watchMemory() {
	for range time.Tick(200 * time.Millisecond) {
		list := processes()
		if total, _ := sum(list); total <= s.start.Memory {
			continue
		}
		// Forked processes share pages, which the quick count takes once for each. The exact one is slow.
		for i, p := range list {
			if rollup, err := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", p.pid)); err == nil {
				list[i].memory = field(rollup, "Pss_Anon") << 10
			}
		}
		if total, largest := sum(list); total > s.start.Memory {
			s.oomKills.Add(1)
			_ = unix.Kill(largest.pid, unix.SIGKILL) // it may have just ended
		}
	}
}

func sum(list []process) (total int64, largest process) {
	for _, p := range list {
		total += p.memory
		if p.memory > largest.memory {
			largest = p
		}
	}
	return total, largest
}
