package report

import (
	"encoding/json"
	"io"

	"github.com/ablate/ablate/internal/compare"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
)

// A Document is the JSON report of a run: its comparison, and every trial. Several runs make an array of them.
type Document struct {
	Format int `json:"format"`
	compare.Result
	Goal    experiment.Goal  `json:"goal" doc:"The question that the run was made for."`
	Sandbox string           `json:"sandbox,omitempty" doc:"The back end that isolated the trials, or none."`
	Spend   *evidence.Spend  `json:"spend,omitempty" doc:"All that the run cost, with the attempts that no longer count."`
	ByStack []*compare.Group `json:"by_stack,omitempty" doc:"If its arms have stacks, the means by stack and context."`
	Trials  []Trial          `json:"trials" doc:"Every planned trial, in scheduled order."`
}

// A Trial is one row of a run. Whatever was not observed is absent.
type Trial struct {
	Task     string             `json:"task"`
	Arm      string             `json:"arm" doc:"A key of arms."`
	Context  string             `json:"context" doc:"The arm's name, which is the same in each cell of a matrix."`
	Stack    string             `json:"stack,omitempty"`
	Model    string             `json:"model,omitempty"`
	Agent    string             `json:"agent,omitempty"`
	Trial    int                `json:"trial" doc:"The repeat, from 1."`
	Status   evidence.Status    `json:"status" doc:"passed, failed, error, invalid, skipped or not_run."`
	Reason   string             `json:"reason,omitempty" doc:"A stable code, such as timeout."`
	Detail   string             `json:"detail,omitempty" doc:"The cause in words."`
	Log      string             `json:"log,omitempty" doc:"The file, within the run's folder, with the log of a solution that failed an http check."`
	Score    *float64           `json:"score,omitempty" doc:"The share of checks passed."`
	Outcomes map[string]float64 `json:"outcomes,omitempty" doc:"The named outcomes that are known: 1 or 0."`
	Metrics  map[string]float64 `json:"metrics,omitempty" doc:"The metrics that are known."`
	Tools    []string           `json:"unique_tools,omitempty" doc:"The distinct tools that the model called."`
	Findings []string           `json:"findings,omitempty" doc:"Their codes."`
	Conduct  *evidence.Conduct  `json:"conduct,omitempty" doc:"Under a contract: its conformance, and its findings in full."`
	Pieces   []evidence.Piece   `json:"pieces,omitempty" doc:"Whether each part of each arm's change reached the model."`
}

func document(run Run) Document {
	t := run.Table
	d := Document{Format: evidence.Format, Result: *run.Result, Goal: t.Goal, Sandbox: t.Sandbox, Spend: t.Spend, Trials: make([]Trial, len(t.Rows))}
	if hasStacks(run) {
		d.ByStack = groups([]Run{run})
	}
	arms := map[string]evidence.TableArm{}
	for _, arm := range t.Arms {
		arms[arm.ID] = arm
	}
	for i, row := range t.Rows {
		outcomes := map[string]float64{}
		for name, v := range row.Outcomes {
			if v != nil {
				outcomes[name] = *v
			}
		}
		arm := arms[row.Arm]
		d.Trials[i] = Trial{
			Context: arm.Name, Stack: arm.Stack, Model: arm.Model, Agent: arm.Agent,
			Task: row.Task, Arm: row.Arm, Trial: row.Repeat, Status: row.Status, Reason: row.Reason, Detail: row.Detail, Log: row.Log,
			Score: row.Score, Outcomes: outcomes, Metrics: row.Metrics, Tools: row.Tools, Findings: row.Findings, Conduct: row.Conduct, Pieces: row.Pieces,
		}
	}
	return d
}

func writeJSON(w io.Writer, runs []Run) error {
	documents := make([]Document, len(runs))
	for i, run := range runs {
		documents[i] = document(run)
	}
	if len(documents) == 1 {
		return encode(w, documents[0])
	}
	return encode(w, documents)
}

func encode(w io.Writer, document any) error {
	e := json.NewEncoder(w)
	e.SetIndent("", "  ")
	return e.Encode(document)
}
