package builtin

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"
)

const (
	defaultTimeout = 2 * time.Minute
	longestTimeout = 10 * time.Minute
)

func bash(in input) (string, error) {
	if in.Command == "" {
		return "", errors.New("command is missing")
	}
	timeout := defaultTimeout
	if in.Timeout > 0 {
		timeout = time.Duration(min(in.Timeout, longestTimeout.Milliseconds())) * time.Millisecond
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()

	shell := "bash"
	if _, err := exec.LookPath(shell); err != nil {
		shell = "/bin/sh"
	}
	cmd := exec.CommandContext(ctx, shell, "-c", in.Command)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	output, err := capture(cmd)
	if err != nil && ctx.Err() != nil {
		err = fmt.Errorf("the command was killed after %v", timeout)
	}
	return output, err
}

// capture runs a command, and returns its output as soon as it exits. Waiting for the pipe to close would be
// waiting for any server that it left in the background, so a mark is sent down the pipe instead.
func capture(cmd *exec.Cmd) (string, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return "", err
	}
	defer w.Close()
	mark := []byte(rand.Text())
	output := make(chan string, 1)
	go func() {
		defer r.Close()
		output <- clipUntil(r, mark)
		_, _ = io.Copy(io.Discard, r) // so that such a server neither blocks nor dies of SIGPIPE
	}()
	cmd.Stdout, cmd.Stderr = w, w
	err = cmd.Run()
	if _, broken := w.Write(mark); broken != nil {
		return "", broken
	}
	return <-output, err
}

// clipUntil reads up to the mark, and keeps the start and the end: errors tend to be in one or the other.
func clipUntil(r io.Reader, mark []byte) string {
	const half = maxOutput / 2
	var kept []byte
	dropped := 0
	buf := make([]byte, 32<<10)
	for ended := false; !ended; {
		n, err := r.Read(buf)
		kept, _, ended = bytes.Cut(append(kept, buf[:n]...), mark)
		ended = ended || err != nil
		excess := len(kept) - maxOutput
		if !ended {
			excess -= len(mark) // the end may be the start of the mark
		}
		if excess > 0 {
			kept, dropped = slices.Delete(kept, half, half+excess), dropped+excess
		}
	}
	if dropped == 0 {
		return string(kept)
	}
	return fmt.Sprintf("%s\n[%d bytes left out]\n%s", kept[:half], dropped, kept[half:])
}
