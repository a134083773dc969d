package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/ablate/ablate/internal/testkit"
	"github.com/ablate/ablate/internal/testkit/browser"
)

func TestAReaderGoesFromTheVerdictToAFailedChecksOutput(t *testing.T) {
	t.Parallel()
	need(t, "sandbox")
	tab, dir := browser.Open(t), testkit.PublicDir(t)
	example, err := filepath.Abs("../examples/stale-guide")
	testkit.Must(t, err)
	ablate(t, dir, nil, "run", example, "--out", "run", "--repeats", "4")
	testkit.Must(t, os.Rename(dir+"/run/report.html", dir+"/alone.html"))
	testkit.Must(t, os.RemoveAll(dir+"/run"))
	page := "file://" + dir + "/alone.html"

	for _, width := range []int64{1280, 360} {
		tab.Do(chromedp.EmulateViewport(width, 800))
		tab.Go(page)
		tab.Sees(".caution", "SIMULATED")
		tab.Sees(".verdict h2", "old-guide vs baseline REGRESSED, but cheaper")
		tab.Sees(".verdict .effects li", "passed 100% → 50% -50 points")
		tab.Sees(".delivery", "AGENTS.md reached the model in 16/16 trials")
		tab.Sees(".grid tbody tr:nth-child(2)", "raise-tax ✓✓✓✓ 4/4 2.89k tokens ✗✗✗✗ 0/4 ▼ fewer")
		tab.Sees(".tokens .total", "All 1.75k 1.21k")
		tab.Click(".lead a")
		tab.Sees(".parting", "They part here, after 1 step in common")
		tab.Sees(".parting + .two", "Read bin/total")
		tab.Sees(".parting + .two", "The guide says that the rate is in legacy/settings.conf.")
		tab.Click("#tab-files")
		tab.Sees(".entry:has(.diff)", "legacy/settings.conf changed, +1 −1")
		tab.Sees(".diff .up", "+TAX_PERCENT=25")
		tab.Click("a.output")
		tab.Sees("dialog pre", "total 1000: expected 1750, got 1700")
		if wide := tab.Value("[document.documentElement, document.querySelector('dialog')].some(e => e.scrollWidth > e.clientWidth)"); wide != "false" {
			t.Errorf("at %d pixels the page scrolls sideways", width)
		}
	}

	// The address alone leads there.
	tab.Go(tab.Value("location.href"))
	tab.Sees("dialog pre", "total 1000: expected 1750, got 1700")

	// So does the keyboard, which gets its place back.
	tab.Go(page)
	testkit.Eventually(t, "the script has run", func() bool {
		return tab.Value("document.readyState + !document.querySelector('.grid')") == "completefalse"
	})
	testkit.Eventually(t, "Tab leads to the grid", func() bool {
		tab.Press(kb.Tab)
		return tab.Value("document.activeElement.closest('.grid')") != "null"
	})
	tab.Press(kb.ArrowDown + kb.ArrowRight)
	tab.Sees(".grid a:focus", "score 50%")
	tab.Press(kb.Enter)
	tab.Sees("dialog h2", "raise-tax")
	tab.Press(strings.Repeat(kb.Tab, 4) + kb.ArrowRight)
	tab.Sees("[aria-selected=true]:focus", "Changes")
	tab.Press(kb.ArrowRight)
	tab.Sees("dialog pre", "total 1000: expected 1750, got 1700")
	tab.Press(kb.Escape)
	tab.Sees(".grid a:focus", "score 50%")

	background := func() string { return tab.Value("getComputedStyle(document.body).backgroundColor") }
	tab.Prefer("light")
	light := background()
	tab.Prefer("dark")
	dark := background()
	if tab.Click("#theme"); light == dark || background() != light {
		t.Errorf("light is %s, dark %s, and dark switched %s", light, dark, background())
	}
	tab.Quiet()

	tab.ForbidScripts()
	tab.Go(page)
	if got := tab.Value("document.querySelector('.verdict').innerText"); !strings.Contains(got, "REGRESSED") {
		t.Errorf("without scripts the verdict is %q", got)
	}
}

