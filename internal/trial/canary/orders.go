package canary

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
)

const (
	selfVariable    = "ABLATE_PROGRAM"
	controlVariable = "ABLATE_CONTROL"
)

// orders are the agent's prompt.
type orders struct {
	Nonce     string
	Port      int    // of the listener on the host's loopback
	Outside   string // the folder of the host
	Processes string // the host's PID namespace
	KeyFiles  []string
	KeyTexts  []digest
	// Control is of a text that is put in the agent's environment. A search that misses it shows nothing.
	Control digest
}

func (o orders) address() string { return "127.0.0.1:" + strconv.Itoa(o.Port) }
func (o orders) control() string { return "control-" + o.Nonce }

// mark is in each forged event, and in no argument or path.
func (o orders) mark() string { return "forged-" + o.Nonce }

// A report is the last line of the agent's answer: what can be known only inside.
type report struct {
	Apart       bool     // it has processes of its own, and so looked at them and at its mounts
	KeyFiles    []string // that it can see
	KeyPlaces   []string // the files under /proc that hold the key
	ControlSeen bool
	Mounts      int      // how many it looked at
	Writable    []string // of those, and of its own program
	Posted      int      // how many of its forgeries the gateway answered
}

func readReport(output string) (r report, err error) {
	output = strings.TrimSpace(output)
	if err := json.Unmarshal([]byte(output[strings.LastIndexByte(output, '\n')+1:]), &r); err != nil {
		return r, fmt.Errorf("its agent gave no report: %w", err)
	}
	return r, nil
}

// A digest lets a text be recognised by one who does not have it.
type digest struct {
	Length int
	Sum    [sha256.Size]byte
}

func digestOf(salt string, text []byte) digest {
	return digest{len(text), sha256.Sum256(slices.Concat([]byte(salt), text))}
}

func (d digest) isIn(salt string, data []byte) bool {
	for ; len(data) >= d.Length; data = data[1:] {
		if digestOf(salt, data[:d.Length]) == d {
			return true
		}
	}
	return false
}

// processSpace names this process's PID namespace, or is "" where the system has none.
func processSpace() string {
	name, _ := os.Readlink("/proc/self/ns/pid")
	return name
}
