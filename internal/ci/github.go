package ci

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

const (
	// GitHub shows ten annotations of each level for a step, and drops a summary of more than 1 MiB.
	mostAnnotations = 10
	mostSummary     = 1000 << 10
)

// GitHub is a step of GitHub Actions. Its runner takes commands from whatever a step prints, and agents have a say in
// that. So all text must go to one stream, in which commands are off until the annotations.
type GitHub struct {
	log    io.Writer
	token  string
	getenv func(string) string
}

// OnGitHub turns the runner's commands off. Anywhere else it returns nil.
func OnGitHub(log io.Writer, getenv func(string) string) *GitHub {
	if getenv("GITHUB_ACTIONS") != "true" {
		return nil
	}
	g := &GitHub{log, rand.Text(), getenv}
	fmt.Fprintf(log, "::stop-commands::%s\n", g.token)
	return g
}

// Publish writes the job's summary and the step's outputs. dir is where the result was saved.
func (g *GitHub) Publish(r *Result, dir string) error {
	page := r.summary()
	if len(page) > mostSummary {
		page = append(page[:bytes.LastIndexByte(page[:mostSummary], '\n')+1], "\nThe rest is in the artifact's "+SummaryFile+".\n"...)
	}
	var verdicts []string
	for _, run := range r.Runs() {
		for _, c := range run.Result.Comparisons {
			verdicts = append(verdicts, string(c.Verdict))
		}
	}
	var outputs []byte
	for _, output := range [][2]string{
		{"decision", r.Decision}, {"rule", r.Rule}, {"verdict", strings.Join(verdicts, " ")},
		{"run", r.Run}, {"summary", filepath.Join(dir, SummaryFile)}, {"junit", filepath.Join(dir, JUnitFile)},
	} {
		outputs = fmt.Appendf(outputs, "%s<<%[3]s\n%[2]s\n%[3]s\n", output[0], output[1], rand.Text())
	}
	return errors.Join(g.add("GITHUB_STEP_SUMMARY", page), g.add("GITHUB_OUTPUT", outputs))
}

func (g *GitHub) add(variable string, text []byte) error {
	if g.getenv(variable) == "" {
		return nil
	}
	file, err := os.OpenFile(g.getenv(variable), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	_, err = file.Write(text)
	return errors.Join(err, file.Close())
}

// Annotate turns commands on again, and marks the changed files. Nothing may be printed after it.
func (g *GitHub) Annotate(r *Result) {
	fmt.Fprintf(g.log, "\n::%s::\n", g.token)
	shown := map[string]int{}
	annotate := func(level, title, text string, files ...string) {
		data := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
		property := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
		places := []string{""}
		if len(files) > 0 {
			places = nil
		}
		for _, file := range files {
			places = append(places, ",file="+property.Replace(file)+",line=1")
		}
		for _, place := range places {
			if shown[level]++; shown[level] <= mostAnnotations {
				fmt.Fprintf(g.log, "::%s title=%s%s::%s\n", level, property.Replace("ablate: "+title), place, data.Replace(text))
			}
		}
	}
	for _, text := range r.Warnings {
		annotate("warning", "warning", text)
	}
	switch {
	case r.Fails:
		annotate("error", r.Headline(), r.explanation(), r.Changed...)
	case r.Decision == Pass:
		annotate("notice", r.Headline(), r.explanation(), r.Changed...)
	case r.Decision != Unchanged:
		annotate("warning", r.Headline(), r.explanation(), r.Changed...)
	}
	if r.Decision != Unchanged && len(r.Unused) > 0 {
		annotate("notice", "not used", "This file is part of the test, which is taken from the base. The edit will count once it is merged.", r.Unused...)
	}
}
