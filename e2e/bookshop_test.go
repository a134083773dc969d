package e2e

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/google/go-cmp/cmp"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/testkit"
	"github.com/ablate/ablate/suites"
)

func bookshopFile(t *testing.T, name string) string {
	t.Helper()
	text, err := fs.ReadFile(suites.Files, "bookshop/"+name)
	testkit.Must(t, err)
	return string(text)
}

// A task's files are its own, so v2.1 holds copies of two of v2's.
func TestTheBookshopsChangeRequestRepeatsV2(t *testing.T) {
	t.Parallel()
	if !strings.HasSuffix(bookshopFile(t, "tasks/v2.1/prompt.md"), bookshopFile(t, "tasks/v2/prompt.md")) {
		t.Error("v2.1's prompt does not end with v2's")
	}
	want := regexp.MustCompile(`X-Customer-Id: ([^}]*)`).ReplaceAllString(bookshopFile(t, "tasks/v2/hidden/api.yaml"), "$0, Customer-Id: $1")
	want = regexp.MustCompile(`.*name: (ten books|the second page) by default.*\n`).ReplaceAllString(want, "")
	_, got, _ := strings.Cut(bookshopFile(t, "tasks/v2.1/hidden/regression.yaml"), "\n")
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("regression.yaml has strayed from v2's api.yaml:\n%s", diff)
	}
}

func TestTheBookshopsFilesFitTheirSchemas(t *testing.T) {
	t.Parallel()
	for file, schema := range map[string]string{"tasks/v2/hidden/api.yaml": "http", "seed/payments.yaml": "stub"} {
		document, err := yaml.YAMLToJSON([]byte(bookshopFile(t, file)))
		testkit.Must(t, err)
		testkit.Must(t, validate(t, schema, document))
	}
}

// Each defect is an edit to v2's reference, in which ON says whether it is in force. So one build holds them all.
var bookshopDefects = []struct {
	name, file, old, edit string
	loses                 []string
}{
	{
		"drafts", "books.go", `selectBooks+" AND b.id = $1"`, `selectBooks+either(ON, " AND false OR", " AND")+" b.id = $1"`,
		[]string{"a book: a draft", "editing: refused: a draft"},
	},
	{
		"wildcards", "books.go", `AND strpos(lower(b.title), lower(@title)) > 0`,
		"AND `+either(ON, `b.title ILIKE '%' || @title || '%'`, `strpos(lower(b.title), lower(@title)) > 0`)+`",
		within("filters", "a percent sign", "an underscore", "a backslash"),
	},
	{
		"ties", "books.go", `*keys + order`, `*keys + order + either(ON, " DESC", "")`,
		within("sorting", "by price", "by falling price", "by title", "by falling title", "by date", "by falling date", "a tie across pages"),
	},
	{
		"midnight", "report.go", `AddDate(0, 0, 1)`, `AddDate(0, 0, either(ON, 0, 1))`,
		within("the report", "one day", "the last second", "the order and its ties", "the last instant"),
	},
	{
		"present-price", "purchases.go", `findPurchase(r.Context(), s.db, customer, parseID(r.PathValue("id")))`,
		`one[purchase](r.Context(), s.db, swap(ON, selectPurchases, "l.unit_price_cents", "b.price_cents")+" AND p.id = $2", customer, parseID(r.PathValue("id")))`,
		[]string{"reading purchases: the price that was paid", "buying: a later price does not change it"},
	},
	{
		"no-lock", "purchases.go", `ORDER BY id FOR UPDATE"`, `ORDER BY id" + either(ON, "", " FOR UPDATE")`,
		within("at the same moment", "the last copy", "the last three copies"),
	},
	{
		"unsummed", "purchases.go", `wanted[l.BookID] += l.Quantity`, `wanted[l.BookID] = either(ON, 0, wanted[l.BookID]) + l.Quantity`,
		[]string{"a refused purchase: too many over two lines", "buying: two lines of one book"},
	},
	{
		"any-customer", "purchases.go", `if !known {`, `if !either(ON, customer > 0, known) {`,
		within("identifying", "an unknown customer's list", "an unknown customer's purchase", "an unknown customer buying"),
	},
	{
		"no-rollback", "purchases.go", `return s.charge(ctx, customer, p.TotalCents)`,
		`if err = s.charge(ctx, customer, p.TotalCents); err != nil && ON { tx.Commit(ctx) }; return err`,
		within("a failed payment", "declined", "an unknown status", "an error", "a 402 of its own", "a broken answer", "a dropped connection", "no answer", "it is not tried again"),
	},
	{
		"declined", "payments.go", `http.StatusPaymentRequired`, `either(ON, 502, 402)`,
		[]string{"a failed payment: declined", "an error's body: 402"},
	},
	{
		"fractions", "input.go", `n != math.Trunc(n)`, `n != math.Trunc(n) && !ON`,
		[]string{"editing: refused: a price with a fraction", "a refused purchase: a quantity with a fraction"},
	},
	{
		"error-shape", "respond.go", `refused.status, refused)`, `refused.status, either[any](ON, map[string]string{"message": refused.Message}, refused))`,
		within("an error's body", "400", "401", "404", "422", "409", "402", "502"),
	},
}

