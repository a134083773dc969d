package catalog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ablate/ablate/apiruntime/internal/definition"
)

// Summary lists the routes that are served, each with the names that it takes, and then every fault.
func Summary(api *definition.API) string {
	var text strings.Builder
	for _, r := range api.Sound() {
		for _, op := range r.Operations {
			names := definition.Names(slices.Concat(op.Parameters, op.Options))
			if op.TakesBody() {
				names = append(names, "{"+strings.Join(definition.Names(op.Input), ", ")+"}")
			}
			fmt.Fprintln(&text, strings.TrimSpace(fmt.Sprintf("%-6s %s  %s", op.Method, op.Route, strings.Join(names, " "))))
		}
	}
	faults := api.All()
	for _, f := range faults {
		fmt.Fprintln(&text, f)
	}
	fmt.Fprintf(&text, "sound resources: %d of %d; faults: %d\n", len(api.Sound()), len(api.Resources), len(faults))
	return text.String()
}
