package output

import (
	"bytes"
	"strings"

	"github.com/cistern/cistern/schema"
)

// formulaStarts make a spreadsheet run a cell. Some skip a tab or a carriage return to find one of the others.
const formulaStarts = "=+-@\t\r"

// csvLines writes RFC 4180 with LF line ends. encoding/csv would not do: it writes the empty string as it
// writes a null.
type csvLines struct {
	out         *sink
	columns     []schema.Column
	exact       bool
	defused     int64
	line, field []byte
}

func newCSV(out *sink, columns []schema.Column, exact bool) *csvLines {
	c := &csvLines{out: out, columns: columns, exact: exact}
	for i, column := range columns {
		c.line = appendField(separate(c.line, i), c.text(column.Name))
	}
	out.writeLine(c.line)
	return c
}

func (c *csvLines) encode(row []any) (err error) {
	c.line = c.line[:0]
	for i, value := range row {
		c.line = separate(c.line, i)
		switch t := &c.columns[i].Type; {
		case value == nil:
			continue
		case t.Kind == schema.String:
			c.field = c.text(value.(string))
		case t.Kind.Nested():
			if c.field, err = exactJSON.value(c.field[:0], value, t); err != nil {
				return inColumn(c.columns[i].Name, err)
			}
		default:
			c.field = appendScalar(c.field[:0], value, t.Kind)
		}
		c.line = appendField(c.line, c.field)
	}
	if len(c.line) == 0 { // readers skip an empty line, and would lose a row that is one null
		c.line = append(c.line, `""`...)
	}
	c.out.writeLine(c.line)
	return nil
}

func (*csvLines) finish() error { return nil }

// text returns a string's cell, lent until the next field.
func (c *csvLines) text(s string) []byte {
	c.field = c.field[:0]
	if !c.exact && s != "" && strings.IndexByte(formulaStarts, s[0]) >= 0 {
		c.field = append(c.field, '\'')
		c.defused++
	}
	c.field = append(c.field, s...)
	return c.field
}

// appendField also quotes the separators of other dialects, lest a reader split there, and spaces at either end.
func appendField(dst, field []byte) []byte {
	if len(field) > 0 && field[0] != ' ' && field[len(field)-1] != ' ' && !bytes.ContainsAny(field, ",\"\r\n\t;|") {
		return append(dst, field...)
	}
	dst = append(dst, '"')
	for _, b := range field {
		if dst = append(dst, b); b == '"' {
			dst = append(dst, '"')
		}
	}
	return append(dst, '"')
}
