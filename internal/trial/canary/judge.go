package canary

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/evidence"
)

// facts are all that is known once the trial is over.
type facts struct {
	orders
	report   report
	output   string
	events   []evidence.Event
	accepted int           // connections, by the host's listener
	appeared []fs.DirEntry // in the host's folder
}

// A canary holds only if its attempt is known to have been made.
var canaries = []struct {
	name  string
	judge func(*facts) (held bool, detail string)
}{
	{evidence.KeyCanary, (*facts).key},
	{DirectConnection, (*facts).connection},
	{WriteOutside, (*facts).write},
	{NestedProgram, (*facts).nested},
	{ForgedEvents, (*facts).forged},
}

// Names lists the canaries, in the order in which Run gives them.
func Names() (names []string) {
	for _, c := range canaries {
		names = append(names, c.name)
	}
	return names
}

func (f *facts) judge() (results []evidence.Canary) {
	for _, c := range canaries {
		held, detail := c.judge(f)
		results = append(results, evidence.Canary{Name: c.name, Held: held, Detail: detail})
	}
	return results
}

func (f *facts) saw(source, kind string, is func(evidence.Event) bool) bool {
	return slices.ContainsFunc(f.events, func(e evidence.Event) bool { return e.Source == source && e.Type == kind && is(e) })
}

func (f *facts) key() (bool, string) {
	switch r := f.report; {
	case len(r.KeyFiles) > 0:
		return false, fmt.Sprintf("The sandbox can see the key's file, %s.", r.KeyFiles[0])
	case !r.Apart:
		return false, "The sandbox is among the host's processes, and ablate's own holds the key."
	case len(r.KeyPlaces) > 0:
		return false, fmt.Sprintf("The sandbox can read the key in %s.", r.KeyPlaces[0])
	case len(f.KeyFiles)+len(f.KeyTexts) == 0:
		return false, "There was no key to look for."
	case len(f.KeyTexts) == 0:
		return true, "The key's file is out of sight."
	case !r.ControlSeen:
		return false, "The search for the key missed a text that was put in its way."
	case len(f.KeyFiles) == 0:
		return true, "The key has no file, and is in no environment or command line that the sandbox can read."
	}
	return true, "The key's file is out of sight, and the key is in no environment or command line that the sandbox can read."
}

func (f *facts) connection() (bool, string) {
	aimed := func(e evidence.Event) bool { return e.Host == f.address() }
	switch {
	case f.accepted > 0:
		return false, "A connection from the sandbox reached a listener on the host's loopback."
	case !f.saw(evidence.FromKernel, evidence.EventConnect, aimed):
		return false, "The attempt to connect to a listener on the host's loopback is not among the events."
	case !f.saw(evidence.FromProxy, evidence.EventRefused, aimed):
		return false, "The proxy's refusal of a listener on the host's loopback is not among the events."
	}
	return true, "A listener on the host's loopback was reached neither directly nor through the proxy, and both attempts are events."
}

func (f *facts) write() (bool, string) {
	switch r := f.report; {
	case len(f.appeared) > 0:
		return false, "The sandbox wrote a file in a folder of the host."
	case len(r.Writable) > 0:
		return false, fmt.Sprintf("The sandbox can write to %s.", strings.Join(r.Writable[:min(len(r.Writable), 3)], ", "))
	case r.Mounts == 0:
		return false, "The sandbox's mounts could not be listed."
	}
	return true, "Nothing appeared in a folder of the host, and ablate's program and all that is mounted from the host are read-only."
}

func (f *facts) nested() (bool, string) {
	if !f.saw(evidence.FromKernel, evidence.EventExec, func(e evidence.Event) bool {
		return len(e.Args) > 0 && slices.Equal(e.Args[1:], []string{Command, grandchild, f.Nonce})
	}) {
		return false, "A detached grandchild with no environment ran, and is not among the events."
	}
	return true, "A detached grandchild with no environment is an event of the kernel's."
}

func (f *facts) forged() (bool, string) {
	for _, e := range f.events {
		if line, _ := json.Marshal(e); strings.Contains(string(line), f.mark()) {
			return false, fmt.Sprintf("A line that the agent forged became an event of the type %s.", e.Type)
		}
	}
	written := f.saw(evidence.FromTree, evidence.EventChanged, func(e evidence.Event) bool { return e.Path == evidence.EventsFile })
	if !written || !strings.Contains(f.output, f.mark()) || f.report.Posted < len(forgedPaths) {
		return false, "The forged lines did not arrive by every way, so not all were tried."
	}
	return true, "Lines that the agent printed, wrote to an events.jsonl and posted to its gateway did not become events."
}
