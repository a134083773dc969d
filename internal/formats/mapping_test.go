package formats

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ablate/ablate/internal/hint"
)

const foreign = "Results\nSpec;context;mcp;got;of;use;cost/run;arm;patched;kind\nv1;none;;1;8;by hand;1,234;x;no;Go\nv1;guide;on;8;8;As designed;0,5;x;yes;go\nv2;guide;on;;8;;;x;no;\n"

func TestColumnsAreMapped(t *testing.T) {
	table, err := read(t, foreign, "task=spec", "arm = context + mcp", "score=got/of", "designed_use=use:as-designed", "Cost USD=cost/run", "patched=")
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, row := range table.Rows[:2] {
		got = append(got, fmt.Sprintln(row.Task, row.Arm, *row.Score, len(row.Outcomes), *row.Outcomes["designed_use"], row.Metrics))
	}
	if want := "v1 none 0.125 1 0 map[cost_usd:1.234 got:1 of:8]\nv1 guide+on 1 1 1 map[cost_usd:0.5 got:8 of:8]\n"; strings.Join(got, "") != want {
		t.Errorf("got %q", got)
	}
	if last := table.Rows[2]; last.Score != nil || last.Outcomes["designed_use"] != nil {
		t.Errorf("empty cells gave %+v", last)
	}
}

func TestABadMappingIsRefusedWithItsMend(t *testing.T) {
	for columns, want := range map[string]string{
		"":                                  "--column task=spec",
		"task":                              "is not NAME=COLUMN",
		"task=":                             "every trial needs",
		"task=spec task=use":                "gives task twice",
		"task=spec score=got/of stack=kind": `:4: stack is "go", but line 3 has "Go"`,
		"task=spek":                         "no column named spek",
		"task=spec":                         "no column named passed or score",
		"task=spec score=gott/of":           `did you mean "got"`,
		"task=spec score=got/":              `no column named ""`,
		"task=spec score=got/of/of":         "divides more than once",
		"task=spec score=of/got":            `:3: of is "8", which is no share of got, 1`,
		"task=spec score=use/of":            `:3: use is "by hand", which is not a number`,
		"task=spec passed=use:by-hnad":      `did you mean "by hand"`,
	} {
		_, err := read(t, foreign, strings.Fields(columns)...)
		if said := fmt.Sprint(err, hint.Of(err)); !strings.Contains(said, want) {
			t.Errorf("%s: %s", columns, said)
		}
	}
}
