// Package delivery finds out whether an arm's instructions reached the model, and stayed out of the arms that it is
// compared with. It goes by the lines that only that arm has, and looks for them in the requests themselves.
package delivery

import (
	"crypto/sha256"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/tree"
	"github.com/ablate/ablate/internal/wire"
)

// Prompt names the piece that an arm appends to the task's prompt.
const Prompt = "prompt"

// IsInstructions reports whether a path is one from which agents take instructions.
func IsInstructions(name string) bool {
	return slices.Contains([]string{"AGENTS.md", "CLAUDE.md", "CLAUDE.local.md"}, path.Base(name))
}

// A Piece is a text to look for.
type Piece struct {
	Name  string   `json:"name"`
	Arm   string   `json:"arm"`
	Lines []string `json:"lines"`
	// Nested is set for a file in a folder other than those that the agent starts in or below.
	Nested bool `json:"nested,omitempty"`
}

// Text that is shorter than this can turn up in a request by chance.
const (
	telling = 12 // for a line to show that its file came
	damning = 16 // for the lines of a piece together to show that it leaked
)

// Pieces returns the pieces of an arm's texts, which are by path or Prompt, that are in none of the others.
func Pieces(arm string, texts map[string]string, others []string, workdir string) []Piece {
	// Agents drop a file's front matter and comments.
	unsent := regexp.MustCompile(`(?s)\A---\r?\n.*?\n---\r?\n|<!--.*?-->`)
	var pieces []Piece
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		var lines []string
		for line := range strings.Lines(unsent.ReplaceAllString(strings.TrimPrefix(texts[name], "\uFEFF"), "\n")) {
			line = strings.TrimSpace(line)
			if line != "" && !slices.ContainsFunc(others, func(other string) bool { return strings.Contains(other, line) }) {
				lines = append(lines, line)
			}
		}
		if long := slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return len(line) < telling }); len(long) > 0 {
			lines = long
		}
		if len(lines) > 0 {
			dir := path.Dir(strings.Replace(name, ".claude/", "", 1))
			pieces = append(pieces, Piece{Name: name, Arm: arm, Lines: lines, Nested: dir != "." && !tree.Within(workdir, dir)})
		}
	}
	return pieces
}

// A Watcher looks for pieces in one trial's requests.
type Watcher struct {
	pieces []Piece
	unseen [][]string // the lines of each
	read   map[[sha256.Size]byte]bool
	asked  bool
}

// NewWatcher returns a watcher for the trial's own arm's pieces and those of the arms that it is compared with.
func NewWatcher(pieces []Piece) *Watcher {
	w := &Watcher{pieces: pieces, read: map[[sha256.Size]byte]bool{}}
	for _, p := range pieces {
		w.unseen = append(w.unseen, slices.Clone(p.Lines))
	}
	return w
}

// See reads a request that the model answered. It passes over tool results and the model's own words: a file that
// the agent happened to open was not given to it as instructions.
func (w *Watcher) See(r *wire.Request) {
	if r == nil || len(w.pieces) == 0 {
		return
	}
	w.asked = true
	w.search(r.System)
	for _, m := range r.Messages {
		if m.Role != "assistant" {
			w.search(m.Text)
		}
	}
}

func (w *Watcher) search(text string) {
	if sum := sha256.Sum256([]byte(text)); !w.read[sum] {
		w.read[sum] = true
		for i := range w.unseen {
			w.unseen[i] = slices.DeleteFunc(w.unseen[i], func(line string) bool { return strings.Contains(text, line) })
		}
	}
}

// Result says what became of each piece in a trial of this arm. With blind, absence from the requests proves
// nothing: the agent may act on a file without sending it, or the requests were not all kept.
func (w *Watcher) Result(arm string, blind bool) []evidence.Piece {
	var found []evidence.Piece
	for i, p := range w.pieces {
		d, unseen := evidence.Missing, len(w.unseen[i])
		switch own := p.Arm == arm; {
		case !w.asked:
			d = evidence.Unobserved
		case unseen == 0 && !own && len(strings.Join(p.Lines, "")) < damning:
			d = evidence.Unobserved
		case unseen == 0:
			d = evidence.Delivered
		case !own:
		case unseen < len(p.Lines):
			d = evidence.Partial
		case blind:
			d = evidence.Unobserved
		case p.Nested:
			d = evidence.OnDemand
		}
		found = append(found, evidence.Piece{Name: p.Name, Arm: p.Arm, Delivery: d})
	}
	return found
}
