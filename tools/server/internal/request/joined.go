package request

import (
	"bytes"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/schema"
)

// Reset follows a set of calls of AddJoined, and lets go of their text.
func (p *KeyParser) Reset() {
	clear(p.cells)
	p.reset()
}

// AddJoined reads a key whose values have a separator between them, but for the last, which takes the rest. Strings and
// binary are the bytes themselves. The key borrows the text, and lasts until Reset.
func (p *KeyParser) AddJoined(joined, separator []byte, s *format.Schema) (cell.Row, error) {
	start := len(p.cells)
	for i := range s.Key {
		column := &s.Key[i]
		value := joined
		if i < len(s.Key)-1 {
			var found bool
			value, joined, found = bytes.Cut(joined, separator)
			if !found {
				return nil, errs.Invalid("give a value for each column of the key (%s), with %q between them", s.DescribeKey(), separator)
			}
		}
		if column.Type.Kind == schema.String || column.Type.Kind == schema.Binary {
			p.cells = append(p.cells, cell.Cell{Bytes: value})
			continue
		}
		parsed, err := p.values.Parse(value, &column.Type)
		if err != nil {
			return nil, inKeyColumn(column, err)
		}
		p.cells = append(p.cells, parsed)
	}
	return p.cells[start:], nil
}
