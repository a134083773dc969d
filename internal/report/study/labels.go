package study

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/report/prose"
	"github.com/ablate/ablate/internal/secret"
	"github.com/ablate/ablate/internal/yamlfile"
)

// Outside names the files in which others say what they saw in the trials.
type Outside struct {
	Judge  string
	Labels []string // one for each rater
}

// A JudgeFile has the findings of a model that read the trials.
type JudgeFile struct {
	yamlfile.Versioned
	Run        string         `json:"run,omitempty" doc:"The run's ID. If it is given, the file is refused for another."`
	Model      string         `json:"model"`
	PromptHash string         `json:"prompt_hash" doc:"The SHA-256 of the judge's prompt."`
	RubricHash string         `json:"rubric_hash" doc:"That of its rubric."`
	Findings   []JudgeFinding `json:"findings,omitempty"`
}

// A JudgeFinding is a defect that a judge saw.
type JudgeFinding struct {
	Trial  string `json:"trial" doc:"TASK/ARM/REPEAT."`
	Class  string `json:"class" enum:"route,join,artifact,state,terminal,side_effect,process"`
	Events []int  `json:"events" doc:"The seq of each event that shows it."`
	Note   string `json:"note,omitempty"`
}

// A LabelFile has one rater's labels.
type LabelFile struct {
	yamlfile.Versioned
	Run     string              `json:"run,omitempty" doc:"The run's ID. If it is given, the file is refused for another."`
	Rater   string              `json:"rater"`
	Blinded bool                `json:"blinded" doc:"The rater saw no findings, and no other rater's labels."`
	Labels  map[string][]string `json:"labels" doc:"By TASK/ARM/REPEAT, the classes of its defects. An empty list says that it has none."`
}

// A Judgement is a judge's findings, beside the detectors'.
type Judgement struct {
	Model      string   `json:"model"`
	PromptHash string   `json:"prompt_hash"`
	RubricHash string   `json:"rubric_hash"`
	Findings   []Judged `json:"findings"`
}

// Judged is one of those.
type Judged struct {
	JudgeFinding
	Agrees bool `json:"agrees" doc:"The trial has a defect of this class."`
}

// A Validation holds the findings against the raters' labels.
type Validation struct {
	Status    string     `json:"status" enum:"MEASURED,UNVALIDATED"`
	Reasons   []string   `json:"reasons" doc:"Why it is UNVALIDATED, and why any rater is left out."`
	Raters    []string   `json:"raters" doc:"Those who were blinded, and labelled every trial."`
	Detectors []Accuracy `json:"detectors,omitempty"`
	Judge     []Accuracy `json:"judge,omitempty"`
}

// An Accuracy counts trials, for one class. What most raters say is taken for true.
type Accuracy struct {
	Class          string   `json:"class"`
	TruePositives  int      `json:"true_positives"`
	FalsePositives int      `json:"false_positives"`
	FalseNegatives int      `json:"false_negatives"`
	Disputed       int      `json:"disputed" doc:"Those on which the raters are evenly split. They are left out."`
	Precision      *float64 `json:"precision" doc:"Null where nothing was found."`
	Recall         *float64 `json:"recall" doc:"Null where there was nothing to find."`
}

// A mark is a class in a trial.
type mark struct{ trial, class string }

// add reads the files. judged says of each reviewed trial whether the detectors saw it.
func (o Outside) add(d *Trajectory, c *contest, judged map[string]bool) (err error) {
	rows, found, seen := map[string]*evidence.Row{}, map[mark]bool{}, map[mark]bool{}
	for i := range c.table.Rows {
		rows[c.table.Rows[i].Slot().String()] = &c.table.Rows[i]
	}
	for _, f := range d.Defects {
		found[mark{f.Trial, f.Class}] = true
	}
	r := reader{c, rows}
	if o.Judge != "" {
		file, err := r.judge(o.Judge)
		if err != nil {
			return err
		}
		d.Judge = &Judgement{secret.Mask(file.Model), file.PromptHash, file.RubricHash, []Judged{}}
		for _, f := range file.Findings {
			if _, reviewed := judged[f.Trial]; reviewed {
				f.Note, seen[mark{f.Trial, f.Class}] = secret.Mask(f.Note), true
				d.Judge.Findings = append(d.Judge.Findings, Judged{f, found[mark{f.Trial, f.Class}]})
			}
		}
	}
	v := &d.Validation
	votes, err := v.poll(r, o.Labels, d.Trials)
	if v.Status = "MEASURED"; len(v.Raters) < 2 {
		v.Status, v.Reasons = "UNVALIDATED", append(v.Reasons, fmt.Sprintf("It takes the whole labels of two blinded raters, and there are those of %d", len(v.Raters)))
	} else if !d.Contract && d.Judge == nil {
		v.Status, v.Reasons = "UNVALIDATED", append(v.Reasons, "With no contract and no judge, there are no findings to hold against the labels")
	} else {
		if d.Contract {
			v.Detectors = v.measure(slices.DeleteFunc(slices.Clone(d.Trials), func(trial string) bool { return !judged[trial] }), found, votes)
		}
		if d.Judge != nil {
			v.Judge = v.measure(d.Trials, seen, votes)
		}
	}
	return err
}

