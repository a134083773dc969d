package sandbox

import (
	"bytes"
	"os"
	"path/filepath"
)

// blankedCopy writes the program to a file, without some texts. It also returns the places that still have them.
func blankedCopy(self, file string, host Host) (originals []string, _ error) {
	program, err := os.ReadFile(self)
	if err != nil {
		return nil, err
	}
	for _, text := range host.Blank {
		for at := bytes.Index(program, text); at >= 0; at = bytes.Index(program, text) {
			clear(program[at : at+len(text)])
		}
	}
	for _, dir := range filepath.SplitList(host.Getenv("PATH")) {
		originals = append(originals, filepath.Join(dir, "ablate"))
	}
	return append(originals, self), os.WriteFile(file, program, 0o755)
}
