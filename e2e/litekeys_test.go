package e2e

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/testkit"
	"github.com/ablate/ablate/suites"
)

// grepAnswers are where a plain search, a comment or the README leads.
var grepAnswers = map[string][]string{
	"nav-deadline-format":      {"src/util/dates.ts", "src/util/index.ts"},
	"nav-pickup-handler":       {"src/api/pickups.ts", "src/api/router.ts"},
	"nav-code-generator":       {"src/codes/generate.ts"},
	"nav-wrong-code-limit":     {"5", "3", "8", "14"},
	"nav-door-driver":          {"K2Driver", "HeatedDriver"},
	"callers-round-cents":      {"acceptDrop, quotePrice, oversizeFee, invoiceTotal", "acceptDrop, addTax, storageFee"},
	"callers-release-door":     {"collectParcel, expireParcels", "collectParcel, depositParcel, vacate, checkOut"},
	"callers-texting-routes":   {"/v2/deposits, /v2/extensions, /v2/sessions, /v2/returns", "/v2/codes, /v2/deposits, /v2/pickups"},
	"callers-expiry-field":     {"src/api/sessions.ts, src/jobs/lease.ts, src/jobs/scheduler.ts, src/legacy/terminal.ts, src/notify/templates.ts, src/parcels/deposit.ts, src/parcels/holds.ts"},
	"callers-unused-fees":      {"chillFee", "storageFee, chillFee"},
	"recall-audit-retention":   {"365", "90", "30"},
	"recall-sms-fallback":      {"call", "email"},
	"recall-v1-shutdown":       {"2025-06-30", "2025-10-31"},
	"recall-firmware-approval": {"Platform", "Security"},
	"recall-replaced-records":  {"0002, 0003, 0009", "2, 3, 4, 5, 6, 7"},
}

// A fixtureEdit replaces text throughout a file.
type fixtureEdit struct{ file, from, to string }

// liteEdits gives for each editing task the edit of a decoy, which fails alone and spoils the solution; and edits of
// the solution that leave it right, and that make it wrong.
var liteEdits = map[string]struct {
	decoy        fixtureEdit
	right, wrong []fixtureEdit
}{
	"edit-free-period": {
		fixtureEdit{"src/pricing/constants.ts", "= 24", "= 36"},
		[]fixtureEdit{{"src/pricing/tariff.ts", "GRACE = 36;", "GRACE: number = /* was 24 */\r\n  36"}},
		[]fixtureEdit{{"src/pricing/tariff.ts", "36;", "360;"}, {"src/pricing/tariff.ts", "36;", "24; // export const GRACE = 36;"}},
	},
	"edit-weight-limit": {
		fixtureEdit{"src/parcels/sizing.ts", "grams < limit", "grams <= limit"},
		[]fixtureEdit{{"src/doors/pool.ts", "load <= shelf.bears", "shelf.bears>=load"}},
		[]fixtureEdit{{"src/doors/pool.ts", "load <=", "load >="}, {"src/doors/pool.ts", "8_000", "8_001"}},
	},
	"edit-add-model": {
		fixtureEdit{"src/doors/registry.ts", "  K2:", "  K3: SerialDriver,\n  K2:"},
		[]fixtureEdit{{"src/doors/controller.ts", "K3: Classic,\n  M1: Compact,", "M1: Compact,\n\t'K3' : Classic // as K1"}},
		[]fixtureEdit{{"src/doors/controller.ts", "K3: Classic", "K3: SerialDriver"}, {"src/doors/controller.ts", "K3: Classic", "K3: Compact"}},
	},
	"edit-rename-normalize": {
		fixtureEdit{"src/codes/generate.ts", "normalize", "toInternational"},
		[]fixtureEdit{{"src/notify/outbox.ts", `{ toInternational } from "../util/phone"`, "{\n  toInternational, // was normalize\n} from '../util/phone'"}},
		[]fixtureEdit{{"src/parcels/collect.ts", "normalize", "toInternational"}, {"src/util/index.ts", "toInternational", "normalize"}},
	},
	"edit-text-priority": {
		fixtureEdit{"src/parcels/holds.ts", "size}`)", "size}`, \"urgent\")"},
		[]fixtureEdit{{"src/jobs/scheduler.ts", `, "urgent")`, ",\n  'urgent',\n)"}},
		[]fixtureEdit{{"src/jobs/scheduler.ts", "parcel.id)", `parcel.id, "urgent")`}, {"src/parcels/collect.ts", `, "urgent"`, ""}},
	},
}

