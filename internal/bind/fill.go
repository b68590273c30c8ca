package bind

import (
	"slices"
	"time"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/raw"
	"github.com/cistern/cistern/schema"
)

// fill sets one field in every row of a batch.
func (d *Decoder) fill(t *target, b *job) error {
	if t.direct == reflected {
		return d.fillReflected(t, b)
	}
	b.nulls = nil
	if t.column.Nullable || len(b.Layouts) > 1 { // else its blocks have been checked to have none
		b.nulls = b.Nulls(t.slot)
	}
	if b.nulls != nil && !t.pointer && t.direct != directBytes && slices.Contains(b.nulls, true) {
		return errNull(t.goType)
	}
	switch t.direct {
	case directBytes:
		d.fillBytes(t, b)
	case directString:
		d.fillStrings(t, b)
	default:
		fillScalars(t, b, b.Ints(t.slot))
	}
	return nil
}

func (d *Decoder) fillReflected(t *target, b *job) error {
	for i := range b.rows {
		if t.list != nil {
			c := &d.cells[t.slot]
			d.scratch = b.Cell(t.slot, i, c, d.scratch[:0])
			if !c.Null && t.list(b.dst, i, t.field, c.Bytes) {
				continue
			}
		}
		c, err := d.read(t, b, i)
		if err == nil {
			err = t.set(raw.Value(b.dst, i, t.field), c)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// places returns where a batch's values go: the fields themselves or, for pointer fields, a slice that it
// points them into. A null's field is set to nil, and its place goes unused.
func places[T any](t *target, b *job) (raw.Records, raw.Field) {
	if !t.pointer {
		return b.dst, t.field
	}
	return pointInto[T](t, b), raw.Field{}
}

func pointInto[T any](t *target, b *job) raw.Records {
	var values []T
	if !b.lend {
		values = make([]T, b.rows)
	} else {
		values, _ = t.lent.([]T)
		if len(values) < b.rows {
			values = make([]T, b.rows)
			t.lent = values
		}
	}
	dst, field := b.dst, t.field
	for i := range values[:b.rows] {
		*raw.At[*T](dst, i, field) = &values[i]
	}
	for i, null := range b.nulls {
		if null {
			*raw.At[*T](dst, i, field) = nil
		}
	}
	return raw.RecordsOf(values)
}

func fillScalars(t *target, b *job, ints []int64) {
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
	case directTime:
		fillTimes(t, b, ints)
	}
}

func fillTimes(t *target, b *job, ints []int64) {
	dst, field := places[time.Time](t, b)
	if t.column.Type.Kind == schema.Date {
		for i, v := range ints {
			*raw.At[time.Time](dst, i, field) = cell.Time(v, schema.Date)
		}
		return
	}
	// cell.Time, which is too large for the compiler to inline.
	for i, v := range ints {
		*raw.At[time.Time](dst, i, field) = time.UnixMicro(v).UTC()
	}
}

func fillIntegers[T int8 | int16 | int32 | int64 | int](t *target, b *job, ints []int64) {
	dst, field := places[T](t, b)
	for i, v := range ints {
		*raw.At[T](dst, i, field) = T(v)
	}
}

func (d *Decoder) fillStrings(t *target, b *job) {
	dst, field := places[string](t, b)
	if block, prefix, starts, ends, ok := b.Bounds(t.slot); ok {
		d.expectSpans(prefix, starts, ends)
		for i, start := range starts {
			*raw.At[string](dst, i, field) = raw.String(d.copies.join(prefix, block[start:ends[i]]))
		}
		return
	}
	for i, value := range d.valuesToCopy(t, b) {
		*raw.At[string](dst, i, field) = raw.String(d.copies.join(nil, value))
	}
}

func (d *Decoder) fillBytes(t *target, b *job) {
	dst := b.dst
	field := t.field
	block, prefix, starts, ends, isSpan := b.Bounds(t.slot)
	switch {
	case isSpan && !b.lend:
		d.expectSpans(prefix, starts, ends)
		for i, start := range starts {
			*raw.At[[]byte](dst, i, field) = d.copies.join(prefix, block[start:ends[i]])
		}
	case !b.lend:
		for i, value := range d.valuesToCopy(t, b) {
			*raw.At[[]byte](dst, i, field) = d.copies.join(nil, value)
		}
	case isSpan && len(prefix) == 0:
		for i, start := range starts {
			*raw.At[[]byte](dst, i, field) = block[start:ends[i]:ends[i]]
		}
	case t.slot < len(b.Layouts[0].Schema.Key): // a key's strings may be in the batch's own memory, which the next column takes
		for i, value := range b.Bytes(t.slot) {
			*raw.At[[]byte](dst, i, field) = slices.Clip(d.lendKey(value))
		}
	default:
		for i, value := range b.Bytes(t.slot) {
			*raw.At[[]byte](dst, i, field) = value
		}
	}
	for i, null := range b.nulls {
		if null {
			*raw.At[[]byte](dst, i, field) = nil
		}
	}
}

func (d *Decoder) expectSpans(prefix []byte, starts, ends []int64) {
	total := len(prefix) * len(starts)
	for i, start := range starts {
		total += int(ends[i] - start)
	}
	d.copies.expect(total, 0)
}

func (d *Decoder) valuesToCopy(t *target, b *job) [][]byte {
	values := b.Bytes(t.slot)
	total := 0
	for _, value := range values {
		total += len(value)
	}
	d.copies.expect(total, 0)
	return values
}
