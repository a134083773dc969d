// Package notify learns from the kernel, by seccomp's user notification, what a sandbox's processes try. It only
// observes: a program can change its arguments after they were read, so mounts and namespaces do all the enforcing.
//
// The supervisor takes over once its imports are initialised, and this is one. Importing net or net/netip here would put
// some forty packages before that, in every sandbox.
package notify

// A Kind is what a process tried.
type Kind int

// The kinds.
const (
	Exec Kind = iota
	Connect
	Write // create, change, rename or remove a path
	Lost  // something whose arguments could not be read
)

// An Attempt is a system call that has begun, and waits.
type Attempt struct {
	Kind Kind
	// Process numbers the programs in the order of their starts. It is 0 where a process's descent is lost.
	Process int
	// Of an Exec: the program that started it, the arguments and the working folder.
	Parent  int
	Args    []string
	Dir     string
	Missing bool   // there is no such program, or no such path to remove
	Output  string // of an Exec: the file that its standard output goes to, if any

	Path string // absolute, as the sandbox has it
	IP   []byte // of a Connect: 4 or 16 bytes
	Port uint16
}
