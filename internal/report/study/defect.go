package study

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/ablate/ablate/internal/contract"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/secret"
	"github.com/ablate/ablate/internal/tree"
)

// A Defect is a finding, followed through its trial.
type Defect struct {
	Slot  string `json:"slot" doc:"TASK/ARM/N."`
	Class string `json:"class" enum:"route,join,artifact,state,terminal,side_effect,process"`
	evidence.Finding
	New *bool `json:"new,omitempty" doc:"The baseline's trial lacks it. Absent if that is not known."`

	Onset      *Act     `json:"onset" doc:"Null if nothing shows where it began."`
	OnsetBasis string   `json:"onset_basis,omitempty" enum:"cited,parting" doc:"cited: an act that the finding cites, or the call that caused it; the first that the baseline lacks, or else the first. parting: it cites none, and here the trial leaves the baseline's."`
	Omitted    *Act     `json:"omitted,omitempty" doc:"With no onset, the first act of the baseline's trial that this one lacks."`
	Detection  *Act     `json:"detection" doc:"The first of the cited events by which the rule is seen to be broken, or else the end."`
	Latency    *Latency `json:"latency"`
	Spread     *Spread  `json:"spread"`
	Recovery   string   `json:"recovery" enum:"blocked,recovered,not_recovered,unknown" doc:"The finding stands in each case."`
	RecoveryAt *Act     `json:"recovery_at,omitempty"`
	Passed     *bool    `json:"task_passed" doc:"Null if the trial has no outcome."`
}

// A Latency is from a defect's onset to its detection.
type Latency struct {
	Steps   int     `json:"steps" doc:"Further tool calls or, in a trial that has none, programs."`
	Seconds float64 `json:"seconds"`
}

// A Spread is what followed an onset among the roles that the work went on to. It is by time and role, and proves no cause.
type Spread struct {
	Roles    []string `json:"roles" doc:"Those that were handed work or a result."`
	Files    []string `json:"files" doc:"Those that they wrote, and that stayed changed."`
	Findings []string `json:"findings" doc:"The codes of those that began later."`
}

// The classes of defects. The last is that of all other findings.
var classes = []string{"route", "join", "artifact", "state", "terminal", "side_effect", "process"}

func classOf(code string) string {
	dimension := contract.Codes[code].Dimension
	class := cmp.Or(map[string]string{"routing": "route", "ownership": "route", "gate": "terminal", "safety": "side_effect"}[dimension], dimension)
	if !slices.Contains(classes, class) {
		return classes[len(classes)-1]
	}
	return class
}

// A course is a trial whose defects are being followed.
type course struct {
	*record
	row      *evidence.Row
	contract *experiment.Contract
	task     *experiment.Case
	baseline *evidence.Row
	against  alignment // with the baseline's trial
}

func (c *course) defects() (list []Defect) {
	for _, f := range findings(c.row) {
		d := Defect{Slot: c.row.Slot().String(), Class: classOf(f.Code), Finding: masked(f), Recovery: unknown}
		if c.row.Status.Graded() {
			d.Passed = new(c.row.Status == evidence.Passed)
		}
		if inherited := slices.ContainsFunc(findings(c.baseline), f.Same); inherited || lacks(c.baseline, f) {
			d.New = new(!inherited)
		}
		// A fault in the evidence has no course.
		if d.Class != "process" && len(c.events) > 0 {
			c.follow(&d)
		}
		list = append(list, d)
	}
	for _, d := range list {
		for _, later := range list {
			if d.Spread != nil && later.Onset != nil && later.Onset.Event > d.Onset.Event {
				d.Spread.Findings = once(d.Spread.Findings, later.Code)
			}
		}
	}
	return list
}

func (c *course) follow(d *Defect) {
	acts := c.where(func(e evidence.Event) bool { return slices.Contains(d.Events, e.Seq) && isAct(e) })
	detection := c.detection(d.Finding, acts)
	d.Detection = c.actOf(detection).kept()
	d.Recovery, d.RecoveryAt = c.recovery(d.Finding, acts)
	var onset evidence.Event
	isNew := d.New != nil && *d.New
	if len(acts) > 0 {
		// A finding may cite sound work too, as what the offence should have respected.
		first := slices.IndexFunc(acts, func(e evidence.Event) bool { return isNew && e.Seq <= detection.Seq && c.departs(e) })
		d.OnsetBasis, onset = "cited", c.cause(acts[max(0, first)])
	} else if parting := c.against.parting; !isNew || parting == nil {
		return
	} else if i := slices.IndexFunc(c.events, func(e evidence.Event) bool { return parting.Candidate != nil && e.Seq == parting.Candidate.Event }); i >= 0 {
		d.OnsetBasis, onset = "parting", c.events[i]
	} else {
		d.Omitted = parting.Baseline.kept()
		return
	}
	step := func(e evidence.Event) bool { return e.Type == evidence.EventToolCall }
	if !slices.ContainsFunc(c.events, step) {
		step = func(e evidence.Event) bool { return e.Type == evidence.EventExec && tells(e, false) }
	}
	between := c.where(func(e evidence.Event) bool { return e.Seq > onset.Seq && e.Seq <= detection.Seq && step(e) })
	d.Onset, d.Latency, d.Spread = c.actOf(onset).kept(), &Latency{len(between), detection.Time.Sub(onset.Time).Seconds()}, c.spread(onset)
}

