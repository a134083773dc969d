package sandbox

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/tree"
)

// blankedCopy writes the program to a file, without some texts. It also returns the places that still have them.
func blankedCopy(self, file string, host Host) (originals []string, _ error) {
	program, err := os.ReadFile(self)
	if err != nil {
		return nil, err
	}
	blank(program, host.Blank)
	for _, dir := range filepath.SplitList(host.Getenv("PATH")) {
		originals = append(originals, filepath.Join(dir, "ablate"))
	}
	return append(originals, self), os.WriteFile(file, program, 0o755)
}

// blank zeroes each place that holds one of the texts. It takes one pass for all, as a pass for each delays a start by
// half a second.
func blank(data []byte, texts [][]byte) {
	var byStart [1 << 16][][]byte
	for _, text := range texts {
		if len(text) >= 2 { // a single byte gives nothing away
			start := binary.LittleEndian.Uint16(text)
			byStart[start] = append(byStart[start], text)
		}
	}
	var found [][]byte // cleared last, since one text may overlap another
	for rest := data; len(rest) >= 2; rest = rest[1:] {
		for _, text := range byStart[binary.LittleEndian.Uint16(rest)] {
			if bytes.HasPrefix(rest, text) {
				found = append(found, rest[:len(text)])
			}
		}
	}
	for _, place := range found {
		clear(place)
	}
}

// LinuxProgram finds a build of ablate that can run in an image.
func LinuxProgram(getenv func(string) string, architecture string) (string, error) {
	self, err := os.Executable()
	if named := getenv("ABLATE_LINUX_PROGRAM"); named != "" {
		return named, nil
	} else if err != nil || runtime.GOOS == "linux" && runtime.GOARCH == architecture {
		return self, err
	}
	beside := filepath.Join(filepath.Dir(tree.Real(self)), "ablate-linux-"+architecture)
	if _, err := os.Stat(beside); err != nil {
		return "", hint.With(fmt.Errorf("the image needs a build of ablate for linux/%s, and there is no %s", architecture, beside),
			"make it in ablate's source with `CGO_ENABLED=0 GOOS=linux GOARCH=%s go build -o %s ./cmd/ablate`, or name one in ABLATE_LINUX_PROGRAM", architecture, beside)
	}
	return beside, nil
}
