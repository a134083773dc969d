// Package sandbox gives an agent, a set-up command or a check a place to run where it sees nothing of the host but
// its toolchains, and reaches no network but what listens on its own loopback.
//
// Start with New, which returns a Backend; each Backend.Open gives a fresh Env.
package sandbox

import (
	"context"
	"io"
	"net"

	"github.com/ablate/ablate/internal/sandbox/supervisor"
	"github.com/ablate/ablate/internal/sandbox/view"
	"github.com/ablate/ablate/internal/tree"
)

// A Backend makes sandboxes of one kind. It is safe for concurrent use.
type Backend interface {
	Open(ctx context.Context, limits Limits) (Env, error)
	Capabilities() Capabilities
	// Close removes what the back end keeps on the host. Close each Env first.
	Close() error
}

// An Env is one sandbox. Whatever Exec leaves running stays until Sweep or Close.
type Env interface {
	// Exec runs a command to its end, or kills it when ctx ends. An error means that the sandbox broke or the
	// program could not start, never that the command failed.
	Exec(ctx context.Context, cmd Cmd) (Exit, error)
	// Listen takes connections from inside, on a port of the sandbox's loopback, or for 0 on a free one.
	Listen(ctx context.Context, port int) (net.Listener, error)
	// Dial connects to a port of the sandbox's loopback.
	Dial(ctx context.Context, port int) (net.Conn, error)
	// Fill makes an empty area hold an image, before any command has run. It does what CopyIn of the image's
	// entries would, by whatever means is quickest.
	Fill(ctx context.Context, area Area, image *tree.Image) error
	// CopyIn lays files over an area.
	CopyIn(ctx context.Context, area Area, src tree.Source) error
	// Beside opens another sandbox on the same workspace, which shares nothing else with this one. Close it first.
	Beside(ctx context.Context, limits Limits) (Env, error)
	// Observe reports what every command does from now on. It may be called once.
	Observe(ctx context.Context, o Observer) Observation
	// Sweep ends every process.
	Sweep(ctx context.Context) error
	// Snapshot returns an area, to be read until the next command or Close. Sweep first for one that holds still.
	Snapshot(ctx context.Context, area Area) (*tree.Folder, error)
	// Path says where commands find an area.
	Path(area Area) string
	// Self says where commands find the ablate program.
	Self() string
	// Trust returns the variables that a command needs, beyond its usual ones, to trust the certificates that the user does.
	Trust() []string
	Capabilities() Capabilities
	Close() error
}

// An Area is a folder of a sandbox that can be filled and read back. Both start empty.
type Area string

// The areas.
const (
	Workspace Area = "workspace"
	Home      Area = "home"
)

// Limits bound all the processes of a sandbox together. Zero means no limit.
type Limits struct {
	Memory    int64 // bytes
	Processes int   // threads count too
	Disk      int64 // bytes written to the areas while one command runs
	// Only, if set, takes the place of the host's toolchains. No back end but Namespace heeds it.
	Only *view.Few
}

// A Cmd is a program to run.
type Cmd struct {
	Args []string // the first is sought on the sandbox's PATH
	Env  []string // NAME=value, over the sandbox's own few variables
	Dir  string   // relative to the workspace
	// Stdin is closed after its content, or at once if nil. Stdout and Stderr may be nil, or the same writer.
	Stdin          io.Reader
	Stdout, Stderr io.Writer

	// A Machine sets these.
	user       *supervisor.User
	unobserved bool
}

// Shell returns the arguments that run a line of shell.
func Shell(line string) []string { return []string{"sh", "-c", line} }

// An Exit says how a command ended.
type Exit struct {
	Code        int  // 128 and the signal's number, if one killed it
	OutOfMemory bool // a process was killed for the memory limit while it ran
	OverDisk    bool // it passed the limit on disk, and was killed unless it had ended
	DiskFull    bool // the disk under the areas was seen to be full while it ran
}

// Capabilities state what a back end enforces on this machine. They are recorded in the evidence.
type Capabilities struct {
	Backend  string `json:"backend"`
	Isolated bool   `json:"isolated"`
	// Memory and Processes name the means by which each limit is held, or are empty if it is not.
	Memory    string `json:"memory_limit,omitempty"`
	Processes string `json:"process_limit,omitempty"`
	Image     string `json:"image,omitempty"` // by its digest
}

// Port returns the one that is wanted, or in a sandbox that shares the host's network one that is free.
func Port(ctx context.Context, env Env, wanted int) (int, error) {
	if caps := env.Capabilities(); caps.Isolated && caps.Backend != Seatbelt {
		return wanted, nil
	}
	listener, err := env.Listen(ctx, 0)
	if err != nil {
		return 0, err
	}
	return listener.Addr().(*net.TCPAddr).Port, listener.Close()
}
