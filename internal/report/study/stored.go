package study

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/gate"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/textfile"
)

// confirm refuses a stored result that is not the gate's.
func confirm(r *gate.Result, file string) error {
	var stored, fresh map[string]any
	text, err := textfile.Read(file, 256<<20)
	if err == nil && (json.Unmarshal(text, &stored) != nil || stored["decision"] == nil) {
		err = fmt.Errorf("%s is not a result of the gate", file)
	}
	if err != nil {
		return hint.With(err, "`ablate gate` writes one; --ignore-stored does without")
	}
	data, _ := json.Marshal(r) // plain data
	_ = json.Unmarshal(data, &fresh)
	switch at := difference(stored, fresh); {
	case at == "":
		return nil
	case stored["decision"] != fresh["decision"]:
		err = fmt.Errorf("%s says %.40v, and the gate now decides %s, by the rule %s", file, stored["decision"], r.Decision, r.Rule)
	default:
		err = fmt.Errorf("%s differs from what the gate now works out, at %.80s", file, strings.Trim(at, "."))
	}
	return hint.With(err, "give the flags that `ablate gate` was given; if it had these, the run or the file has changed since, so gate it again")
}

// difference returns the path to the first in two JSON values, or "". Another processor may round otherwise.
func difference(a, b any) string {
	switch a := a.(type) {
	case map[string]any:
		other, ok := b.(map[string]any)
		for _, key := range slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(other)))) {
			if at := difference(a[key], other[key]); at != "" {
				return "." + key + at
			}
		}
		return map[bool]string{false: "."}[ok]
	case []any:
		other, ok := b.([]any)
		for i := range min(len(a), len(other)) {
			if at := difference(a[i], other[i]); at != "" {
				return fmt.Sprint(".", i, at)
			}
		}
		return map[bool]string{false: "."}[ok && len(a) == len(other)]
	case float64:
		other, ok := b.(float64)
		return map[bool]string{false: "."}[ok && math.Abs(a-other) <= 1e-9*max(1, math.Abs(a))]
	}
	return map[bool]string{false: "."}[a == b]
}
