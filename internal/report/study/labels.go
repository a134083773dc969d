package study

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/report/prose"
	"github.com/ablate/ablate/internal/secret"
)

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
		found[mark{f.Slot, f.Class}] = true
	}
	r := reader{c, rows}
	if o.Judge != "" {
		file, err := r.judge(o.Judge)
		if err != nil {
			return err
		}
		d.Judge = &Judgement{secret.Mask(file.Model), file.PromptHash, file.RubricHash, []Judged{}}
		for _, f := range file.Findings {
			if _, reviewed := judged[f.Slot]; reviewed {
				f.Note, seen[mark{f.Slot, f.Class}] = secret.Mask(f.Note), true
				d.Judge.Findings = append(d.Judge.Findings, Judged{f, found[mark{f.Slot, f.Class}]})
			}
		}
	}
	v := &d.Validation
	votes, err := v.poll(r, o.Labels, d.Slots)
	if v.Status = "MEASURED"; len(v.Raters) < 2 {
		v.Status, v.Reasons = "UNVALIDATED", append(v.Reasons, fmt.Sprintf("It takes the whole labels of two blinded raters, and there are those of %d", len(v.Raters)))
	} else if !d.Contract && d.Judge == nil {
		v.Status, v.Reasons = "UNVALIDATED", append(v.Reasons, "With no contract and no judge, there are no findings to hold against the labels")
	} else {
		if d.Contract {
			v.Detectors = v.measure(slices.DeleteFunc(slices.Clone(d.Slots), func(trial string) bool { return !judged[trial] }), found, votes)
		}
		if d.Judge != nil {
			v.Judge = v.measure(d.Slots, seen, votes)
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

func (j *Judgement) write(p *page) {
	if j == nil {
		return
	}
	p.Paragraph("## ", "The judge")
	p.say("The model %s, with the prompt %.19s and the rubric %.19s, has %s. They override nothing.", j.Model, j.PromptHash, j.RubricHash, hint.Plural(len(j.Findings), "finding"))
	var rows [][]string
	for _, f := range j.Findings {
		rows = append(rows, []string{f.Slot, spaced(f.Class), numbers(f.Events), map[bool]string{true: "yes", false: "no"}[f.Agrees], prose.Brief(f.Note)})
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
