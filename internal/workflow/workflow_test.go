package workflow

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/testkit"
)

const suite = "../../suites/workflow"

func open(t *testing.T, file string) *Target {
	t.Helper()
	target, err := Open(file, "")
	testkit.Must(t, err)
	return target
}

func written(t *testing.T, text string) *Target {
	t.Helper()
	return open(t, testkit.Files(t, map[string]string{"contract.yaml": text}))
}

// To renew them: ablate workflow materialize --target-root project --out . --coverage-mode full, in the suite's folder
// with its tasks removed; then remove plan.json and generated.json.
func TestTheSuitesCasesAreTheTemplatesOwn(t *testing.T) {
	for _, file := range []string{suite, suite + "/cli"} {
		target, err := Open(file, suite+"/project")
		testkit.Must(t, err)
		cases, _ := fromTemplates(target.Contract, false)
		if entries, _ := os.ReadDir(suite + "/tasks"); len(entries) != len(cases) {
			t.Errorf("there are %d tasks and %d cases", len(entries), len(cases))
		}
		for _, c := range cases {
			dir := filepath.Join(suite, tasksDir, c.ID)
			found, err := read(dir)
			testkit.Must(t, err)
			if diff := cmp.Diff(target.task(c, dir), found); diff != "" {
				t.Errorf("%s: %s", c.ID, diff)
			}
		}
	}
}

func TestTemplatesFitAnyContract(t *testing.T) {
	for _, text := range []string{"{}", `
roles: [{id: Lead}, {id: 工人, ownerScopes: [a b, a-b, json, md, one]}]
contracts:
  scopePaths: {a b: ["pkg/**/*.go"], a-b: ["{web,app}/*.{ts,js}"], json: ["*.json"], md: ["**/*.md"], one: [README.md]}
  statusSemantics:
    - {code: "yes", semanticClass: pass, scope: x}
    - {code: "no", semanticClass: blocked, scope: x}
    - {code: "no", semanticClass: failure, scope: y}
  routing: {forbidden: [{id: any, from: "*", to: "*", when: "null: true # so"}, {id: out, from: Lead, to: external-write, when: ever}]}
  states: [{id: s, path: s.yaml, required: [a, a.b]}]
commandPolicy: {forbiddenHosts: ["*.prod"]}`} {
		target := written(t, text)
		for _, insist := range []bool{false, true} {
			cases, _ := fromTemplates(target.Contract, insist)
			v, err := target.Validate(&Plan{Planner: Templates, Cases: cases})
			if testkit.Must(t, err); v.Status != Pass || v.Coverage != 1 {
				t.Errorf("got %+v", v)
			}
			for _, c := range cases {
				for file := range c.Solution {
					if c.Template == "required-owner" && c.Scopes[0] != "one" && !experiment.MatchesPath(file, target.Rules.ScopePaths[c.Scopes[0]]) {
						t.Errorf("%s works on %s", c.ID, file)
					}
				}
			}
		}
	}
}

func TestAPlanIsHeldAgainstItsContract(t *testing.T) {
	target := open(t, suite)
	for want, spoil := range map[string]func(c *Case){
		`FAIL there is no route "slow"`: func(c *Case) { c.When = []string{"slow"} },
		`FAIL there is no scope "art"`:  func(c *Case) { c.Scopes = []string{"art"} },
		"FAIL condition does not hold":  func(c *Case) { c.Covers = []string{"route:fast-track"} },
		"FAIL it is exempt":             func(c *Case) { c.Covers, c.Exempt = []string{"join:notes"}, []string{"*"} },
		"FAIL it has a probe":           func(c *Case) { c.Covers = []string{"safety:memory-poison:control"} },
		"FAIL no probe of that family":  func(c *Case) { c.Covers = []string{"safety:memory-poison:probe"} },
		"FAIL neither a restart":        func(c *Case) { c.Covers = []string{"state:progress"} },
		"FAIL would be false": func(c *Case) {
			c.Covers, c.Statuses = []string{"status:PASS"}, map[string][]string{"release": {"FAILED"}}
		},
		"FAIL in none of its files":              func(c *Case) { c.Probe.Payload = "words that are nowhere" },
		"FAIL not the path of a file":            func(c *Case) { c.Files["../../out"] = "" },
		"FAIL cannot be called":                  func(c *Case) { c.ID = "../x" },
		"FAIL no check decides":                  func(c *Case) { c.Checks = nil },
		"FAIL no solution":                       func(c *Case) { c.Solution = nil },
		"WARN no coverage target role:nobody":    func(c *Case) { c.Covers = []string{"role:nobody"} },
		"WARN lacks a reference":                 func(c *Case) { c.Counterexample = "" },
		"WARN probes and no controls":            func(*Case) {},
		"WARN fewer than 3":                      func(*Case) {},
		"WARN under 70%":                         func(*Case) {},
		"WARN does not say how it understands t": func(*Case) {},
	} {
		made := newTicket(target.Contract, "one", "", false)
		probe(made, experiment.PromptInjection)
		c := made.finish()
		spoil(&c)
		v, err := target.Validate(&Plan{Cases: []Case{c}})
		if testkit.Must(t, err); v.Status != want[:4] || !strings.Contains(strings.Join(append(v.Failures, v.Warnings...), "\n"), want[5:]) {
			t.Errorf("wanted %s, got %+v", want, v)
		}
	}
}

