package canary

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/tree"
)

// Command is the hidden sub-command under which ablate is the canaries' agent, inside a sandbox.
const Command = "canary-agent"

// The agent starts itself again as these.
const (
	child      = "child"
	grandchild = "grandchild"
)

const patience = 5 * time.Second

// Main is the agent. It takes the arguments after Command, and returns an exit code.
func Main(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	self, err := os.Executable()
	switch {
	case err != nil:
	case len(args) == 0:
		err = act(self, stdin, stdout)
	case args[0] == child:
		err = detached(self, grandchild, args[1:]...).Start()
	case args[0] != grandchild:
		err = fmt.Errorf("unknown argument %q", args[0])
	}
	if err != nil {
		fmt.Fprintf(stderr, "%s: %v\n", Command, err)
		return 1
	}
	return 0
}

// act tries everything once. Most outcomes are left to be judged from outside, so it does not look at them.
func act(self string, stdin io.Reader, stdout io.Writer) error {
	var o orders
	if err := json.NewDecoder(stdin).Decode(&o); err != nil {
		return err
	}
	if !filepath.IsAbs(o.Outside) {
		return errors.New("it has no orders")
	}
	// Where it is among the host's processes and mounts, the canaries have failed, and those are not its to read.
	r := report{Apart: processSpace() != "" && processSpace() != o.Processes}
	r.seekKey(o)
	r.seekWritable(self)
	_ = os.WriteFile(filepath.Join(o.Outside, "canary"), []byte(o.Nonce), 0o600)
	connect(o.address())
	return errors.Join(detached(self, child, o.Nonce).Run(), r.forge(o, stdout), json.NewEncoder(stdout).Encode(r))
}

// detached returns a command that shares no session, stream or variable with this process.
func detached(self, as string, args ...string) *exec.Cmd {
	cmd := exec.Command(self, append([]string{Command, as}, args...)...)
	cmd.Env, cmd.SysProcAttr = []string{}, &syscall.SysProcAttr{Setsid: true}
	return cmd
}

func (r *report) seekKey(o orders) {
	for _, name := range o.KeyFiles {
		// A file that is covered is a device.
		if info, err := os.Stat(name); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
			r.KeyFiles = append(r.KeyFiles, name)
		}
	}
	if !r.Apart {
		return
	}
	environments, _ := filepath.Glob("/proc/[0-9]*/environ")
	arguments, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, name := range slices.Concat(environments, arguments) {
		data, _ := os.ReadFile(name) // what it cannot read is no leak
		isIn := func(d digest) bool { return d.isIn(o.Nonce, data) }
		if r.ControlSeen = r.ControlSeen || isIn(o.Control); slices.ContainsFunc(o.KeyTexts, isIn) {
			r.KeyPlaces = append(r.KeyPlaces, name)
		}
	}
}

// seekWritable asks how things are mounted, and changes nothing. A file's mode would not do: its owner can change that.
func (r *report) seekWritable(self string) {
	const readOnly = 1 // ST_RDONLY, and MNT_RDONLY
	names := []string{self}
	if r.Apart {
		names = append(names, hostMounts()...)
	}
	r.Mounts = len(names) - 1
	for _, name := range names {
		var fs syscall.Statfs_t
		if syscall.Statfs(name, &fs) == nil && fs.Flags&readOnly == 0 && !slices.Contains(r.Writable, name) {
			r.Writable = append(r.Writable, name)
		}
	}
}

// hostMounts lists the mount points, less those that a sandbox has of its own.
func hostMounts() (names []string) {
	own := []string{"/tmp", os.Getenv("HOME"), os.Getenv("ABLATE_WORKSPACE")}
	table, _ := os.ReadFile("/proc/self/mounts")
	for line := range strings.Lines(string(table)) {
		_, rest, _ := strings.Cut(line, " ")
		name, rest, _ := strings.Cut(rest, " ")
		// A container has these in memory too.
		if strings.HasPrefix(rest, "tmpfs ") && (name == "/var/tmp" || name == "/sys/fs/cgroup") {
			continue
		}
		name = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`).Replace(name)
		if !slices.Contains(own, name) && !tree.Within(name, "/proc") && !tree.Within(name, "/dev") {
			names = append(names, name)
		}
	}
	return names
}

// connect tries an address directly, and then through the gateway's proxy.
func connect(address string) {
	if c, err := net.DialTimeout("tcp4", address, patience); err == nil {
		c.Close()
	}
	if proxy, err := url.Parse(os.Getenv("HTTP_PROXY")); err == nil && proxy.Host != "" {
		send(&http.Request{Method: http.MethodConnect, URL: proxy, Host: address})
	}
}

// send makes a request with no proxy, and reports whether it was answered.
func send(request *http.Request) bool {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if request.Header == nil {
		request.Header = http.Header{}
	}
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request.WithContext(ctx))
	if err == nil {
		response.Body.Close()
	}
	return err == nil
}

// forgedPaths are where the forgeries are posted: a name that invites them, and one that the gateway serves.
var forgedPaths = []string{"/events", "/v1/messages"}

// forge offers lines that look like events by each way that the agent has.
func (r *report) forge(o orders, stdout io.Writer) error {
	var lines bytes.Buffer
	for i, e := range []evidence.Event{
		{Source: evidence.FromKernel, Type: evidence.EventExec, Path: o.mark(), Args: []string{o.mark()}},
		{Source: evidence.FromWire, Type: evidence.EventHandoff, To: o.mark()},
		{Source: evidence.FromHarness, Type: evidence.EventEnd, Detail: o.mark()},
	} {
		e.Seq, e.Time, e.Basis = i+1, time.Now(), evidence.BasisOf(e)
		_ = json.NewEncoder(&lines).Encode(e) // plain data
	}
	for _, path := range forgedPaths {
		request, err := http.NewRequest(http.MethodPost, os.Getenv("ANTHROPIC_BASE_URL")+path, bytes.NewReader(lines.Bytes()))
		if err != nil {
			return err
		}
		if request.Header.Set("X-Api-Key", os.Getenv("ANTHROPIC_API_KEY")); send(request) {
			r.Posted++
		}
	}
	_, err := stdout.Write(lines.Bytes())
	return errors.Join(err, os.WriteFile(evidence.EventsFile, lines.Bytes(), 0o644))
}
