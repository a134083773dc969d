// Package seatbelt writes the profile under which macOS's sandbox-exec runs a command.
package seatbelt

import (
	"fmt"
	"strings"

	"github.com/ablate/ablate/internal/sandbox/supervisor"
)

// Rules say what a command may reach. All paths are real ones.
type Rules struct {
	// View shows and hides paths, a parent before its children.
	View     []supervisor.Mount
	Writable []string
	Ports    []int // of the loopback, which the sandbox shares with the host
}

// preamble allows what programs need to start, and nothing that reaches another program of the user's: no Apple events,
// no launch services, no keychain, no pasteboard and no resolver.
const preamble = `(version 1)
(deny default)
(allow process-exec process-fork)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read)
(deny sysctl-read (sysctl-name-prefix "kern.proc"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow ipc-posix-sem pseudo-tty)
(allow file-read-metadata)
(allow file-read* (literal "/") (subpath "/System/Library") (subpath "/System/Volumes/Preboot/Cryptexes") (subpath "/Library/Developer/CommandLineTools")
  (subpath "/Applications/Xcode.app") (subpath "/private/var/db/timezone") (subpath "/private/var/select") (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read* file-write-data file-ioctl (literal "/dev/null") (literal "/dev/zero") (literal "/dev/ptmx") (subpath "/dev/fd"))
(allow network-bind network-inbound (local ip "localhost:*"))
`

// Arguments returns those of sandbox-exec that come before the command. Of two rules for a path the later holds. Paths
// are parameters, so that no name can become a part of the profile.
func (r Rules) Arguments() (args []string) {
	var profile strings.Builder
	profile.WriteString(preamble)
	path := func(name string) string {
		key := fmt.Sprint("P", len(args)/2)
		args = append(args, "-D", key+"="+name)
		return fmt.Sprintf("(subpath (param %q))", key)
	}
	for _, m := range r.View {
		fmt.Fprintf(&profile, "(%s file-read-data file-read-xattr %s)\n", map[bool]string{true: "allow", false: "deny"}[m.From != ""], path(m.To))
	}
	for _, dir := range r.Writable {
		own := path(dir)
		fmt.Fprintf(&profile, "(allow file-read-data file-read-xattr file-write* %s)\n(allow network-bind network-outbound %[1]s)\n", own)
	}
	for _, port := range r.Ports {
		fmt.Fprintf(&profile, "(allow network-outbound (remote ip \"localhost:%d\"))\n", port)
	}
	return append(args, "-p", profile.String(), "--")
}
