package trial

import (
	"encoding/json"
	"strings"
)

// An Arbiter lets the Preparers of several machines share their results, so that each is made once in a run. It
// returns the JSON of the result with a key, and calls compute if that is for this machine to make.
type Arbiter func(key string, compute func() (any, error)) (json.RawMessage, error)

const loadPrefix = "prepare-"

// Lasts reports whether the result with a key is an [evidence.Prepared] that a resume may use. What an arm's prepare
// has loaded is not.
func Lasts(key string) bool { return !strings.HasPrefix(key, loadPrefix) }

func once[V any](arbiter Arbiter, key string, compute func() (V, error)) (v V, _ error) {
	if arbiter == nil {
		return compute()
	}
	data, err := arbiter(key, func() (any, error) { return compute() })
	if err == nil {
		err = json.Unmarshal(data, &v)
	}
	return v, err
}
