package evidence

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/ablate/ablate/internal/plainjson"
	"github.com/ablate/ablate/internal/secret"
	"github.com/ablate/ablate/internal/tree"
	"github.com/ablate/ablate/internal/tree/layer"
	"github.com/ablate/ablate/internal/version"
)

// A Trial is a sealed bundle: a folder that no longer changes, but for grades and searches added to it.
type Trial struct {
	Dir string
	Seal
	Grades   []Grade
	Searches []Search
	// Signature is its envelope, if it has one. Observers are those that signed it, once that has been checked.
	Signature []byte
	Observers []Observer

	stored map[string][]byte // the files that the seal, grades and searches were read from, which are those that are signed
	notary Signer
}

// ErrDamaged is wrapped by the error for a trial that does not match its seal.
var ErrDamaged = errors.New("the trial is damaged")

// OpenTrial reads a bundle's seal and grades.
func OpenTrial(dir string) (*Trial, error) {
	t := &Trial{Dir: dir, stored: map[string][]byte{}}
	for _, name := range []string{sealFile, gradesFile, searchesFile, TrialSignatureFile} {
		data, err := ReadFile(filepath.Join(dir, name))
		switch {
		case err != nil && (name == sealFile || !errors.Is(err, fs.ErrNotExist)):
			return nil, err
		case name == TrialSignatureFile:
			t.Signature = data
		default:
			t.stored[name] = data
		}
	}
	err := Decode(t.stored[sealFile], &t.Seal)
	if err != nil || t.Format > Format {
		if newer := version.Check(filepath.Join(dir, sealFile), gjson.GetBytes(t.stored[sealFile], version.Key).Int()); newer != nil {
			return nil, newer
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w: %w", dir, ErrDamaged, err)
	}
	for line := range bytes.Lines(t.stored[gradesFile]) {
		decodeLine(line, func(g Grade) { t.Grades = append(t.Grades, g) })
	}
	for line := range bytes.Lines(t.stored[searchesFile]) {
		decodeLine(line, func(s Search) { t.Searches = append(t.Searches, s) })
	}
	return t, nil
}

// decodeLine passes over a line that a crash left unfinished.
func decodeLine[T any](line []byte, use func(T)) {
	var v T
	if len(line) > 0 && Decode(line, &v) == nil {
		use(v)
	}
}

// readLines decodes a file of JSON lines, which need not exist.
func readLines[T any](file string, each func(T)) error {
	f, err := openPlain(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer f.Close()
	for lines := bufio.NewReader(f); ; {
		line, err := lines.ReadBytes('\n')
		decodeLine(line, each)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// add gives the grades or the searches another line. The file is replaced whole, so that none is left half written.
func (t *Trial) add(name string, v any) error {
	data := slices.Clip(t.stored[name])
	if len(data) > 0 && data[len(data)-1] != '\n' {
		data = append(data, '\n')
	}
	data = append(append(data, encode(v)...), '\n')
	if t.stored[name] = data; t.notary == nil {
		return writeWhole(filepath.Join(t.Dir, name), data, false)
	}
	return replaceSigned(filepath.Join(t.Dir, name), data, false, func() error { return t.SignWith(t.notary) })
}

// appendLine adds a line to a file, on a line of its own even if the last was left unfinished.
func appendLine(f *os.File, line []byte) error {
	if info, err := f.Stat(); err == nil && info.Size() > 0 {
		var last [1]byte
		if _, err := f.ReadAt(last[:], info.Size()-1); err != nil || last[0] != '\n' {
			line = append([]byte{'\n'}, line...)
		}
	}
	_, err := f.Write(append(line, '\n'))
	return err
}

func openLines(file string) (*os.File, error) {
	return os.OpenFile(file, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o644)
}

// encode returns JSON on one line, with < > & left readable.
func encode(v any) []byte {
	var out bytes.Buffer
	_ = plainjson.NewEncoder(&out, "").Encode(v) // plain data
	return bytes.TrimSuffix(out.Bytes(), []byte("\n"))
}

// Verify checks the trial's files against its seal.
func (t *Trial) Verify() error {
	for name, want := range t.Files {
		sum, err := Digest(filepath.Join(t.Dir, filepath.Base(name)))
		if errors.Is(err, fs.ErrNotExist) || err == nil && sum != want {
			return fmt.Errorf("%s: %w: %s is missing or altered", t.Dir, ErrDamaged, name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// AddGrade appends a grade. Earlier ones stay on record.
func (t *Trial) AddGrade(g Grade, secrets *secret.Set) error {
	g = g.Redacted(secrets)
	if err := t.add(gradesFile, g); err != nil {
		return err
	}
	t.Grades = append(t.Grades, g)
	return nil
}

// Redacted returns the grade without the secrets that its checks may have quoted.
func (g Grade) Redacted(secrets *secret.Set) Grade {
	g.Detail, g.Checks = secrets.Text(g.Detail), slices.Clone(g.Checks)
	for i, c := range g.Checks {
		g.Checks[i].Detail, g.Checks[i].Output = secrets.Text(c.Detail), secrets.Text(c.Output)
		g.Checks[i].Assertions = slices.Clone(c.Assertions)
		for j, a := range c.Assertions {
			g.Checks[i].Assertions[j].Expected, g.Checks[i].Assertions[j].Actual = secrets.Text(a.Expected), secrets.Text(a.Actual)
		}
	}
	return g
}

// Grade returns the latest grade under these checks, or nil. A grading that broke does not displace one that did not.
func (t *Trial) Grade(checksHash string) *Grade {
	var found *Grade
	for i, g := range t.Grades {
		if g.ChecksHash == checksHash && (found == nil || g.Status != Error || found.Status == Error) {
			found = &t.Grades[i]
		}
	}
	return found
}

// sealed returns the path of a file, if the seal lists it.
func (t *Trial) sealed(name string) (string, bool) {
	return filepath.Join(t.Dir, name), t.Files[name] != ""
}

// Answer returns the agent's answer, as it gave it.
func (t *Trial) Answer(secrets *secret.Set) (string, error) {
	text, err := t.StoredAnswer()
	if err != nil || !strings.Contains(text, "[secret:") {
		return text, err
	}
	return secrets.Restore(text, t.Restore)
}

// StoredAnswer returns the answer with markers in place of any secrets.
func (t *Trial) StoredAnswer() (string, error) { return t.Text(AnswerFile) }

// Events returns the events in order.
func (t *Trial) Events() (events []Event, err error) {
	if file, ok := t.sealed(EventsFile); ok {
		data, err := ReadFile(file)
		events = make([]Event, 0, bytes.Count(data, []byte("}\n")))
		for line := range bytes.Lines(data) {
			// In place, since an event is large and a run has very many.
			if events = append(events, Event{}); Decode(line, &events[len(events)-1]) != nil {
				events = events[:len(events)-1]
			}
		}
		return events, err
	}
	return nil, nil
}

// Billed returns the events of a slot's trial that have a usage. It does not open the seal, and is for a reader that has.
func (r *Run) Billed(s Slot) (events []Event, _ error) {
	data, err := ReadFile(filepath.Join(r.Dir, trialsDir, s.path(), EventsFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for line := range bytes.Lines(data) {
		if bytes.Contains(line, []byte(`"usage":`)) {
			decodeLine(line, func(e Event) {
				if e.Usage != nil {
					events = append(events, e)
				}
			})
		}
	}
	return events, err
}

// Changes yields what turns the workspace that the agent got into the one that it left.
func (t *Trial) Changes(secrets *secret.Set) tree.Source {
	if file, ok := t.sealed(ChangesFile); ok {
		return layer.Read(file, secrets)
	}
	return tree.Of()
}

// StoredChanges yields them with markers in place of any secrets.
func (t *Trial) StoredChanges() tree.Source {
	if file, ok := t.sealed(ChangesFile); ok {
		return layer.ReadMarked(file)
	}
	return tree.Of()
}

// Text returns one of the trial's files, or "" if it has none by that name.
func (t *Trial) Text(name string) (string, error) {
	file, ok := t.sealed(name)
	if !ok {
		return "", nil
	}
	data, err := ReadFile(file)
	return string(data), err
}

// path returns the slot's folder below trials/ or attempts/.
func (s Slot) path() string {
	return filepath.Join(FolderName(s.Task), FolderName(s.Arm), strconv.Itoa(s.Repeat))
}

// FolderName returns a task's or an arm's name as that of a folder. Only a matrix's labels and imported names need to change.
func FolderName(name string) string {
	folder := name
	if strings.ContainsAny(name, "/\x00") {
		folder = url.PathEscape(name)
	}
	if len(folder) > 255 || name == "" || name == "." || name == ".." {
		return Sum([]byte(name))
	}
	return folder
}
