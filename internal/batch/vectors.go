package batch

import (
	"math"
	"slices"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/schema"
)

// Vector is one column of some rows. Every value is valid for its type.
type Vector struct {
	cell.Vector
	Column *schema.Column

	slot int
}

// Vectors are some columns of some rows, in memory of their own. Their strings must come to under 2 GiB a column.
type Vectors struct {
	Columns []Vector
	// Absent says which rows stand for keys that were not found, and are null in every column. It is empty if none does.
	Absent []bool

	rows  int
	spare Vector // memory for Reorder
}

// NewVectors returns empty Vectors for the batches of a schema, with the columns in some of its slots.
func NewVectors(s *format.Schema, slots []int) *Vectors {
	v := &Vectors{Columns: make([]Vector, len(slots))}
	for i, slot := range slots {
		v.Columns[i] = newVector(&s.Stored[slot], slot)
	}
	return v
}

// VectorsOf returns empty Vectors for AppendRow or SetLen. It keeps columns.
func VectorsOf(columns []schema.Column) *Vectors {
	v := &Vectors{Columns: make([]Vector, len(columns))}
	for i := range columns {
		v.Columns[i] = newVector(&columns[i], i)
	}
	return v
}

// Empty returns new Vectors of the same columns.
func (v *Vectors) Empty() *Vectors {
	other := &Vectors{Columns: make([]Vector, len(v.Columns))}
	for i := range v.Columns {
		other.Columns[i] = newVector(v.Columns[i].Column, v.Columns[i].slot)
	}
	return other
}

func newVector(column *schema.Column, slot int) Vector {
	v := Vector{Column: column, slot: slot}
	if cell.IsBytes(&column.Type) {
		v.Offsets = []int32{0}
	}
	return v
}

// Slots adds the slots of the columns to dst.
func (v *Vectors) Slots(dst []int) []int {
	for i := range v.Columns {
		dst = append(dst, v.Columns[i].slot)
	}
	return dst
}

// Lend adds the columns to dst, and keeps their memory.
func (v *Vectors) Lend(dst cell.Columns) cell.Columns {
	for i := range v.Columns {
		dst = append(dst, v.Columns[i].Vector)
	}
	return dst
}

// Len returns how many rows there are.
func (v *Vectors) Len() int { return v.rows }

// SetLen says how many rows there are, once the caller has added valid values to every column itself.
func (v *Vectors) SetLen(rows int) { v.rows = rows }

// IsAbsent reports whether the i-th row stands for a key that was not found.
func (v *Vectors) IsAbsent(i int) bool { return len(v.Absent) > 0 && v.Absent[i] }

// Size returns about how many bytes the rows take.
func (v *Vectors) Size() (bytes int) {
	for i := range v.Columns {
		c := &v.Columns[i]
		bytes += len(c.Nulls) + 8*len(c.Ints) + 4*len(c.Offsets) + len(c.Data)
	}
	return bytes
}

// Capacity returns about how many bytes of memory are kept, for these rows and the next.
func (v *Vectors) Capacity() (bytes int) {
	for i := range v.Columns {
		c := &v.Columns[i]
		bytes += 8*cap(c.Ints) + 4*cap(c.Offsets) + cap(c.Data)
	}
	return bytes
}

// Reset drops the rows, and keeps their memory for the next.
func (v *Vectors) Reset() { v.Truncate(0) }

// Truncate drops all but the first rows.
func (v *Vectors) Truncate(rows int) {
	v.rows = rows
	v.Absent = v.Absent[:min(rows, len(v.Absent))]
	for i := range v.Columns {
		v.Columns[i].Truncate(rows)
	}
}

// Swap trades rows and memory with other Vectors of the same columns. It is how to keep Vectors that are only lent.
func (v *Vectors) Swap(other *Vectors) { *v, *other = *other, *v }

