package importer

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"time"

	"github.com/tidwall/gjson"

	"github.com/ablate/ablate/internal/formats"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/textfile"
	"github.com/ablate/ablate/internal/tree"
)

const (
	headSize    = 256 << 10
	largestText = 256 << 20 // of one file, as it is saved
)

// An input is a file or a folder.
type input struct {
	path string
	dir  bool
	size int64
	// head is the start of a file, as UTF-8.
	head []byte
	*job
}

// open returns the input at a path. A pipe or a device is none, since it would hold up its reader.
func (j *job) open(path string) (*input, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	in := &input{path: path, dir: info.IsDir(), size: info.Size(), job: j}
	if in.dir {
		return in, nil
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is neither a file nor a folder", path)
	}
	in.head, err = in.bytes(headSize)
	return in, err
}

// child opens a path below a folder. It returns nil for what is missing or unreadable, and for a link that leads out
// of the folder: results may come from a stranger, and what is imported gets shared.
func (in *input) child(names ...string) *input {
	path := filepath.Join(in.path, filepath.Join(names...))
	if rel, err := filepath.Rel(tree.Real(in.path), tree.Real(path)); err != nil || !filepath.IsLocal(rel) {
		return nil
	}
	child, err := in.open(path)
	if err != nil {
		return nil
	}
	return child
}

// beside opens a path that a file gives relative to its own folder, as child does.
func (in *input) beside(names ...string) *input {
	return (&input{path: filepath.Dir(in.path), dir: true, job: in.job}).child(names...)
}

// take marks the input as read, so that one which is part of another's trial does not become a trial of its own.
// It reports whether it was still to be read.
func (in *input) take() bool {
	path := tree.Real(in.path)
	fresh := !in.taken[path]
	in.taken[path] = true
	return fresh
}

// stream passes a file's text, as UTF-8 with Unix line ends, and without what has been added since it was opened.
func (in *input) stream(use func(io.Reader) error) error {
	f, err := os.Open(in.path)
	if err != nil {
		return err
	}
	defer f.Close()
	return use(textfile.NewReader(io.LimitReader(f, in.size)))
}

// bytes returns at most so much of a file.
func (in *input) bytes(most int64) (data []byte, err error) {
	err = in.stream(func(r io.Reader) (err error) {
		data, err = io.ReadAll(io.LimitReader(r, most))
		return err
	})
	return data, err
}

// fits refuses a file that is too large to read.
func (in *input) fits() error {
	if in.size <= largestText {
		return nil
	}
	return hint.With(fmt.Errorf("%s is larger than the limit of %d MiB", in.path, largestText>>20), "if it holds several sessions or traces, save them in several files")
}

// whole returns all of a file, or refuses it.
func (in *input) whole() ([]byte, error) {
	if err := in.fits(); err != nil {
		return nil, err
	}
	return in.bytes(math.MaxInt64)
}

// A loss is what could not be read of a file.
type loss string

// mark tells a trial of the loss, if there is one.
func (l loss) mark(t *Trial) {
	if l != "" {
		t.Cut = true
		t.warn("part of the conversation is lost, so what it adds up to is unknown (" + string(l) + ")")
	}
}

// lines passes each object of a file of JSON lines. It passes over lines that are broken.
func (in *input) lines(each func(gjson.Result)) (lost loss, err error) {
	if err := in.fits(); err != nil {
		return "", err
	}
	err = in.stream(func(r io.Reader) error {
		lines := bufio.NewReaderSize(r, 64<<10)
		for number := 1; ; number++ {
			line, err := lines.ReadBytes('\n')
			switch line = bytes.TrimSpace(line); {
			case len(line) == 0:
			case line[0] == '{' && valid(line):
				each(gjson.ParseBytes(line))
			case lost == "" && (line[0] == '{' || line[0] == 0): // other lines are the agent's own log
				lost = loss(fmt.Sprintf("line %d of %s is broken", number, in.path))
			}
			if errors.Is(err, io.EOF) {
				return nil
			}
			if err != nil {
				return err
			}
		}
	})
	return lost, err
}

// document reads a file of JSON. Of one that is cut off, it keeps the whole items of the outer lists.
func (in *input) document() (doc gjson.Result, lost loss, err error) {
	data, err := in.whole()
	if err != nil || valid(data) {
		return gjson.ParseBytes(data), "", err
	}
	if data = formats.Finite(data); valid(data) {
		return gjson.ParseBytes(data), "", nil
	}
	if data = closed(data); !valid(data) {
		return doc, "", notJSON(in.path)
	}
	return gjson.ParseBytes(data), loss(in.path + " is cut off"), nil
}

// timeOf reads a time in ISO 8601. One with no zone is taken for UTC, and what is none gives zero.
func timeOf(v gjson.Result) time.Time {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02 15:04:05Z07:00", time.DateTime, "2006-01-02T15:04:05Z0700"} {
		if t, err := time.Parse(layout, v.Str); err == nil && t.Year() > 1 && t.Year() < 9999 {
			return t.UTC()
		}
	}
	return time.Time{}
}

// count reads a number of tokens or of things, and says whether there is one.
func count(v gjson.Result) (int64, bool) {
	if v.Type == gjson.String && valid([]byte(v.Str)) {
		v = gjson.Parse(v.Str)
	}
	if v.Type != gjson.Number || v.Num < 0 || v.Num > 1e12 {
		return 0, false
	}
	return v.Int(), true
}
