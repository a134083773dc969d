package sandbox

import (
	"cmp"
	"context"
	"io"
	"io/fs"
	"sync"

	"github.com/ablate/ablate/internal/sandbox/engine"
	"github.com/ablate/ablate/internal/tree"
)

// A Machine is a sandbox with an image's own users, in which all files can be reached.
type Machine struct {
	*local
	backend *containers
	remote  *remote

	mu    sync.Mutex
	lent  bool // the areas' files have the owners that commands are to see
	ended int
}

// Exec implements Env.
func (m *Machine) Exec(ctx context.Context, cmd Cmd) (Exit, error) {
	cmd.user = &m.backend.as.User
	return m.run(ctx, cmd)
}

// ExecAs runs a command that is not the agent's, and so is not observed, as a user of the image.
func (m *Machine) ExecAs(ctx context.Context, user string, cmd Cmd) (Exit, error) {
	who, err := m.backend.account(ctx, user)
	if err != nil {
		return Exit{}, err
	}
	// The agent's PATH has folders in its home, where it could leave a program for another user to run.
	cmd.Env = append([]string{"HOME=" + who.home, "USER=" + who.name, "LOGNAME=" + who.name, "PATH=" + m.backend.search}, cmd.Env...)
	cmd.user, cmd.unobserved = &who.User, true
	return m.run(ctx, cmd)
}

func (m *Machine) run(ctx context.Context, cmd Cmd) (Exit, error) {
	if err := m.hand(true); err != nil {
		return Exit{}, err
	}
	return m.local.Exec(ctx, cmd)
}

// hand gives the areas' files to the commands, or back to this process.
func (m *Machine) hand(over bool) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.lent == over {
		return nil
	}
	request := relayRequest{Op: opTakeBack}
	if over {
		request = relayRequest{Op: opLend, User: &m.backend.as.User, Keeper: m.backend.keeper(), Args: []string{m.inside[Home]}}
		if m.owner == nil { // or another relay knows whose its files are
			request.Args = append(request.Args, m.inside[Workspace])
		}
	}
	_, err := m.remote.ask(request)
	m.lent = over
	return err
}

// RestoreOwners gives what the areas have from the image the owners that it has there, in place of the commands' user. The
// home folder itself stays that user's, since an agent keeps its settings in it.
func (m *Machine) RestoreOwners(ctx context.Context) error {
	owners, err := m.backend.seedOwners(ctx)
	if err != nil {
		return err
	}
	err = m.hand(true)
	for _, area := range []Area{Home, Workspace} {
		if err == nil && len(owners[area]) > 0 {
			_, err = m.remote.ask(relayRequest{Op: opOwn, Name: m.inside[area], Owners: owners[area]})
		}
	}
	return err
}

// seedOwners returns, by area, those that differ from what a copy gives.
func (c *containers) seedOwners(ctx context.Context) (map[Area][]engine.Owner, error) {
	if known := c.owners.Load(); known != nil {
		return *known, nil
	}
	user, group, owners := int(c.as.ID), int(c.as.Group), map[Area][]engine.Owner{}
	for area, dir := range c.seeds {
		all, err := c.engine.Owners(ctx, c.image.ID, dir, map[string]string{ownerLabel: c.owner()})
		if err != nil {
			return nil, err
		}
		for _, o := range all {
			if area == Home && o.Path == "." {
				o.User, o.Group = user, group
			}
			if o.Path == "." || o.User != user || o.Group != group || o.Mode&(fs.ModeSticky|fs.ModeSetgid) != 0 {
				owners[area] = append(owners[area], o)
			}
		}
	}
	c.owners.Store(&owners)
	return owners, nil
}

// Beside implements Env.
func (m *Machine) Beside(ctx context.Context, limits Limits) (Env, error) {
	if err := m.hand(true); err != nil {
		return nil, err
	}
	return m.local.Beside(ctx, limits)
}

// Census counts the processes, and reports whether all are asleep at this moment.
func (m *Machine) Census() (processes int, idle bool, _ error) {
	a, err := m.remote.ask(relayRequest{Op: opCensus})
	return a.Number, a.OK, err
}

// Spare has every later Sweep leave the processes that are running now, and all that they start.
func (m *Machine) Spare() error {
	_, err := m.remote.ask(relayRequest{Op: opSpare})
	return err
}

// Sweep implements Env.
func (m *Machine) Sweep(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	a, err := m.remote.ask(relayRequest{Op: opSweep})
	m.mu.Lock()
	defer m.mu.Unlock()
	m.ended += a.Number
	return err
}

// Swept counts the processes that have been ended since Spare.
func (m *Machine) Swept() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.ended
}

// Lay puts files over the root folder. It runs no program of the image's, and follows no link.
func (m *Machine) Lay(ctx context.Context, src tree.Source) error {
	s, _, err := m.remote.begin(relayRequest{Op: opLay})
	if err != nil {
		return err
	}
	err = engine.WriteTar(s.Stream, tree.Until(ctx, src))
	s.Close()
	_, failed := s.answer()
	_, _ = io.Copy(io.Discard, s)
	return cmp.Or(err, failed)
}

// Read returns the start of a plain file, and whether anything is at its path.
func (m *Machine) Read(name string, limit int64) (text []byte, found bool, _ error) {
	a, err := m.remote.ask(relayRequest{Op: opFetch, Name: name, Limit: limit})
	return a.Stdout, a.Number == 1, err
}

// Close implements Env.
func (m *Machine) Close() error {
	_, _ = m.remote.ask(relayRequest{Op: opLeave}) // if it matters, the areas cannot be removed
	return m.local.Close()
}
