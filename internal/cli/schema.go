package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/ablate/ablate/internal/attest"
	"github.com/ablate/ablate/internal/audit"
	"github.com/ablate/ablate/internal/audit/blind"
	"github.com/ablate/ablate/internal/audit/corpus"
	"github.com/ablate/ablate/internal/audit/draft"
	"github.com/ablate/ablate/internal/audit/mutation"
	"github.com/ablate/ablate/internal/bundle"
	"github.com/ablate/ablate/internal/check/httpcheck"
	"github.com/ablate/ablate/internal/ci"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/formats/atif"
	"github.com/ablate/ablate/internal/formats/exporter"
	"github.com/ablate/ablate/internal/formats/tasks"
	"github.com/ablate/ablate/internal/gate"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/mine"
	"github.com/ablate/ablate/internal/report"
	"github.com/ablate/ablate/internal/report/study"
	"github.com/ablate/ablate/internal/scripted"
	"github.com/ablate/ablate/internal/stub"
	versions "github.com/ablate/ablate/internal/version"
	"github.com/ablate/ablate/internal/workflow"
	"github.com/ablate/ablate/internal/yamlfile"
)

// A format is a kind of file, with the Go type that its schema is made from.
type format struct {
	Name      string `json:"name"`
	Describes string `json:"describes"`
	value     any
}

var schemas = []format{
	{"experiment", "ablate.yaml", experiment.File{}},
	{"task", "task.yaml", experiment.TaskFile{}},
	{"stack", "stack.yaml", experiment.StackFile{}},
	{"contract", "contract.yaml", experiment.Contract{}},
	{"policy", "gate-policy.yaml", gate.Policy{}},
	{"script", "the scripted model's model.yaml", scripted.Script{}},
	{"http", "an http check's api.yaml", httpcheck.Format{}},
	{"stub", "a stub service's rules.yaml", stub.File{}},
	{"run", "run.json", evidence.Manifest{}},
	{"spend", "a line of spend.jsonl", evidence.LedgerEntry{}},
	{"seal", "seal.json", evidence.Seal{}},
	{"grade", "a line of grades.jsonl, and score --workspace --json", evidence.Grade{}},
	{"delivery", "a line of delivery.jsonl", evidence.Search{}},
	{"event", "a line of events.jsonl", evidence.Event{}},
	{"exchange", "a line of exchanges.jsonl", evidence.ExchangeLine{}},
	{"mcp", "a line of mcp.jsonl", evidence.ServerLine{}},
	{"envelope", "each .dsse.json", attest.Envelope{}},
	{"signed-trial", "the payload of seal.dsse.json", attest.Statement[attest.TrialRecord]{}},
	{"signed-run", "the payload of run.dsse.json", attest.Statement[attest.RunRecord]{}},
	{"qualification", "the payload of a qualification", attest.Statement[attest.Qualification]{}},
	{"new-keys", "observer keygen --json", keyDocument{}},
	{"qualifying", "observer qualify --json", qualifyDocument{}},
	{"signatures", "observer verify --json", standingDocument{}},
	{"bundle", "bundle.json, and export --format bundle --json", bundle.Record{}},
	{"message", "a line of conversation.jsonl", evidence.Message{}},
	{"import", "import --json", importDocument{}},
	{"export", "export --format atif --json, and swebench", exporter.Record{}},
	{"harbor-export", "export --format harbor --json", exporter.DatasetRecord{}},
	{"atif-extra", "the extra.ablate of an exported trajectory", atif.Trial{}},
	{"prediction", "a line of export --format swebench", exporter.Prediction{}},
	{"error", "any command's --json, when it has no result", failure{}},
	{"doctor", "doctor --json", doctorDocument{}},
	{"tasks", "tasks list --json", tasksDocument{}},
	{"result", "run --json, and score", runDocument{}},
	{"preflight", "preflight --json", preflightDocument{}},
	{"plan", "run --dry-run --json", previewDocument{}},
	{"verification", "tasks verify --json", verifyDocument{}},
	{"migration", "migrate --json", migrationDocument{}},
	{"init", "init --json", mine.Found{}},
	{"mine", "tasks mine --json", mine.Result{}},
	{"imported-tasks", "tasks import --json", tasks.Result{}},
	{"view", "view --json", viewDocument{}},
	{"comparison", "compare --json", comparisonDocument{}},
	{"gate", "gate-result.json", gate.Result{}},
	{"ci", "ci-result.json, and ci --json", ci.Result{}},
	{"pruning", "prune --json", report.Pruning{}},
	{"draft", "workflow init --json", workflow.Draft{}},
	{"profile", "workflow profile --json, and review", workflow.Profile{}},
	{"cases", "the plan.json of a workflow's cases", workflow.Plan{}},
	{"planning", "workflow plan --json, and materialize", planningDocument{}},
	{"evaluation", "workflow evaluate --json", evaluationDocument{}},
	{"report", "report --format json", report.Document{}},
	{"stacks", "report --by-stack --format json", report.Stacks{}},
	{"decision", "report decision --json", study.Decision{}},
	{"trace-diff", "report trace-diff --json", study.TraceDiff{}},
	{"trajectory", "report trajectory --json", study.Trajectory{}},
	{"judge", "report trajectory's judge.yaml", study.JudgeFile{}},
	{"labels", "report trajectory's labels.yaml", study.LabelFile{}},
	{"economics", "report economics --json", study.Economics{}},
	{"trials", "report trials --json", study.Trials{}},
	{"trend", "report trend --json", study.Trend{}},
	{"ranking", "report ranking --json", study.Ranking{}},
	{"audit", "each audit's --json", audit.Report{}},
	{"gold-labels", "a corpus's labels/SPLIT.yaml", corpus.Labels{}},
	{"pins", "a corpus's pins.json", corpus.Pins{}},
	{"mutations", "audit mutations' set.yaml", mutation.Set{}},
	{"study-key", "a study's key.json", blind.Key{}},
	{"ratings", "a rater's labels.yaml", blind.Ratings{}},
	{"lineage", "a draft's lineage.yaml", draft.Lineage{}},
}