// Append copies a batch's rows, and checks them. It must run under a fault guard, and after a failure or a fault
// only the first Len rows are good, until Truncate or Reset.
func (v *Vectors) Append(b *Batch) error {
	var invalid *Vector
	if len(v.Columns) >= leastScatteredColumns && b.Len() > 0 && b.planned() == pickByPick {
		invalid = v.appendScattered(b)
	} else {
		invalid = v.appendByColumn(b)
	}
	return v.endBatch(b, invalid)
}

// endBatch counts the rows that have been added to every column, unless one of them had an invalid value.
func (v *Vectors) endBatch(b *Batch, invalid *Vector) error {
	if err := b.Intact(); err != nil {
		return err
	}
	switch {
	case invalid == nil:
	case len(invalid.Data) > math.MaxInt32:
		return errs.Invalid("column %q has over 2 GiB in the rows that are asked for at once: ask for fewer", invalid.Column.Name)
	default:
		return errs.Corrupt("column %q: a value is not of its type, %s", invalid.Column.Name, invalid.Column.Type)
	}
	v.rows += b.Len()
	if len(v.Absent) > 0 {
		v.Absent = padded(v.Absent, v.rows)
	}
	return nil
}

// appendByColumn returns the first column that has an invalid value, or nil.
func (v *Vectors) appendByColumn(b *Batch) (invalid *Vector) {
	for i := range v.Columns {
		if c := &v.Columns[i]; !c.append(b, v.rows) {
			return c
		}
	}
	return nil
}

// padded extends flags with false.
func padded(flags []bool, n int) []bool { return append(flags, make([]bool, n-len(flags))...) }

// append adds a batch's values to so many, and reports whether they are valid.
func (v *Vector) append(b *Batch, before int) bool {
	nulls := b.Nulls(v.slot)
	return v.appendNulls(nulls, before, b.Len()) && v.appendValues(b, before, nulls)
}

// appendValues is append without the nulls' flags. The blank rows, if there are any, get 0 or no bytes.
func (v *Vector) appendValues(b *Batch, before int, blank []bool) bool {
	if v.Offsets != nil {
		v.appendBytes(b, blank)
		return len(v.Data) <= math.MaxInt32 && v.validBytes(before, blank)
	}
	v.Ints = slices.Grow(v.Ints, b.Len())[:before+b.Len()]
	added := v.Ints[before:]
	b.readInts(v.slot, added)
	return v.finishInts(added, blank)
}

// appendNulls takes what Batch.Nulls has returned for some added rows, and reports whether the column allows that.
func (v *Vector) appendNulls(nulls []bool, before, added int) bool {
	if !v.Column.Nullable && slices.Contains(nulls, true) {
		return false
	}
	if nulls != nil && v.Column.Nullable {
		v.Nulls = append(padded(v.Nulls, before), nulls...)
	} else if len(v.Nulls) > 0 {
		v.Nulls = padded(v.Nulls, before+added)
	}
	return true
}

// finishInts sets the nulls among the added values to 0, and reports whether the rest are valid.
func (v *Vector) finishInts(added []int64, nulls []bool) bool {
	for i, null := range nulls {
		if null {
			added[i] = 0
		}
	}
	return cell.ValidInts(&v.Column.Type, added)
}

func (v *Vector) appendBytes(b *Batch, nulls []bool) {
	offsets := slices.Grow(v.Offsets, b.Len())
	data := v.Data
	if block, prefix, starts, ends, ok := b.Bounds(v.slot); ok && len(prefix) == 0 && areAdjacent(starts, ends, nulls) {
		shift := int64(len(data)) - starts[0]
		for _, end := range ends {
			offsets = append(offsets, int32(end+shift))
		}
		data = append(data, block[starts[0]:ends[len(ends)-1]]...)
	} else {
		for i, value := range b.Bytes(v.slot) {
			if nulls == nil || !nulls[i] {
				data = append(data, value...)
			}
			offsets = append(offsets, int32(len(data)))
		}
	}
	v.Offsets = offsets
	v.Data = data
}

