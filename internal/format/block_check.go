package format

import (
	"errors"
	"fmt"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
)

// ParseBlock checks that stored bytes are a block of that many rows, in which every read stays in bounds.
// It does not check the values or their order. The block is stored itself or, if that is compressed, in buffer.
func ParseBlock(stored []byte, rows int, s *Schema, buffer *[]byte) (block Block, err error) {
	if block = stored; IsCompressed(stored) {
		if block, err = inflate(*buffer, stored); err != nil {
			return nil, err
		}
		*buffer = block
	}
	if err := checkBlock(block, rows, s.Stored, len(s.Key)); err != nil {
		return nil, err
	}
	return block, nil
}

func checkBlock(b Block, rows int, columns []schema.Column, keys int) error {
	if len(b) < BlockOverhead(len(columns)) {
		return errs.Corrupt("a block of %d bytes is too short for %d columns", len(b), len(columns))
	}
	if stored := int(le.Uint16(b[2:])); b.Rows() != rows || rows == 0 || stored != len(columns) {
		return errs.Corrupt("a block has %d rows of %d columns, not %d of %d", b.Rows(), stored, rows, len(columns))
	}
	for slot := range columns {
		if err := b.checkColumn(b.descriptor(slot), &columns[slot], slot < keys); err != nil {
			return errs.Corrupt("column %q of a block: %w", columns[slot].Name, err)
		}
	}
	return nil
}

// BlockOverhead returns the bytes that a block of that many columns takes besides its values.
func BlockOverhead(columns int) int { return blockHeaderBytes + columns*descriptorBytes + slackBytes }

func (b Block) checkColumn(d *descriptor, column *schema.Column, isKey bool) error {
	rows, enc, width := b.Rows(), d.encoding(), d.width()
	want := plainEncoding(column, isKey)
	if enc != want && (enc != encodingDictionary || want != encodingStrings) {
		return fmt.Errorf("encoding %d does not suit its type", enc)
	}
	count, before := rows, 0
	if enc == encodingStrings || enc == encodingKeyStrings {
		count++
	}
	if enc == encodingKeyStrings {
		before = d.prefixBytes() + headBytes*rows
	} else if d.hasNulls() {
		before = bitmapBytes(rows)
	}
	switch {
	case d.hasNulls() && !column.Nullable:
		return errors.New("it has nulls, but is not nullable")
	case d.prefixBytes() != 0 && enc != encodingKeyStrings:
		return errors.New("it has a prefix, but is not a key string")
	case width > maxShiftedWidth && width != 64, width != 0 && d.step() == 0:
		return fmt.Errorf("width %d with step %d", width, d.step())
	case d.at() < before || d.at() > len(b)-slackBytes-bitmapBytes(count*width):
		return fmt.Errorf("its array at %d is out of bounds", d.at())
	case enc == encodingInts:
		return nil
	case enc == encodingDictionary:
		return b.checkDictionary(d)
	default:
		return b.checkOffsets(d, count)
	}
}

func plainEncoding(column *schema.Column, isKey bool) encoding {
	switch {
	case !cell.IsBytes(&column.Type):
		return encodingInts
	case isKey:
		return encodingKeyStrings
	default:
		return encodingStrings
	}
}

func (b Block) checkOffsets(d *descriptor, count int) error {
	previous := int64(0)
	for i := range count {
		offset := b.value(d, i)
		if offset < previous || offset > int64(len(b)) {
			return fmt.Errorf("string offset %d is out of order or out of bounds", i)
		}
		previous = offset
	}
	return nil
}

func (b Block) checkDictionary(d *descriptor) error {
	for row := range b.Rows() {
		if at := b.value(d, row); at < 0 || at > int64(len(b)-8) {
			return fmt.Errorf("row %d points outside the block", row)
		}
		if start, end := b.span(d, row); start < 0 || start > end || end > len(b) {
			return fmt.Errorf("the dictionary entry of row %d is out of bounds", row)
		}
	}
	return nil
}

// CheckHeads checks that the heads of a row's key strings, which only searches read, agree with the strings.
func (b Block) CheckHeads(keys, row int) error {
	for slot := range keys {
		d := b.descriptor(slot)
		if d.encoding() == encodingKeyStrings && le.Uint32(b[d.at()-headBytes*(b.Rows()-row):]) != head(b.Suffix(slot, row)) {
			return errs.Corrupt("the head of a key string does not match the string")
		}
	}
	return nil
}
