package evidence

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/ablate/ablate/internal/hint"
)

// A Ticket stands for an attempt that is out with another machine. It is written before the attempt is sent, and torn up
// once its spend is in the ledger and its bundle in the staging folder, so that no crash loses either.
type Ticket struct {
	ID string `json:"id"`
	// Request is the digest of what was sent.
	Request string `json:"request"`
	// Seal has what the bundle's own must repeat.
	Seal Seal `json:"seal"`
}

func ticketsIn(staging string) string { return filepath.Join(staging, "tickets") }

// Keep writes the ticket in a run's staging folder.
func (t Ticket) Keep(staging string) error {
	if err := os.MkdirAll(ticketsIn(staging), 0o755); err != nil {
		return err
	}
	return WriteFile(filepath.Join(ticketsIn(staging), t.ID+".json"), encode(t))
}

// Tear removes it.
func (t Ticket) Tear(staging string) error {
	return os.Remove(filepath.Join(ticketsIn(staging), t.ID+".json"))
}

// TicketFolder returns the one that holds the run's tickets.
func (r *Run) TicketFolder() string { return ticketsIn(r.Staging()) }

// Tickets lists the attempts that are out.
func (r *Run) Tickets() (tickets []Ticket, _ error) {
	entries, err := os.ReadDir(r.TicketFolder())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		id, ok := strings.CutSuffix(entry.Name(), ".json")
		if !ok {
			continue
		}
		var t Ticket
		file := filepath.Join(r.TicketFolder(), entry.Name())
		if data, err := ReadFile(file); err != nil || json.Unmarshal(data, &t) != nil || t.ID != id || len(t.Request) != 64 {
			return nil, hint.With(fmt.Errorf("cannot read the ticket %s", file), "remove it, and its trial is run again")
		}
		tickets = append(tickets, t)
	}
	return tickets, err
}
