package bind

import (
	"time"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/raw"
)

// fill sets one field in every row of a batch.
func (d *Decoder) fill(t *target, b *Batch) error {
	if t.direct == reflected {
		return d.fillReflected(t, b)
	}
	if !t.pointer && t.direct != directBytes && b.Block.HasNulls(t.slot) {
		for i := range b.Rows {
			if b.Block.Null(t.slot, b.From+i) {
				return errNull(t.goType)
			}
		}
	}
	switch t.direct {
	case directBytes:
		d.fillBytes(t, b)
	case directString:
		d.fillStrings(t, b)
	default:
		ints := d.ints[:b.Rows]
		b.Block.Ints(t.slot, b.From, ints)
		fillScalars(t, b, ints)
	}
	return nil
}

func (d *Decoder) fillReflected(t *target, b *Batch) error {
	for i := range b.Rows {
		if t.list != nil {
			c := &d.cells[t.slot]
			if d.scratch = b.Block.Cell(t.slot, b.From+i, c, d.scratch[:0]); !c.Null && t.list(b.Dst, i, t.field, c.Bytes) {
				continue
			}
		}
		c, err := d.read(t, b.Block, b.From+i)
		if err == nil {
			err = t.set(raw.Value(b.Dst, i, t.field), c)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// places returns where a batch's values go: the fields themselves or, for pointer fields, a slice that it
// points them into. A null's field is set to nil, and its place goes unused.
func places[T any](t *target, b *Batch) (raw.Records, raw.Field) {
	if !t.pointer {
		return b.Dst, t.field
	}
	return pointInto[T](t, b), raw.Field{}
}

func pointInto[T any](t *target, b *Batch) raw.Records {
	var values []T
	if !b.Lend {
		values = make([]T, b.Rows)
	} else if values, _ = t.lent.([]T); len(values) < b.Rows {
		values = make([]T, b.Rows)
		t.lent = values
	}
	nulls := b.Block.HasNulls(t.slot)
	for i := range b.Rows {
		pointer := &values[i]
		if nulls && b.Block.Null(t.slot, b.From+i) {
			pointer = nil
		}
		*raw.At[*T](b.Dst, i, t.field) = pointer
	}
	return raw.RecordsOf(values)
}

func fillScalars(t *target, b *Batch, ints []int64) {
	switch t.direct {
	case directInt8:
		fillIntegers[int8](t, b, ints)
	case directInt16:
		fillIntegers[int16](t, b, ints)
	case directInt32:
		fillIntegers[int32](t, b, ints)
	case directInt64:
		fillIntegers[int64](t, b, ints)
	case directInt:
		fillIntegers[int](t, b, ints)
	case directBool:
		dst, field := places[bool](t, b)
		for i, v := range ints {
			*raw.At[bool](dst, i, field) = v != 0
		}
	case directUint64:
		dst, field := places[uint64](t, b)
		for i, v := range ints {
			*raw.At[uint64](dst, i, field) = cell.Uint64(v)
		}
	case directFloat32:
		dst, field := places[float32](t, b)
		for i, v := range ints {
			*raw.At[float32](dst, i, field) = cell.Float32(v)
		}
	case directFloat64:
		dst, field := places[float64](t, b)
		for i, v := range ints {
			*raw.At[float64](dst, i, field) = cell.Float64(v)
		}
	default:
		dst, field := places[time.Time](t, b)
		for i, v := range ints {
			*raw.At[time.Time](dst, i, field) = cell.Time(v, t.column.Type.Kind)
		}
	}
}

func fillIntegers[T int8 | int16 | int32 | int64 | int](t *target, b *Batch, ints []int64) {
	dst, field := places[T](t, b)
	for i, v := range ints {
		*raw.At[T](dst, i, field) = T(v)
	}
}

// spans returns where a batch's strings are in the block.
func (d *Decoder) spans(t *target, b *Batch) (prefix []byte, starts, ends []int64) {
	starts, ends = b.Block.Spans(t.slot, b.From, d.ints[:], d.ends[:b.Rows])
	prefix = b.Block.Prefix(t.slot)
	if !b.Lend || t.direct == directString {
		total := len(prefix) * b.Rows
		for i, start := range starts {
			total += int(ends[i] - start)
		}
		d.copies.expect(total, 0)
	}
	return prefix, starts, ends[:len(starts)]
}

func (d *Decoder) fillStrings(t *target, b *Batch) {
	dst, field := places[string](t, b)
	prefix, starts, ends := d.spans(t, b)
	for i, start := range starts {
		*raw.At[string](dst, i, field) = raw.String(d.copies.join(prefix, b.Block[start:ends[i]]))
	}
}

func (d *Decoder) fillBytes(t *target, b *Batch) {
	block, dst, field := b.Block, b.Dst, t.field
	prefix, starts, ends := d.spans(t, b)
	switch {
	case !b.Lend:
		for i, start := range starts {
			*raw.At[[]byte](dst, i, field) = d.copies.join(prefix, block[start:ends[i]])
		}
	case len(prefix) == 0:
		for i, start := range starts {
			*raw.At[[]byte](dst, i, field) = block[start:ends[i]:ends[i]]
		}
	default:
		for i, start := range starts {
			at := len(d.lent)
			d.lent = append(append(d.lent, prefix...), block[start:ends[i]]...)
			*raw.At[[]byte](dst, i, field) = d.lent[at:len(d.lent):len(d.lent)]
		}
	}
	if block.HasNulls(t.slot) {
		for i := range starts {
			if block.Null(t.slot, b.From+i) {
				*raw.At[[]byte](dst, i, field) = nil
			}
		}
	}
}
