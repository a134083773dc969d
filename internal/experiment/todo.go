package experiment

import (
	"errors"
	"fmt"
	"strings"

	"github.com/ablate/ablate/internal/hint"
)

// Todo returns what the task asks for and has no check of.
func (t Task) Todo() (requests []string) {
	for _, c := range t.Checks {
		if c.Kind() == kindTodo {
			requests = append(requests, c.Todo)
		}
	}
	return requests
}

// Gradable returns an error for each of the chosen tasks that still asks for a check, or uses what is not supported.
func (e *Experiment) Gradable() error {
	var errs []error
	for _, task := range e.Tasks {
		if task.Unsupported != nil {
			errs = append(errs, hint.With(task.Doc.Errorf("", "task %s cannot run, as ablate does not support:\n- %s", task.ID, strings.Join(task.Unsupported, "\n- ")),
				"leave it out of tasks, or choose others with --task"))
		}
		var lines []string
		key := ""
		for i, c := range task.Checks {
			if c.Kind() != kindTodo {
				continue
			}
			if key == "" {
				key = fmt.Sprint("checks.", i)
			}
			lines = append(lines, "- "+strings.Join(strings.Fields(c.Todo), " "))
		}
		if key != "" {
			errs = append(errs, hint.With(task.Doc.Errorf(key, "task %s cannot be graded, as no check has been written for:\n%s", task.ID, strings.Join(lines, "\n")),
				"replace each todo by a check such as answer, file or run, or delete it to leave it ungraded; --task chooses other tasks"))
		}
	}
	return errors.Join(errs...)
}
