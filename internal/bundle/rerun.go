package bundle

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/plainjson"
	"github.com/ablate/ablate/internal/runner/plan"
	"github.com/ablate/ablate/internal/secret"
	"github.com/ablate/ablate/internal/tree"
	"github.com/ablate/ablate/internal/trial"
)

// withVariables returns the plan with a variable for each credential and path that was masked in an arm's settings. With
// a stand-in for its token, an arm would run and fail. With a variable it does not start until it is given one.
func (x *exporter) withVariables(p evidence.Plan) (_ *evidence.Plan, err error) {
	var pairs []string
	for _, s := range slices.SortedFunc(slices.Values(x.masker.StandIns()), func(a, b *secret.StandIn) int { return len(b.Text) - len(a.Text) }) {
		if s.Kind != secret.Email && len(s.Text) >= 4 {
			pairs = append(pairs, s.Text, "${"+variable(s)+"}")
		}
	}
	replacer := strings.NewReplacer(pairs...)
	inDefault := regexp.MustCompile(`\$\{(\w+):-[^}]*\$\{BUNDLE_\d+\}[^}]*\}`) // which cannot hold a variable, and so goes
	lift := func(text []byte) []byte {
		return []byte(inDefault.ReplaceAllString(replacer.Replace(string(text)), "$${$1}"))
	}
	p.Arms = slices.Clone(p.Arms)
	for i, arm := range p.Arms {
		if p.Arms[i].Setting, err = clone(arm.Setting, lift); err != nil {
			return nil, err
		}
		p.Arms[i].Script, p.Arms[i].Prompt, p.Arms[i].Replay = arm.Script, arm.Prompt, ""
		p.Arms[i].Stack = arm.Stack // whose file takes no variables
	}
	p.Install, err = clone(p.Install, lift)
	return &p, err
}

// variables names all that the bundle's experiment uses.
func variables(p *evidence.Plan) []string {
	templates := slices.Clone(p.Install.Allow)
	for _, arm := range p.Arms {
		if arm.Provider != nil {
			templates = append(templates, arm.Provider.URL)
		}
		templates = slices.Concat(templates, []experiment.Template{arm.Agent.Command, arm.Model, arm.Prompt, arm.Setup},
			arm.Allow, slices.Collect(maps.Values(arm.Env)), arm.ServerTemplates())
	}
	names := slices.Concat(experiment.Variables(templates...), p.Install.Env)
	for _, name := range p.Variables {
		if strings.Contains(strings.Join(p.Mounts, ""), "[secret:"+name+"]") {
			names = append(names, name)
		}
	}
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(names))), func(name string) bool {
		return strings.HasPrefix(name, "ABLATE_") && trial.Reserved(name)
	})
}

// listNeeds records what the bundle cannot carry.
func (x *exporter) listNeeds(copied *evidence.Run, p *evidence.Plan) {
	need := func(kind, name, detail string) {
		if n := (Need{kind, name, detail}); !slices.Contains(x.record.Needs, n) {
			x.record.Needs = append(x.record.Needs, n)
		}
	}
	details := map[string]string{}
	for _, s := range x.masker.StandIns() {
		details[variable(s)] = fmt.Sprintf("the %s that the evidence shows as %s", s.Kind, s.Text)
	}
	for _, name := range variables(p) {
		if strings.HasPrefix(name, secret.LiteralPrefix) {
			details[name] = "a credential that a server's settings spelled out"
		}
		need("variable", name, cmp.Or(details[name], "its value was never stored"))
	}
	for _, mount := range p.Mounts {
		need("mount", strings.NewReplacer("[secret:", "${", "]", "}").Replace(mount), "a folder whose content was never stored; score needs it too")
	}
	if digest := copied.Image(); digest != "" {
		need("image", digest, "for score; a new run takes whatever "+imageName(copied)+" then is")
	}
	for _, task := range p.Tasks {
		if task.Image != nil {
			need("image", task.ImageDigest, "of task "+task.ID+"; a new run pulls or builds its own")
		}
		if slices.ContainsFunc(task.Services, func(s evidence.Service) bool { return s.Kind == experiment.PostgresService }) {
			need("program", "postgres", "with initdb and psql, for the tasks' databases; score needs it too")
		}
	}
	for _, arm := range p.Arms {
		for _, program := range cmp.Or(arm.Stack, &evidence.Stack{}).Needs {
			need("program", program, "for the stack "+arm.Stack.Name)
		}
		for _, s := range arm.Servers {
			if s.Remote() {
				need("server", s.Name, "at "+string(s.URL)+", with whatever it held then")
			}
		}
		for _, start := range copied.Starts {
			if version := start.Conditions[arm.ID].AgentVersion; version != "" && arm.Agent.Name != experiment.DefaultAgent {
				need("agent", arm.Agent.Name, "which ran as version "+version)
			}
		}
		if arm.Model != "" && arm.Script == nil {
			detail := "with a key for it"
			if provider := arm.Provider; provider != nil {
				detail = strings.TrimSuffix("at "+string(provider.URL)+", with a key in "+provider.KeyEnv, ", with a key in ")
			}
			need("model", string(arm.Model), detail)
		}
	}
}

