package evidence

import (
	"fmt"

	"github.com/ablate/ablate/internal/hint"
)

// An Import says what a run was read from. Ablate observed none of it.
type Import struct {
	Inputs []ImportInput   `json:"inputs"`
	Traces []TraceManifest `json:"traces,omitempty" doc:"One for each file of OTLP."`
	Reused int             `json:"times_reused,omitempty" doc:"As a table says of its baseline."`
}

// An ImportInput counts the trials of one format that a path gave to an arm.
type ImportInput struct {
	Path   string `json:"path" doc:"As it was named."`
	Format string `json:"format"`
	Arm    string `json:"arm"`
	Trials int    `json:"trials"`
}

// A Provenance says what an imported trial was read from, and holds what its row has from there alone.
type Provenance struct {
	Format   string   `json:"format"`
	Path     string   `json:"path"`
	Agent    string   `json:"agent,omitempty"`
	From     string   `json:"from_task,omitempty"`
	Findings []string `json:"findings,omitempty"`
}

// Own returns an error for an imported run, which cannot be put to some use, such as "replayed".
func (r *Run) Own(use string) error {
	if r.Import == nil {
		return nil
	}
	return hint.With(fmt.Errorf("%s was imported, and cannot be %s: it has no workspaces, checks or model requests", r.Dir, use),
		"name a run that `ablate run` made, or a new folder; an imported one is for compare, report, view and export --format atif")
}

// Conversation stores what was said in an imported trial.
func (r *Recorder) Conversation(messages []Message, cut bool) {
	_ = r.do(func() error {
		if cut {
			r.cut[ConversationFile] = true
		}
		for _, m := range messages {
			if err := r.line(ConversationFile, m); err != nil {
				return err
			}
		}
		return nil
	})
}
