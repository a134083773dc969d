// Package atif writes a trial in Harbor's Agent Trajectory Interchange Format.
package atif

import (
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
)

// Minor is the version 1.x that is written, and the latest that is read.
const Minor = 8

// A Trajectory is one conversation. The format allows no other fields than its own, but in Extra.
type Trajectory struct {
	SchemaVersion string        `json:"schema_version"`
	SessionID     string        `json:"session_id"`
	ID            string        `json:"trajectory_id"`
	Agent         agent         `json:"agent"`
	Extra         *extra        `json:"extra,omitempty"`
	Notes         string        `json:"notes,omitempty"`
	Steps         []step        `json:"steps"`
	Subagents     []*Trajectory `json:"subagent_trajectories,omitempty"`
	Totals        *totals       `json:"final_metrics,omitempty"`
}

type extra struct {
	Ablate Trial `json:"ablate"`
}

// A Trial is what a trajectory's extra.ablate says of it.
type Trial struct {
	Task     string              `json:"task"`
	Arm      string              `json:"arm"`
	Repeat   int                 `json:"repeat"`
	From     string              `json:"from_task,omitempty"`
	Baseline string              `json:"baseline_arm,omitempty"`
	Status   evidence.Status     `json:"status"`
	Reason   string              `json:"reason,omitempty"`
	Detail   string              `json:"detail,omitempty"`
	Score    *float64            `json:"score,omitempty"`
	Outcomes map[string]*float64 `json:"outcomes,omitempty"`
	Metrics  map[string]float64  `json:"metrics,omitempty" doc:"Only those that are known."`
	Cut      bool                `json:"cut,omitempty" doc:"Part of the conversation was not kept."`

	Origin  evidence.Origin `json:"run_origin"`
	State   evidence.State  `json:"run_state"`
	Anytime bool            `json:"run_extended,omitempty"`
	Goal    experiment.Goal `json:"goal,omitzero"`
}

type agent struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	Model   string `json:"model_name,omitempty"`
}

type step struct {
	ID          int          `json:"step_id"`
	Time        string       `json:"timestamp,omitempty"`
	Source      string       `json:"source"`
	Model       string       `json:"model_name,omitempty"`
	Message     string       `json:"message"`
	Reasoning   string       `json:"reasoning_content,omitempty"`
	Calls       []call       `json:"tool_calls,omitempty"`
	Observation *observation `json:"observation,omitempty"`
	Metrics     *metrics     `json:"metrics,omitempty"`
	Requests    *int         `json:"llm_call_count,omitempty"`
	Extra       flags        `json:"extra,omitempty"`
}

type flags map[string]bool

type call struct {
	ID        string `json:"tool_call_id"`
	Name      string `json:"function_name"`
	Arguments any    `json:"arguments"`
	Extra     flags  `json:"extra,omitempty"`
}

type observation struct {
	Results []result `json:"results"`
}

type result struct {
	Call      string      `json:"source_call_id"`
	Content   *string     `json:"content,omitempty"`
	Subagents []reference `json:"subagent_trajectory_ref,omitempty"`
	Extra     flags       `json:"extra,omitempty"`
}

type reference struct {
	ID string `json:"trajectory_id"`
}

// In metrics and totals the prompt is the whole input, with what was read from the cache and written to it.
type metrics struct {
	Prompt     int64            `json:"prompt_tokens"`
	Completion int64            `json:"completion_tokens"`
	Cached     int64            `json:"cached_tokens"`
	Cost       *float64         `json:"cost_usd,omitempty"`
	Extra      map[string]int64 `json:"extra"`
}

type totals struct {
	Prompt     *int64           `json:"total_prompt_tokens,omitempty"`
	Completion *int64           `json:"total_completion_tokens,omitempty"`
	Cached     *int64           `json:"total_cached_tokens,omitempty"`
	Cost       *float64         `json:"total_cost_usd,omitempty"`
	Steps      int              `json:"total_steps"`
	Extra      map[string]int64 `json:"extra,omitempty"`
}