// listDifferences records what masking, and what the run never stored, make of the experiment.
func (x *exporter) listDifferences(p *evidence.Plan, marked []string) {
	was := &x.from.Plan
	var tasks, arms, skipped []string
	for i, task := range p.Tasks {
		if evidence.Hash(task) != evidence.Hash(was.Tasks[i]) {
			tasks = append(tasks, task.ID)
		}
	}
	for i, arm := range p.Arms {
		// What is a variable now is as it was, once that is given.
		text := string(plainjson.Line(arm.Setting))
		layers := (&evidence.Plan{Arms: was.Arms[i : i+1]}).Layers()
		if slices.ContainsFunc(layers, func(l evidence.Layer) bool { return x.altered[l] }) || evidence.Hash(arm.StackGrading) != evidence.Hash(was.Arms[i].StackGrading) || arm.Hash != was.Arms[i].Hash &&
			slices.ContainsFunc(x.masker.StandIns(), func(s *secret.StandIn) bool { return strings.Contains(text, s.Text) }) {
			arms = append(arms, arm.Name)
		}
		if arm.Skipped() {
			skipped = append(skipped, arm.Name)
		}
	}
	differs := func(names []string, format string) {
		if len(names) > 0 {
			x.record.Differences = append(x.record.Differences, fmt.Sprintf(format, some(slices.Compact(slices.Sorted(slices.Values(names))))))
		}
	}
	differs(tasks, "These tasks have stand-ins for what was masked in them, which an agent may treat differently: %s.")
	differs(arms, "These arms have stand-ins for what was masked in them, which may not work as the real values did: %s.")
	if evidence.Hash(p.Contract) != evidence.Hash(was.Contract) {
		differs([]string{experiment.ContractFileName}, "The rules in %s have stand-ins for what was masked in them.")
	}
	for model := range p.Prices {
		if name, ok := strings.CutPrefix(model, "[secret:"); ok {
			marked = append(marked, strings.TrimSuffix(name, "]"))
		}
	}
	differs(marked, "Its files have [secret:NAME] where they held the values of these variables: %s.")
	differs(skipped, "These arms were skipped, so their files were never stored, and they stay skipped: %s.")
	if p.Subset {
		x.record.Differences = append(x.record.Differences, "It has only the tasks and arms that were chosen for this run.")
	}
}

