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
	Slot   string `json:"slot" doc:"TASK/ARM/N."`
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
	Labels  map[string][]string `json:"labels" doc:"By TASK/ARM/N, the classes of its defects. An empty list says that it has none."`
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
		return hint.With(doc.Errorf(at, "there is no trial %q", name), "write it as TASK/ARM/N, as in %s", r.table.Rows[0].Slot())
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
	if err := r.trial(doc, at+".slot", f.Slot); err != nil {
		return err
	}
	var events []evidence.Event
	t, err := r.arms[r.rows[f.Slot].Arm].trial(r.rows[f.Slot])
	if t != nil {
		events, err = t.Events()
	}
	if err == nil && len(f.Events) == 0 {
		return hint.With(doc.Errorf(at, "the finding cites no event"), "give the seq of each that shows it, from the trial's %s", evidence.EventsFile)
	}
	for _, seq := range f.Events {
		if err == nil && !slices.ContainsFunc(events, func(e evidence.Event) bool { return e.Seq == seq }) {
			return hint.With(doc.Errorf(at+".events", "%s has no event %d", f.Slot, seq), "its %s has %d", evidence.EventsFile, len(events))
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
