package check

import (
	"errors"
	"testing"

	"github.com/ablate/ablate/internal/testkit"
	"github.com/ablate/ablate/internal/tree"
)

func TestCodeRules(t *testing.T) {
	const (
		scaffold = "router = Router()\nurlpatterns = [\n    path('admin/', admin),\n]\n"
		designed = "router.register('books', Books)\n"
		routes   = `routes: {framework: 'router\.register\(', bypass: ['\bpath\(', 'path\(.b']`
	)
	for _, c := range []struct{ rules, file, text, want string }{
		{routes + "}", "urls.py", scaffold + designed, ""},
		{routes + "}", "urls.py", scaffold + designed + "# path('books/', books)\n", ""},
		{routes + ", at_least: 0.5}", "urls.py", scaffold + designed + "path('books/')\n", ""},
		{routes + "}, ignore: 'path\\(.openapi'", "urls.py", scaffold + designed + "path('openapi.json')\n", ""},
		{routes + ", at_least: 0.5}", "urls.py", scaffold + designed + "path('a')\npath('b')\n",
			`1 of 3 routes are declared the framework's way, and 50% must be: urls.py:6 has "path('a')", and there are more at urls.py:7`},
		{routes + ", at_least: 0.5}, ignore: 'router.*Empty'", "a.py", "router.register('a', Empty)\npath('a')",
			`0 of 1 routes are declared the framework's way, and 50% must be: a.py:2 has "path('a')"`},
		{routes + "}", "a.py", "a = 1", "no route is declared in what was authored in a.py"},
		{`present: 'Router\(\)\s*'`, "urls.py", "a = 1\n" + scaffold, "`Router\\(\\)\\s*` must be present, but is not in what was authored in urls.py"},
		{"present: ViewSet", "a.py", "'''ViewSet'''\na = 1 # ViewSet", "`ViewSet` must be present, but is not in what was authored in a.py"},
		{"present: '^use A;$'", "a.php", "<?php\r\nuse A;\r\n", ""},
		{"present: ViewSet", "README.md", "ViewSet", "no code was authored"},
		{"absent: cursor", "a.py", "# nothing", "no code was authored"},
		{"absent: cursor", "urls.py", scaffold, "no code was authored"},
		{"absent: cursor, files: '*.py', except: tests", "shop/tests/a.py", "cursor", "no code was authored in *.py"},
		{"absent: cursor, files: '*.py'", "shop/a.py", "\na = '#' + cursor", "`cursor` must be absent, but shop/a.py:2 has \"a = '#' + cursor\""},
	} {
		result, err := tree.Open(t.TempDir())
		testkit.Must(t, err)
		w := Work{Start: tree.Index{}, Given: tree.Of(tree.Text("urls.py", scaffold)), Result: result}
		testkit.Must(t, errors.Join(result.Lay(w.Start.Track(w.Given)), result.Lay(tree.Of(tree.Text(c.file, c.text)))))
		if got := grade(t, "{code: {"+c.rules+"}}", w).Checks[0]; got.Detail != c.want || *got.Passed != (c.want == "") {
			t.Errorf("%s on %q: %s", c.rules, c.text, got.Detail)
		}
		result.Close()
	}
	if g := grade(t, "{code: {absent: a}}", Work{}); g.Checks[0].Passed != nil || len(g.Metrics) > 0 {
		t.Errorf("without the workspace: %+v", g)
	}
}
