package corpus

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/yamlfile"
)

const pinsFile = "pins.json"

// Pins is pins.json.
type Pins struct {
	Format int            `json:"format"`
	Splits map[string]Pin `json:"splits"`
}

// A Pin fixes a split.
type Pin struct {
	Run    string `json:"run" doc:"A hash of its plan, with the contract and the tasks, and of each trial's seal and grades."`
	Labels string `json:"labels"`
}

func readPins(dir string) (Pins, error) {
	var p struct {
		yamlfile.Versioned
		Splits map[string]Pin `json:"splits"`
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return Pins{}, hint.With(fmt.Errorf("there is no corpus %s", dir), "name its folder, or none for the built-in corpus")
	}
	_, err := yamlfile.Read(filepath.Join(dir, pinsFile), &p, nil)
	if errors.Is(err, fs.ErrNotExist) {
		err = hint.With(fmt.Errorf("the corpus %s has no %s", dir, pinsFile), "`ablate audit corpus %s --pin` writes it", dir)
	}
	return Pins{evidence.Format, p.Splits}, err
}

func (p Pins) hold(dir, split string, found Pin) error {
	const mend = "restore it, or if the change is meant, run `ablate audit corpus %s --pin`"
	switch pin, ok := p.Splits[split]; {
	case !ok:
		return hint.With(fmt.Errorf("%s has no pin for the split %s", filepath.Join(dir, pinsFile), split), mend, dir)
	case pin.Run != found.Run:
		return hint.With(fmt.Errorf("the run %s does not match its pin", filepath.Join(dir, split)), mend, dir)
	case pin.Labels != found.Labels:
		return hint.With(fmt.Errorf("the labels %s do not match their pin", labelFile(dir, split)), mend, dir)
	}
	return nil
}

// WritePins pins a corpus as it stands, if it can be read.
func WritePins(dir string) (err error) {
	pins := Pins{evidence.Format, map[string]Pin{}}
	for _, split := range Splits {
		if pins.Splits[split], err = new(Part).add(dir, split); err != nil {
			return err
		}
	}
	data, _ := json.MarshalIndent(pins, "", "  ") // plain data
	return evidence.WriteFile(filepath.Join(dir, pinsFile), append(data, '\n'))
}
