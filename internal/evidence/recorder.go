package evidence

import (
	"bufio"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ablate/ablate/internal/capped"
	"github.com/ablate/ablate/internal/secret"
	"github.com/ablate/ablate/internal/tree"
	"github.com/ablate/ablate/internal/tree/layer"
)

// The most that is stored of one trial.
const (
	MaxTranscript  = 16 << 20
	MaxStderr      = 1 << 20
	MaxChanges     = 256 << 20 // before compression
	maxExchanges   = 256 << 20
	maxEvents      = 64 << 20
	maxServerLines = 64 << 20
	logTail        = 64 << 10 // of a log that was cut, the end is kept too
)

// A Recorder writes one trial's bundle. All that passes through it is redacted. It is safe for concurrent use,
// and keeps its first error, which Seal returns.
type Recorder struct {
	dir     string
	secrets *secret.Set

	mu         sync.Mutex
	err        error
	files      map[string]*recorded
	logs       map[string]*log
	cut        map[string]bool
	events     []Event
	eventBytes int
	parts      map[[sha256.Size]byte]int
}

// NewRecorder starts a bundle in a new folder under staging.
func NewRecorder(staging string, secrets *secret.Set) (*Recorder, error) {
	if err := os.MkdirAll(staging, 0o755); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(staging, "")
	if err != nil {
		return nil, err
	}
	r := &Recorder{
		dir: dir, secrets: secrets.Fork(), cut: map[string]bool{},
		files: map[string]*recorded{}, logs: map[string]*log{}, parts: map[[sha256.Size]byte]int{},
	}
	return r, os.Chmod(dir, 0o755)
}

// recorded is a file of the bundle. It is made on its first byte.
type recorded struct {
	path string
	file *os.File
	hash hash.Hash
	size int64
}

func (f *recorded) Write(p []byte) (n int, err error) {
	if len(p) == 0 {
		return 0, nil
	}
	if f.file == nil {
		if f.file, err = os.Create(f.path); err != nil {
			return 0, err
		}
	}
	f.hash.Write(p)
	f.size += int64(len(p))
	return f.file.Write(p)
}

func (r *Recorder) file(name string) *recorded {
	if r.files[name] == nil {
		r.files[name] = &recorded{path: filepath.Join(r.dir, name), hash: sha256.New()}
	}
	return r.files[name]
}

// do runs a step under the lock, unless an earlier one failed.
func (r *Recorder) do(step func() error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.err == nil {
		r.err = step()
	}
	return r.err
}

// Err returns the first error.
func (r *Recorder) Err() error { return r.do(func() error { return nil }) }

// Text stores a whole file. cut says that the text is not all there was.
func (r *Recorder) Text(name, text string, cut bool) {
	_ = r.do(func() error {
		if cut {
			r.cut[name] = true
		}
		_, err := r.file(name).Write(r.secrets.Bytes([]byte(text)))
		return err
	})
}

type log struct {
	r      *Recorder
	capped *capped.Writer
}

func (l *log) Write(p []byte) (int, error) {
	return len(p), l.r.do(func() error {
		_, err := l.capped.Write(p)
		return err
	})
}

// Log returns a writer that stores the first limit bytes and the last few.
func (r *Recorder) Log(name string, limit int64) io.Writer {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.logs[name] = &log{r, capped.New(r.file(name), limit, logTail, r.secrets)}
	return r.logs[name]
}

// Event adds an event. One without a time is of this moment.
func (r *Recorder) Event(e Event) {
	_ = r.do(func() error {
		if e.Time.IsZero() {
			e.Time = time.Now()
		}
		r.eventBytes += 400 + len(e.Input) + len(e.Text) + len(e.Detail) + len(e.Path) + len(strings.Join(e.Args, "    "))
		if r.eventBytes > maxEvents {
			// What is left is bounded by the limits on turns and on changed paths.
			if r.cut[EventsFile], e.Input, e.Text = true, nil, ""; e.Type == EventFailure || e.Source != FromHarness && e.Source != FromWire && e.Type != EventChanged {
				return nil
			}
		}
		r.events = append(r.events, e)
		return nil
	})
}

