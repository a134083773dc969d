package git

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
)

// Objects reads a repository's objects, one at a time, through one git process. Close it after use.
type Objects struct {
	batch   *exec.Cmd
	request io.WriteCloser
	reply   *bufio.Reader
}

// OpenObjects starts reading the repository that holds dir. The options are git's own, such as --git-dir.
func OpenObjects(ctx context.Context, dir string, options ...string) (o *Objects, err error) {
	o = &Objects{batch: Command(ctx, dir, append(slices.Clip(options), "cat-file", "--batch")...)}
	if o.request, err = o.batch.StdinPipe(); err != nil {
		return nil, err
	}
	out, err := o.batch.StdoutPipe()
	if err != nil {
		return nil, err
	}
	o.reply = bufio.NewReader(out)
	return o, o.batch.Start()
}

// Close ends the process.
func (o *Objects) Close() {
	o.request.Close()
	_ = o.batch.Process.Kill() // it may be part way through an object
	_ = o.batch.Wait()
}

// ErrUnreadable is wrapped by the error for an object that is missing or damaged. The latter may have ended the process.
var ErrUnreadable = errors.New("git cannot read the object")

// Write writes an object's content.
func (o *Objects) Write(w io.Writer, id string) error {
	_, err := o.Read(id, func(string, int64) io.Writer { return w })
	return err
}

// Read writes an object's content to the writer that to returns for it, and returns its kind.
func (o *Objects) Read(id string, to func(kind string, size int64) io.Writer) (kind string, _ error) {
	fmt.Fprintln(o.request, id) // a process that has gone gives no header
	var size int64
	header, _ := o.reply.ReadString('\n')
	if _, err := fmt.Sscan(header, new(string), &kind, &size); err != nil {
		return "", fmt.Errorf("%w %s", ErrUnreadable, id)
	}
	if _, err := io.CopyN(to(kind, size), o.reply, size); errors.Is(err, io.EOF) {
		return "", fmt.Errorf("%w %s", ErrUnreadable, id)
	} else if err != nil {
		return "", err
	}
	_, err := o.reply.Discard(1)
	return kind, err
}