func TestTheLiteSuitesChecksTellRightFromWrong(t *testing.T) {
	testkit.Slow(t)
	need(t, "sandbox")
	root := testkit.PublicDir(t)
	testkit.Must(t, os.CopyFS(root, suites.Files))
	dirs, _ := filepath.Glob(root + "/lite/tasks/*")
	tags := map[string]int{}
	for _, dir := range dirs {
		task, err := experiment.LoadTask(dir)
		testkit.Must(t, err)
		tags[strings.Join(task.Tags, " ")]++
		if _, err := fs.Stat(suites.Files, path.Join("lite/fixture", task.AnswerFile)); err != nil {
			t.Error(err)
		}
		t.Run(task.ID, func(t *testing.T) {
			t.Parallel()
			gradeLite(t, task, "failed", "", false)
			if edits, ok := liteEdits[task.ID]; ok {
				gradeLite(t, task, "passed", "", true)
				gradeLite(t, task, "passed", "", true, edits.right...)
				gradeLite(t, task, "failed", "", false, edits.decoy)
				for _, wrong := range append(edits.wrong, edits.decoy) {
					gradeLite(t, task, "failed", "", true, wrong)
				}
				return
			}
			answer, tempting := task.Solution.Answer, grepAnswers[task.ID]
			items := strings.Split(answer, ", ")
			slices.Reverse(items)
			gradeLite(t, task, "passed", answer, false)
			gradeLite(t, task, "passed", "It is not "+tempting[0]+".\r\n\r\n**`"+strings.Join(items, "`,`")+"`**\r\n", false)
			gradeLite(t, task, "passed", "So:\n```\n"+answer+"\n```\n", false)
			for _, wrong := range append(tempting, answer+" or "+tempting[0], answer+"\n\nNo:\n"+tempting[0]) {
				gradeLite(t, task, "failed", wrong, false)
			}
		})
	}
	if len(dirs) != 20 || tags["navigation"] != 5 || tags["callers"] != 5 || tags["recall"] != 5 || tags["editing"] != 5 {
		t.Errorf("the tasks are %v", tags)
	}
}

// gradeLite grades an answer and the fixture, with the task's solution if solved, and then with the edits.
func gradeLite(t *testing.T, task experiment.Task, want, answer string, solved bool, edits ...fixtureEdit) {
	t.Helper()
	dir := task.Workspace.Path
	if solved || len(edits) > 0 {
		dir = testkit.PublicDir(t)
		testkit.Must(t, os.CopyFS(dir, os.DirFS(task.Workspace.Path)))
	}
	if solved {
		solution := os.DirFS(filepath.Join(task.Dir, experiment.SolutionDir))
		testkit.Must(t, fs.WalkDir(solution, ".", func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			text, err := fs.ReadFile(solution, name)
			testkit.Write(t, dir, map[string]string{name: string(text)})
			return err
		}))
	}
	for _, e := range edits {
		text, err := os.ReadFile(filepath.Join(dir, e.file))
		if err != nil || !strings.Contains(string(text), e.from) {
			t.Fatalf("%s lacks %q: %v", e.file, e.from, err)
		}
		testkit.Write(t, dir, map[string]string{e.file: strings.ReplaceAll(string(text), e.from, e.to)})
	}
	grade := gjson.ParseBytes(output(t, "score", "--json", "--workspace", dir, "--task", task.Dir, "--answer", answer))
	if got := grade.Get("status").Str; got != want {
		t.Errorf("the answer %q, solved %t, with %q: %s, want %s (%s)", answer, solved, edits, got, want, grade.Get("detail"))
	}
}
