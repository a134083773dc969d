package report

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/ablate/ablate/internal/compare"
	"github.com/ablate/ablate/internal/evidence"
)

// uses says what it is to use each kind of piece.
var uses = map[string]string{"skill": "was opened", "subagent": "was spawned", "mcp": "was called", "hooks": "ran", "file": "was read"}

// changeNotes says whether each piece of the two arms' set-ups reached the model, in its own arm and in the other,
// and how often it was used.
func changeNotes(c *compare.Comparison) (notes []note) {
	const most = 8
	for i, change := range c.Changes {
		if extra := len(c.Changes) - most; i == most && extra > 1 {
			return append(notes, note{"change", fmt.Sprintf("and %d more pieces, listed in the JSON report", extra)})
		}
		name, other := change.Name, "the baseline's"
		if change.Arm == c.Baseline {
			name, other = "the baseline's "+name, "the candidate's"
		}
		if change.Delivery[evidence.Unobserved] < change.Trials || change.UseKnown == 0 {
			notes = append(notes, note{"change", name + delivery(change, other)})
		}
		if change.UseKnown > 0 && change.Delivery[evidence.Missing] < change.Trials {
			notes = append(notes, note{"uptake", fmt.Sprintf("%s %s in %d of %s", name, cmp.Or(uses[change.Kind], "was used"), change.Used, plural(change.UseKnown, "trial"))})
		}
	}
	return notes
}

func delivery(c compare.Change, whose string) string {
	if c.Delivery[evidence.Unobserved] == c.Trials {
		return " was in place, but the model's requests cannot show whether it was used"
	}
	if c.Delivery[evidence.Missing] == c.Trials && c.Why != "" {
		return " did not reach the model, and so was not tested: " + c.Why
	}
	text := fmt.Sprintf(" reached the model in %d/%d trials", c.Delivery[evidence.Delivered], c.Trials)
	words := map[evidence.Delivery]string{evidence.Partial: "only in part", evidence.OnDemand: "not called for", evidence.Unobserved: "not observed"}
	if c.Kind != "instructions" && c.Kind != "" && c.Delivery[evidence.OnDemand] > 0 {
		text = fmt.Sprintf(" was on offer to the model in %d/%d trials", c.Delivery[evidence.Delivered]+c.Delivery[evidence.OnDemand], c.Trials)
		delete(words, evidence.OnDemand)
	}
	var rest []string
	for _, d := range []evidence.Delivery{evidence.OnDemand, evidence.Unobserved, evidence.Partial} {
		if n := c.Delivery[d]; n > 0 && words[d] != "" {
			rest = append(rest, fmt.Sprintf("%s in %d", words[d], n))
		}
	}
	if len(rest) > 0 {
		text += " (" + strings.TrimSuffix(strings.Join(rest, ", ")+": "+c.Cut, ": ") + ")"
	}
	if c.LeakChecked > 0 {
		text += fmt.Sprintf(", and in %d/%d of %s", c.Leaked, c.LeakChecked, whose)
	}
	return text
}
