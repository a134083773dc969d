// Package supervisor is the first process of a local sandbox: ablate itself, executed again. It confines itself,
// then starts commands and makes sockets at its parent's request. When the parent goes, for whatever reason, the
// supervisor sees its socket close and takes everything down with it.
//
// Importing the package is enough to give a program this second role.
package supervisor

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"syscall"
)

// Name is the argument zero under which a program becomes a supervisor. Its socket is descriptor 3.
const Name = "ablate-supervisor"

// An Op is what a request asks for.
type Op string

// The operations. Each but Kill has one reply, with the request's ID.
const (
	OpStart   Op = "start"   // first and once; carries a descriptor for each of Start.Groups
	OpExec    Op = "exec"    // carries standard input, output and error; the reply comes when the process ends
	OpKill    Op = "kill"    // ends the process group of the exec with this ID
	OpSocket  Op = "socket"  // the reply carries a TCP socket of the sandbox's network
	OpObserve Op = "observe" // the reply carries the descriptor on which all later commands are heard
	OpSweep   Op = "sweep"   // ends every process
	OpQuit    Op = "quit"    // sweeps, and exits; the closing socket is the reply
)

// A Message is a request or its reply.
type Message struct {
	ID     int
	Op     Op       `json:",omitempty"`
	Start  *Start   `json:",omitempty"`
	Args   []string `json:",omitempty"`
	Env    []string `json:",omitempty"`
	Dir    string   `json:",omitempty"`
	User   *User    `json:",omitempty"` // of a command, if not the supervisor's
	Writes bool     `json:",omitempty"` // are to be observed too

	Err      string `json:",omitempty"`
	Code     int    `json:",omitempty"` // as a shell gives it
	OOMKills int    `json:",omitempty"` // by the watchdog, so far
}

// A User is one that a command runs as.
type User struct {
	ID, Group uint32
	Groups    []uint32
}

// Start says how the supervisor confines itself and its children.
type Start struct {
	// Contained is set where a container has done that, and the supervisor is its first process.
	Contained bool
	// Root is an empty folder on which to build a new root file system. Without it the supervisor shares the host's.
	Root   string
	Mounts []Mount           // read-only, a parent before its children
	Links  map[string]string // symbolic links, by path
	Files  map[string]string // small files, by path
	// Writable folders are mounted last, and emptied if the parent dies.
	Writable []Mount
	// GuardProc makes the kernel's settings read-only, which the host's root could otherwise write from any namespace.
	GuardProc bool
	TmpSize   int64 // of each file system in memory

	Groups []Group
	// Limits that no control group holds, and the supervisor must.
	Memory    int64
	Processes int
}

// A Mount shows the host's From at To. Without From it hides what is at To.
type Mount struct {
	From     string `json:",omitempty"`
	To       string
	IsFile   bool `json:",omitempty"`
	Optional bool `json:",omitempty"`
}

// A Group says what kind of control group a descriptor is.
type Group int

// The kinds of control group.
const (
	TasksFile Group = 1 // version 1: the file that a thread writes to join
	Directory Group = 2 // version 2: the folder that a child is cloned into
)

const maxFiles = 4

// Encode frames a message, and the descriptors to send with its first byte.
func Encode(m Message, fds ...int) (frame, rights []byte) {
	body, _ := json.Marshal(m) // plain data
	frame = append(binary.BigEndian.AppendUint32(nil, uint32(len(body))), body...)
	if len(fds) > 0 {
		rights = syscall.UnixRights(fds...)
	}
	return frame, rights
}

// Descriptors returns those that came with a message.
func Descriptors(rights []byte) (fds []int) {
	controls, _ := syscall.ParseSocketControlMessage(rights)
	for _, control := range controls {
		more, _ := syscall.ParseUnixRights(&control)
		for _, fd := range more {
			syscall.CloseOnExec(fd)
		}
		fds = append(fds, more...)
	}
	return fds
}

// Decode reads one message through recv, which is recvmsg on a stream socket.
func Decode(recv func(data, rights []byte) (n, rightsLen int, err error)) (m Message, fds []int, err error) {
	fill := func(data []byte) error {
		for len(data) > 0 {
			rights := make([]byte, syscall.CmsgSpace(4*maxFiles))
			n, rightsLen, err := recv(data, rights)
			if errors.Is(err, syscall.EINTR) {
				continue
			}
			if err != nil {
				return err
			}
			if n == 0 {
				return io.EOF
			}
			data = data[n:]
			fds = append(fds, Descriptors(rights[:rightsLen])...)
		}
		return nil
	}
	var length [4]byte
	if err := fill(length[:]); err != nil {
		return m, nil, err
	}
	body := make([]byte, binary.BigEndian.Uint32(length[:]))
	if err := fill(body); err != nil {
		return m, nil, err
	}
	return m, fds, json.Unmarshal(body, &m)
}