// poll counts the labels of the raters that count.
func (v *Validation) poll(r reader, files, trials []string) (map[mark]int, error) {
	v.Reasons, v.Raters = []string{}, []string{}
	votes, raters := map[mark]int{}, map[string]string{}
	for _, name := range files {
		file, err := r.labels(name)
		if err != nil {
			return nil, err
		}
		id, rater := strings.ToLower(strings.TrimSpace(file.Rater)), secret.Mask(file.Rater)
		if raters[id] != "" {
			return nil, hint.With(fmt.Errorf("%s and %s are both by the rater %q", raters[id], name, rater), "give one file for each rater")
		}
		raters[id] = name
		lacking := slices.DeleteFunc(slices.Clone(trials), func(trial string) bool { return file.Labels[trial] != nil })
		switch {
		case !file.Blinded:
			v.Reasons = append(v.Reasons, "The rater "+rater+" was not blinded")
		case len(lacking) > 0:
			v.Reasons = append(v.Reasons, fmt.Sprintf("The rater %s has not labelled %s", rater, hint.Some(lacking, 3)))
		default:
			v.Raters = append(v.Raters, rater)
			for trial, labels := range file.Labels {
				for _, class := range slices.Compact(slices.Sorted(slices.Values(labels))) {
					votes[mark{trial, class}]++
				}
			}
		}
	}
	return votes, nil
}

func (v *Validation) measure(trials []string, found map[mark]bool, votes map[mark]int) (list []Accuracy) {
	share := func(part, other int) *float64 {
		if part+other == 0 {
			return nil
		}
		return new(float64(part) / float64(part+other))
	}
	for _, class := range classes {
		a := Accuracy{Class: class}
		for _, trial := range trials {
			switch m := (mark{trial, class}); {
			case 2*votes[m] == len(v.Raters):
				a.Disputed++
			case 2*votes[m] > len(v.Raters) && found[m]:
				a.TruePositives++
			case 2*votes[m] > len(v.Raters):
				a.FalseNegatives++
			case found[m]:
				a.FalsePositives++
			}
		}
		a.Precision, a.Recall = share(a.TruePositives, a.FalsePositives), share(a.TruePositives, a.FalseNegatives)
		list = append(list, a)
	}
	return list
}

// A reader holds outside files to the trials that there are.
type reader struct {
	*contest
	rows map[string]*evidence.Row
}

func (r reader) read(name, schema string, v any, run *string) (*yamlfile.Doc, error) {
	doc, err := yamlfile.Read(name, v, nil)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, hint.With(fmt.Errorf("there is no %s", name), "`ablate schema %s` describes the file", schema)
	}
	if err == nil && *run != "" && !slices.ContainsFunc(r.sources, func(s *Source) bool { return s.run.ID == *run }) {
		err = hint.With(doc.Errorf("run", "it is about another run, %q", *run), "name that run; its id is in its run.json")
	}
	return doc, err
}

func (r reader) trial(doc *yamlfile.Doc, at, name string) error {
	if r.rows[name] == nil {
		return hint.With(doc.Errorf(at, "there is no trial %q", name), "write it as TASK/ARM/REPEAT, as in %s", r.table.Rows[0].Slot())
	}
	return nil
}

