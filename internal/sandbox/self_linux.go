package sandbox

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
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
