package plan

import "testing"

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