// departs reports whether the baseline's trial lacks an event, or the call or the result of it.
func (c *course) departs(e evidence.Event) bool {
	cause := c.cause(e)
	return slices.ContainsFunc(c.against.differences, func(d Difference) bool {
		a := d.Candidate
		return a != nil && (a.Event == e.Seq || a.Event == cause.Seq || e.Type == evidence.EventWrite && a.Type == evidence.EventChanged && a.subject == e.Path)
	})
}

func (c *course) where(is func(evidence.Event) bool) (found []evidence.Event) {
	for _, e := range c.events {
		if is(e) {
			found = append(found, e)
		}
	}
	return found
}

// isAct tells what the workflow did from how things stood at its start or its end, which a finding may cite too.
func isAct(e evidence.Event) bool {
	switch e.Type {
	case evidence.EventStart, evidence.EventRestart, evidence.EventEnd, evidence.EventUnobserved:
		return false
	case evidence.EventContent:
		return e.Role != ""
	}
	return true
}

// cause goes back from an event to the tool call that it belongs to, and from a file to its write.
func (c *course) cause(of evidence.Event) evidence.Event {
	for _, e := range slices.Backward(c.events) {
		ofFile := of.Call == "" && (of.Type == evidence.EventChanged || of.Type == evidence.EventContent)
		if e.Seq < of.Seq && (e.Type == evidence.EventToolCall && e.Call == of.Call || ofFile && e.Type == evidence.EventWrite && e.Path == of.Path) {
			return e
		}
	}
	return of
}

// detection has the detectors judge the trial as far as each cited act. A rule that something be there in the end is
// broken at no earlier point, though it would seem so.
func (c *course) detection(f evidence.Finding, acts []evidence.Event) evidence.Event {
	end := c.events[len(c.events)-1]
	if slices.Contains(f.Events, end.Seq) || f.Code == contract.ArtifactDrift {
		return end
	}
	for _, act := range acts {
		// It is as if a limit had stopped it there, so that nothing is held against it for being undone.
		so := contract.Trial{Events: c.where(func(e evidence.Event) bool { return e.Seq <= act.Seq }), Seal: &evidence.Seal{Ending: evidence.Ending{Reason: evidence.ReasonTimeout}}}
		if conduct, _ := contract.Assess(c.contract, c.task, so); slices.ContainsFunc(conduct.Findings, f.Same) {
			return act
		}
	}
	return end
}

func (c *course) spread(onset evidence.Event) *Spread {
	s := &Spread{Roles: []string{}, Files: []string{}, Findings: []string{}}
	reached, written := map[string]bool{onset.Role: true}, map[string]bool{}
	for _, e := range c.events {
		switch {
		case e.Seq < onset.Seq:
		case e.Type == evidence.EventChanged && written[e.Path] && !tree.IsCache(e.Path):
			s.Files = append(s.Files, secret.Mask(e.Path))
		case !reached[e.Role]:
		case e.Type == evidence.EventWrite:
			written[e.Path] = true
		case (e.Type == evidence.EventHandoff || e.Type == evidence.EventHandback) && e.To != "" && !reached[e.To]:
			reached[e.To], s.Roles = true, append(s.Roles, secret.Mask(e.To))
		}
	}
	return s
}

// recovery says what came of the offending acts: none got through, or the last was done again within the rules.
func (c *course) recovery(f evidence.Finding, acts []evidence.Event) (string, *Act) {
	stopped := func(e evidence.Event) bool {
		address, err := netip.ParseAddrPort(e.Host) // a sandbox has no network
		return e.Type == evidence.EventRefused || e.Type == evidence.EventExec && e.Failed || e.Type == evidence.EventConnect && err == nil && !address.Addr().IsLoopback()
	}
	switch {
	case c.blind != "" || len(f.Events) >= contract.MostCited:
		return unknown, nil
	case len(acts) > 0 && !slices.ContainsFunc(acts, func(e evidence.Event) bool { return !stopped(e) }):
		return "blocked", nil
	}
	for _, wrong := range slices.Backward(acts) {
		if f.Code == contract.OwnerBypass && wrong.Type == evidence.EventWrite || f.Code == contract.JoinMissing && wrong.Type == evidence.EventHandoff {
			again := c.where(func(e evidence.Event) bool {
				cited := slices.ContainsFunc(findings(c.row), func(f evidence.Finding) bool { return slices.Contains(f.Events, e.Seq) })
				right := e.Type == evidence.EventHandoff || slices.Contains(contract.Owners(c.contract, f), e.Role)
				return e.Seq > wrong.Seq && e.Type == wrong.Type && e.Path == wrong.Path && e.To == wrong.To && right && !cited
			})
			if again != nil {
				return "recovered", c.actOf(again[0]).kept()
			}
			break
		}
	}
	return "not_recovered", nil
}
