package experiment

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/yamlfile"
)

// A ListenerCheck tests each process that held the port during the http checks before it. All its conditions must hold.
type ListenerCheck struct {
	Program     []string `json:"program,omitempty" doc:"Its executable, with links followed, has one of these names. They may hold * and ?."`
	Args        string   `json:"args,omitempty" doc:"This regular expression (RE2) matches somewhere in its command line."`
	IdenticalTo string   `json:"identical_to,omitempty" doc:"Its executable has the content of this file of the workspace, as the agent was given it."`
}

func (c *ListenerCheck) validate(doc *yamlfile.Doc, key string) error {
	if len(c.Program) == 0 && c.Args == "" && c.IdenticalTo == "" {
		return hint.With(doc.Errorf(key, "the check says nothing of the process"), "give it program, args or identical_to")
	}
	var errs []error
	for _, pattern := range c.Program {
		if _, err := path.Match(pattern, ""); err != nil || pattern == "" || strings.Contains(pattern, "/") {
			errs = append(errs, hint.With(doc.Errorf(key+".program", "%q is not a program's name, or a pattern for one", pattern), "write it without a folder, as in node or python*"))
		}
	}
	if c.Args != "" {
		errs = append(errs, validateExpressions(doc, key+".args", []string{c.Args}))
	}
	if c.IdenticalTo != "" {
		errs = append(errs, localPath(doc, key+".identical_to", &c.IdenticalTo))
	}
	return errors.Join(errs...)
}

// validateListeners is for a task's checks. A stack's come after those of any task.
func validateListeners(doc *yamlfile.Doc, checks []Check) error {
	for i, c := range checks {
		if c.Listener != nil && !slices.ContainsFunc(checks[:i], func(c Check) bool { return c.HTTP != nil }) {
			return hint.With(doc.Errorf(fmt.Sprint("checks.", i), "no http check has started the solution yet"), "put the listener check after an http check")
		}
	}
	return nil
}
