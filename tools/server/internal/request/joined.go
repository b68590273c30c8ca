package request

import (
	"bytes"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/schema"
)

// maxOtherCuts bounds the work on a joined key that has more separators than it needs.
const maxOtherCuts = 32

// Reset follows a set of calls of AddJoined, and lets go of their text.
func (p *KeyParser) Reset() {
	clear(p.keys)
	clear(p.cells)
	clear(p.first[:cap(p.first)])
	p.reset()
}

// AddJoined reads a key whose values have a separator between them. Strings and binary are the bytes themselves, and may
// hold the separator, so it returns each key that the text could be: the one with the shortest first values first. Those
// borrow the text, and last until Reset. areAll is false if there were too many to try.
func (p *KeyParser) AddJoined(joined, separator []byte, s *format.Schema) (keys []cell.Row, areAll bool, _ error) {
	start := len(p.keys)
	c := cutter{parser: p, separator: separator, schema: s}
	c.cut(joined, 0)
	if len(p.keys) == start {
		return nil, false, c.err
	}
	return p.keys[start:], c.otherCuts <= maxOtherCuts, nil
}

// cutter finds the ways to cut one joined key.
type cutter struct {
	parser    *KeyParser
	separator []byte
	schema    *format.Schema
	otherCuts int
	// err is why the first way that failed did.
	err error
}

// cut adds each key that has the parser's first values so far, and takes the others from the rest of the text.
func (c *cutter) cut(rest []byte, place int) {
	p := c.parser
	if place == len(c.schema.Key)-1 {
		if last, fits := c.parse(rest, place); fits {
			start := len(p.cells)
			p.cells = append(append(p.cells, p.first[:place]...), last)
			p.keys = append(p.keys, p.cells[start:])
		}
		return
	}
	end := bytes.Index(rest, c.separator)
	if end < 0 && c.err == nil && c.otherCuts == 0 {
		c.err = errs.Invalid("give a value for each column of the key (%s), with %q between them", c.schema.DescribeKey(), c.separator)
	}
	for end >= 0 {
		if value, fits := c.parse(rest[:end], place); fits {
			p.first = append(p.first[:place], value)
			c.cut(rest[end+len(c.separator):], place+1)
		}
		end = c.laterEnd(rest, end, place)
	}
}

// laterEnd returns where else a value could end, or -1.
func (c *cutter) laterEnd(rest []byte, end, place int) int {
	if !IsBytes(&c.schema.Key[place]) {
		return -1
	}
	further := bytes.Index(rest[end+1:], c.separator)
	if further < 0 {
		return -1
	}
	c.otherCuts++
	if c.otherCuts > maxOtherCuts {
		return -1
	}
	return end + 1 + further
}

func (c *cutter) parse(value []byte, place int) (_ cell.Cell, fits bool) {
	column := &c.schema.Key[place]
	if IsBytes(column) {
		return cell.Cell{Bytes: value}, true
	}
	parsed, err := c.parser.values.Parse(value, &column.Type)
	if err != nil && c.err == nil {
		c.err = inKeyColumn(column, err)
	}
	return parsed, err == nil
}

// IsBytes reports whether Redis clients send and get a column's values as they are stored.
func IsBytes(column *schema.Column) bool {
	return column.Type.Kind == schema.String || column.Type.Kind == schema.Binary
}
