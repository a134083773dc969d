package plan

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os/exec"
)

// Objects reads a repository's objects, one at a time, through one git process. Close it after use.
type Objects struct {
	batch   *exec.Cmd
	request io.WriteCloser
	reply   *bufio.Reader
}

// OpenObjects starts reading the repository that holds dir.
func OpenObjects(ctx context.Context, dir string) (o *Objects, err error) {
	o = &Objects{batch: GitCommand(ctx, dir, "cat-file", "--batch")}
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

// Write writes an object's content.
func (o *Objects) Write(w io.Writer, id string) error {
	if _, err := fmt.Fprintln(o.request, id); err != nil {
		return err
	}
	var size int64
	header, _ := o.reply.ReadString('\n')
	if _, err := fmt.Sscan(header, new(string), new(string), &size); err != nil {
		return fmt.Errorf("git cannot read the object %s", id)
	}
	if _, err := io.CopyN(w, o.reply, size); err != nil {
		return err
	}
	_, err := o.reply.Discard(1)
	return err
}
