package prune

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/goccy/go-yaml"

	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/report"
	"github.com/ablate/ablate/internal/stats"
	"github.com/ablate/ablate/internal/textfile"
	"github.com/ablate/ablate/internal/tree"
)

const proposalDir = "proposal"

// propose writes the shorter file, and an experiment that sets it against the whole one. It returns nil if every
// section stays.
func (s *Study) propose(runDir string, keep []bool, margin float64) (*report.Proposal, error) {
	dir := filepath.Join(runDir, proposalDir)
	if err := os.RemoveAll(dir); err != nil || !slices.Contains(keep, false) {
		return nil, err
	}
	all := slices.Repeat([]bool{true}, len(keep))
	name, whole, shorter := filepath.Base(s.file), s.With(all), s.With(keep)
	p := &report.Proposal{File: filepath.Join(dir, name), Experiment: filepath.Join(dir, experiment.FileName), Bytes: len(shorter), BytesBefore: len(whole)}
	p.MostTrials = 2 * s.Experiment.AllTasks * stats.Cap(s.repeats(margin), 1)
	original := filepath.Join(dir, "original", name)
	text, err := s.confirmation(dir, s.with(original, all), s.with(p.File, keep), margin)
	for file, text := range map[string]string{p.File: shorter, original: whole, p.Experiment: text} {
		if err == nil {
			err = write(file, text)
		}
	}
	if err == nil && s.arm == "" && s.base.Replaces {
		err = copyFolder(s.base.Context.Path, filepath.Join(dir, "setup"))
	}
	return p, err
}

// repeats is how many it takes, on all the experiment's tasks, to show a margin at the usual noise.
func (s *Study) repeats(margin float64) int {
	pairs := stats.Plan{Noise: stats.DefaultNoise, Margin: margin, Alpha: stats.Alpha, Power: stats.DefaultPower}.Pairs()
	return (pairs + s.Experiment.AllTasks - 1) / s.Experiment.AllTasks
}

// confirmation returns the user's experiment as they wrote it, with other arms and another question.
func (s *Study) confirmation(dir string, original, shorter experiment.ArmFile, margin float64) (string, error) {
	e := s.Experiment
	text, err := textfile.Read(e.Path, maxBytes)
	if err != nil {
		return "", err
	}
	var doc mapping
	if err := yaml.UnmarshalWithOptions(text, (*yaml.MapSlice)(&doc), yaml.UseOrderedMap()); err != nil {
		return "", fmt.Errorf("%s: %w", e.Path, err)
	}
	from := func(base, target string) string {
		return string(experiment.Literal(tree.Relative(base, target)))
	}
	base := doc.inner("arms").inner(s.arm).without("baseline")
	if s.arm == "" && s.base.Replaces {
		base = base.with("context", from(e.Home(), filepath.Join(dir, "setup"))).with("replaces_agent_files", true)
	}
	arm := func(version experiment.ArmFile) yaml.MapSlice {
		if s.path != "" {
			return yaml.MapSlice(base.with("files", yaml.MapSlice(base.inner("files").with(s.path, from(e.Home(), version.Files[s.path])))))
		}
		var files []string
		for _, file := range version.Instructions {
			files = append(files, from(e.Home(), file))
		}
		return yaml.MapSlice(base.with("instructions", files))
	}
	for key, chosen := range map[string]string{"agent": e.Choice.Agent, "model": e.Choice.Model} {
		if chosen != "" {
			doc = doc.with(key, chosen)
		}
	}
	if e.Choice.Suite != "" {
		doc = doc.with("tasks", e.File.Tasks)
	}
	metric := e.Goal.Metric
	if experiment.IsCost(metric) {
		metric = experiment.MetricPassed
	}
	doc = doc.without("against").without("matrix").with("name", "confirm-"+filepath.Base(s.file)).with("root", from(dir, e.Home())).
		with("goal", yaml.MapSlice(mapping{}.with("metric", metric).with("margin", margin))).
		with("repeats", s.repeats(margin)).with("stop_early", true).
		with("arms", yaml.MapSlice(mapping{}.with("original", arm(original)).with("shorter", arm(shorter))))
	text, err = yaml.Marshal(yaml.MapSlice(doc))
	return "# Is the shorter file no worse than the original? The trials that chose it cannot say, and fresh ones can.\n" + string(text), err
}

// A mapping is YAML in its written order. Its methods leave it as it is.
type mapping yaml.MapSlice

func (m mapping) without(key string) mapping {
	return slices.DeleteFunc(slices.Clone(m), func(item yaml.MapItem) bool { return fmt.Sprint(item.Key) == key })
}

func (m mapping) with(key string, value any) mapping {
	return append(m.without(key), yaml.MapItem{Key: key, Value: value})
}

func (m mapping) inner(key string) mapping {
	for _, item := range m {
		if inner, ok := item.Value.(yaml.MapSlice); ok && fmt.Sprint(item.Key) == key {
			return mapping(inner)
		}
	}
	return nil
}

func copyFolder(from, to string) error {
	source, err := tree.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	return tree.Create(to, source.Walk(func(string) bool { return false }))
}
