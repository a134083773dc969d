package format

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"strings"

	"github.com/ablate/ablate/apiruntime/internal/definition"
)

// A Table writes rows as CSV, by RFC 4180, as they come.
type Table struct {
	w       *bufio.Writer
	columns []int
	record  []string
}

// NewTable starts one with its header.
func NewTable(w io.Writer, d Document) *Table {
	t := &Table{w: bufio.NewWriterSize(w, 32<<10)}
	add := func(i int, name string) { t.columns, t.record = append(t.columns, i), append(t.record, name) }
	d.shown(func(i int, p *definition.Property) { add(i, p.Name) }, func(i int, r *definition.Relation) { add(i, r.Name) })
	_ = t.write() // Close has any error
	return t
}

// Add writes a row. Null is an empty cell, and an object or an array is its JSON.
func (t *Table) Add(row [][]byte) error {
	for cell, i := range t.columns {
		switch raw := row[i]; {
		case len(raw) == 0 || string(raw) == "null":
			t.record[cell] = ""
		case raw[0] != '"':
			t.record[cell] = string(raw)
		case bytes.IndexByte(raw, '\\') < 0:
			t.record[cell] = string(raw[1 : len(raw)-1])
		default:
			_ = json.Unmarshal(raw, &t.record[cell]) // the server wrote it
		}
	}
	return t.write()
}

// write stands in for encoding/csv, which changes the line ends inside a cell, and leaves a blank line for a lone empty one.
func (t *Table) write() error {
	line := t.w.AvailableBuffer()
	for i, cell := range t.record {
		if i > 0 {
			line = append(line, ',')
		}
		if strings.ContainsAny(cell, ",\"\r\n") || cell == "" && len(t.record) == 1 {
			cell = `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
		}
		line = append(line, cell...)
	}
	_, err := t.w.Write(append(line, "\r\n"...))
	return err
}

// Close writes what is left.
func (t *Table) Close() error { return t.w.Flush() }
