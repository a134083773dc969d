package notify

import (
	"crypto/sha256"
	"fmt"
	"os"
	"strconv"
	"strings"
)

// A process is one that has a pid now. Pids are used again, and the time of the start tells them apart.
type process struct {
	pid     int
	started string
}

// A lineage knows which start of a program each process comes from. Forks are not reported, so it asks /proc.
type lineage struct {
	numbers  map[process]int
	sessions map[int]int  // the latest program of each session's leader
	lines    map[line]int // the latest program with each
	command  int          // the session of the latest command
	last     int
}

func newLineage() *lineage {
	return &lineage{numbers: map[process]int{}, sessions: map[int]int{}, lines: map[line]int{}}
}

// A line stands for the arguments of a program in a session.
type line struct {
	session int
	args    [sha256.Size]byte
}

func lineOf(session int, args ...string) line {
	return line{session, sha256.Sum256([]byte(strings.Join(args, "\x00")))}
}

// forkedFrom returns the program of which an orphan is a fork, since it still has that one's arguments. Failing that,
// it returns the leader of its session.
func (l *lineage) forkedFrom(orphan status) int {
	data, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", orphan.pid))
	args := strings.Split(strings.TrimSuffix(string(data), "\x00"), "\x00")
	// Before a script's own, the kernel puts its interpreter and perhaps an option.
	for skip := range min(3, len(args)) {
		if number := l.lines[lineOf(orphan.session, args[skip:]...)]; number != 0 {
			return number
		}
	}
	return l.sessions[orphan.session]
}

type status struct {
	process
	parent, session int
}

func statusOf(pid int) (s status, _ error) {
	data, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	// The name before it may hold anything.
	fields := strings.Fields(string(data[strings.LastIndexByte(string(data), ')')+1:]))
	if err != nil || len(fields) < 20 {
		return s, fmt.Errorf("process %d has gone", pid)
	}
	s.process = process{pid, fields[19]}
	s.parent, _ = strconv.Atoi(fields[1])
	s.session, _ = strconv.Atoi(fields[3])
	return s, nil
}

// place numbers an attempt of a thread.
func (l *lineage) place(thread int, a *Attempt) error {
	data, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", thread))
	if err != nil {
		return err
	}
	_, rest, _ := strings.Cut(string(data), "\nTgid:\t")
	pid, _ := strconv.Atoi(rest[:max(0, strings.IndexByte(rest, '\n'))])
	own, err := statusOf(pid)
	if err != nil {
		return err
	}
	var forks []process
	for s := own; err == nil && a.Process == 0 && s.pid != os.Getpid(); {
		if a.Process = l.numbers[s.process]; a.Process == 0 {
			forks = append(forks, s.process)
			s, err = statusOf(s.parent)
		}
	}
	if a.Process == 0 {
		a.Process, forks = l.forkedFrom(own), nil
	}
	for _, fork := range forks {
		l.numbers[fork] = a.Process // for when its parent has gone
	}
	if a.Kind == Exec {
		l.last++
		if a.Process, a.Parent = l.last, a.Process; a.Missing {
			return nil // the process goes on as what it was
		}
		l.lines[lineOf(own.session, a.Args...)] = a.Process
		if len(a.Args) > 0 {
			l.lines[lineOf(own.session, append([]string{a.Path}, a.Args[1:]...)...)] = a.Process
		}
		// A command's own session is that of all that it starts, and so tells nothing.
		if a.Parent == 0 && own.session == own.pid {
			l.command = own.session
		} else if own.session == own.pid && own.session != l.command {
			l.sessions[own.session] = a.Process
		}
	}
	l.numbers[own.process] = a.Process
	return nil
}