func (r reader) judge(name string) (*JudgeFile, error) {
	file := &JudgeFile{}
	doc, err := r.read(name, "judge", file, &file.Run)
	if err != nil {
		return nil, err
	}
	var errs []error
	if strings.TrimSpace(file.Model) == "" {
		errs = append(errs, hint.With(doc.Errorf("model", "the judge's model is not named"), "name it under model"))
	}
	for i, hash := range []*string{&file.PromptHash, &file.RubricHash} {
		key, digits := []string{"prompt_hash", "rubric_hash"}[i], strings.TrimPrefix(strings.ToLower(*hash), "sha256:")
		if *hash = "sha256:" + digits; !isHash(digits) {
			errs = append(errs, hint.With(doc.Errorf(key, "%s is not a SHA-256", key), "give the 64 digits that sha256sum prints"))
		}
	}
	for i, f := range file.Findings {
		if f.Class == "" {
			errs = append(errs, hint.With(doc.Errorf(fmt.Sprint("findings.", i), "the finding has no class"), "choose from %s", strings.Join(classes, ", ")))
		}
		errs = append(errs, r.cites(doc, fmt.Sprint("findings.", i), f))
	}
	return file, errors.Join(errs...)
}

// cites refuses a finding that does not rest on events of its trial.
func (r reader) cites(doc *yamlfile.Doc, at string, f JudgeFinding) error {
	if err := r.trial(doc, at+".trial", f.Trial); err != nil {
		return err
	}
	var events []evidence.Event
	t, err := r.arms[r.rows[f.Trial].Arm].trial(r.rows[f.Trial])
	if t != nil {
		events, err = t.Events()
	}
	if err == nil && len(f.Events) == 0 {
		return hint.With(doc.Errorf(at, "the finding cites no event"), "give the seq of each that shows it, from the trial's %s", evidence.EventsFile)
	}
	for _, seq := range f.Events {
		if err == nil && !slices.ContainsFunc(events, func(e evidence.Event) bool { return e.Seq == seq }) {
			return hint.With(doc.Errorf(at+".events", "%s has no event %d", f.Trial, seq), "its %s has %d", evidence.EventsFile, len(events))
		}
	}
	return err
}

func (r reader) labels(name string) (*LabelFile, error) {
	file := &LabelFile{}
	doc, err := r.read(name, "labels", file, &file.Run)
	if err != nil {
		return nil, err
	}
	var errs []error
	if strings.TrimSpace(file.Rater) == "" {
		errs = append(errs, hint.With(doc.Errorf("rater", "the rater is not named"), "give each a name of their own under rater"))
	}
	for _, trial := range slices.Sorted(maps.Keys(file.Labels)) {
		errs = append(errs, r.trial(doc, "labels."+trial, trial))
		for _, class := range file.Labels[trial] {
			if !slices.Contains(classes, class) {
				errs = append(errs, hint.With(doc.Errorf("labels."+trial, "there is no class %q", class), "%s", hint.Choices(class, classes)))
			}
		}
	}
	return file, errors.Join(errs...)
}

func isHash(text string) bool { return len(text) == 64 && strings.Trim(text, "0123456789abcdef") == "" }

func (j *Judgement) write(p *page) {
	if j == nil {
		return
	}
	p.Paragraph("## ", "The judge")
	p.say("The model %s, with the prompt %.19s and the rubric %.19s, has %s. They override nothing.", j.Model, j.PromptHash, j.RubricHash, prose.Plural(len(j.Findings), "finding"))
	var rows [][]string
	for _, f := range j.Findings {
		rows = append(rows, []string{f.Trial, spaced(f.Class), numbers(f.Events), map[bool]string{true: "yes", false: "no"}[f.Agrees], prose.Brief(f.Note)})
	}
	p.table("Trial|Class|Events|A detector agrees|Note", rows)
}

func (v *Validation) write(p *page) {
	p.Paragraph("## ", "Against raters' labels")
	p.say("Status: %s.", v.Status)
	p.list("", v.Reasons)
	var rows [][]string
	for i, list := range [][]Accuracy{v.Detectors, v.Judge} {
		for _, a := range list {
			share := func(v *float64, others int) string {
				return fmt.Sprintf("%s (%d/%d)", known(v, prose.Percent), a.TruePositives, a.TruePositives+others)
			}
			if a.Precision != nil || a.Recall != nil || a.Disputed > 0 {
				rows = append(rows, []string{[]string{"detectors", "judge"}[i], spaced(a.Class), share(a.Precision, a.FalsePositives), share(a.Recall, a.FalseNegatives), fmt.Sprint(a.Disputed)})
			}
		}
	}
	p.table("Findings of|Class|Precision|Recall|Disputed", rows)
}
