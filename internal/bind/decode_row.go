package bind

import (
	"time"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/raw"
)

// DecodeRow is Decode for one row of a block, of which the first columns may be known. It sets plain fields with none of
// a column's loops. later is how many more rows will go to the same caller, whose copies may share an allocation with
// its own.
func (d *Decoder) DecodeRow(block format.Block, row int, key cell.Row, dst raw.Records, lend bool, later int) error {
	if d.shape != structRows {
		return d.decodeValues(d.startRow(block, row, dst, lend))
	}
	block.Values(d.valueSlots, row, d.cells)
	d.lent = d.lent[:0]
	copied := d.ownedSlots
	toCopy := 0
	if lend {
		copied = d.stringSlots
	}
	for _, slot := range copied {
		if slot < len(key) {
			toCopy += len(key[slot].Bytes)
		} else {
			toCopy += len(d.cells[slot].Bytes)
		}
	}
	d.copies.expect(toCopy, later)
	for i := range d.targets {
		t := &d.targets[i]
		c := &d.cells[t.slot]
		direct := t.direct
		if t.slot < len(key) {
			c = &key[t.slot]
		}
		if t.pointer && direct.isScalar() {
			d.setPointer(t, c, dst, lend)
			continue
		}
		if t.pointer || c.Null {
			direct = reflected
		}
		switch direct {
		case directBool:
			*raw.At[bool](dst, 0, t.field) = c.Int != 0
		case directInt8:
			*raw.At[int8](dst, 0, t.field) = int8(c.Int)
		case directInt16:
			*raw.At[int16](dst, 0, t.field) = int16(c.Int)
		case directInt32:
			*raw.At[int32](dst, 0, t.field) = int32(c.Int)
		case directInt64:
			*raw.At[int64](dst, 0, t.field) = c.Int
		case directInt:
			*raw.At[int](dst, 0, t.field) = int(c.Int)
		case directUint64:
			*raw.At[uint64](dst, 0, t.field) = cell.Uint64(c.Int)
		case directFloat32:
			*raw.At[float32](dst, 0, t.field) = cell.Float32(c.Int)
		case directFloat64:
			*raw.At[float64](dst, 0, t.field) = cell.Float64(c.Int)
		case directTime:
			*raw.At[time.Time](dst, 0, t.field) = cell.Time(c.Int, t.column.Type.Kind)
		case directString:
			*raw.At[string](dst, 0, t.field) = raw.String(d.copies.join(nil, c.Bytes))
		case directBytes:
			value := c.Bytes
			if !lend {
				value = d.copies.join(nil, value)
			} else if t.slot < len(key) {
				value = d.lendKey(value)
			}
			*raw.At[[]byte](dst, 0, t.field) = value[:len(value):len(value)]
		default:
			if err := d.fill(t, d.startRow(block, row, dst, lend)); err != nil {
				return inColumn(t.column, err)
			}
		}
	}
	if d.absent != nil {
		return d.fillAbsent(dst)
	}
	return nil
}

var oneNull = []bool{true}

// setPointer points a field at a bool, a number or a time that has already been read.
func (d *Decoder) setPointer(t *target, c *cell.Cell, dst raw.Records, lend bool) {
	b := &d.job
	b.rows = 1
	b.dst = dst
	b.lend = lend
	b.nulls = nil
	if c.Null {
		b.nulls = oneNull
	}
	d.oneInt[0] = c.Int
	fillScalars(t, b, d.oneInt[:])
}

func (d *Decoder) startRow(block format.Block, row int, dst raw.Records, lend bool) *job {
	d.oneRow.Reset()
	d.oneRow.AddSpan(block, row, 1, 0)
	return d.start(&d.oneRow, dst, lend)
}

func (d *Decoder) fillAbsent(dst raw.Records) error {
	for i := range d.absent {
		t := &d.absent[i]
		if err := t.set(raw.Value(dst, 0, t.field), &null); err != nil {
			return inColumn(t.column, err)
		}
	}
	return nil
}

// lendKey copies bytes of the caller's key, which it may change while it has the row. The copy is never nil.
func (d *Decoder) lendKey(value []byte) []byte {
	if len(value) == 0 {
		return []byte{}
	}
	d.lent = append(d.lent, value...)
	return d.lent[len(d.lent)-len(value):]
}
