package bundle

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/secret"
	"github.com/ablate/ablate/internal/tree"
)

const copyWarning = "This is a redacted copy of a run, and " + RecordFile + " says what was masked. It bears no signature, and cannot pass a gate."

// describe writes what tells of the bundle: its record, its warnings, its report and its README.
func (x *exporter) describe(copied *evidence.Run) error {
	r := &x.record
	if sum, err := evidence.Digest(x.source(evidence.RunSignatureFile)); err == nil {
		r.Original[evidence.RunSignatureFile] = sum
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	r.Masked, r.Left = x.tallies.sum()
	r.Needs, r.Differences, r.Warnings = append([]Need{}, r.Needs...), append([]string{}, r.Differences...), append([]string{copyWarning}, r.Warnings...)
	if copied.Warnings == nil {
		copied.Warnings = map[string][]string{}
	}
	copied.Warnings[""] = slices.Concat(r.Warnings, copied.Warnings[""])
	for file, format := range map[string]string{evidence.ReportFile: "md", evidence.PageFile: "html"} {
		page, err := reportOf(copied, format)
		if err == nil {
			err = tree.WriteFile(filepath.Join(x.dir, file), page)
		}
		if err != nil {
			return err
		}
	}
	record, _ := json.MarshalIndent(r, "", "  ") // plain data
	return errors.Join(
		copied.Save(),
		tree.WriteFile(filepath.Join(x.dir, RecordFile), append(record, '\n')),
		tree.WriteFile(filepath.Join(x.dir, readmeFile), fmt.Appendf(nil, readme, x.Version, r.Summary())),
	)
}

const readme = `# A redacted run of ablate

[report.md](report.md) has the verdict, [report.html](report.html) shows what lies behind it, and trials/ has each trial's evidence. ablate %s made this copy. In this folder:

` + "```sh" + `
ablate view                        # browse every trial
ablate report . --format csv       # print a row for each
ablate compare .                   # recompute the verdict from the evidence
ablate score .                     # grade each trial again, with no model; this adds to the grades here
ablate run experiment --dry-run    # say what running it again would take
ablate run experiment              # run it again, with your own key
` + "```" + `

Private values have stand-ins of the same length, such as MASKED_1xxxx, masked2@mail.invalid and /masked3xx.
[bundle.json](bundle.json) counts them by file, and has the SHA-256 of the original's run.json. The copy is not signed, so
it shows what its publisher says, and cannot pass a gate.

%s`

var kindNames = map[secret.Kind]string{secret.Credential: "credentials", secret.Email: "e-mail addresses", secret.HostPath: "paths", unsearched.Kind: "files"}

// Summary says what the record does, in lists that are plain text and Markdown.
func (r *Record) Summary() string {
	var text strings.Builder
	list := func(title string, items []string) {
		if len(items) > 0 {
			fmt.Fprintf(&text, "\n%s:\n\n- %s\n", title, strings.Join(items, "\n- "))
		}
	}
	var masked, left, needs []string
	for _, t := range r.Masked {
		masked = append(masked, fmt.Sprintf("%s: %d, %s in %s", kindNames[t.Kind], t.Values, hint.Plural(t.Count, "time"), hint.Plural(len(t.Files), "file")))
	}
	if masked == nil {
		masked = []string{"nothing"}
	}
	if r.Regraded > 0 {
		masked = append(masked, fmt.Sprintf("graded again at export, since their checks read something masked: %s", hint.Plural(r.Regraded, "trial")))
	}
	for _, t := range r.Left {
		var places []string
		for _, file := range slices.Sorted(maps.Keys(t.Files)) {
			if _, inner, ok := strings.Cut(file, ":"); ok && !slices.Contains(places, inner) {
				places = append(places, inner)
			}
		}
		if places == nil {
			places = slices.Sorted(maps.Keys(t.Files))
		}
		n := t.Values
		if t.Reason == LeftUnsearched {
			n = t.Count
		}
		left = append(left, fmt.Sprintf("%s: %d, since %s (%s)", kindNames[t.Kind], n, reasons[t.Reason], some(places)))
	}
	for _, n := range r.Needs {
		needs = append(needs, fmt.Sprintf("the %s %s: %s", n.Kind, n.Name, n.Detail))
	}
	list("Masked", masked)
	list("Left", left)
	list("To run it again takes", needs)
	list("Its experiment is not quite the one that ran", r.Differences)
	list("Warnings", r.Warnings[1:])
	return text.String()[1:]
}

func some(names []string) string { return hint.Some(names, 5) }
