package audit

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ablate/ablate/internal/audit/corpus"
	"github.com/ablate/ablate/internal/audit/draft"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/runner"
)

// A Curation says which traces become drafts, and where.
type Curation struct {
	Tasks        []string // patterns; by default all
	Out          string
	ConsentUntil string
	Now          time.Time
}

// Curate writes a draft task for each chosen trial of an imported run.
func Curate(dir string, c Curation) (*Report, error) {
	run, err := evidence.Open(dir)
	if err != nil {
		return nil, hint.With(err, "`ablate import TRACE --out RUN` makes one of a trace; a draft is named by its own folder")
	}
	if run.Import == nil {
		return nil, hint.With(fmt.Errorf("%s was not imported, so its tasks exist already", dir), "name a run that `ablate import` made")
	}
	if _, err := time.Parse(time.DateOnly, c.ConsentUntil); c.ConsentUntil != "" && (err != nil || expired(c.ConsentUntil, c.Now)) {
		return nil, hint.With(fmt.Errorf("%q is not today or a later day", c.ConsentUntil), "give --consent-until as in %s; data whose consent has ended cannot be curated", c.Now.AddDate(0, 6, 0).Format(time.DateOnly))
	}
	var drafts []draft.Draft
	var rows [][]string
	for _, p := range run.Plan.Schedule() {
		if c.Tasks != nil && !experiment.MatchesTask(p.Task.ID, c.Tasks...) {
			continue
		}
		trial, err := run.Trial(p)
		if err == nil && trial != nil {
			err = trial.Verify()
		}
		if err != nil {
			return nil, err
		}
		if trial == nil || trial.Files[evidence.EventsFile]+trial.Files[evidence.ConversationFile] == "" {
			continue
		}
		d, err := draft.Of(trial, c.ConsentUntil)
		if err != nil {
			return nil, err
		}
		drafts, rows = append(drafts, d), append(rows, []string{p.Slot.String(), filepath.Join(c.Out, d.ID)})
	}
	if drafts == nil {
		return nil, hint.With(fmt.Errorf("%s has no such trace", dir), "it takes a transcript or OTLP, and the run's tasks are %s", hint.Some(names(run.Plan.Tasks, func(t evidence.Task) string { return t.ID }), 5))
	}
	if err := draft.Write(c.Out, drafts); err != nil {
		return nil, err
	}
	r := newReport("curate", hint.Plural(len(drafts), "trace")+" of "+dir, nil)
	for _, d := range drafts {
		task, err := experiment.LoadTask(filepath.Join(c.Out, d.ID))
		if err == nil {
			err = r.tellDraft(task, c.Now)
		}
		if err != nil {
			return nil, err
		}
	}
	// New drafts all need the same.
	seen := map[string]bool{}
	r.Checks = slices.DeleteFunc(r.Checks, func(c Check) (again bool) { again, seen[c.Detail] = seen[c.Detail], true; return again })
	r.Reasons = names(slices.DeleteFunc(slices.Clone(r.Checks), func(c Check) bool { return c.Result == Held }), func(c Check) string { return c.Detail })
	r.add("reference", Open, "Add a reference solution, and give this command the draft's folder, which tries it")
	r.Figures = append(r.Figures, number("drafts", len(drafts)))
	r.table("Drafts", "Trace|Folder", rows)
	return r.settled(Draft, Draft, Fail), nil
}

// Recheck says what a draft still needs. Once it has its checks and a reference solution, it tries them.
func Recheck(ctx context.Context, dir string, now time.Time, o runner.Options) (*Report, error) {
	e, err := experiment.OfTask(dir)
	if err != nil {
		return nil, err
	}
	defer e.Close()
	r := newReport("curate", "the draft "+dir, nil)
	if err := r.tellDraft(e.Tasks[0], now); err != nil {
		return nil, err
	}
	if r.lacks("checks") {
		r.add("reference", Open, "A reference solution can be tried once the checks are written")
		return r.settled(Draft, Draft, Fail), nil
	}
	all, err := runner.Verify(ctx, e, o)
	if err != nil {
		return nil, err
	}
	switch v := all[0]; {
	case !v.Holds:
		r.add("reference", Open, "The task does not hold (%s): %s", v.Reason, v.Detail)
	case len(v.Reference) == 0:
		r.add("reference", Open, "No reference solution shows that the task can be passed: add solution/, or solution in %s", experiment.TaskFileName)
	default:
		r.add("reference", Held, "The reference solution passes, and doing nothing fails")
	}
	if !r.lacks() {
		r.note("It needs nothing more, and can be moved among an experiment's tasks.")
	}
	return r.settled(Draft, Draft, Fail), nil
}

func expired(lastDay string, now time.Time) bool { return lastDay < now.Format(time.DateOnly) }

// tellDraft adds all that can be read from a draft's files.
func (r *Report) tellDraft(task experiment.Task, now time.Time) error {
	lineage, err := draft.Read(task.Dir)
	if err != nil {
		return err
	}
	private, err := draft.Private(task.Dir)
	r.none("redacted", private, Failed, "No credential, e-mail address or home folder was found. Names and other personal data are for a person to find", "Private values are left in "+task.ID)
	switch until := lineage.ConsentUntil; {
	case until == "":
		r.add("consent", Open, "Write consent_until in %s", draft.LineageFile)
	case expired(until, now):
		r.add("consent", Failed, "The consent ended on %s: delete the task, or have it renewed", until)
	default:
		r.add("consent", Held, "The data may be used until %s", until)
	}
	var lacking []string
	for _, review := range [][2]string{{"redaction", lineage.Reviews.Redaction}, {"owner", lineage.Reviews.Owner}, {"security", lineage.Reviews.Security}} {
		if strings.TrimSpace(review[1]) == "" {
			lacking = append(lacking, review[0])
		}
	}
	r.none("reviews", lacking, Open, "Each review has its reviewer", "These reviews name nobody in "+draft.LineageFile)
	if task.Todo() != nil {
		r.add("checks", Open, "Replace each todo in %s by a check. Until then no run takes the task", experiment.TaskFileName)
	} else {
		r.add("checks", Held, "Its checks are written")
	}
	unseen := slices.DeleteFunc(splitsOf(task.Tags), func(split string) bool { return split != corpus.Holdout && split != privateChallenge })
	r.none("holdout_isolation", unseen, Failed, "It is in no split that must stay unseen", "What was seen in production cannot have the tag")
	return err
}
