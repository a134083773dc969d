package gate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/attest"
	"github.com/ablate/ablate/internal/evidence"
)

// The rules on how far the evidence can be believed, whatever it shows.

func (h *hearing) notLive() {
	switch h.table.Origin {
	case evidence.Live:
	case evidence.Simulated:
		h.applies("Run it on a real model", "The model was scripted, so the evidence is simulated")
	case evidence.Replayed:
		h.applies("Run it without --replay", "The model's replies were replayed from another run")
	default:
		h.applies("Make the run with `ablate run --sign KEY`", "The evidence was imported, and ablate did not observe it")
	}
}

func (h *hearing) unsigned() {
	for i, s := range h.standings {
		if s.Signature == "" {
			h.applies("Make a key with `ablate observer keygen`, and run afresh with --sign KEY; of a bundle, gate the original",
				"%s is unsigned, so anyone who could write to it could have changed it", h.which(i))
		}
	}
}

func (h *hearing) untrusted() {
	for i, s := range h.standings {
		if s.Signature != "" && !s.Trusted {
			h.applies("Name its public key with --trusted-observer-key", "%s is signed by %s, and no key was given to trust", h.which(i), s.Observers[0].Fingerprint)
		}
	}
}

func (h *hearing) unqualified() {
	mend := "Have the authority run `ablate observer qualify` with the key and the program that made the run, and name that file with --qualification"
	if h.Trust.Authorities == nil {
		mend = "Name with --trusted-qualification-key the authority that has qualified it, by `ablate observer qualify`"
	}
	for i, s := range h.standings {
		if s.Signature != "" && !s.Qualified {
			h.applies(mend, "%s has an unqualified observer: %s", h.which(i), s.Unqualified)
		}
	}
}

func (h *hearing) unfinished() {
	switch {
	case h.table.State == evidence.BudgetCut:
		h.applies("Raise the budget, and resume it", "The run is unfinished: its budget ended it")
	case h.table.State != evidence.Finished, slices.ContainsFunc(h.standings, func(s *attest.Standing) bool { return s.Open }):
		h.applies("Wait for it, or resume it with the command that began it", "The run is unfinished")
	}
}

// reversed keeps a slip in the order of two arguments from passing a regression off as an improvement.
func (h *hearing) reversed() {
	footings := map[string]*evidence.Footing{}
	for _, arm := range h.table.Arms {
		footings[arm.ID] = arm.Footing
	}
	for _, c := range h.comparisons {
		if ours, theirs := footings[c.Candidate], footings[c.Baseline]; ours != nil && theirs != nil && ours.Reversed(theirs) {
			h.applies("Name the baseline's run first, or put the arms in the experiment the other way round", "The arm %s is judged as the candidate, and its experiment has it as the baseline", c.Candidate)
		}
	}
}

// which names one of the runs.
func (h *hearing) which(i int) string {
	if len(h.standings) < 2 {
		return "The run"
	}
	return []string{"The first run", "The second run"}[i]
}

func (h *hearing) otherCommit() {
	if h.Commit == "" || len(h.standings) == 0 {
		return
	}
	const mend = "Run with --sign in a clean checkout of that commit"
	switch source := h.standings[len(h.standings)-1].Source; {
	case source == nil:
		h.applies(mend, "The run does not say at which commit it was made, and %.12s is asked for", h.Commit)
	case !strings.HasPrefix(source.Commit, strings.ToLower(h.Commit)):
		h.applies(mend, "The run was made at the commit %.12s, and not at %.12s", source.Commit, h.Commit)
	case source.Dirty:
		h.applies(mend, "The run was made with files that the commit %.12s does not have", source.Commit)
	}
}

func (h *hearing) subset() {
	if h.table.LeftOut > 0 {
		h.applies("Run it without --task and --tag", "Only a subset of the tasks ran: %d of them were left out", h.table.LeftOut)
	}
}

// tooFew counts the repeats that were planned, so a run that stopped early has all that it might have needed.
func (h *hearing) tooFew() {
	repeats := map[string]int{}
	for _, row := range h.table.Rows {
		repeats[row.Arm] = max(repeats[row.Arm], row.Repeat)
	}
	for _, c := range h.comparisons {
		if n := min(repeats[c.Baseline], repeats[c.Candidate]); n < h.Policy.Repeats {
			h.applies(fmt.Sprintf("Run afresh with --repeats %d", h.Policy.Repeats), "The policy asks for %d repeats, and the run has %d", h.Policy.Repeats, n)
		}
	}
}

func (h *hearing) rerun() {
	if len(h.table.Rerun) > 0 {
		h.applies("Run the experiment afresh, with another --out", "Trials were rerun or set aside by choice, once their results could be seen: %s", some(sorted(h.table.Rerun)))
	}
}

func (h *hearing) reused() {
	if h.table.Reused > 0 && h.Policy.Reused != accepted {
		h.applies("Run without --reuse, or write reused: pass in the policy", "The baseline's trials were reused from an earlier run")
	}
}

func (h *hearing) upstreams() {
	unlisted := slices.DeleteFunc(sorted(h.table.Upstreams), func(upstream string) bool {
		return h.Policy.allows(upstream) || upstream == evidence.ScriptedUpstream || upstream == evidence.ReplayedUpstream // which are not live
	})
	if len(unlisted) > 0 {
		h.applies("If you trust that server to be the model, add it to upstreams in the policy", "The model was reached through an upstream that the policy does not list: %s", some(unlisted))
	}
}

func (h *hearing) unreviewed() {
	if r := h.table.Review; r != nil && r.State != evidence.ReviewCurrent {
		h.applies("Have an owner approve it with `ablate workflow review`, and give the run's command again, which runs no trial twice", "The contract is unreviewed: %s", r.Detail)
	}
}
