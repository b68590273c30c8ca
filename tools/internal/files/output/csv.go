package output

import (
	"bytes"
	"sync/atomic"

	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/schema"
)

var (
	// formulaStarts make a spreadsheet run a cell. Some skip a tab or a carriage return to find one of the others.
	formulaStarts = setOf("=+-@\t\r")
	// needQuotes has the separators of other dialects too, lest a reader split there.
	needQuotes = setOf(",\"\r\n\t;|")
)

// csvLines writes RFC 4180 with LF line ends. encoding/csv would not do: it writes the empty string as it
// writes a null.
type csvLines struct {
	plainLines
	columns []member
	exact   bool
	defused atomic.Int64
}

func newCSV(columns []schema.Column, exact bool) *csvLines {
	return &csvLines{columns: membersOf(columns), exact: exact}
}

func (c *csvLines) appendHeader(dst []byte, terminal bool) []byte {
	start := len(dst)
	for i := range c.columns {
		dst = c.appendText(separate(dst, i), []byte(c.columns[i].Name))
	}
	return append(escapeIf(terminal, dst, start), '\n')
}

func (c *csvLines) appendRow(dst []byte, v *batch.Vectors, row int, _, terminal bool) (_ []byte, err error) {
	start := len(dst)
	for i := range c.columns {
		column := &c.columns[i]
		values := &v.Columns[i]
		dst = separate(dst, i)
		switch {
		case values.Null(row):
		case values.Offsets == nil:
			dst = appendNumber(dst, values.Ints[row], &column.Type)
		case column.Type.Kind == schema.String:
			dst = c.appendText(dst, values.Bytes(row))
		case column.Type.Kind.Nested():
			field := len(dst)
			dst, err = exactJSON.appendBytes(dst, values.Bytes(row), column)
			if err != nil {
				return dst, inColumn(column.Name, err)
			}
			dst = quoteFrom(dst, field)
		default:
			dst = quoteFrom(appendScalar(dst, &cell.Cell{Bytes: values.Bytes(row)}, &column.Type), len(dst))
		}
	}
	if len(dst) == start { // readers skip an empty line, and would lose a row that is one null
		dst = append(dst, `""`...)
	}
	return append(escapeIf(terminal, dst, start), '\n'), nil
}

func (c *csvLines) appendText(dst, text []byte) []byte {
	start := len(dst)
	if !c.exact && len(text) > 0 && formulaStarts.has(text[0]) {
		dst = append(dst, '\'')
		c.defused.Add(1)
	}
	return quoteFrom(append(dst, text...), start)
}

// quoteFrom quotes the field that starts at some place and ends the line, if it is empty, has a space at either end, or
// has a byte that needs it.
func quoteFrom(line []byte, start int) []byte {
	field := line[start:]
	if len(field) > 0 && field[0] != ' ' && field[len(field)-1] != ' ' && !needQuotes.hasAny(field) {
		return line
	}
	end := len(line)
	quotes := bytes.Count(field, []byte(`"`))
	line = append(line, make([]byte, quotes+2)...)
	// From the back, each part moves up by one for every quote that is added before it.
	for ; quotes > 0; quotes-- {
		quote := start + bytes.LastIndexByte(line[start:end], '"')
		copy(line[quote+quotes+1:], line[quote:end])
		line[quote+quotes] = '"'
		end = quote
	}
	copy(line[start+1:], line[start:end])
	line[start] = '"'
	line[len(line)-1] = '"'
	return line
}
