package audit

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ablate/ablate/internal/attest"
	"github.com/ablate/ablate/internal/audit/corpus"
	"github.com/ablate/ablate/internal/audit/draft"
	"github.com/ablate/ablate/internal/audit/leak"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/runner/plan"
)

// The tags that governance reads.
const (
	privateChallenge = "private_challenge"
	domainTag        = "domain:"
	lookupTag        = "lookup"
)

var taskSplits = append(slices.Clone(corpus.Splits), privateChallenge)

// A Charter is what governance examines.
type Charter struct {
	Experiment *experiment.Experiment
	Runs       []string
	Domains    []string // besides those that the tasks' tags name
	Getenv     func(string) string
	Now        time.Time
}

// Arms returns an experiment's, or for one that has none an arm of its agent and model.
func Arms(e *experiment.Experiment) []experiment.Arm {
	if e.Arms != nil {
		return e.Arms
	}
	arm := experiment.Arm{ArmFile: experiment.ArmFile{Subject: e.Subject}}
	arm.Agent.Name = cmp.Or(arm.Agent.Name, map[bool]string{true: experiment.CommandAgent}[arm.Agent.Command != ""], experiment.DefaultAgent)
	return []experiment.Arm{arm}
}

// tests reports whether an arm of a run has the agent and the model of one of the experiment's. One that names no
// model leaves that to a flag.
func (c Charter) tests(then *evidence.Arm) bool {
	return slices.ContainsFunc(Arms(c.Experiment), func(now experiment.Arm) bool {
		return now.Agent == then.Agent && (now.Model.Name == "" || now.Model.Name == then.Model)
	})
}

// plan stores the tasks, and the arms if there are any.
func (c Charter) plan(ctx context.Context) (*plan.Draft, error) {
	if c.Experiment.Arms == nil {
		return plan.BuildTasks(ctx, c.Experiment, c.Getenv)
	}
	return plan.Build(ctx, c.Experiment, "", c.Getenv)
}

// Governance examines an experiment's tasks and some runs of them. It runs nothing.
func Governance(ctx context.Context, c Charter) (*Report, error) {
	d, err := c.plan(ctx)
	if err != nil {
		return nil, err
	}
	defer d.Close()
	var tables []*evidence.Table
	for _, dir := range expand(c.Runs) {
		run, err := evidence.Open(dir)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(tables, func(t *evidence.Table) bool { return t.Folder.ID == run.ID }) {
			return nil, hint.With(fmt.Errorf("the run %s is named twice", dir), "leave out its copy")
		}
		table, _, err := attest.Verify(run, attest.Trust{}, nil, c.Now)
		if err != nil {
			return nil, err
		}
		tables = append(tables, table)
	}
	r := newReport("governance", fmt.Sprintf("%s of %s, and %s", hint.Plural(len(d.Tasks), "task"), d.Name, hint.Plural(len(tables), "run")), nil)
	if len(d.Arms) == 0 {
		r.note("The experiment has no arms, so only the workspaces are searched. --against REF adds the agent files.")
	}
	r.tellSplits(d.Tasks)
	if err := r.tellLeaks(d); err != nil {
		return nil, err
	}
	r.tellCurated(c.Experiment.Tasks, c.Now)
	r.tellPins(c.Experiment)
	r.tellRuns(c, &d.Plan, tables)
	return r.settled(PolicyComplete, InsufficientEvidence, Blocked), nil
}

func splitsOf(tags []string) []string {
	return slices.DeleteFunc(slices.Clone(taskSplits), func(split string) bool { return !slices.Contains(tags, split) })
}

