package sandbox

import (
	"context"
	"errors"
	"net"
	"os"
	"syscall"
	"time"

	"github.com/ablate/ablate/internal/sandbox/supervisor"
)

// On loopback only a full backlog makes connect wait.
const dialTimeout = 5 * time.Second

// socket returns a TCP socket of the sandbox's network, after use has bound or connected it. It keeps that
// network wherever it goes, so nothing inside has to forward for it.
func (l *link) socket(ctx context.Context, use func(fd int) error) (*os.File, error) {
	fds, err := l.call(ctx, supervisor.Message{Op: supervisor.OpSocket})
	if err != nil {
		return nil, err
	}
	if len(fds) != 1 {
		return nil, errors.New("no descriptor is free for a socket")
	}
	if err := use(fds[0]); err != nil {
		syscall.Close(fds[0])
		return nil, err
	}
	return os.NewFile(uintptr(fds[0]), "socket"), nil
}

func loopback(port int) syscall.Sockaddr {
	return &syscall.SockaddrInet4{Port: port, Addr: [4]byte{127, 0, 0, 1}}
}

func (l *link) listen(ctx context.Context, port int) (net.Listener, error) {
	f, err := l.socket(ctx, func(fd int) error {
		return errors.Join(syscall.SetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1), syscall.Bind(fd, loopback(port)), syscall.Listen(fd, syscall.SOMAXCONN))
	})
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return net.FileListener(f)
}

func (l *link) dial(ctx context.Context, port int) (net.Conn, error) {
	f, err := l.socket(ctx, func(fd int) error {
		_ = syscall.SetsockoptTimeval(fd, syscall.SOL_SOCKET, syscall.SO_SNDTIMEO, new(syscall.NsecToTimeval(dialTimeout.Nanoseconds())))
		for {
			err := syscall.Connect(fd, loopback(port))
			if errors.Is(err, syscall.EISCONN) {
				return nil
			}
			if !errors.Is(err, syscall.EINTR) {
				return err
			}
		}
	})
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return net.FileConn(f)
}
