// Package listener finds, from inside a sandbox, the processes that listen on a port.
package listener

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Command is the hidden sub-command under which ablate does so.
const Command = "find-listener"

// A Process holds a listening socket. One without a Program hides itself, as it can by forbidding core dumps.
type Process struct {
	Program string `json:"program"` // its executable's path
	Args    string `json:"args"`    // joined by spaces
	Sum     string `json:"sum"`     // the executable's SHA-256, if that was asked for
}

const (
	mostProcesses = 16 // that differ
	longestArgs   = 4 << 10
)

// Main prints the processes as JSON. It takes the arguments after Command, and returns an exit code.
func Main(args []string, stdout, stderr io.Writer) int {
	flags := flag.NewFlagSet(Command, flag.ContinueOnError)
	flags.SetOutput(stderr)
	port, sum := flags.Int("port", 0, ""), flags.Bool("sum", false, "")
	if flags.Parse(args) != nil {
		return 1
	}
	found, err := find(*port, *sum)
	if err == nil {
		err = json.NewEncoder(stdout).Encode(found)
	}
	if err != nil {
		fmt.Fprintln(stderr, err)
		return 1
	}
	return 0
}

func find(port int, sum bool) (found []Process, _ error) {
	sockets, err := listening(port)
	if err != nil {
		return nil, err
	}
	held := map[string]bool{}
	descriptors, _ := filepath.Glob("/proc/[0-9]*/fd/*") // the pattern is valid
	for _, fd := range descriptors {
		if socket, _ := os.Readlink(fd); slices.Contains(sockets, socket) {
			// One that has ended meanwhile holds nothing.
			if p, err := describe(filepath.Dir(filepath.Dir(fd)), sum); err == nil {
				if held[socket] = true; !slices.Contains(found, p) && len(found) < mostProcesses {
					found = append(found, p)
				}
			}
		}
	}
	still, err := listening(port)
	if slices.ContainsFunc(sockets, func(socket string) bool { return !held[socket] && slices.Contains(still, socket) }) {
		found = append(found, Process{})
	}
	return found, err
}

// listening names the sockets as the links to them do.
func listening(port int) (sockets []string, _ error) {
	for _, table := range []string{"tcp", "tcp6"} {
		text, err := os.ReadFile("/proc/net/" + table)
		if err != nil && (table == "tcp" || !errors.Is(err, fs.ErrNotExist)) {
			return nil, err
		}
		for line := range strings.Lines(string(text)) {
			const address, state, inode, listens = 1, 3, 9, "0A"
			if f := strings.Fields(line); len(f) > inode && f[state] == listens && strings.HasSuffix(f[address], fmt.Sprintf(":%04X", port)) {
				sockets = append(sockets, "socket:["+f[inode]+"]")
			}
		}
	}
	return sockets, nil
}

func describe(dir string, sum bool) (Process, error) {
	program, err := os.Readlink(dir + "/exe")
	args, argsErr := os.ReadFile(dir + "/cmdline")
	p := Process{
		Program: strings.TrimSuffix(program, " (deleted)"),
		Args:    strings.TrimSpace(strings.ReplaceAll(string(args[:min(len(args), longestArgs)]), "\x00", " ")),
	}
	if err = errors.Join(err, argsErr); err != nil || !sum {
		return p, err
	}
	// This is the file that runs, whatever lies at its path by now.
	file, err := os.Open(dir + "/exe")
	if err != nil {
		return p, err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	p.Sum = fmt.Sprintf("%x", hash.Sum(nil))
	return p, err
}