// readBack plans the experiment as a run would, and says where that departs from the plan that it was written from.
func (a *author) readBack(ctx context.Context, m *secret.Masker) (differences []string) {
	names := variables(a.plan)
	getenv := func(name string) string {
		if slices.Contains(names, name) {
			return "x"
		}
		return ""
	}
	e, err := experiment.Load(a.dir, experiment.Choice{}, getenv)
	var draft *plan.Draft
	if err == nil {
		defer e.Close()
		e.Budget.USD, e.Goal.Metric = 0, "" // which would need the price of the model x
		draft, err = plan.Build(ctx, e, "", getenv)
	}
	if err != nil {
		text := strings.NewReplacer(tree.Real(a.dir), experimentDir, a.dir, experimentDir).Replace(err.Error())
		return []string{"It needs mending before it runs: " + secret.Mask(string(m.Bytes([]byte(text), nil))) + "."}
	}
	defer draft.Close()
	want, got := outline(a.plan, a.store), outline(&draft.Plan, draft.Store)
	for _, name := range slices.Sorted(maps.Keys(want)) {
		if at := difference(plainjson.Line(want[name]), plainjson.Line(got[name])); at != "" || got[name] == nil {
			differences = append(differences, fmt.Sprintf("The %s could not be written back exactly: see its %s in %s.", name, cmp.Or(at, "entry"), evidence.ManifestFile))
		}
	}
	return differences
}

// outline returns the parts of a plan in a form that does not depend on how its layers were read.
func outline(p *evidence.Plan, store evidence.Store) map[string]any {
	known := map[evidence.Layer]evidence.Layer{"": ""}
	byContent := func(layers ...*evidence.Layer) {
		for _, l := range layers {
			if _, ok := known[*l]; !ok {
				known[*l] = evidence.Layer(contentHash(stored(store, *l)))
			}
			*l = known[*l]
		}
	}
	parts := map[string]any{"plan": fields{{"repeats", p.Repeats}, {"contract", p.Contract}, {"prices", p.Prices}, {"install", p.Install}}}
	var task func(evidence.Task) *evidence.Task
	task = func(t evidence.Task) *evidence.Task {
		t.Hash, t.ChecksHash, t.Commit = "", "", fmt.Sprint(t.Commit != "")
		t.Services, t.Solutions = slices.Clone(t.Services), maps.Clone(t.Solutions)
		byContent(&t.Workspace, &t.Hidden, &t.SolutionFiles)
		if t.ImageDigest = ""; t.Image != nil {
			t.Image = new(*t.Image)
			byContent(&t.Image.Context)
		}
		if t.Verifier != nil {
			t.Verifier = &evidence.Verifier{Allow: t.Verifier.Allow}
		}
		for i := range t.Services {
			byContent(&t.Services[i].Files)
		}
		for stack, l := range t.Solutions {
			byContent(&l)
			t.Solutions[stack] = l
		}
		if t.From != nil && t.Earlier != nil {
			t.From, t.Earlier = &evidence.From{Task: t.From.Task, Reference: t.From.Reference}, task(*t.Earlier)
		}
		return &t
	}
	for _, t := range p.Tasks {
		parts["task "+t.ID] = task(t)
	}
	for _, a := range p.Arms {
		if a.Skipped() {
			continue
		}
		a.Hash, a.RivalsHash, a.Servers = "", "", slices.SortedFunc(slices.Values(a.Servers), func(x, y evidence.Server) int { return cmp.Compare(x.Name, y.Name) })
		byContent(&a.Context, &a.AgentFiles, &a.Home)
		for i := range a.Servers {
			byContent(&a.Servers[i].Files)
		}
		if a.Prepare != nil {
			a.Prepare = new(*a.Prepare)
			byContent(&a.Prepare.Files)
		}
		if a.Stack != nil {
			a.Stack = new(*a.Stack)
			byContent(&a.Stack.Scaffold)
			if f := a.Stack.Framework; f != nil {
				a.Stack.Framework = &evidence.Framework{Files: f.Files, Setup: f.Setup}
				byContent(&a.Stack.Framework.Files)
			}
		}
		parts["arm "+a.ID] = a
	}
	return parts
}

// contentHash stands for the files, links and removals of a tree, in whatever order they come.
func contentHash(src tree.Source) string {
	paths := map[string]string{}
	for e, err := range src {
		sum := sha256.New()
		if err == nil && e.Kind == tree.File {
			err = e.WriteTo(sum)
		}
		if err != nil {
			return err.Error()
		}
		if e.Kind != tree.Dir {
			paths[e.Path] = fmt.Sprintf("%d %t %q %x", e.Kind, e.Kind == tree.File && e.Mode&0o100 != 0, e.Target, sum.Sum(nil))
		}
	}
	return evidence.Hash(paths)
}
