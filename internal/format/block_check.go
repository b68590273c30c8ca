package format

import (
	"errors"
	"fmt"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
)

// ParseBlock checks that stored bytes are a block of that many rows, in which every read stays in bounds.
// It does not check the values or their order. The result aliases stored or, if that is compressed, buffer.
func ParseBlock(stored []byte, rows int, s *Schema, buffer *[]byte) (block Block, err error) {
	block = stored
	if IsCompressed(stored) {
		if block, err = inflate(*buffer, stored); err != nil {
			return nil, err
		}
		*buffer = block
	}
	if err := checkBlock(block, rows, s.Stored, len(s.Key)); err != nil {
		return nil, err
	}
	//fault:block-parsed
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
		if err := b.checkColumn(b.descriptor(slot), &columns[slot], slot < keys, slot < keys-1); err != nil {
			return errs.Corrupt("column %q of a block: %w", columns[slot].Name, err)
		}
	}
	return nil
}

// BlockOverhead returns the bytes that a block of that many columns takes besides its values.
func BlockOverhead(columns int) int { return blockHeaderBytes + columns*descriptorBytes + slackBytes }

func (b Block) checkColumn(d *descriptor, column *schema.Column, isKey, mayHaveRuns bool) error {
	enc := d.encoding()
	width := int64(d.width())
	codes := int64(d.entries())
	if enc == encodingStrings || enc == encodingKeyStrings {
		codes++
	}
	switch want := plainEncoding(column, isKey); {
	case enc != want && (enc != encodingDictionary || want != encodingStrings):
		return fmt.Errorf("encoding %d does not suit its type", enc)
	case d.hasNulls() && !column.Nullable:
		return errors.New("it has nulls, but is not nullable")
	case d.entries() == 0 || d.entries() > b.Rows() || b.hasRuns(d) && !mayHaveRuns:
		return fmt.Errorf("%d entries for %d rows", d.entries(), b.Rows())
	case width > maxShiftedWidth && width != 64, enc == encodingInts && width != 0 && d.step() == 0:
		return fmt.Errorf("width %d with step %d", width, d.step())
	case int64(d.at())+(codes*width+7)/8 > int64(len(b)-slackBytes) || int(d.at()) < b.bytesBeforeCodes(d):
		return fmt.Errorf("its arrays at %d are out of bounds", d.at())
	case b.hasRuns(d) && !b.runsCoverRows(d):
		return errors.New("its runs are out of order, or do not end with the block")
	case enc == encodingInts:
		return nil
	case enc == encodingDictionary:
		return b.checkDictionary(d)
	default:
		return b.checkOffsets(d)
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

func (b Block) bytesBeforeCodes(d *descriptor) (n int) {
	if d.hasNulls() {
		n += bitmapBytes(d.entries())
	}
	if b.hasRuns(d) {
		n += runEndBytes * d.entries()
	}
	if d.encoding() == encodingKeyStrings {
		n += headBytes*d.entries() + prefixLengthBytes
		if d.at() >= prefixLengthBytes {
			n += int(le.Uint16(b[d.at()-prefixLengthBytes:]))
		}
	}
	return n
}

func (b Block) runsCoverRows(d *descriptor) bool {
	ends := b.runEnds(d)
	previous := uint64(0)
	for entry := range d.entries() {
		end := b.code(ends, entry)
		if end <= previous {
			return false
		}
		previous = end
	}
	return previous == uint64(b.Rows())
}

// checkedAtOnce is how many codes a check unpacks at a time.
const checkedAtOnce = 128

func (b Block) checkOffsets(d *descriptor) error {
	var room [checkedAtOnce]int64
	previous := int64(0)
	for from := 0; from <= d.entries(); from += len(room) {
		offsets := room[:min(len(room), d.entries()+1-from)]
		b.offsets(d, from, offsets)
		for i, offset := range offsets {
			if offset < previous {
				return fmt.Errorf("string offset %d is out of order", from+i)
			}
			previous = offset
		}
	}
	if previous > int64(len(b)) {
		return errors.New("its last string offset is out of bounds")
	}
	return nil
}

func (b Block) checkDictionary(d *descriptor) error {
	if b.isSmallSoundDictionary(d) {
		return nil
	}
	for row := range b.Rows() {
		if !b.isDictionaryEntry(b.value(d, d.packed(), row)) {
			return fmt.Errorf("the dictionary entry of row %d is out of bounds", row)
		}
	}
	return nil
}

// isSmallSoundDictionary checks each code up to the greatest once, and not for every row that has it.
func (b Block) isSmallSoundDictionary(d *descriptor) bool {
	p := d.packed()
	if p.width == 0 {
		return d.step() == 0 && b.isDictionaryEntry(d.base())
	}
	var room [checkedAtOnce]int64
	var greatest uint64
	for from := 0; from < b.Rows(); from += len(room) {
		codes := room[:min(len(room), b.Rows()-from)]
		b.unpack(p, from, codes, 0, 1)
		for _, code := range codes {
			greatest = max(greatest, uint64(code))
		}
	}
	if greatest >= uint64(b.Rows()) {
		return false
	}
	for code := range greatest + 1 {
		if !b.isDictionaryEntry(d.base() + int64(d.step()*code)) {
			return false
		}
	}
	return true
}

func (b Block) isDictionaryEntry(at int64) bool {
	if at < 0 || at > int64(len(b)-8) {
		return false
	}
	start, end := b.dictionaryEntry(at)
	return start <= end && end <= int64(len(b))
}

// CheckHeads checks that the heads of a row's key strings, which only searches read, agree with the strings.
func (b Block) CheckHeads(keys, row int) error {
	for slot := range keys {
		if d := b.descriptor(slot); d.encoding() == encodingKeyStrings {
			if i := b.entry(d, row); b.code(d.heads(), i) != uint64(head(b.suffix(d, i))) {
				return errs.Corrupt("the head of a key string does not match the string")
			}
		}
	}
	return nil
}
