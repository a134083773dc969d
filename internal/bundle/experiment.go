package bundle

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/plainjson"
	"github.com/ablate/ablate/internal/stats"
	"github.com/ablate/ablate/internal/tree"
	"github.com/ablate/ablate/internal/tree/layer"
	"github.com/ablate/ablate/internal/yamlfile"
)

// An author writes the files of which a plan would be made again.
type author struct {
	plan  *evidence.Plan
	store evidence.Store
	dir   string
	image string
	// written has the path of each layer or script that is there already.
	written map[string]string
	// marked names the variables whose markers stand in the files.
	marked []string
}

// writeExperiment writes the bundle's experiment, and records what that lacks.
func (x *exporter) writeExperiment(ctx context.Context, copied *evidence.Run) error {
	p, err := x.withVariables(copied.Plan)
	if err != nil {
		return err
	}
	a := &author{plan: p, store: copied.Inputs(), dir: filepath.Join(x.dir, experimentDir), image: imageName(copied), written: map[string]string{}}
	if err := a.write(ctx); err != nil {
		return fmt.Errorf("writing the bundle's experiment: %w", err)
	}
	x.listNeeds(copied, p)
	x.listDifferences(p, a.marked)
	x.record.Differences = append(x.record.Differences, a.readBack(ctx, x.masker)...)
	return ctx.Err()
}

// imageName returns one by which others can pull the image that a run was made in, or failing that its digest.
func imageName(run *evidence.Run) string {
	if run.Image() == "" {
		return ""
	}
	return cmp.Or(run.Starts[0].Image, run.Image())
}

// fields is a mapping that keeps its order, and leaves out what is not set.
type fields []field

type field struct {
	key   string
	value any
}

func (f fields) MarshalJSON() ([]byte, error) {
	var items [][]byte
	for _, item := range f {
		if value := bytes.TrimSpace(plainjson.Line(item.value)); !slices.Contains([]string{"null", `""`, "false", "[]", "{}"}, string(value)) {
			items = append(items, slices.Concat(plainjson.Line(item.key), []byte(":"), value))
		} else if _, ok := item.value.(present); ok {
			items = append(items, slices.Concat(plainjson.Line(item.key), []byte(":{}")))
		}
	}
	return slices.Concat([]byte("{"), bytes.Join(items, []byte(",")), []byte("}")), nil
}

// present is a mapping that means something even if it is empty.
type present struct{ fields }

func (a *author) file(name string, v any) error {
	return a.lay(".", tree.Of(tree.Text(name, yamlfile.Encode(v))))
}

func (a *author) write(ctx context.Context) error {
	p := a.plan
	var tasks []string
	for _, task := range p.Tasks {
		tasks = append(tasks, path.Join("tasks", task.ID))
	}
	subject, arms, err := a.arms(ctx)
	if err = errors.Join(err, a.tasks(ctx)); err != nil {
		return err
	}
	contract := ""
	if p.Contract != nil {
		contract = experiment.ContractFileName
		if err := a.file(contract, p.Contract); err != nil {
			return err
		}
	}
	repeats := p.Repeats
	for p.StopEarly && stats.Cap(repeats, 1) > p.Repeats {
		repeats--
	}
	prices := map[string]fields{}
	for model, price := range p.Prices { // a price of 0 is not the same as none
		prices[model] = fields{{"input", price.Input}, {"output", price.Output}, {"cache_write", price.CacheWrite}, {"cache_read", price.CacheRead}}
		if hour := price.CacheWriteHour; hour != nil {
			prices[model] = append(prices[model], fields{{"cache_write_1h", *hour}}...)
		}
	}
	var mounts []string
	for _, mount := range p.Mounts {
		mounts = append(mounts, regexp.MustCompile(`\[secret:(\w+)\]`).ReplaceAllString(string(experiment.Literal(mount)), "$${$1}"))
	}
	shared := p.Arms[0]
	return a.file(experiment.FileName, slices.Concat(fields{{"name", experiment.Literal(p.Name)}}, subject, fields{
		{"repeats", repeats}, {"stop_early", p.StopEarly}, {"seed", p.Seed}, {"goal", p.Goal}, {"limits", a.limits()}, {"budget", p.Budget},
		{"prices", prices}, {"tasks", tasks}, {"contract", contract}, {"sandbox", experiment.Sandbox{Image: a.image, Mounts: mounts, Allow: shared.Allow}},
		{"install", p.Install}, {"provider_tools", shared.ProviderTools}, {"arms", arms},
	}))
}

// limits returns those of all the arms. A command agent has a limit on stalls only where the file gives one.
func (a *author) limits() experiment.Limits {
	limits := a.plan.Arms[0].Limits
	if slices.ContainsFunc(a.plan.Arms, func(arm evidence.Arm) bool { return arm.Limits.Stall == 0 }) {
		limits.Stall = 0
	}
	// Only a limit that is given cuts a task's own time short.
	if slices.ContainsFunc(a.plan.Tasks, func(t evidence.Task) bool { return t.Timeout > limits.Time }) {
		limits.Time = 0
	}
	return limits
}

// entries yields a layer's, and notes the markers in them.
func (a *author) entries(ctx context.Context, l evidence.Layer) tree.Source {
	return tree.Edit(tree.Until(ctx, stored(a.store, l)), func(e *tree.Entry) bool {
		for _, name := range e.Marked {
			if !slices.Contains(a.marked, name) {
				a.marked = append(a.marked, name)
			}
		}
		return true
	})
}

func stored(s evidence.Store, l evidence.Layer) tree.Source {
	if l == "" {
		return tree.Of()
	}
	return layer.ReadMarked(filepath.Join(string(s), filepath.Base(evidence.LayersDir), filepath.Base(string(l))))
}

// lay writes a tree into a folder of the experiment's.
func (a *author) lay(dir string, src tree.Source) error {
	if dir = filepath.Join(a.dir, dir); !tree.Within(dir, filepath.Dir(a.dir)) {
		return fmt.Errorf("the plan names the folder %s", dir)
	}
	return tree.Create(dir, src)
}

func clone[T any](v T, edit func([]byte) []byte) (copied T, err error) {
	err = json.Unmarshal(edit(plainjson.Line(v)), &copied)
	return copied, err
}