func within(group string, names ...string) []string {
	for i, name := range names {
		names[i] = group + ": " + name
	}
	return names
}

const defectSwitch = `package main

import (
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"
)

var defect = os.Getenv("DEFECT")

func either[T any](on bool, broken, good T) T { return map[bool]T{true: broken, false: good}[on] }

func swap(on bool, text, good, broken string) string { return strings.ReplaceAll(text, good, either(on, broken, good)) }

// A status for a defect makes a server that gives that answer to everything.
func init() {
	if status, err := strconv.Atoi(defect); err == nil {
		http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(status)
			io.WriteString(w, either(status == 200, "{}", "{\"error\": \"no\"}"))
		}))
	}
}
`

func buildDefects(t *testing.T) (server string) {
	const reference = "tasks/v2/solutions/go"
	files := map[string]string{"switch.go": defectSwitch}
	names, err := fs.Glob(suites.Files, "bookshop/"+reference+"/*.go")
	testkit.Must(t, err)
	for _, name := range names {
		files[path.Base(name)] = bookshopFile(t, path.Join(reference, path.Base(name)))
	}
	for _, d := range bookshopDefects {
		if n := strings.Count(files[d.file], d.old); n != 1 {
			t.Fatalf("%s: %s has %q %d times", d.name, d.file, d.old, n)
		}
		files[d.file] = strings.Replace(files[d.file], d.old, strings.ReplaceAll(d.edit, "ON", fmt.Sprintf("(defect == %q)", d.name)), 1)
	}
	dir := testkit.Files(t, files)
	sources, _ := filepath.Glob(dir + "/*.go")
	// Files that are named on the command line are built with this module's requirements.
	build := exec.Command(testkit.Need(t, "go"), append([]string{"build", "-ldflags=-s", "-o", dir + "/server"}, sources...)...)
	build.Stderr = t.Output()
	testkit.Must(t, build.Run())
	return dir + "/server"
}

func TestBrokenBookshopsLoseWhatTheyShould(t *testing.T) {
	testkit.Slow(t)
	need(t, "sandbox")
	need(t, "postgres")
	server, root := buildDefects(t), t.TempDir()
	// The server is built already, so there is no stack, and no reference for v2.1 to start from.
	testkit.Must(t, os.CopyFS(root, suites.Files))
	testkit.Write(t, root, map[string]string{"bookshop/tasks/v2.1/task.yaml": strings.Replace(bookshopFile(t, "tasks/v2.1/task.yaml"), "workspace: {from: v2}", "", 1)})
	grade := func(t *testing.T, task, defect string) (grade evidence.Grade) {
		t.Parallel()
		dir := testkit.Files(t, map[string]string{"start.sh": "DEFECT=" + defect + " exec ./server\n"})
		testkit.Must(t, os.Link(server, dir+"/server"))
		testkit.Must(t, json.Unmarshal(output(t, "score", "--json", "--workspace", dir, "--task", root+"/bookshop/tasks/"+task), &grade))
		return grade
	}
	t.Run("v2 on the change request", func(t *testing.T) {
		checks := grade(t, "v2.1", "none").Checks
		if lost, won := assertions(checks[0], false), assertions(checks[1], true); len(lost)+len(won) > 0 || len(checks[1].Assertions) < 100 {
			t.Errorf("it fails %q, and passes the changes %q", lost, won)
		}
	})
	for _, d := range bookshopDefects {
		t.Run(d.name, func(t *testing.T) {
			if diff := cmp.Diff(d.loses, assertions(grade(t, "v2", d.name).Checks[0], false)); diff != "" {
				t.Error(diff)
			}
		})
	}
	// The regression check of v2.1 stands for v2's.
	for _, task := range []string{"v1", "v2.1", "v3"} {
		for _, status := range []string{"404", "200", "400"} {
			t.Run(task+" always "+status, func(t *testing.T) {
				for _, check := range grade(t, task, status).Checks {
					answered := slices.ContainsFunc(check.Assertions, func(a evidence.Assertion) bool { return strings.HasPrefix(a.Actual, status+", with") })
					if won := assertions(check, true); len(won) > 0 || !answered {
						t.Errorf("%s: it passes %q; %s", check.Name, won, check.Detail)
					}
				}
			})
		}
	}
}

func assertions(check evidence.CheckResult, passed bool) (names []string) {
	for _, a := range check.Assertions {
		if a.Passed == passed {
			names = append(names, a.Name)
		}
	}
	return names
}