func (r *Report) tellSplits(tasks []evidence.Task) {
	var faults, overlaps []string
	sizes, splits, first := tally{}, map[string]string{}, map[[2]string]string{}
	for _, task := range tasks {
		switch own := splitsOf(task.Tags); len(own) {
		case 0:
			faults = append(faults, task.ID)
		case 1:
			splits[task.ID] = own[0]
			sizes[own[0]]++
		default:
			overlaps = append(overlaps, fmt.Sprintf("%s (tagged %s)", task.ID, strings.Join(own, " and ")))
		}
	}
	if faults != nil {
		faults = []string{"these are in none (" + hint.Some(faults, 5) + ")"}
	}
	if empty := slices.DeleteFunc(slices.Clone(corpus.Splits), func(split string) bool { return sizes[split] > 0 }); len(empty) > 0 {
		faults = append(faults, "no task has "+strings.Join(empty, " or "))
	}
	for _, task := range tasks {
		apart := func(other, why string) {
			if ours, theirs := splits[task.ID], splits[other]; ours != theirs && ours != "" && theirs != "" {
				overlaps = append(overlaps, fmt.Sprintf("%s and %s (%s)", other, task.ID, why))
			}
		}
		if task.From != nil {
			apart(task.From.Task, "one starts from the other")
		}
		question := evidence.Hash(strings.Fields(strings.ToLower(task.Prompt)), task.Workspace, task.Image)
		for _, mark := range [][2]string{{"the same prompt and workspace", question}, {"the same solution", string(task.SolutionFiles)}} {
			if other, seen := first[mark]; seen {
				apart(other, mark[0])
			} else if mark[1] != "" {
				first[mark] = task.ID
			}
		}
	}
	r.none("splits", faults, Failed, "Each task is in a split", "Tag each task with one of "+strings.Join(taskSplits, ", "))
	r.none("split_overlap", overlaps, Failed, "No task is in two splits, by any name", "These are in two splits")
	for _, split := range taskSplits {
		r.Figures = append(r.Figures, number(split+"_tasks", sizes[split]))
	}
}

func (r *Report) tellLeaks(d *plan.Draft) error {
	leaks, unsought, err := leak.Find(&d.Plan, d.Store)
	var tainted []string
	var rows [][]string
	for _, l := range leaks {
		result := "contaminated"
		switch {
		case l.Sought:
			result = "meant, by its answer_file"
		case slices.Contains(d.Task(l.Task).Tags, lookupTag):
			result = "meant, by its tag"
		default:
			tainted = append(tainted, l.Task)
		}
		rows = append(rows, []string{l.Task, l.What, l.Where, result})
	}
	tainted = slices.Compact(tainted)
	if sought := len(d.Tasks) - len(unsought); sought == 0 {
		r.add("contamination", Open, "No task has an answer, a solution or a hidden file to search for")
	} else {
		r.none("contamination", tainted, Failed, fmt.Sprintf("The answers of %d of the %d tasks were searched for, and none is where it is not meant to be", sought, len(d.Tasks)),
			"Take the answer out of the agent's sight, or tag the task "+lookupTag+" if it is meant to be found there")
	}
	r.Figures = append(r.Figures, share("contaminated_tasks", len(tainted), len(d.Tasks)-len(unsought)))
	r.table("Answers in sight", "Task|What|Where|Result", rows)
	if unsought != nil {
		r.note("These have no answer, solution or hidden file that is long enough to search for: %s.", hint.Some(unsought, 5))
	}
	return err
}

// tellCurated sees that what came from production has been cleared for use.
func (r *Report) tellCurated(tasks []experiment.Task, now time.Time) {
	var faults []string
	curated := false
	for _, task := range tasks {
		if !draft.Is(task.Dir) {
			continue
		}
		needs := newReport("curate", "", nil)
		if err := needs.tellDraft(task, now); err != nil {
			faults = append(faults, err.Error())
		} else if needs.lacks() {
			faults = append(faults, task.ID)
		}
		curated = true
	}
	if curated {
		r.none("curated", faults, Failed, "Each task from production is cleared", "`ablate audit curate` says what these drafts still need")
	}
}

// tellPins finds what may be different the next time that the same files are run.
func (r *Report) tellPins(e *experiment.Experiment) {
	loose := map[string]bool{}
	ref := func(whose string, s experiment.Source) {
		if s.Git != "" && (len(s.Ref) < 7 || strings.Trim(s.Ref, "0123456789abcdef") != "") {
			loose["the git ref of "+whose] = true
		}
	}
	image := func(whose, name string) {
		if name != "" && !strings.Contains(name, "sha256:") {
			loose["the image of "+whose] = true
		}
	}
	image("the experiment", e.Sandbox.Image)
	for _, task := range e.Tasks {
		if ref("the task "+task.ID, task.Workspace.Source); task.Image != nil {
			image("the task "+task.ID, task.Image.Name)
		}
	}
	for _, arm := range e.Arms {
		if e.Against == "" { // whose arms are meant to follow a branch
			ref("the arm "+arm.Name, arm.Context)
		}
	}
	r.none("pinned", slices.Sorted(maps.Keys(loose)), Failed, "Each repository is named by a commit, and each image by a digest", "Name a commit or a digest for")
	if len(e.Sandbox.Mounts)+len(e.Sandbox.Allow) > 0 {
		r.note("What the agent reads through sandbox.mounts and sandbox.allow is neither stored nor searched.")
	}
}
