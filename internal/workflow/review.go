package workflow

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/ablate/ablate/internal/contract/review"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/plainjson"
	"github.com/ablate/ablate/internal/tree"
)

const maxBytes = 4 << 20

// Reviewed holds the contract's review against its rules.
func (t *Target) Reviewed() evidence.Review { return review.Of(t.Contract, t.File) }

// Approve records in the contract's file that a reviewer approves its rules. All else there stays as it is written.
func (t *Target) Approve(reviewer string, now time.Time) error {
	file := tree.Real(t.File)
	info, err := os.Stat(file)
	if err != nil {
		return err
	}
	text, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	approval := experiment.ContractReview{Status: "reviewed", ReviewerID: reviewer, ReviewedAt: now.UTC().Format(time.RFC3339), ContractHash: t.Hash()}
	draft, err := os.CreateTemp(filepath.Dir(file), ".review-")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.WriteString(withReview(string(text), approval))
	if err := errors.Join(err, draft.Chmod(info.Mode()), draft.Close()); err != nil {
		return err
	}
	if c, _, err := experiment.LoadContract(draft.Name()); err != nil || c.Review != approval || review.Hash(c) != approval.ContractHash {
		return hint.With(fmt.Errorf("%s is written in a way that cannot be edited safely, and is left as it is", t.File),
			"put this in it: contractReview: %s", plainjson.Text(approval))
	}
	t.Review = approval
	return os.Rename(draft.Name(), file)
}

// withReview returns a contract's text with another review. The comments of the old one stay.
func withReview(text string, r experiment.ContractReview) string {
	const key = `["']?contractReview["']?\s*:`
	if open := regexp.MustCompile(`^\x{FEFF}?(\s|#.*\n|---)*\{`).FindString(text); open != "" {
		entry := `"contractReview": ` + plainjson.Text(r)
		if at := regexp.MustCompile(key + `\s*\{("(\\.|[^"\\])*"|[^{}"])*\}`).FindStringIndex(text); at != nil {
			return text[:at[0]] + entry + text[at[1]:]
		}
		return open + entry + "," + text[len(open):]
	}
	start, end := len(text), len(text)
	if at := regexp.MustCompile(`(?m)^` + key + `.*(\n((#.*|\s*)\n)*([ \t]+\S|\}).*)*\n?`).FindStringIndex(text); at != nil {
		start, end = at[0], at[1]
	} else if at := regexp.MustCompile(`(?m)^\.\.\.\s*$`).FindStringIndex(text); at != nil {
		start, end = at[0], at[0]
	}
	block := "contractReview:\n"
	for _, m := range regexp.MustCompile(`(?m)"(?:\\.|[^"\\\n])*"|(?:^|[ \t])(#[^\r\n]*)`).FindAllStringSubmatch(text[start:end], -1) {
		if m[1] != "" {
			block += "  " + m[1] + "\n"
		}
	}
	block += fmt.Sprintf("  status: %s\n  reviewerId: %s  reviewedAt: %q\n  contractHash: %s\n", r.Status, plainjson.Line(r.ReviewerID), r.ReviewedAt, r.ContractHash)
	if start > 0 && text[start-1] != '\n' {
		block = "\n" + block
	}
	if strings.Contains(text, "\r\n") {
		block = strings.ReplaceAll(block, "\n", "\r\n")
	}
	return text[:start] + block + text[end:]
}
