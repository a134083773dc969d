package evidence

import (
	"cmp"
	"os"
	"path/filepath"
	"sync"
	"time"
)

// A Charge is what one request costs.
type Charge struct {
	Tokens    int64    `json:"tokens"`
	USD       *float64 `json:"usd,omitempty" doc:"Absent if the model has no price."`
	Estimated bool     `json:"estimated,omitempty" doc:"The provider has not said."`
}

// A LedgerEntry is a line of spend.jsonl. A request has one before it is sent, and one when its cost is known.
type LedgerEntry struct {
	ID       int       `json:"id"`
	Time     time.Time `json:"time"`
	Slot     *Slot     `json:"slot,omitempty"`
	Attempt  int       `json:"attempt,omitempty"`
	Ticket   string    `json:"ticket,omitempty" doc:"Names an attempt on a fleet's worker."`
	Request  int       `json:"request,omitempty" doc:"From 1, among that attempt's."`
	Reserved *Charge   `json:"reserved,omitempty"`
	Settled  *Charge   `json:"settled,omitempty"`
}

// A Ledger is the account of all that a run has spent. It is written ahead of each request, so after a crash a
// request that was in flight stands in it at its estimate.
type Ledger struct {
	mu     sync.Mutex
	file   *os.File
	lastID int
}

// A Tally sums charges.
type Tally struct {
	Spend
	Dollars  float64 // of the requests that had a price
	unpriced bool
}

// Add counts a charge. One of nothing is a request that the provider refused.
func (t *Tally) Add(c Charge) {
	if c.Tokens == 0 && !c.Estimated {
		return
	}
	t.Requests++
	t.Tokens += c.Tokens
	if c.Estimated {
		t.Estimated++
	}
	if t.USD, t.unpriced = nil, t.unpriced || c.USD == nil; c.USD != nil {
		t.Dollars += *c.USD
	}
	if !t.unpriced {
		t.USD = new(t.Dollars)
	}
}

// Spent sums the ledger.
func (r *Run) Spent() (Tally, error) {
	tally, _, _, err := r.readLedger(nil)
	return tally, err
}

func (r *Run) readLedger(tickets []Ticket) (tally Tally, lastID int, ticketed map[int]*LedgerEntry, err error) {
	open, out, ticketed := map[int]Charge{}, map[string]bool{}, map[int]*LedgerEntry{}
	for _, t := range tickets {
		out[t.ID] = true
	}
	err = readLines(filepath.Join(r.Dir, LedgerFile), func(e LedgerEntry) {
		lastID = max(lastID, e.ID)
		if e.Reserved != nil && out[e.Ticket] {
			ticketed[e.ID] = new(e)
		} else if e.Reserved != nil {
			open[e.ID] = *e.Reserved
		}
		if e.Settled != nil {
			delete(open, e.ID)
			if tally.Add(*e.Settled); ticketed[e.ID] != nil {
				ticketed[e.ID].Settled = e.Settled
			}
		}
	})
	for _, c := range open {
		c.Estimated = true
		tally.Add(c)
	}
	return tally, lastID, ticketed, err
}

// An Account is what the ledger has for one attempt at a trial.
type Account struct {
	Slot
	Attempt int
}

// Accounts sums the ledger by attempt.
func (r *Run) Accounts() (map[Account]*Tally, error) {
	requests := map[int]LedgerEntry{}
	err := readLines(filepath.Join(r.Dir, LedgerFile), func(e LedgerEntry) {
		if first, ok := requests[e.ID]; ok {
			first.Settled = e.Settled
			e = first
		}
		requests[e.ID] = e
	})
	accounts := map[Account]*Tally{}
	for _, e := range requests {
		if e.Slot != nil && e.Reserved != nil {
			key := Account{*e.Slot, e.Attempt}
			accounts[key], e.Reserved.Estimated = cmp.Or(accounts[key], &Tally{}), true
			accounts[key].Add(*cmp.Or(e.Settled, e.Reserved))
		}
	}
	return accounts, err
}

// OpenLedger opens a locked run's ledger for writing, and returns what it holds so far. The requests of the tickets
// are returned too, each as one entry, and the tally leaves out those of them that are not settled.
func (r *Run) OpenLedger(tickets ...Ticket) (*Ledger, Tally, map[int]*LedgerEntry, error) {
	tally, lastID, ticketed, err := r.readLedger(tickets)
	if err != nil {
		return nil, tally, nil, err
	}
	f, err := openLines(filepath.Join(r.Dir, LedgerFile))
	return &Ledger{file: f, lastID: lastID}, tally, ticketed, err
}

// Reserve records a request that is about to be sent, and returns the ID that it gives the entry.
func (l *Ledger) Reserve(e LedgerEntry) (id int, _ error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lastID++
	e.ID, e.Time = l.lastID, time.Now().UTC()
	return e.ID, appendLine(l.file, encode(e))
}

// Settle records a request's cost.
func (l *Ledger) Settle(id int, actual Charge) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return appendLine(l.file, encode(LedgerEntry{ID: id, Time: time.Now().UTC(), Settled: &actual}))
}

// Close closes the ledger's file.
func (l *Ledger) Close() error { return l.file.Close() }
