package evidence

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/secret"
)

// A survey gathers what the trials say of the run as a whole.
type survey struct {
	sandbox    string
	conditions map[string]map[string][]string // by arm and then by condition, the values that it had
	tasks      map[string]*taskSurvey
	exposures  map[string]*Exposure // by arm
	trials     map[Slot]*Exposure   // of each trial; those that are alike share one
	shared     map[string]*Exposure
	origins    map[string][]time.Time // when each trial started, by the run that made it
	noted      []noted
	upstreams  []string
	imported   bool // some trial is
	cutAnswers int
	regraded   int // trials whose score has changed with another grading
	wavering   int // trials whose grades under the same checks disagree
}

// noted counts the trials of an arm that have a warning.
type noted struct {
	arm, text string
	trials    int
}

func newSurvey(plan *Plan) *survey {
	s := &survey{
		conditions: map[string]map[string][]string{}, tasks: map[string]*taskSurvey{},
		exposures: map[string]*Exposure{}, trials: map[Slot]*Exposure{}, shared: map[string]*Exposure{}, origins: map[string][]time.Time{},
	}
	for _, arm := range plan.Arms {
		s.exposures[arm.ID] = &Exposure{}
	}
	return s
}

// The conditions, as warnings name them.
const (
	agentVersion = "agent version"
	upstream     = "upstream"
	wayOfPaying  = "way of paying"
	sandbox      = "sandbox"
)

var conditionNames = []string{agentVersion, upstream, wayOfPaying, sandbox}

func (s *survey) add(p Planned, t *Trial) {
	if s.imported = s.imported || t != nil && t.Imported != nil; t == nil || !t.Gradable() && t.Imported == nil {
		return
	}
	s.exposures[t.Arm].Add(&t.Seal)
	s.origins[t.Run] = append(s.origins[t.Run], t.Started)
	key := fmt.Sprintf("%q", [][]string{t.Models, t.Offered})
	if s.shared[key] == nil {
		s.shared[key] = &Exposure{}
		s.shared[key].Add(&t.Seal)
	}
	s.trials[t.Slot] = s.shared[key]
	for _, text := range slices.Concat(t.Warnings, t.Search(p.Arm.RivalsHash).warnings()) {
		// What follows in brackets may differ from trial to trial, and the first stands for all.
		gist, _, _ := strings.Cut(text, " (")
		i := slices.IndexFunc(s.noted, func(n noted) bool { return n.arm == t.Arm && strings.HasPrefix(n.text, gist) })
		if i < 0 {
			i, s.noted = len(s.noted), append(s.noted, noted{arm: t.Arm, text: text})
		}
		s.noted[i].trials++
	}
	c := t.Conditions
	if s.sandbox == "" || !c.Sandbox.Isolated {
		s.sandbox = c.Sandbox.Backend
	}
	for _, origin := range c.Upstreams {
		if t.Files[ExchangesFile] != "" && !slices.Contains(s.upstreams, origin) {
			s.upstreams = append(s.upstreams, origin)
		}
	}
	var statuses []Status
	var scores []float64
	for _, g := range t.Grades {
		if g.Score != nil && g.notFound() == "" {
			scores = append(scores, *g.Score)
		}
		if g.Sandbox.Backend != "" && !g.Sandbox.Isolated {
			s.sandbox = g.Sandbox.Backend
		}
		if g.ChecksHash == p.Task.ChecksHash && g.Status.Graded() && g.notFound() == "" {
			statuses = append(statuses, g.Status)
		}
	}
	if g := t.Grade(p.Task.ChecksHash); g != nil {
		s.addGrade(p.Task.ID, g)
	}
	if len(slices.Compact(statuses)) > 1 {
		s.wavering++
	}
	if len(slices.Compact(scores)) > 1 {
		s.regraded++
	}
	if slices.Contains(t.Cut, AnswerFile) {
		s.cutAnswers++
	}
	values := map[string]string{agentVersion: c.AgentVersion, sandbox: c.Sandbox.Backend}
	if t.Metrics[experiment.MetricTurns] > 0 { // otherwise neither made any difference
		values[upstream], values[wayOfPaying] = strings.Join(c.Upstreams, " "), c.Auth
	}
	if s.conditions[t.Arm] == nil {
		s.conditions[t.Arm] = map[string][]string{}
	}
	for name, value := range values {
		if t.Imported != nil && value == "" {
			continue
		}
		if had := s.conditions[t.Arm]; !slices.Contains(had[name], value) {
			had[name] = append(had[name], value)
		}
	}
}