// Arrange puts the events so far in the order of their times, and replaces them by what edit makes of those. Sources
// report with different delays, so what caused what can be told only at the end.
func (r *Recorder) Arrange(edit func([]Event) []Event) {
	r.mu.Lock()
	events := r.events
	r.events = nil
	r.mu.Unlock()
	events = edit(InOrder(events)) // which may wait for one who is adding an event
	r.mu.Lock()
	defer r.mu.Unlock()
	r.events = append(events, r.events...)
}

// InOrder sorts events by time, and keeps the order of those that share one.
func InOrder(events []Event) []Event {
	slices.SortStableFunc(events, func(a, b Event) int { return a.Time.Compare(b.Time) })
	return events
}

func (r *Recorder) writeEvents() error {
	out := bufio.NewWriter(r.file(EventsFile))
	for i, e := range InOrder(r.events) {
		// By the monotonic clock, so that no setting of the time puts them out of order.
		e.Seq, e.Time, e.Basis = i+1, r.events[0].Time.Add(e.Time.Sub(r.events[0].Time)).UTC(), BasisOf(e)
		_, _ = out.Write(append(r.secrets.JSON(encode(e)), '\n')) // Flush has the error
	}
	return out.Flush()
}

func (r *Recorder) line(name string, v any) error {
	_, err := r.file(name).Write(append(r.secrets.JSON(encode(v)), '\n'))
	return err
}

// Changes stores what the agent did to the workspace. Past MaxChanges it leaves out the largest files.
func (r *Recorder) Changes(changes []tree.Entry) {
	var sizes []int64
	for _, e := range changes {
		sizes = append(sizes, e.Size)
	}
	slices.Sort(sizes)
	total, tooLarge := int64(0), int64(MaxChanges+1)
	for _, size := range sizes {
		if total += size; total > MaxChanges {
			tooLarge = size
			break
		}
	}
	_ = r.do(func() error {
		if len(changes) == 0 {
			return nil
		}
		if total > MaxChanges {
			r.cut[ChangesFile] = true
		}
		kept := tree.Edit(tree.Of(changes...), func(e *tree.Entry) bool { return e.Size < tooLarge })
		return layer.Write(r.file(ChangesFile), ChangesFile, kept, r.secrets)
	})
}

// Seal closes the files and writes the seal over them. The recorder is then spent.
func (r *Recorder) Seal(seal Seal) (*Trial, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	errs := []error{r.err, r.writeEvents()}
	for name, l := range r.logs {
		if errs = append(errs, l.capped.Close()); l.capped.Cut() {
			r.cut[name] = true
		}
	}
	seal.Format, seal.Files = Format, map[string]string{}
	for name, f := range r.files {
		if f.file != nil {
			errs = append(errs, f.file.Close())
			seal.Files[name] = fmt.Sprintf("%x", f.hash.Sum(nil))
		}
	}
	r.err = errors.New("the trial is sealed")
	for _, err := range errs {
		if err != nil {
			return nil, err
		}
	}

	// Only these fields hold text from outside. The others must stay as they are, whatever a variable holds.
	seal.Detail, seal.Refused = r.secrets.Text(seal.Detail), r.secrets.Text(seal.Refused)
	for i, tool := range seal.Tools {
		seal.Tools[i] = r.secrets.Text(tool)
	}
	for _, names := range [][]string{seal.Offered, seal.Models, seal.Warnings, seal.Hints} {
		for i, name := range names {
			names[i] = r.secrets.Text(name)
		}
	}
	seal.Usage = ByModel(seal.Usage, r.secrets)
	seal.Cut, seal.Redacted, seal.Restore = slices.Sorted(maps.Keys(r.cut)), r.secrets.Found(), r.secrets.Restorable()
	data, err := json.MarshalIndent(seal, "", "  ")
	if err != nil {
		return nil, err
	}
	// Nothing here is synced: after a power cut the digests show what was lost, and that trial runs again.
	data = append(data, '\n')
	return &Trial{Dir: r.dir, Seal: seal, stored: map[string][]byte{sealFile: data}}, writeWhole(filepath.Join(r.dir, sealFile), data, false)
}

// ByModel redacts the keys of a map by model, since a model's name may come from a variable.
func ByModel[V any](byModel map[string]V, secrets *secret.Set) map[string]V {
	if len(byModel) == 0 {
		return nil
	}
	redacted := map[string]V{}
	for model, v := range byModel {
		redacted[secrets.Text(model)] = v
	}
	return redacted
}
