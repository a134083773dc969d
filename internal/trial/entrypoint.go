package trial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/ablate/ablate/internal/capped"
	"github.com/ablate/ablate/internal/sandbox"
)

const readyTimeout = 2 * time.Minute

// A lookout is told when some text has been written to it.
type lookout struct {
	text string
	seen func()
}

func (l lookout) Write(p []byte) (int, error) {
	if strings.Contains(string(p), l.text) {
		l.seen()
	}
	return len(p), nil
}

// startEntrypoint waits until the image's has come to its command. One that never runs that is given a few seconds.
func (m *machine) startEntrypoint(ctx context.Context) error {
	if len(m.image.Entrypoint()) == 0 {
		return nil
	}
	const word, patience = "ablate-entered", 10 * time.Second
	waiting, done := context.WithTimeout(ctx, patience)
	defer done()
	output, ended := capped.NewBuffer(0, 512, m.host.Secrets), make(chan error, 1)
	go func() { // until the container is removed
		w := io.MultiWriter(output, lookout{word, done})
		exit, err := m.ExecAs(context.WithoutCancel(ctx), sandbox.FromImage, sandbox.Cmd{
			Args: slices.Concat(m.image.Entrypoint(), sandbox.Shell(`echo "$0"-entered; exec sleep 2147483647`), []string{"ablate"}), Dir: m.dir, Stdout: w, Stderr: w,
		})
		ended <- cmp.Or(err, errors.New(end{stderr: output.Text()}.lastWords(fmt.Sprint("it exited with status ", exit.Code))))
	}()
	select {
	case err := <-ended:
		return fmt.Errorf("the image's ENTRYPOINT: %w", err)
	case <-waiting.Done():
		return ctx.Err()
	}
}

// awaitReady waits for the image's own health check and for the task's. With neither, it lets the container settle.
func (m *machine) awaitReady(ctx context.Context) error {
	own := m.image.Healthcheck()
	if own != nil {
		if err := m.await(ctx, own); err != nil {
			return err
		}
	}
	switch {
	case m.task.Image.Ready != "":
		return m.await(ctx, inBash(m.task.Image.Ready))
	case own == nil && len(m.image.Entrypoint()) > 0:
		return m.settle(ctx)
	}
	return nil
}

// settle gives what the entry point has left running time to start. Harbor takes a second or more to reach the agent, and
// tasks rely on that. On a busy machine a server takes longer, so it also waits until all have been asleep for a while.
func (m *machine) settle(ctx context.Context) error {
	const least, quiet, most = time.Second, 200 * time.Millisecond, 20 * time.Second
	start := time.Now()
	for busy := start; ctx.Err() == nil && time.Since(start) < most; time.Sleep(20 * time.Millisecond) {
		processes, idle, err := m.Census()
		switch {
		case err != nil || processes <= 1: // that is the entry point's command
			return err
		case !idle:
			busy = time.Now()
		case time.Since(start) >= least && time.Since(busy) >= quiet:
			return nil
		}
	}
	return ctx.Err()
}

// await tries a command until it succeeds.
func (m *machine) await(ctx context.Context, args []string) error {
	timeout := cmp.Or(time.Duration(m.task.Image.ReadyTimeout), readyTimeout)
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	for said := ""; ; time.Sleep(200 * time.Millisecond) {
		output := capped.NewBuffer(0, 512, m.host.Secrets)
		exit, err := m.ExecAs(limited, sandbox.FromImage, sandbox.Cmd{Args: args, Dir: m.dir, Stdout: output, Stderr: output})
		if said = cmp.Or(output.Text(), said); limited.Err() != nil {
			return cmp.Or(ctx.Err(), errors.New(end{stderr: said}.lastWords(fmt.Sprintf("the container is not ready after %v", timeout))))
		}
		if err != nil || exit.Code == 0 {
			return err
		}
	}
}
