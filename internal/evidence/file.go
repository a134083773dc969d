package evidence

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"sync"
	"syscall"

	"github.com/segmentio/encoding/json"
)

// Decode is json.Unmarshal for what each trial has, in a third of the time.
func Decode(data []byte, v any) error { return json.Unmarshal(data, v) }

// A plainFile is a regular file, read up to the size that it had when it was opened. A run may come from a stranger, and
// a pipe or a device in it must not hold up its reader. It also takes half the system calls of an os.File, which is
// most of the cost of a large run.
type plainFile struct {
	name string
	fd   int
	left int64
}

func openPlain(name string) (*plainFile, error) {
	fd, err := syscall.Open(name, syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	if errors.Is(err, syscall.EINTR) {
		return openPlain(name)
	}
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	var info syscall.Stat_t
	if err = syscall.Fstat(fd, &info); err == nil && info.Mode&syscall.S_IFMT != syscall.S_IFREG {
		err = errors.New("it is not a regular file")
	}
	if err != nil {
		syscall.Close(fd)
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	return &plainFile{name, fd, info.Size}, nil
}

func (f *plainFile) Read(p []byte) (int, error) {
	if f.left == 0 {
		return 0, io.EOF
	}
	n, err := syscall.Read(f.fd, p[:min(int64(len(p)), f.left)])
	switch {
	case errors.Is(err, syscall.EINTR):
		return f.Read(p)
	case err != nil:
		return 0, &fs.PathError{Op: "read", Path: f.name, Err: err}
	case n == 0 && len(p) > 0:
		return 0, io.EOF
	}
	f.left -= int64(n)
	return n, nil
}

func (f *plainFile) Close() error { return syscall.Close(f.fd) }

// maxWhole is far above the manifest or the signature of the largest plan.
const maxWhole = 1 << 30

// ReadFile reads one of a run's files whole.
func ReadFile(name string) ([]byte, error) {
	f, err := openPlain(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if f.left > maxWhole {
		return nil, &fs.PathError{Op: "read", Path: name, Err: syscall.EFBIG}
	}
	data := make([]byte, f.left)
	_, err = io.ReadFull(f, data)
	return data, err
}

var buffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

// Digest returns the SHA-256 of a file.
func Digest(file string) (string, error) {
	f, err := openPlain(file)
	if err != nil {
		return "", err
	}
	defer f.Close()
	hash, buffer := sha256.New(), buffers.Get().(*[64 << 10]byte)
	defer buffers.Put(buffer)
	_, err = io.CopyBuffer(hash, f, buffer[:])
	return hex.EncodeToString(hash.Sum(nil)), err
}

// Sum returns the SHA-256 of some bytes.
func Sum(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