// written reports whether users write such files.
func (f format) written() bool { return strings.HasSuffix(f.Describes, ".yaml") || f.Name == "cases" }

// stamped reports whether ablate writes its format into each such file.
func (f format) stamped() bool {
	keys, _ := yamlfile.KeysOf(f.value)
	return slices.Contains(keys, versions.Key)
}

type listedFormat struct {
	format
	Versions []int `json:"versions"`
}

func listFormats(w io.Writer, all []listedFormat) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, f := range all {
		fmt.Fprintf(table, "%s\tformat %s\t%s\n", f.Name, strings.Trim(fmt.Sprint(f.Versions), "[]"), f.Describes)
	}
	return table.Flush()
}

func (f format) schema() yamlfile.Schema {
	if f.written() {
		return yamlfile.InputSchema(f.Describes, f.value, f.Name == "experiment")
	}
	return yamlfile.OutputSchema(f.Describes, f.value)
}

func (a *app) schemaCommand() *cobra.Command {
	var names []string
	for _, f := range schemas {
		names = append(names, f.Name)
	}
	return &cobra.Command{
		Use:       "schema [NAME]",
		Short:     "Print the JSON Schema of a file that ablate reads or writes, or list them with the versions that it reads",
		Args:      between(0, 1),
		ValidArgs: names,
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				var all []listedFormat
				for _, f := range schemas {
					all = append(all, listedFormat{f, versions.Readable()})
				}
				return a.print(map[string]any{"schemas": all}, func(w io.Writer) error { return listFormats(w, all) })
			}
			i := slices.Index(names, args[0])
			if i < 0 {
				return hint.With(fmt.Errorf("there is no schema called %q", args[0]), "%s", hint.Choices(args[0], names))
			}
			return writeJSON(a.stdout, schemas[i].schema())
		},
	}
}
