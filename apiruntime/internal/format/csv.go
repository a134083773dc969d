package format

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"encoding/json"
	"io"

	"github.com/ablate/ablate/apiruntime/internal/definition"
)

// A Table writes rows as CSV, by RFC 4180, as they come.
type Table struct {
	w       *csv.Writer
	columns []int
	record  []string
}

// NewTable starts one with its header.
func NewTable(w io.Writer, d Document) *Table {
	t := &Table{w: csv.NewWriter(bufio.NewWriterSize(w, 32<<10))}
	add := func(i int, name string) { t.columns, t.record = append(t.columns, i), append(t.record, name) }
	d.shown(func(i int, p *definition.Property) { add(i, p.Name) }, func(i int, r *definition.Relation) { add(i, r.Name) })
	t.w.UseCRLF = true
	_ = t.w.Write(t.record) // Close has any error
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
	return t.w.Write(t.record)
}

// Close writes what is left.
func (t *Table) Close() error {
	t.w.Flush()
	return t.w.Error()
}
