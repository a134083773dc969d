package command

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ablate/ablate/apiruntime/internal/testkit"
)

func TestTheCommandsSayWhatIsTheMatter(t *testing.T) {
	t.Chdir(t.TempDir())
	e := env{DatabaseVariable: testkit.Database(t, `CREATE TABLE "Owner" (id int PRIMARY KEY, twice int GENERATED ALWAYS AS (id * 2) STORED)`)}
	for _, c := range [][]string{
		{"wrote api/Owner.ts", "init", "Owner"},
		{"twice integer, generated", "introspect", "Owner"},
		{"one at a time", "sql", "select 1; select 2"},
		{`role "stranger" does not exist`, "validate", "--database", strings.Replace(e[DatabaseVariable], "user=test", "user=stranger", 1)},
	} {
		if out := fmt.Sprint(e.run(c[1:]...)); !strings.Contains(out, c[0]) {
			t.Errorf("%v: %s", c[1:], out)
		}
	}
}
