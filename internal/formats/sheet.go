package formats

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/textfile"
)

const (
	largestFile    = 512 << 20
	mostTitleLines = 100
	mostColumns    = 1000
	mostRows       = 5_000_000
	mostCells      = 100_000_000
)

// A sheet is the cells of a CSV file from its header down, trimmed and without the empty rows.
type sheet struct {
	path      string
	delimiter rune
	header    []string
	columns   map[string]int // by key
	records   []record
	own       int // counts the file's own columns, up to the last that has a name
}

// A record has a cell for every column.
type record struct {
	line  int
	cells []string
}

// key spells a column's name or a status in one way, whatever its case and separators.
func key(name string) string {
	return strings.ToLower(strings.Join(strings.FieldsFunc(name, func(r rune) bool {
		return r == ' ' || r == '-' || r == '_' || r == '\u00a0'
	}), "_"))
}

// readSheet reads a file whose header is the first line that has the columns for task and arm.
func readSheet(path string, mappings []Mapping) (*sheet, error) {
	data, err := textfile.Read(path, largestFile)
	if err != nil {
		return nil, err
	}
	data = bytes.ReplaceAll(data, []byte("\n\uFEFF"), []byte("\n")) // where files were joined end to end
	s := &sheet{path: path}
	body, line := []byte(nil), 1
	if isJSON(data) {
		err = s.readJSON(data, mappings)
	} else {
		body, line, err = s.findHeader(data, mappings)
	}
	if err != nil {
		return nil, err
	}
	s.columns, s.own = map[string]int{}, s.named()
	if err := s.fits(s.own, 0); err != nil {
		return nil, err
	}
	for i, name := range s.header {
		if _, twice := s.columns[key(name)]; twice && name != "" {
			return nil, hint.With(fmt.Errorf("%s:%d: two columns are named %q", path, line, name), "rename or remove one of them")
		}
		s.columns[key(name)] = i
	}
	return s, s.readRecords(body, line, mappings)
}

// fits refuses a table that is past the limits.
func (s *sheet) fits(columns, rows int) error {
	switch {
	case columns > mostColumns:
		return hint.With(fmt.Errorf("%s has more than %d columns", s.path, mostColumns), "remove those that are not to be compared")
	case rows > mostRows || rows*len(s.header) > mostCells:
		return hint.With(fmt.Errorf("%s has more than %d rows or %d cells", s.path, mostRows, mostCells), "split it, or remove columns")
	}
	return nil
}

func newReader(data []byte, delimiter rune) *csv.Reader {
	r := csv.NewReader(bytes.NewReader(data))
	r.Comma, r.FieldsPerRecord = delimiter, -1
	r.TrimLeadingSpace = delimiter != '\t' // which would count as space, and lose the empty cells
	return r
}

func trim(cells []string) {
	for i, cell := range cells {
		cell = strings.Trim(strings.TrimSpace(cell), "\ufeff\u200b")
		// An apostrophe keeps a spreadsheet from taking text for a formula, and is no part of the text.
		if len(cell) > 1 && cell[0] == '\'' && strings.IndexByte("=+-@'", cell[1]) >= 0 {
			cell = cell[1:]
		}
		cells[i] = cell
	}
}

// findHeader sets the header and the delimiter, and returns what follows them and the header's line.
func (s *sheet) findHeader(data []byte, mappings []Mapping) (body []byte, number int, err error) {
	var nearest, lacking []string
	body = data
	for line := range bytes.Lines(data) {
		if number++; number > mostTitleLines {
			break
		}
		body = body[len(line):]
		for _, delimiter := range ",;\t|" {
			r := newReader(line, delimiter)
			r.LazyQuotes = true
			cells, _ := r.Read() // a line that cannot be read is no header
			trim(cells)
			absent := lacks(cells, mappings)
			if len(absent) == 0 {
				s.header, s.delimiter = cells, delimiter
				return body, number, nil
			}
			if nearest == nil || len(absent) < len(lacking) || len(absent) == len(lacking) && len(cells) > len(nearest) {
				nearest, lacking = cells, absent
			}
		}
	}
	if len(bytes.TrimSpace(data)) == 0 {
		return nil, 0, hint.With(fmt.Errorf("%s is empty", s.path), layoutHint)
	}
	return nil, 0, hint.With(hint.With(fmt.Errorf("%s has no column named %s; its header seems to be %.400q",
		s.path, strings.Join(lacking, " or "), strings.Join(nearest, ", ")), layoutHint), renameHint)
}