// A taskSurvey holds what all the grades of a task agree on.
type taskSurvey struct {
	trials   int
	notFound string // the program that every one of them lacked
	failure  string // the words with which a command failed in every one
}

func (g *Grade) notFound() string {
	for _, c := range g.Checks {
		if c.NotFound != "" && c.Outcome == "" {
			return c.NotFound
		}
	}
	return ""
}

func (s *survey) addGrade(task string, g *Grade) {
	now := taskSurvey{notFound: g.notFound()}
	for _, c := range g.Checks {
		if c.Output != "" && c.Outcome == "" && c.Passed != nil && !*c.Passed {
			now.failure = cmp.Or(now.failure, c.Detail)
		}
	}
	if s.tasks[task] == nil {
		s.tasks[task] = &now
	}
	all := s.tasks[task]
	if all.trials++; all.notFound != now.notFound {
		all.notFound = ""
	}
	if all.failure != now.failure {
		all.failure = ""
	}
}

// overruler returns a function that marks those of an arm's graded rows that the run as a whole shows to be no result.
func (s *survey) overruler(arm, baseline *Arm) func(*Row) {
	if baseline == nil || s.imported { // which declares nothing, so any difference may be the question
		return func(row *Row) { s.overrule(row, "") }
	}
	ours, theirs := s.exposures[arm.ID], s.exposures[baseline.ID]
	// A baseline serves other candidates too, so what is odd about its trials is laid to all of this arm's.
	all, some := "", beyond(arm, baseline, ours, theirs)
	if name := s.undeclared(arm, baseline); name != "" {
		all = fmt.Sprintf("it ran with another %s than %s did; run both afresh, with another --out", name, baseline.ID)
	} else if some == "" {
		all = beyond(baseline, arm, theirs, ours)
	}
	return func(row *Row) {
		if own := s.trials[Slot{row.Task, row.Arm, row.Repeat}]; all == "" && some != "" && own != nil {
			s.overrule(row, beyond(arm, baseline, own, theirs))
		} else {
			s.overrule(row, all)
		}
	}
}

func (s *survey) overrule(row *Row, undeclared string) {
	switch task := s.tasks[row.Task]; {
	case !row.Status.Graded():
		return
	case undeclared != "":
		row.Status, row.Reason, row.Detail = Invalid, ReasonConditions, undeclared
	case task != nil && task.notFound != "":
		row.Status, row.Reason = Error, ReasonCheck
		row.Detail = fmt.Sprintf("a check needs the program %s, which no trial had; install it, and grade again with ablate score", task.notFound)
	default:
		return
	}
	row.Score = nil
	if row.Status == Error { // its findings may rest on the broken check
		row.Conduct, row.Findings = nil, nil
	}
	for name := range row.Outcomes {
		row.Outcomes[name] = nil
	}
}

// undeclared names a condition that a candidate never shared with its baseline, although the plan has them alike.
// It comes of running one arm again at a later time, and its effect could not be told from the change's.
func (s *survey) undeclared(arm, baseline *Arm) string {
	sameAgent := arm.Agent.Name == baseline.Agent.Name
	sameRoute := sameAgent && Hash(arm.Provider, arm.Auth, arm.Model, arm.Script == nil) == Hash(baseline.Provider, baseline.Auth, baseline.Model, baseline.Script == nil)
	alike := map[string]bool{agentVersion: sameAgent, upstream: sameRoute, wayOfPaying: sameRoute, sandbox: true}
	for _, name := range conditionNames {
		ours, theirs := s.conditions[arm.ID][name], s.conditions[baseline.ID][name]
		if alike[name] && len(ours) > 0 && len(theirs) > 0 && !slices.ContainsFunc(ours, func(v string) bool { return slices.Contains(theirs, v) }) {
			return name
		}
	}
	return ""
}