// areAdjacent reports whether values lie end to end in their block, with no bytes for the nulls.
func areAdjacent(starts, ends []int64, nulls []bool) bool {
	for i, null := range nulls {
		if null && starts[i] != ends[i] {
			return false
		}
	}
	return slices.Equal(starts[1:], ends[:len(ends)-1])
}

func (v *Vector) validBytes(from int, blank []bool) bool {
	t := &v.Column.Type
	if t.Kind == schema.String || t.Kind == schema.Binary {
		return true
	}
	for i := from; i < len(v.Offsets)-1; i++ {
		if (blank == nil || !blank[i-from]) && !cell.Valid(t, &cell.Cell{Bytes: v.Bytes(i)}) {
			return false
		}
	}
	return true
}

// AppendRow copies a row of valid cells, one for each column.
func (v *Vectors) AppendRow(row cell.Row) {
	for i := range v.Columns {
		v.Columns[i].AppendCell(&row[i])
	}
	v.endRow(false)
}

// AppendAbsent adds the row of a key that was not found.
func (v *Vectors) AppendAbsent() {
	for i := range v.Columns {
		v.Columns[i].AppendCell(&cell.Cell{Null: true})
	}
	v.endRow(true)
}

func (v *Vectors) endRow(absent bool) {
	if absent || len(v.Absent) > 0 {
		v.Absent = append(padded(v.Absent, v.rows), absent)
	}
	v.rows++
}

// AppendPresent copies the rows that are not absent from other Vectors of the same columns.
func (v *Vectors) AppendPresent(src *Vectors) {
	for from := 0; from < src.rows; {
		to := src.rows
		if len(src.Absent) > 0 {
			if next := slices.Index(src.Absent[from:], true); next >= 0 {
				to = from + next
			}
		}
		for i := 0; i < len(v.Columns) && from < to; i++ {
			v.Columns[i].AppendRange(&src.Columns[i].Vector, from, to)
		}
		v.rows += to - from
		from = to + 1
	}
	if len(v.Absent) > 0 {
		v.Absent = padded(v.Absent, v.rows)
	}
}

// Reorder replaces the rows with those at some positions. A negative position gives an absent row, of which there must
// be none so far.
func (v *Vectors) Reorder(positions []int) {
	hasAbsent := slices.ContainsFunc(positions, func(at int) bool { return at < 0 })
	for i := range v.Columns {
		c := &v.Columns[i]
		ordered := Vector{Column: c.Column, slot: c.slot}
		ordered.Nulls = v.spare.Nulls[:0]
		if c.Offsets == nil {
			ordered.Ints = v.spare.Ints[:0]
			ordered.appendFrom(c, positions, hasAbsent)
			v.spare.Ints = c.Ints
		} else {
			ordered.Offsets = v.spare.Offsets[:0]
			ordered.Offsets = append(ordered.Offsets, 0)
			ordered.Data = v.spare.Data[:0]
			ordered.appendFrom(c, positions, hasAbsent)
			v.spare.Offsets = c.Offsets
			v.spare.Data = c.Data
		}
		v.spare.Nulls = c.Nulls
		*c = ordered
	}
	v.rows = 0
	for _, at := range positions {
		v.endRow(at < 0)
	}
}

func (v *Vector) appendFrom(src *Vector, positions []int, hasAbsent bool) {
	if hasAbsent || len(src.Nulls) > 0 {
		for _, at := range positions {
			v.Nulls = append(v.Nulls, at < 0 || src.Null(at))
		}
	}
	if v.Offsets == nil {
		for _, at := range positions {
			var value int64
			if at >= 0 {
				value = src.Ints[at]
			}
			v.Ints = append(v.Ints, value)
		}
		return
	}
	for _, at := range positions {
		if at >= 0 {
			v.Data = append(v.Data, src.Bytes(at)...)
		}
		v.Offsets = append(v.Offsets, int32(len(v.Data)))
	}
}
