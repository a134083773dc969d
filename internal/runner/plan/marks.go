package plan

import "io"

// Hides reports whether a file of this path and content would keep its whole folder out of a context or a workspace.
func Hides(name string, content []byte) bool {
	return marksOurs(name, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	})
}
