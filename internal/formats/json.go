package formats

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/ablate/ablate/internal/hint"
)

func isJSON(data []byte) bool {
	rest := bytes.TrimLeft(data, "[ \t\n")
	return bytes.HasPrefix(bytes.TrimLeft(rest, "{ \t\n"), []byte(`"`)) && bytes.HasPrefix(rest, []byte("{"))
}

var notFinite = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"(?:[^"\\]|\\.)*"?|NaN|-?Infinity`) })

// Finite puts null in place of the NaN and Infinity that Python writes, and that JSON does not have.
func Finite(data []byte) []byte {
	if !bytes.Contains(data, []byte("NaN")) && !bytes.Contains(data, []byte("Infinity")) {
		return data
	}
	return notFinite().ReplaceAllFunc(data, func(token []byte) []byte {
		if token[0] == '"' {
			return token
		}
		return []byte("null")
	})
}

// readJSON reads objects as rows: a list of them, one to a line, or the one such list in an object.
func (s *sheet) readJSON(data []byte, mappings []Mapping) error {
	var rows []gjson.Result
	var offsets []int
	data = Finite(data)
	for decoder := json.NewDecoder(bytes.NewReader(data)); ; {
		var raw json.RawMessage
		err := decoder.Decode(&raw)
		if errors.Is(err, io.EOF) {
			break
		}
		end := int(decoder.InputOffset())
		if err != nil {
			return hint.With(fmt.Errorf("%s: the JSON after line %d is broken: %w", s.path, bytes.Count(data[:end], []byte("\n"))+1, err),
				"get a whole copy, or remove the broken row")
		}
		for _, row := range rowsOf(gjson.ParseBytes(raw), mappings) {
			rows, offsets = append(rows, row), append(offsets, end-len(raw)+row.Index)
		}
		if err := s.fits(0, len(rows)); err != nil {
			return err
		}
	}
	columns, line, at := map[string]int{}, 1, 0
	for i, row := range rows {
		if offset := min(offsets[i], len(data)); offset > at {
			line, at = line+bytes.Count(data[at:offset], []byte("\n")), offset
		}
		var cells []string
		var twice string
		whole := flatten(row, "", 1, func(name, cell string) {
			c, known := columns[name]
			if !known {
				c, columns[name], s.header = len(s.header), len(s.header), append(s.header, name)
			}
			cells = append(cells, make([]string, max(0, c+1-len(cells)))...)
			if cell = strings.TrimSpace(cell); cells[c] != "" && cells[c] != cell {
				twice = name
			}
			cells[c] = cell
		})
		if !whole {
			return hint.With(fmt.Errorf("%s:%d: objects nest deeper than %d", s.path, line, mostDepth), "remove what is not to be compared")
		}
		if twice != "" {
			return hint.With(fmt.Errorf("%s:%d: the row has two values for %.80q", s.path, line, twice), "keep one of the two")
		}
		if err := s.fits(len(s.header), len(rows)); err != nil {
			return err
		}
		s.records = append(s.records, record{line, cells})
	}
	for i, rec := range s.records {
		s.records[i].cells = append(s.records[i].cells, make([]string, len(s.header)-len(rec.cells))...)
	}
	if lacking := lacks(s.header, mappings); len(lacking) > 0 {
		return hint.With(hint.With(fmt.Errorf("%s has no key named %s, only %.400q", s.path, strings.Join(lacking, " or "), strings.Join(s.header, ", ")), layoutHint), renameHint)
	}
	s.delimiter = ','
	return nil
}

const mostDepth = 64

func keysOf(row gjson.Result) (names []string) {
	flatten(row, "", 1, func(name, _ string) { names = append(names, name) })
	return names
}

func rowsOf(v gjson.Result, mappings []Mapping) []gjson.Result {
	list := v
	if v.IsObject() && len(lacks(keysOf(v), mappings)) > 0 {
		v.ForEach(func(_, member gjson.Result) bool {
			if member.IsArray() && len(lacks(keysOf(member.Get("0")), mappings)) == 0 {
				list = member
			}
			return !list.IsArray()
		})
	}
	if !list.IsArray() {
		return []gjson.Result{v}
	}
	var rows []gjson.Result
	list.ForEach(func(_, row gjson.Result) bool {
		rows = append(rows, row)
		return len(rows) <= mostRows
	})
	return rows
}

// flatten gives an inner object's values the names OUTER.INNER. It reports false if they nest too deep.
func flatten(object gjson.Result, prefix string, depth int, each func(name, cell string)) (whole bool) {
	if whole = depth <= mostDepth; !whole || !object.IsObject() {
		return whole
	}
	object.ForEach(func(name, v gjson.Result) bool {
		switch {
		case name.Str == "":
		case v.IsObject():
			whole = flatten(v, prefix+name.Str+".", depth+1, each)
		case v.IsArray():
			var items []string
			for _, item := range slices.DeleteFunc(v.Array(), func(item gjson.Result) bool { return item.Type == gjson.JSON }) {
				items = append(items, item.String())
			}
			each(prefix+name.Str, strings.Join(items, ";"))
		case v.Type == gjson.Number:
			each(prefix+name.Str, v.Raw)
		default:
			each(prefix+name.Str, v.String())
		}
		return whole
	})
	return whole
}
