// Package browser drives headless Chromium for tests and benchmarks.
package browser

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/ablate/ablate/internal/testkit"
)

// A Tab is one in a browser of its own. Whatever goes wrong in it fails the test.
type Tab struct {
	t   testing.TB
	ctx context.Context

	mu         sync.Mutex
	complaints []string
}

// Open starts a browser that can reach only this machine, or skips the test.
func Open(t testing.TB) *Tab {
	t.Helper()
	program := ""
	for _, name := range []string{"google-chrome", "chromium-browser", "chromium"} {
		if path, err := exec.LookPath(name); err == nil {
			program = path
		}
	}
	if program == "" {
		testkit.Skip(t, "needs chromium on the PATH")
	}
	home := testkit.PublicDir(t)
	ctx, expire := context.WithTimeout(context.Background(), 5*time.Minute)
	ctx, end := chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(program), chromedp.UserDataDir(home), chromedp.Env("HOME="+home), chromedp.WindowSize(1280, 900), chromedp.StartTimeout(time.Minute),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("disable-gpu", true), chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
	ctx, closeTab := chromedp.NewContext(ctx)
	tab := &Tab{t: t, ctx: ctx}
	tab.Do(chromedp.Navigate("about:blank"))
	messages := chromedp.Console(ctx)
	go func() {
		for m, err := range messages {
			if err != nil {
				return
			}
			tab.mu.Lock()
			tab.complaints = append(tab.complaints, m.Text)
			tab.mu.Unlock()
		}
	}()
	t.Cleanup(func() {
		closeTab()
		end()
		expire()
	})
	return tab
}

// Quiet fails if a page has thrown, or has tried what its policy forbids.
func (b *Tab) Quiet() {
	b.t.Helper()
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.complaints) > 0 {
		b.t.Errorf("the console has %q", b.complaints)
	}
}

// Do takes some steps.
func (b *Tab) Do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	testkit.Must(b.t, chromedp.Do(b.ctx, steps...))
}

// Go loads a page afresh.
func (b *Tab) Go(url string) {
	b.t.Helper()
	b.Do(chromedp.Navigate("about:blank"), chromedp.Navigate(url))
}

// Click waits for an element, and clicks it with the mouse.
func (b *Tab) Click(selector string) {
	b.t.Helper()
	b.Sees(selector, "")
	b.Do(chromedp.Click(chromedp.CSS(selector)))
}

// Press types some keys. A key goes down with its character, as on a keyboard: sent apart, as chromedp.KeyEvent has it,
// the character of an Enter that opened a dialog would go on to press the dialog's button.
func (b *Tab) Press(keys string) {
	b.t.Helper()
	for _, key := range keys {
		events := kb.Encode(key)
		down, up := events[0], events[len(events)-1]
		down.Text, down.UnmodifiedText = events[1].Text, events[1].UnmodifiedText
		for _, event := range []*input.DispatchKeyEventParams{down, up} {
			_, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, *event)
			testkit.Must(b.t, err)
		}
	}
}

// Value returns that of an expression, as text.
func (b *Tab) Value(expression string) string {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("(async () => String(await ("+expression+")))()", chromedp.EvalAwaitPromise))
	testkit.Must(b.t, err)
	return value
}

// Sees waits until an element that can be seen has a text.
func (b *Tab) Sees(selector, text string) {
	b.t.Helper()
	seen := fmt.Sprintf("[...document.querySelectorAll(%q)].filter(e => e.checkVisibility()).map(e => '> ' + e.innerText.replace(/\\s+/g, ' ')).join('\\n')", selector)
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		// It fails while the tab goes from one page to the next.
		got, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](seen))
		if got != "" && strings.Contains(got, text) {
			return
		}
		if time.Now().After(deadline) {
			b.Quiet()
			b.t.Fatalf("%s never showed %q (%v), but:\n%s", selector, text, err, got)
		}
	}
}

// Prefer sets the reader's choice of light or dark.
func (b *Tab) Prefer(scheme string) {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}})
	testkit.Must(b.t, err)
}

// ForbidScripts switches off those of the pages to come.
func (b *Tab) ForbidScripts() {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
	testkit.Must(b.t, err)
}
