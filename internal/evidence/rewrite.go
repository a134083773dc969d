package evidence

import (
	"errors"
	"path/filepath"
)

// RewriteEvents damages a trial that was made for the purpose, as a faulty observer would have: its seal fits the new
// events, so that only the detectors can tell. It voids any signature.
func (t *Trial) RewriteEvents(damage func([]Event) []Event) error {
	events, err := t.Events()
	if err != nil {
		return err
	}
	var data []byte
	for _, e := range damage(events) {
		data = append(append(data, encode(e)...), '\n')
	}
	t.Files[EventsFile] = Sum(data)
	t.stored[sealFile] = encode(t.Seal)
	return errors.Join(writeWhole(filepath.Join(t.Dir, EventsFile), data, false), writeWhole(filepath.Join(t.Dir, sealFile), t.stored[sealFile], false))
}