func (s *sheet) readRecords(body []byte, headerLine int, mappings []Mapping) error {
	r := newReader(body, s.delimiter)
	width := 0 // of the first row, which may end in a delimiter that the header lacks
	for {
		cells, err := r.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if parse, ok := errors.AsType[*csv.ParseError](err); ok {
			return hint.With(fmt.Errorf("%s:%d: %w", s.path, headerLine+parse.StartLine, parse.Err),
				`put a cell that holds a quotation mark in quotes and double the mark, as in "a ""b"""`)
		} else if err != nil {
			return fmt.Errorf("%s: %w", s.path, err)
		}
		trim(cells)
		filled := len(cells)
		for filled > 0 && cells[filled-1] == "" {
			filled--
		}
		if filled == 0 || isMarkdown(cells[:filled]) || s.repeatsHeader(cells[:filled]) {
			continue
		}
		line, _ := r.FieldPos(0)
		line += headerLine
		// It would pass for a trial, since "passed" is also a result.
		if s.hasNames(cells) && len(lacks(cells, mappings)) == 0 {
			return hint.With(fmt.Errorf("%s:%d: this is a second header, and its columns are not those of line %d", s.path, line, headerLine),
				"give all the rows the same columns in the same order")
		}
		if err := s.fits(s.own, len(s.records)+1); err != nil {
			return err
		}
		if width == 0 {
			width = max(len(cells), len(s.header))
		}
		// With a cell too many or too few, there is no knowing which of the others have moved.
		if filled > len(s.header) || len(cells) > width || len(cells) < s.own {
			return hint.With(fmt.Errorf("%s:%d: the header has %d cells, but this row has %d: %.80q",
				s.path, line, len(s.header), len(cells), strings.Join(cells, string(s.delimiter))),
				"give every row a cell for each column, put any cell that holds %q in quotes, and remove notes and totals", s.delimiter)
		}
		for len(cells) < len(s.header) {
			cells = append(cells, "")
		}
		s.records = append(s.records, record{line, cells})
	}
}

// isMarkdown reports whether a row is the fence below a table that was pasted, or the rule below its header.
func isMarkdown(cells []string) bool {
	return len(cells) == 1 && cells[0] == "```" || !slices.ContainsFunc(cells, func(cell string) bool {
		return cell != "" && (strings.Trim(cell, ":-") != "" || len(cell) < 2)
	})
}

// repeatsHeader reports whether a row is the header again, as in files that were joined end to end.
func (s *sheet) repeatsHeader(cells []string) bool {
	return slices.EqualFunc(cells, s.header[:s.own], func(a, b string) bool { return a == b || key(a) == key(b) })
}

// hasNames reports whether two of a row's cells are names of columns, which rules out most rows at little cost.
func (s *sheet) hasNames(cells []string) bool {
	n := 0
	for _, cell := range cells {
		if !digits(cell) && s.column(strings.ReplaceAll(strings.ToLower(cell), " ", "_")) != absent {
			n++
		}
	}
	return n >= 2
}

// named counts the columns up to the last that has a name.
func (s *sheet) named() int {
	n := len(s.header)
	for s.header[n-1] == "" {
		n--
	}
	return n
}

// A column is an index into a record's cells, or absent.
type column int

const absent column = -1

func (s *sheet) column(name string) column {
	if i, ok := s.columns[name]; ok {
		return column(i)
	}
	return absent
}

func (r record) cell(c column) string {
	if c == absent {
		return ""
	}
	return r.cells[c]
}

// errorAt names a cell, says what is wrong with it, and gives the mend.
func (s *sheet) errorAt(r record, c column, problem, mend string) error {
	return hint.With(fmt.Errorf("%s:%d: %s is %.80q, %s", s.path, r.line, s.header[c], r.cell(c), problem), "%s", mend)
}

// IsTable reports whether the start of a file has a header with the columns for task and arm.
func IsTable(head []byte) bool {
	if isJSON(head) {
		return len(lacks(keysOf(append(rowsOf(gjson.ParseBytes(head), nil), gjson.Result{})[0]), nil)) == 0
	}
	_, _, err := new(sheet).findHeader(head, nil)
	return err == nil
}
