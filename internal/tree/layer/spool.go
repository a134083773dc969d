package layer

import (
	"io"
	"os"
)

const mostInMemory = 4 << 20

// A spool holds what is written to it, the start in memory and any more in a file that has no name.
type spool struct {
	start []byte
	rest  *os.File
	size  int64
}

func (s *spool) Write(p []byte) (n int, err error) {
	if s.size += int64(len(p)); s.size <= mostInMemory {
		s.start = append(s.start, p...)
		return len(p), nil
	}
	if s.rest == nil {
		if s.rest, err = os.CreateTemp("", "ablate-"); err == nil {
			err = os.Remove(s.rest.Name())
		}
		if err != nil {
			return 0, err
		}
	}
	return s.rest.Write(p)
}

func (s *spool) writeTo(w io.Writer) error {
	_, err := w.Write(s.start)
	if err == nil && s.rest != nil {
		_, err = io.Copy(w, io.NewSectionReader(s.rest, 0, s.size))
	}
	return err
}

func (s *spool) close() {
	if s.rest != nil {
		s.rest.Close()
	}
}