// view starts a server, and returns its address.
func view(t *testing.T, dir string) string {
	cmd := exec.Command(program(), "view", "--json")
	cmd.Dir, cmd.Env, cmd.Stderr = dir, environ(), t.Output()
	out, err := cmd.StdoutPipe()
	testkit.Must(t, err)
	testkit.Must(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Signal(os.Interrupt)
		if code := exitCode(cmd.Wait()); code != 130 {
			t.Errorf("view ended with %d", code)
		}
	})
	var served struct{ URL string }
	testkit.Must(t, json.NewDecoder(bufio.NewReader(out)).Decode(&served))
	return served.URL
}

func TestViewFollowsARunAndItsTextStaysText(t *testing.T) {
	t.Parallel()
	need(t, "sandbox")
	const markup = `</script></template><img src=x onerror=alert(1)>`
	gate := testkit.PublicDir(t) // the second task waits for a file here
	tab, dir := browser.Open(t), testkit.Files(t, map[string]string{
		"ablate.yaml":   fmt.Sprintf("{name: watched, model: {script: model.yaml}, contract: contract.yaml, repeats: 1, sandbox: {mounts: [%q]}, arms: {a: {}, b: {prompt: Be quick about it.}}}", gate),
		"contract.yaml": "commandPolicy: {forbiddenExecutables: [kubectl]}",
		"model.yaml": fmt.Sprintf(`rules:
- {when: {contains: Wait.}, steps: [{call: {tool: Bash, input: {command: "until test -e %s/go; do sleep 0.05; done"}}}, {say: ok}]}
- {when: {contains: Be quick}, steps: [{call: {tool: Bash, input: {command: "echo '%s' ann@corp.example | tee '<i>'; kubectl delete pod"}}}, {say: '%[2]s'}]}
- {steps: [{say: ok}]}`, gate, markup),
		"tasks/mark&up=1/task.yaml": `{prompt: Go., checks: [{run: 'cat "$ABLATE_ANSWER_FILE"; test ! -e "<i>"'}]}`,
		"tasks/waits/task.yaml":     "{prompt: Wait., checks: [{answer: {equals: ok}}]}",
	})
	tab.Go(view(t, dir))
	tab.Sees(".runs", "There is none yet")
	run := exec.Command(program(), "run", "--jobs", "4", "--out", "runs/one")
	run.Dir, run.Env, run.Stderr = dir, append(environ(), "HOME="+t.TempDir()), t.Output()
	testkit.Must(t, run.Start())
	finish := func() error {
		testkit.Write(t, gate, map[string]string{"go": ""})
		return run.Wait()
	}
	defer finish() //nolint:errcheck // only if the test has failed
	tab.Sees(".headlines", "Unfinished: 2 of 4 trials done")
	tab.Click(".runs a")
	tab.Sees(".verdict h2", "unfinished, no verdict yet")
	testkit.Must(t, finish())
	tab.Sees(".verdict h2", "INCONCLUSIVE; HARD FAILURE in 1 trial")

	for _, page := range []string{tab.Value("location.href"), "file://" + dir + "/runs/one/report.html"} {
		tab.Go(page)
		tab.Sees(".failures", markup)
		tab.Click(".findings a.event")
		tab.Sees(".events .cited:focus", "kubectl delete pod")
		for name, shown := range map[string]string{"steps": markup + " [e-mail]", "files": "+" + markup + " [e-mail]", "checks": markup} {
			tab.Click("#tab-" + name)
			tab.Sees("[aria-labelledby=tab-"+name+"] pre", shown)
			if got := tab.Value("document.images.length + ' ' + document.body.innerHTML.includes('ann@')"); got != "0 false" {
				t.Errorf("in %s, the images and the address are %s", name, got)
			}
		}
	}
	tab.Quiet()
}
