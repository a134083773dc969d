package cli

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/runner"
)

// A display shows a run's progress: a line for each trial that ends, and on a terminal, below those, a panel that
// is drawn again and again. It shows no totals by arm, which would invite stopping at a lucky moment.
type display struct {
	mu    sync.Mutex
	out   io.Writer
	width func() int // nil unless out is a terminal

	total, done, resumed int
	began                time.Time
	spend                evidence.Spend
	until                time.Time // of a wait for the provider
	running              []running
	drawn                int // the panel's lines
	ended                chan struct{}
}

type running struct {
	slot  evidence.Slot
	since time.Time
}

func newDisplay(out io.Writer) *display {
	d := &display{out: out, ended: make(chan struct{})}
	if f, ok := out.(*os.File); ok && term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb" {
		d.width = func() int {
			if width, _, err := term.GetSize(int(f.Fd())); err == nil && width > 0 {
				return width
			}
			return 80
		}
	}
	return d
}

// update changes the state and prints the line that change returns, if any, above the panel.
func (d *display) update(change func() string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	var screen strings.Builder
	if d.drawn > 0 {
		fmt.Fprintf(&screen, "\r\x1b[%dA\x1b[J", d.drawn)
	}
	if line := change(); line != "" {
		screen.WriteString(inert(line) + "\n")
	}
	if d.drawn = 0; d.width != nil && !d.began.IsZero() {
		for _, line := range d.panel() {
			screen.WriteString(shorten(inert(line), d.width()-1) + "\n")
			d.drawn++
		}
	}
	if screen.Len() > 0 {
		_, _ = io.WriteString(d.out, screen.String()) // a run does not depend on being watched
	}
}

func (d *display) panel() []string {
	const cells, mostShown = 24, 8
	filled := cells * d.done / max(1, d.total)
	head := fmt.Sprintf("%s%s %d/%d  %s", strings.Repeat("█", filled), strings.Repeat("░", cells-filled), d.done, d.total, since(d.began))
	if fresh := d.done - d.resumed; fresh > 0 {
		head += fmt.Sprintf(", about %s left", (time.Since(d.began) / time.Duration(fresh) * time.Duration(d.total-d.done)).Round(time.Second))
	}
	if spend := d.spend; spend.Tokens > 0 {
		if head += "  " + tokens(float64(spend.Tokens)); spend.USD != nil {
			head += fmt.Sprintf("  $%.2f", *spend.USD)
		}
	}
	lines := []string{head}
	for _, r := range d.running[:min(len(d.running), mostShown)] {
		lines = append(lines, fmt.Sprintf("  %6s  %s", since(r.since), r.slot))
	}
	if more := len(d.running) - mostShown; more > 0 {
		lines = append(lines, fmt.Sprintf("  and %d more", more))
	}
	if wait := time.Until(d.until); wait > 0 {
		lines = append(lines, fmt.Sprintf("  waiting %s for the provider", wait.Round(time.Second)))
	}
	return lines
}

func since(t time.Time) time.Duration { return time.Since(t).Round(time.Second) }

func tokens(n float64) string {
	switch {
	case n >= 1e6:
		return fmt.Sprintf("%.1fM tokens", n/1e6)
	case n >= 1e3:
		return fmt.Sprintf("%.1fk tokens", n/1e3)
	}
	return fmt.Sprintf("%.0f tokens", n)
}

func (d *display) Note(text string) { d.update(func() string { return text }) }

func (d *display) Begin(total, done int, status func() runner.Status) {
	ended := d.ended
	d.update(func() string {
		d.total, d.done, d.resumed, d.began = total, done, done, time.Now()
		return ""
	})
	go func() {
		ticker := time.NewTicker(250 * time.Millisecond)
		defer ticker.Stop()
		for {
			select {
			case <-ended:
				return
			case <-ticker.C:
				d.tick(status())
			}
		}
	}()
}

func (d *display) tick(s runner.Status) {
	d.update(func() string {
		wait, told := time.Until(s.WaitingUntil), d.until.After(time.Now())
		if d.spend, d.until = s.Spend, s.WaitingUntil; wait > time.Second && !told && d.width == nil {
			return fmt.Sprintf("waiting %s for the provider", wait.Round(time.Second))
		}
		return ""
	})
}

func (d *display) Started(slot evidence.Slot) {
	d.update(func() string {
		d.running = append(d.running, running{slot, time.Now()})
		return ""
	})
}

func (d *display) Finished(row evidence.Row, final bool) {
	slot := evidence.Slot{Task: row.Task, Arm: row.Arm, Repeat: row.Repeat}
	d.update(func() string {
		d.running = slices.DeleteFunc(d.running, func(r running) bool { return r.slot == slot })
		if !final && row.Status == evidence.Error {
			return shorten(fmt.Sprintf("retrying %s: %s", slot, row.Detail), 200)
		} else if !final {
			return ""
		}
		d.done++
		var facts []string
		if row.Reason != "" {
			facts = append(facts, row.Reason)
		}
		if seconds, ok := row.Metrics[experiment.MetricWallSeconds]; ok {
			facts = append(facts, fmt.Sprintf("%.1fs", seconds))
		}
		if n, ok := row.Metrics[experiment.MetricTokens]; ok {
			facts = append(facts, tokens(n))
		}
		line := fmt.Sprintf("[%*d/%d] %-7s %s  %s", len(fmt.Sprint(d.total)), d.done, d.total, row.Status, slot, strings.Join(facts, ", "))
		if row.Status != evidence.Passed && row.Detail != "" {
			line += "  " + row.Detail
		}
		if d.width != nil && row.Status.Graded() {
			return shorten(line, d.width()-1) + row.LogNote()
		}
		return shorten(line, 240) + row.LogNote()
	})
}

// end removes the panel. Another run may follow.
func (d *display) end() {
	var progressed bool
	d.update(func() string {
		close(d.ended)
		progressed = d.done > d.resumed
		d.began, d.resumed, d.ended = time.Time{}, d.done, make(chan struct{})
		return ""
	})
	if progressed {
		fmt.Fprintln(d.out)
	}
}
