package importer

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/formats/atif"
	"github.com/ablate/ablate/internal/hint"
)

// ownExport returns what a trajectory that ablate exported says of its trial, or nil.
func ownExport(in *input, doc gjson.Result) (own *atif.Trial, err error) {
	text := doc.Get("extra.ablate").Raw
	if text == "" {
		return nil, nil
	}
	statuses := []evidence.Status{evidence.Passed, evidence.Failed, evidence.Error, evidence.Invalid, evidence.NotRun, evidence.NoOutcome}
	share := func(v *float64) bool { return v == nil || *v >= 0 && *v <= 1 }
	ok := json.Unmarshal([]byte(text), &own) == nil && own != nil && slices.Contains(statuses, own.Status) && own.Repeat > 0 && share(own.Score) &&
		slices.Contains([]evidence.State{evidence.Finished, evidence.BudgetCut, evidence.Unfinished}, own.State)
	if ok {
		for _, v := range own.Outcomes {
			ok = ok && share(v)
		}
	}
	if !ok {
		return nil, hint.With(fmt.Errorf("%s has an extra.ablate that is not as ablate writes it", in.path), "export the run again, or remove that key")
	}
	return own, nil
}

// restore gives a trial its place and its outcome back.
func (r *atifReading) restore(in *input, own *atif.Trial) {
	r.Task, r.Arm, r.Repeat, r.From = own.Task, own.Arm, own.Repeat, own.From
	if _, timed := own.Metrics[experiment.MetricWallSeconds]; !timed {
		r.Unknown = append(r.Unknown, experiment.MetricWallSeconds)
	}
	r.takeOutcome(evidence.Row{Status: own.Status, Reason: own.Reason, Detail: own.Detail, Score: own.Score, Outcomes: own.Outcomes, Metrics: own.Metrics})
	if own.State == evidence.BudgetCut { // the order that says what counts is lost
		own.State = evidence.Unfinished
	}
	in.adopt(&evidence.Table{Origin: own.Origin, State: own.State, Extended: own.Anytime, Goal: own.Goal})
	if in.source.arm == "" && in.source.dir {
		in.layouts[own.Arm] = evidence.TableArm{Name: own.Arm, Baseline: own.Baseline}
	}
}
