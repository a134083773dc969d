package bench

import (
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/ablate/ablate/internal/testkit"
	"github.com/ablate/ablate/internal/testkit/browser"
)

// writePage has the built program write report.html, and Chromium open it from disk, until its first frame is drawn and
// its script has run. The aims are under 5 s and under 2 s. It also times the opening of a pair of trials.
func (r *largeRun) writePage(b *testing.B) {
	tab := browser.Open(b)
	var writing, opening, pair time.Duration
	var mib float64
	for b.Loop() {
		report, began := r.command("report", "run", "--out", "report.html"), time.Now()
		report.Stderr = os.Stderr
		testkit.Must(b, report.Start())
		peak := testkit.PeakMiB(report.Process)
		testkit.Must(b, report.Wait())
		writing, mib = writing+time.Since(began), max(mib, peak())

		tab.Go("file://" + r.dir + "/report.html")
		ms, err := strconv.ParseFloat(tab.Value("new Promise(drawn => requestAnimationFrame(() => setTimeout(() => drawn(performance.now()))))"), 64)
		testkit.Must(b, err)
		opening += time.Duration(ms * float64(time.Millisecond))
		tab.Sees(".size", pairs())

		began = time.Now()
		tab.Click(".grid a")
		tab.Sees(".parting", "They never part")
		pair += time.Since(began)
	}
	info, err := os.Stat(r.dir + "/report.html")
	testkit.Must(b, err)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(writing.Seconds()/float64(b.N), "write-s")
	b.ReportMetric(opening.Seconds()/float64(b.N), "open-s")
	b.ReportMetric(pair.Seconds()/float64(b.N), "pair-s")
	b.ReportMetric(float64(info.Size())/(1<<20), "file-MiB")
	b.ReportMetric(mib, "peak-MiB")
}
