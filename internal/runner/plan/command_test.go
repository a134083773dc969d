package plan

import (
	"strings"
	"testing"
)

func TestNeedsNamesOnlyWhatIsCertain(t *testing.T) {
	for line, want := range map[string]string{
		"sh agent.sh --go": "sh|agent.sh", `python3 "my agent.py" | tee log`: "python3|my agent.py", "./run && echo ok": "|./run",
		"X=1 exec tool": "tool|", "! grep x": "grep|", "sh -c 'x'": "sh|", "sh $SCRIPT": "sh|", "$TOOL": "|", "~/tool": "|",
		"tool || other": "|", "PATH=bin tool": "|", "f() { :; }; f": "|", "if": "|", "": "|",
	} {
		if program, script := Needs(line); program+"|"+script != want {
			t.Errorf("%s needs %q and %q", line, program, script)
		}
	}
}

func TestScriptsAreFoundAnywhereInALine(t *testing.T) {
	for line, want := range map[string]string{
		"python3 -u a.py": "a.py", "timeout 60 sh -e a.sh": "a.sh", "cat >/dev/null; ./a | node b.js": "./a b.js",
		"cat dir/notes": "", "python3 -m module": "", "node -e code": "", "X=1": "",
	} {
		if got := strings.Join(Scripts(line), " "); got != want {
			t.Errorf("%s runs %q", line, got)
		}
	}
}

func TestAScriptThatNoShellCouldRunIsKnown(t *testing.T) {
	const bash = "#!/bin/bash\nset -o pipefail\n"
	for script, runs := range map[string]bool{"true\n": true, "true\r\n": false, "if true\n": false, bash: false, "#!/bin/bash\ntrue\n": true} {
		if err := Unrunnable(script, "sh"); (err == nil) != runs {
			t.Errorf("%q: %v", script, err)
		}
	}
	if err := Unrunnable(bash, "bash"); err != nil {
		t.Error(err)
	}
}