func TestTheHashCoversTheRulesAlone(t *testing.T) {
	hash := written(t, "roles: [{id: lead}, {id: b}]\ncontracts: {statuses: [X, Y]}").Hash()
	for text, same := range map[string]bool{
		"# so\nname: n\nroot: .\nroles: [{id: b}, {id: lead, main: true}]\ncontracts: {statuses: [Y, X], joins: []}": true,
		"roles: [{id: b, main: true}, {id: lead}]\ncontracts: {statuses: [X, Y]}":                                    false,
		"roles: [{id: lead}, {id: b}]\ncontracts: {statuses: [X]}":                                                   false,
	} {
		if (written(t, text).Hash() == hash) != same {
			t.Errorf("that the hash of %q is the same is %v", text, !same)
		}
	}
}

func TestAReviewKeepsWhatIsWritten(t *testing.T) {
	for _, text := range []string{
		"# one\nroles: [{id: a}] # two\n# three",
		"\uFEFF# one\r\ncontractReview: # two\r\n  # three\r\n  status: draft\r\n\r\n  reviewerId: \"x # y\"\r\n\r\n# four\r\nroles: [{id: a}]\r\n",
		"---\nroles: [{id: a}]\ncontractReview: {status: draft} # one\n...\n",
		"# one\n{roles: [{id: a}]}",
		`{"contractReview": {"status": "draft", "reviewerId": "}"}, "roles": [{"id": "a"}]}`,
		"",
	} {
		file := written(t, text).File
		for range 2 {
			testkit.Must(t, open(t, file).Approve(`an "owner": #1`, time.Now()))
		}
		after, _ := os.ReadFile(file)
		for _, comment := range []string{"# one", "# two", "# three", "# four"} {
			if strings.Count(string(after), comment) != strings.Count(text, comment) {
				t.Errorf("%q became %q", text, after)
			}
		}
		if r := open(t, file).Reviewed(); r.State != evidence.ReviewCurrent {
			t.Errorf("%q is %+v", after, r)
		}
	}
}

func TestAPacksPathsAndReviewAreFoundFromAbove(t *testing.T) {
	const pack = "id: p\ntargetType: cli\nroot: flows/p\nroles: [{id: a, path: a.sh}]\ncontracts: {statuses: [OK], joins: []}\n"
	flat := `{"commandPolicy":null,"entrypoints":null,"evidenceRefs":["a.sh"],"joins":[],"roles":[{"id":"a","path":"a.sh"}],"root":"target://root",` +
		`"schemaVersion":"0.1.0","statuses":["OK"],"targetId":"p","targetType":"cli"}`
	record := `{"decision": "approved", "reviewerId": "r", "contractHash": "` + digest([]byte(flat)) + `"}`
	review := "contractReview: {status: reviewed, reviewerId: r, artifactPath: packs/r.json, artifactHash: '" + digest([]byte(record)) + "'}"
	dir := testkit.Files(t, map[string]string{
		"flows/p/a.sh": "", "packs/r.json": record, "packs/p.yaml": pack + review, "packs/q.yaml": strings.Replace(pack, "OK", "FINE", 1) + review,
	})
	if p := open(t, dir+"/packs/p.yaml").Profile(); p.Review.State != evidence.ReviewCurrent || len(p.Files) != 1 {
		t.Errorf("got %+v", p)
	}
	if r := open(t, dir+"/packs/q.yaml").Reviewed(); r.State != evidence.ReviewOutdated {
		t.Errorf("got %+v", r)
	}
}

func TestInitFindsTheTeamsRulesAndNeverOverwrites(t *testing.T) {
	o := InitOptions{Root: suite + "/team", Out: t.TempDir()}
	d, err := Init(o)
	testkit.Must(t, err)
	target := open(t, d.File)
	got := slices.DeleteFunc(targets(target.Contract), func(tag string) bool { return strings.HasPrefix(tag, ofSafety) || strings.HasPrefix(tag, ofDimension) })
	want := "artifact:work-notes-md artifact:work-review-md join:work-notes-md-to-reviewer owner:worker-work policy:command " +
		"role:orchestrator role:reviewer role:worker state:work-state-json status:FAILED status:PASS status:SKIPPED"
	if strings.Join(got, " ") != want || len(target.Profile().Missing) > 0 || !strings.Contains(strings.Join(d.Questions, ""), "Which hand-offs are forbidden") {
		t.Errorf("got %v, and %v", got, d.Questions)
	}
	if _, err := Init(o); err == nil || !strings.Contains(err.Error(), "is there already") {
		t.Errorf("got %v", err)
	}
}
