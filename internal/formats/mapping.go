package formats

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/ablate/ablate/internal/hint"
)

const mappingHint = "write --column NAME=COLUMN; or NAME=A/B to divide, NAME=A+B to join names, NAME=COLUMN:VALUE,VALUE for yes or no, or NAME= to drop one"

// A Mapping makes a column from those of a file.
type Mapping struct{ name, from string }

// ParseMappings reads each NAME=FROM.
func ParseMappings(written []string) (mappings []Mapping, _ error) {
	for _, text := range written {
		name, from, ok := strings.Cut(text, "=")
		m := Mapping{key(name), strings.TrimSpace(from)}
		switch {
		case !ok || m.name == "":
			return nil, hint.With(fmt.Errorf("--column %q is not NAME=COLUMN", text), mappingHint)
		case m.from == "" && (m.name == "task" || m.name == "arm"):
			return nil, hint.With(fmt.Errorf("--column %s drops a column that every trial needs", text), "name the file's column for it, as in --column %s=COLUMN", m.name)
		case slices.ContainsFunc(mappings, func(other Mapping) bool { return other.name == m.name }):
			return nil, hint.With(fmt.Errorf("--column gives %s twice", m.name), "keep one; the name that ablate reads comes first, and the file's column after the =")
		}
		mappings = append(mappings, m)
	}
	return mappings, nil
}

func (m Mapping) String() string { return "--column " + m.name + "=" + m.from }

// parts splits a mapping at its operator, which is 0 if it names one column of the header, whatever signs that has.
func (m Mapping) parts(header []string) (operator byte, columns, values []string) {
	if m.from == "" {
		return 0, []string{m.name}, nil
	}
	at := strings.IndexAny(m.from, ":/+")
	switch {
	case at < 0 || has(header, m.from):
		return 0, []string{m.from}, nil
	case m.from[at] == ':':
		columns, values = []string{m.from[:at]}, strings.Split(m.from[at+1:], ",")
	default:
		columns = strings.Split(m.from, m.from[at:at+1])
	}
	trim(columns)
	trim(values)
	return m.from[at], columns, values
}

func has(header []string, name string) bool {
	return key(name) != "" && slices.ContainsFunc(header, func(cell string) bool { return key(cell) == key(name) })
}

// lacks returns the columns that a line would need, to be the header of a file of trials.
func lacks(header []string, mappings []Mapping) (names []string) {
	for _, name := range []string{"task", "arm"} {
		needed := []string{name}
		if i := slices.IndexFunc(mappings, func(m Mapping) bool { return m.name == name }); i >= 0 {
			_, needed, _ = mappings[i].parts(header)
		}
		names = append(names, slices.DeleteFunc(needed, func(name string) bool { return has(header, name) })...)
	}
	return names
}

// remap applies all the mappings to the file's own columns. One that is renamed or replaced is no longer read.
func (s *sheet) remap(mappings []Mapping) error {
	made := make([][]string, len(mappings))
	var spent []column
	for i, m := range mappings {
		operator, names, values := m.parts(s.header)
		var from []column
		for _, name := range names {
			if !has(s.header, name) {
				return hint.With(fmt.Errorf("%s: %s has no column named %q", m, s.path, name), "%s", hint.Choices(name, s.header))
			}
			from = append(from, s.column(key(name)))
		}
		var err error
		switch operator {
		case '/':
			made[i], err = s.quotients(m, from)
		case ':':
			made[i], err = s.choices(m, from[0], values)
		default:
			made[i], spent = s.joined(from), append(spent, from...)
		}
		if err != nil {
			return err
		}
		spent = append(spent, s.column(m.name))
	}
	spent = slices.DeleteFunc(spent, func(c column) bool {
		needed := c == s.column("task") || c == s.column("arm")
		return c == absent || needed && !slices.ContainsFunc(mappings, func(m Mapping) bool { return s.column(m.name) == c })
	})
	for _, c := range spent {
		delete(s.columns, key(s.header[c]))
		s.header[c] = ""
	}
	for i, m := range mappings {
		if m.from == "" {
			continue
		}
		s.columns[m.name], s.header = len(s.header), append(s.header, m.name)
		for n := range s.records {
			s.records[n].cells = append(s.records[n].cells[:len(s.header)-1], made[i][n])
		}
	}
	return nil
}

func (s *sheet) joined(from []column) (cells []string) {
	for _, rec := range s.records {
		var parts []string
		for _, c := range from {
			if rec.cell(c) != "" {
				parts = append(parts, rec.cell(c))
			}
		}
		cells = append(cells, strings.Join(parts, "+"))
	}
	return cells
}

func (s *sheet) quotients(m Mapping, from []column) ([]string, error) {
	if len(from) != 2 {
		return nil, hint.With(fmt.Errorf("%s divides more than once", m), mappingHint)
	}
	cells, mark := make([]string, len(s.records)), s.markOf(from...)
	for i, rec := range s.records {
		if unknown(rec.cell(from[0])) || unknown(rec.cell(from[1])) {
			continue
		}
		var terms [2]float64
		for n, c := range from {
			var err error
			if terms[n], err = number(rec.cell(c), mark); err == nil && n == 1 && terms[n] == 0 {
				err = errors.New("by which nothing can be divided")
			}
			if err != nil {
				return nil, s.errorAt(rec, c, err.Error(), fmt.Sprintf("%s needs plain numbers; leave a cell empty if it is not known", m))
			}
		}
		v := terms[0] / terms[1]
		if m.name == "score" && (v < 0 || v > 1) {
			return nil, s.errorAt(rec, from[0], fmt.Sprintf("which is no share of %s, %s", s.header[from[1]], rec.cell(from[1])), "write --column score=PART/WHOLE")
		}
		// With a decimal mark, it would pass for a sign of how the file writes its own numbers.
		whole, fraction, _ := strings.Cut(strconv.FormatFloat(v, 'f', -1, 64), ".")
		cells[i] = fmt.Sprintf("%s%se-%d", whole, fraction, len(fraction))
	}
	return cells, nil
}

// choices says of each cell that is not empty whether it has one of some values.
func (s *sheet) choices(m Mapping, c column, values []string) (cells []string, _ error) {
	seen := map[string]bool{}
	for _, rec := range s.records {
		cell := rec.cell(c)
		switch {
		case cell != "" && has(values, cell):
			cells = append(cells, "1")
		case unknown(cell):
			cells = append(cells, "")
			continue
		default:
			cells = append(cells, "0")
		}
		seen[cell] = true
	}
	all := slices.Sorted(maps.Keys(seen))
	for _, value := range values {
		if !has(all, value) {
			return nil, hint.With(fmt.Errorf("%s: no row of %s has %q in %s", m, s.path, value, s.header[c]), "%s", hint.Choices(value, all))
		}
	}
	return cells, nil
}
