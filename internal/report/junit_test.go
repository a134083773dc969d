package report

import (
	"encoding/xml"
	"testing"
)

func TestJUnitPassesOnlyWhatIsKnownToPass(t *testing.T) {
	for name, want := range map[string]string{
		"no worse": "system-out", "regressed": "failure", "too small": "skipped", "not delivered": "error", "dead suite": "skipped", "unfinished": "skipped",
	} {
		var d struct {
			Suites []struct {
				Cases []struct {
					Class  string                     `xml:"classname,attr"`
					Name   string                     `xml:"name,attr"`
					Result struct{ XMLName xml.Name } `xml:",any"`
				} `xml:"testcase"`
			} `xml:"testsuite"`
		}
		run := named(name)
		if err := xml.Unmarshal([]byte(written(t, "junit", run, run)), &d); err != nil {
			t.Fatal(err)
		}
		if got := d.Suites[0].Cases[0].Result.XMLName.Local; got != want {
			t.Errorf("%s: the verdict is %s", name, got)
		}
		names := map[string]bool{}
		for _, suite := range d.Suites {
			for _, c := range suite.Cases {
				names[c.Class+" "+c.Name] = true
			}
		}
		if len(names) != 2*(len(run.Rows)+1) {
			t.Errorf("%s: %d names for two runs of %d trials", name, len(names), len(run.Rows))
		}
	}
}
