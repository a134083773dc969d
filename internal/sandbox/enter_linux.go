package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"syscall"

	"github.com/ablate/ablate/internal/sandbox/notify"
	"github.com/ablate/ablate/internal/sandbox/supervisor"
)

// Go stands still while a child of its own is on the way to its program, so a relay cannot both start an observed command
// and answer that command's first call. It starts itself instead, under this name, and that goes under the filter, hands
// back the descriptor on which it is heard, and becomes the command.
const enterName = "ablate-enter"

func init() {
	const socket = 3
	if len(os.Args) < 5 || os.Args[1] != enterName {
		return
	}
	writes, _ := strconv.ParseBool(os.Args[2])
	if fd, err := notify.Install(writes); err == nil { // on the main thread, which init is on
		_ = syscall.Sendmsg(socket, []byte{0}, syscall.UnixRights(fd), nil, 0) // then its calls fail
		syscall.Close(fd)
	}
	syscall.Close(socket)
	fmt.Fprintf(os.Stderr, "%s: %v\n", os.Args[3], syscall.Exec(os.Args[3], os.Args[4:], os.Environ()))
	syscall.Exit(126)
}

// enter runs a command so that a listener hears it.
func (l *link) enter(ctx context.Context, cmd Cmd, listener *notify.Listener, writes bool) (Exit, error) {
	program, err := supervisor.LookPath(cmd.Args[0], cmd.Env)
	if err != nil {
		return Exit{}, fmt.Errorf("starting %s in %s: %w", cmd.Args[0], cmd.Dir, err)
	}
	ours, theirs, err := socketPair()
	if err != nil {
		return Exit{}, err
	}
	conn, err := unixConn(ours)
	if err != nil {
		return Exit{}, errors.Join(err, theirs.Close())
	}
	heard := make(chan struct{})
	go func() {
		defer close(heard)
		defer conn.Close()
		rights := make([]byte, syscall.CmsgSpace(4))
		_, n, _, _, _ := conn.ReadMsgUnix(make([]byte, 1), rights)
		if fds := supervisor.Descriptors(rights[:n]); len(fds) != 1 || listener.Hear(fds[0]) != nil {
			listener.Lose()
		}
	}()
	cmd.Args = append([]string{insideSelf, enterName, strconv.FormatBool(writes), program}, cmd.Args...)
	exit, err := l.start(ctx, cmd, theirs)
	<-heard
	return exit, err
}
