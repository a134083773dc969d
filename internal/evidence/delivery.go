package evidence

import (
	"fmt"
	"slices"
	"strings"
)

// A Delivery says whether a piece of an arm's change reached the model in one trial.
type Delivery string

// The deliveries.
const (
	Delivered  Delivery = "delivered"
	Partial    Delivery = "partial"
	Missing    Delivery = "missing"
	OnDemand   Delivery = "on_demand"  // it was listed or in place, to be loaded only if asked for
	Unobserved Delivery = "unobserved" // the wire cannot tell
)

// A Piece is a part of some arm's change, as looked for in one trial's requests.
type Piece struct {
	Name      string   `json:"name" doc:"Such as AGENTS.md, skill NAME or mcp NAME."`
	Arm       string   `json:"arm" doc:"The arm that it belongs to. In any other it should be missing."`
	Delivery  Delivery `json:"delivery" enum:"delivered,partial,missing,on_demand,unobserved"`
	Kind      string   `json:"kind,omitempty" doc:"instructions, prompt, skill, subagent, hooks, plugin, mcp or file."`
	Path      string   `json:"path,omitempty" doc:"In the workspace, or after ~/ in the home folder."`
	Bytes     int      `json:"bytes,omitempty" doc:"About how much of it the model got."`
	CutAt     int      `json:"cut_at_line,omitempty" doc:"The first line that did not arrive."`
	Lost      bool     `json:"difference_lost,omitempty" doc:"It came in part, and without any of the lines that set it apart."`
	Tolerated bool     `json:"tolerated,omitempty" doc:"It did not arrive whole, and the arms differ all the same."`
	Used      *bool    `json:"used,omitempty" doc:"Whether the agent opened, called or ran it. Absent where that cannot be seen."`
	Detail    string   `json:"detail,omitempty" doc:"What happened to it, or the likely reason."`
	Mend      string   `json:"mend,omitempty"`
	Warning   string   `json:"warning,omitempty" doc:"What may keep it from working as was meant, although the trial stands."`
}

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
	t.Searches = append(t.Searches, s)
	return t.add(searchesFile, s)
}

// warnings returns those of the pieces, if there was a search.
func (s *Search) warnings() (texts []string) {
	if s == nil {
		return nil
	}
	for _, p := range s.Pieces {
		if p.Warning != "" {
			texts = append(texts, p.Warning)
		}
	}
	return texts
}

// fault returns the reason for which a trial of this arm is invalid, or "".
func (s *Search) fault(arm string) (reason, detail string) {
	for _, p := range s.Pieces {
		if reason, detail = p.Fault(arm); reason != "" {
			break
		}
	}
	return reason, detail
}

// Fault returns the reason for which the piece makes a trial of this arm invalid, or "".
func (p Piece) Fault(arm string) (reason, detail string) {
	switch {
	case p.Tolerated:
	case p.Arm == arm && p.Delivery == Missing && p.Kind == "hooks":
		return ReasonNotDelivered, "the change was not delivered: " + p.Name + " did not work; " + p.Detail
	case p.Arm == arm && p.Delivery == Missing:
		return ReasonNotDelivered, strings.TrimSuffix("the change was not delivered: "+p.Name+" was in no request to the model; "+p.Detail, "; ")
	case p.Arm == arm && p.Lost:
		return ReasonNotDelivered, "the change was not delivered: " + p.Name + " came without what sets it apart; " + p.Detail
	case p.Arm != arm && (p.Delivery == Delivered || p.Delivery == OnDemand):
		return ReasonLeaked, fmt.Sprintf("the %s of arm %s reached the model in this arm too", p.Name, p.Arm)
	}
	return "", ""
}
