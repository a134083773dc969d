package builtin

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

const (
	maxFile      = 16 << 20 // for a file that is held whole
	maxLine      = 1 << 20  // the rest of a longer line is skipped
	maxShownLine = 2000
)

var errBinary = errors.New("this is not a text file")

// open refuses all but regular files: a pipe would block, and a device might never end.
func open(path string) (*os.File, error) {
	if path == "" {
		return nil, errors.New("file_path is missing")
	}
	if info, err := os.Stat(path); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	return os.Open(path)
}

func readWhole(path string) (string, error) {
	f, err := open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxFile+1))
	if len(data) > maxFile {
		return "", fmt.Errorf("%s is larger than %d MiB", path, maxFile>>20)
	}
	return string(data), err
}

// eachLine visits the lines of a text file, numbered from 1, until visit returns false.
func eachLine(path string, visit func(number int, line []byte) bool) error {
	f, err := open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	r := bufio.NewReader(f)
	if start, _ := r.Peek(r.Size()); bytes.IndexByte(start, 0) >= 0 {
		return errBinary
	}
	var line []byte
	for number := 1; ; {
		part, more, err := r.ReadLine()
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		line = append(line, part[:min(len(part), maxLine-len(line))]...)
		if more {
			continue
		}
		if err != nil && len(line) == 0 || !visit(number, line) {
			return nil
		}
		number, line = number+1, line[:0]
	}
}

func shown(line []byte) string {
	if len(line) > maxShownLine {
		return string(line[:maxShownLine]) + " [line cut]"
	}
	return string(line)
}

func read(in input) (string, error) {
	var b strings.Builder
	first := max(in.Offset, 1)
	err := eachLine(in.FilePath, func(number int, line []byte) bool {
		switch {
		case number < first:
			return true
		case in.Limit > 0 && number-first >= in.Limit:
			return false
		case b.Len() >= maxOutput:
			fmt.Fprintf(&b, "[there is more: read on with offset %d]\n", number)
			return false
		}
		fmt.Fprintf(&b, "%d\t%s\n", number, shown(line))
		return true
	})
	return b.String(), err
}

func edit(in input) (string, error) {
	if in.NewString == nil {
		return "", errors.New("new_string is missing")
	}
	text, err := readWhole(in.FilePath)
	if in.OldString == "" && errors.Is(err, fs.ErrNotExist) {
		err = os.MkdirAll(filepath.Dir(in.FilePath), 0o777)
	}
	if err != nil {
		return "", err
	}
	from, to := in.OldString, *in.NewString
	// Read does not show carriage returns, so the model cannot know to write them.
	if !strings.Contains(text, from) && strings.Contains(text, "\r\n") {
		from, to = strings.ReplaceAll(from, "\n", "\r\n"), strings.ReplaceAll(to, "\n", "\r\n")
	}
	switch n := strings.Count(text, from); {
	case from == "" && text != "":
		return "", fmt.Errorf("%s exists; give the text to replace as old_string", in.FilePath)
	case n == 0:
		return "", fmt.Errorf("old_string is not in %s", in.FilePath)
	case n > 1 && !in.ReplaceAll:
		return "", fmt.Errorf("old_string is in %s %d times; add text around it, or set replace_all", in.FilePath, n)
	}
	if err := os.WriteFile(in.FilePath, []byte(strings.ReplaceAll(text, from, to)), 0o666); err != nil {
		return "", err
	}
	return "wrote " + in.FilePath, nil
}

func grep(in input) (string, error) {
	pattern, err := regexp.Compile(in.Pattern)
	switch {
	case in.Pattern == "":
		return "", errors.New("pattern is missing")
	case err != nil:
		return "", err
	case !doublestar.ValidatePattern(in.Glob):
		return "", fmt.Errorf("%q is not a glob", in.Glob)
	}
	root := filepath.Clean(in.Path)
	if info, err := os.Stat(root); err != nil {
		return "", err
	} else if info.IsDir() {
		root += string(filepath.Separator) // which makes the walk follow a root that is a link
	}
	var b strings.Builder
	// What cannot be read as text is passed over, as by any grep.
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, unreadable error) error {
		switch {
		case b.Len() >= maxOutput:
			return fs.SkipAll
		case unreadable != nil:
		case entry.IsDir() && path != root && (entry.Name() == ".git" || entry.Name() == "node_modules"):
			return fs.SkipDir
		case !entry.IsDir() && (in.Glob == "" || doublestar.MatchUnvalidated("**/"+in.Glob, strings.TrimPrefix(path, "/"))):
			_ = eachLine(path, func(number int, line []byte) bool {
				if pattern.Match(line) {
					fmt.Fprintf(&b, "%s:%d:%s\n", path, number, shown(line))
				}
				return b.Len() < maxOutput
			})
		}
		return nil
	})
	if b.Len() == 0 {
		return "no matches", err
	} else if b.Len() >= maxOutput {
		b.WriteString("[there may be more: narrow the search]\n")
	}
	return b.String(), err
}