// rerun lists the ways in which results were replaced or dropped by choice.
func (r *Run) rerun(s *survey) (ways []string) {
	for _, a := range r.Amendments {
		ways = append(ways, a.SetAside...)
	}
	if s.regraded > 0 {
		ways = append(ways, fmt.Sprintf("grading again changed the result of %d of the trials", s.regraded))
	}
	return slices.Compact(slices.Sorted(slices.Values(ways)))
}

func (r *Run) warnings(s *survey) []string {
	var warnings, chosen []string
	warn := func(format string, args ...any) { warnings = append(warnings, fmt.Sprintf(format, args...)) }
	for _, task := range r.Plan.Tasks {
		for _, text := range r.Warnings[task.ID] {
			if !slices.Contains(warnings, text) {
				warnings = append(warnings, text)
			}
		}
	}
	warnings = slices.Concat(r.Warnings[""], warnings)
	// A broken check makes the arms tie, which speaks for no worse.
	var dead []string
	for _, task := range r.Plan.Tasks {
		if all := s.tasks[task.ID]; all != nil && all.trials >= 4 && all.failure != "" && all.notFound == "" {
			dead = append(dead, task.ID)
		}
	}
	if len(dead) > 0 {
		warn("Every trial failed with the same words in %d of the tasks, so see that their checks can pass. In %s: %s.",
			len(dead), dead[0], secret.Mask(s.tasks[dead[0]].failure))
	}
	for _, arm := range r.Plan.Arms {
		for _, name := range conditionNames {
			if len(s.conditions[arm.ID][name]) > 1 {
				warn("The trials of %s did not all run with the same %s.", arm.ID, name)
			}
		}
		ours := s.exposures[arm.ID].served()
		if len(ours) > 1 {
			warn("The model changed in the trials of %s: %s.", arm.ID, strings.Join(ours, ", "))
		} else if asked, served := s.exposures[arm.ID].swapped(); served != "" {
			warn("The trials of %s asked for the model %s, and the provider says that it served %s.", arm.ID, asked, served)
		}
		if b := r.Plan.Arm(arm.Baseline); b != nil && b.Model != arm.Model && len(ours) > 0 && slices.Equal(ours, s.exposures[b.ID].served()) {
			warn("%s and %s name different models, and %s answered both.", arm.ID, b.ID, ours[0])
		}
	}
	for _, n := range s.noted {
		warn("In %d of the trials of %s, %s.", n.trials, n.arm, secret.Mask(n.text))
	}
	for _, a := range r.Amendments {
		for _, change := range a.Chosen {
			if !slices.Contains(chosen, change) {
				chosen = append(chosen, change)
			}
		}
	}
	if most := 5; len(chosen) > most {
		chosen = append(chosen[:most], fmt.Sprintf("and %d more in %s", len(chosen)-most, ManifestFile))
	}
	if len(chosen) > 0 {
		warn("After a verdict had been seen, %s. Choices made then can steer the result.", strings.Join(chosen, "; "))
	}
	if s.wavering > 0 {
		warn("The same checks have both passed and failed the same work, in %d of the trials. The latest grades count.", s.wavering)
	}
	if s.cutAnswers > 0 {
		warn("In %d of the trials the output passed its limit, and only its start and end were kept.", s.cutAnswers)
	}
	if slices.ContainsFunc(r.Plan.Arms, func(a Arm) bool { return a.Replay != "" }) {
		warn("The model's replies and token counts were replayed from another run. Nothing was spent, and this is no new evidence about the model.")
	}
	if r.Plan.Subset {
		warn("Only some of the experiment's tasks or arms were run.")
	}
	return warnings
}
