package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/ablate/ablate/internal/gate"
)

// Decision writes the comparison as the gate worked it out, and then the decision with each rule that applies.
func Decision(w io.Writer, r *gate.Result) error {
	var b strings.Builder
	if r.Comparison != nil {
		if err := Summary(&b, r.Table, r.Comparison); err != nil {
			return err
		}
		b.WriteString("\n")
	}
	fmt.Fprintf(&b, "%-*s   policy %s, %.19s\n", sizeColumn-3, r.Decision, plain(r.Policy.Version), r.Policy.Hash)
	width := 0
	for _, ruling := range r.Rules {
		width = max(width, len(ruling.Rule))
	}
	for _, ruling := range r.Rules {
		fmt.Fprintf(&b, "  %-*s   %s\n  %*s   %s\n", width, ruling.Rule, plain(ruling.Why), width, "", plain(ruling.Mend))
	}
	_, err := io.WriteString(w, b.String())
	return err
}
