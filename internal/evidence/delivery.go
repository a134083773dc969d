package evidence

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
)

// A Search says which pieces were found in a trial's requests. What to look for depends on the other arms, so a
// search is not part of the seal: when one of them changes, the stored requests are searched again.
type Search struct {
	RivalsHash string  `json:"rivals_hash"`
	Pieces     []Piece `json:"pieces,omitempty"`
}

// Search returns the trial's latest search among these arms, or nil.
func (t *Trial) Search(rivalsHash string) *Search {
	for _, s := range slices.Backward(t.Searches) {
		if s.RivalsHash == rivalsHash {
			return &s
		}
	}
	return nil
}

// AddSearch appends a search.
func (t *Trial) AddSearch(s Search) error {
	f, err := openLines(filepath.Join(t.Dir, searchesFile))
	if err != nil {
		return err
	}
	t.Searches = append(t.Searches, s)
	return errors.Join(appendLine(f, encode(s)), f.Close())
}

// fault returns the reason for which a trial of this arm is invalid, or "".
func (s *Search) fault(arm string) (reason, detail string) {
	for _, p := range s.Pieces {
		switch {
		case p.Arm == arm && p.Delivery == Missing:
			detail = p.Name + " was in no request to the model"
			if filepath.Ext(p.Name) == ".md" {
				detail += "; the agent does not read such a file, or found another that it prefers, as Claude Code does CLAUDE.md"
			}
			return ReasonNotDelivered, detail
		case p.Arm != arm && p.Delivery == Delivered:
			return ReasonLeaked, fmt.Sprintf("the %s of arm %s reached the model in this arm too", p.Name, p.Arm)
		}
	}
	return "", ""
}
