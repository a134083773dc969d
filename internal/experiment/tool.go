package experiment

import (
	"encoding/json"
	"path"
	"slices"

	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/yamlfile"
)

// A ToolCheck tests the calls on the wire.
type ToolCheck struct {
	Used    []Call `json:"used,omitempty" doc:"Each of these was called."`
	NotUsed []Call `json:"not_used,omitempty" doc:"None of these was called."`
	Before  []Call `json:"before,omitempty" doc:"[A, B]: A was called, and before any B. Beside used, B alone."`
	AtLeast *int   `json:"at_least,omitempty" doc:"The fewest calls of the tools in used, or else of all tools. With 0, those in used need not be called."`
	AtMost  *int   `json:"at_most,omitempty" doc:"The most calls of the tools in used, or else of all tools."`
}

// A Call says which calls of a tool are meant.
type Call struct {
	Name  string `json:"name" scalar:"too" doc:"The tool's name, which may hold * and ?."`
	Input string `json:"input,omitempty" doc:"A regular expression (RE2) that matches somewhere in the call's input, as JSON without spaces."`
}

type callFields Call

// MarshalJSON writes a name alone as a text.
func (c Call) MarshalJSON() ([]byte, error) {
	if c.Input == "" {
		return json.Marshal(c.Name)
	}
	return json.Marshal(callFields(c))
}

// UnmarshalJSON reads both forms.
func (c *Call) UnmarshalJSON(data []byte) error {
	if *c = (Call{}); data[0] == '"' {
		return json.Unmarshal(data, &c.Name)
	}
	return json.Unmarshal(data, (*callFields)(c))
}

func (c Call) String() string {
	if c.Input == "" {
		return c.Name
	}
	return c.Name + " with input that matches " + c.Input
}

// Order returns the tools whose first calls must come in this order.
func (c ToolCheck) Order() []Call {
	if len(c.Before) == 1 {
		return slices.Concat(c.Used, c.Before)
	}
	return c.Before
}

// Required returns the tools that must be called.
func (c ToolCheck) Required() []Call {
	order := c.Order()
	if order = order[:max(0, len(order)-1)]; c.AtLeast != nil && *c.AtLeast == 0 {
		return order
	}
	return slices.Concat(c.Used, order)
}

// NeedsCall reports whether an agent that calls no tool fails.
func (c ToolCheck) NeedsCall() bool {
	return len(c.Required()) > 0 || c.AtLeast != nil && *c.AtLeast > 0
}

func (c *ToolCheck) validate(doc *yamlfile.Doc, key string) error {
	least := len(c.Used)
	if c.AtLeast != nil {
		least = *c.AtLeast
	}
	switch {
	case least < 0:
		return hint.With(doc.Errorf(key+".at_least", "at_least cannot be below 0"), "leave it out, or write 0")
	case len(c.Before) == 1 && len(c.Used) != 1:
		return hint.With(doc.Errorf(key+".before", "before needs two tools"), "write before: [Read, Edit]")
	case !c.NeedsCall() && len(c.NotUsed) == 0 && c.AtMost == nil:
		return hint.With(doc.Errorf(key, "this check cannot fail"), "give it used, not_used, before, at_least or at_most")
	case c.AtMost != nil && *c.AtMost < least:
		return hint.With(doc.Errorf(key+".at_most", "this check cannot pass"), "raise at_most, or write not_used")
	}
	for _, call := range slices.Concat(c.Used, c.NotUsed, c.Before) {
		if call.Name == "" {
			return hint.With(doc.Errorf(key, "a tool has no name"), "write {name: Bash, input: PATTERN}, with * for any tool")
		}
		if _, err := path.Match(call.Name, ""); err != nil {
			return hint.With(doc.Errorf(key, "%q is not a valid pattern", call.Name), "close its brackets")
		}
		if err := validateRegexp(doc, key, call.Input); err != nil {
			return err
		}
	}
	return nil
}
