package source

import (
	"fmt"
	"strings"
	"testing"
)

func TestComplexity(t *testing.T) {
	// The first figure is for what lies outside all functions.
	for name, c := range map[string]struct{ text, want string }{
		"a.go": {"package a\n//line b.go:90\nfunc f(a, b bool) {\n// if for\nif a && b {}\nswitch {case a, b:\ndefault:}\ngo func() { for range 2 {} }()\n}", "[0 4 2]"},
		"a.py": {`import a
if a: pass
class A:
    def f(self, x=(1,
2)):
        """if or
def and"""
        case = {1: 2}
        def g(): return [y for y in x if y]
        match x:
            case {1: _}: pass
            case _: pass
        return f'{x} if' if x and a else 0  # or
    async def h(self):
        try: pass
        except E: pass
`, "[1 4 3 2]"},
		"a.tsx": {`interface I { a?: string; b?(): void; c(x: number): string }
@Controller('if')
class C {
  constructor(private s?: S) {}
  @Get(':id')
  async one<T>(id: T): Promise<{ a: Map<a, b> }> { if (a?.b ?? c) { return x.catch(e => e) } }
}
const re = /[/"]if/, t = ` + "`if ${a ? `for` : { b }} while`" + `
function f() { switch (a) { case g(1): { } default: } return a ? h(1) : { if: 1 } }
const V = () => { return <p>Don't see http://a {a && <b/>}</p> }
try { } catch { }`, "[2 1 3 3 2]"},
		"a.rs": {`impl<T: ?Sized> A for B { fn sig(&self); }
/* /* if */ if */
fn f<'a>(x: &&'a str, g: fn()) -> R where R: A, {
    let (c, s) = ('"', r#"if " while"#);
    let k = move || '\'';
    for i in a()?.b() { if i || c { } }
    match x { 1 => {}, 2 | 3 => {}, _ => {} }
}`, "[0 7]"},
		"a.php": {`<p>it's if</p><?php
use function a;
enum E { case A; case B; }
#[Route('/if')] # if
abstract class C {
    private ?int $n;
    abstract function a(?A $a): ?int;
    function list(): ?array {
        $s = <<<SQL
            it's if
            SQL;
        foreach ($this->for as $x) { $y = $x ? A::if() : ($x ?: 1); }
        return match ($x) { 1 => ['a' => 1], 2, 3 => 0, default => $x ?? 1 };
    }
}`, "[0 7]"},
		"broken.go": {"package a\nfunc {", "unknown"},
		"A.java":    {"class A {}", "unknown"},
		"a.md":      {"if", "[]"},
	} {
		for _, text := range []string{c.text, strings.ReplaceAll(c.text, "\n", "\r\n")} {
			functions, ok := Read(name, text).Functions()
			var sizes []int
			for _, f := range functions {
				sizes = append(sizes, len(f))
			}
			if got := map[bool]string{true: fmt.Sprint(sizes), false: "unknown"}[ok]; got != c.want {
				t.Errorf("%s: %s, want %s: %v", name, got, c.want, functions)
			}
		}
	}
}

func TestKeys(t *testing.T) {
	for name, c := range map[string]struct{ text, want string }{
		"a.json":      {"{\"a\": \"b:\", // \"c\": 1\n\"d\": [{\"e\": 1},],}", "[0 1 1] true"},
		"a.yaml":      {"# a: 1\nb: http://c\nd: |\n  e: 1\n\nf:\n  - {g: 1}\n  - 'h: 1'\n", "[1 2 5 6] true"},
		"a.toml":      {"a.b = 1 # c = 1\n[d]\ne = [{f = '''\ng = 1'''}]\n", "[0 1 2 2] true"},
		"broken.json": {"{", "[] false"},
		"broken.toml": {"= 1", "[] false"},
		"broken.yaml": {"a: 'b", "[] false"},
	} {
		for _, text := range []string{c.text, "\ufeff" + strings.ReplaceAll(c.text, "\n", "\r\n")} {
			if got := fmt.Sprint(Read(name, text).Keys()); got != c.want {
				t.Errorf("%s, %q: %s, want %s", name, text, got, c.want)
			}
		}
	}
}

func TestStatements(t *testing.T) {
	for name, c := range map[string]struct{ text, want string }{
		"a.sql": {"-- a;\nselect ';\\';\ncreate function f() as $b$ a;\nb; $b$;;\nend", "[{1 1} {2 3} {4 4}]"},
		"a.go":  {"// \"SELECT 1\"\nq(`\n  select a, b\n  from t`)\nq(\"DELETE FROM t; UPDATE t SET a = 1\")", "[{2 3} {4 4} {4 4}]"},
		"a.py":  {"'''SELECT in a docstring'''\nq(f'INSERT INTO {t} VALUES (1)')\nq('Select a book from the list', 'update the stock', 'DELETE', 'delete')", "[{1 1}]"},
		"a.ts":  {"q(`UPDATE ${t} SET a = ${b}`, 'with a as (select 1) select 2')", "[{0 0} {0 0}]"},
		"a.php": {"<?php q(<<<'Q'\nSELECT 1\nQ);", "[{1 2}]"},
	} {
		if got := fmt.Sprint(Read(name, c.text).Statements()); got != c.want {
			t.Errorf("%s: %s, want %s", name, got, c.want)
		}
	}
}

// FuzzRead holds that any text can be read in any language, and keeps its lines.
func FuzzRead(f *testing.F) {
	for _, text := range []string{"", "'\\", "r#\"", "<<<A", "`${", "/[", "$a$", "})]", "def", "/*", "\\\r\n", "b'\xff'"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, ending := range strings.Fields("go py ts rs php json yaml toml sql sh xml") {
			file := Read("a."+ending, text)
			file.Functions()
			file.Keys()
			file.Statements()
			if bare := file.Bare(); strings.Count(bare, "\n") != strings.Count(text, "\n") {
				t.Errorf("%s: %q became %q", ending, text, bare)
			}
		}
	})
}
