package cell

import (
	"bytes"
	"slices"
)

// Vector is one column of some rows, with values as cells hold them.
type Vector struct {
	// Nulls has an element for each row, or is empty if none is null. A null's value is 0, or has no bytes.
	Nulls []bool
	// Ints has the values if Offsets is nil, which it is unless IsBytes.
	Ints []int64
	// Otherwise the i-th is Data[Offsets[i]:Offsets[i+1]].
	Offsets []int32
	Data    []byte
}

// Len returns how many values there are.
func (v *Vector) Len() int {
	if v.Offsets == nil {
		return len(v.Ints)
	}
	return len(v.Offsets) - 1
}

// Null reports whether the i-th value is null.
func (v *Vector) Null(i int) bool { return len(v.Nulls) > 0 && v.Nulls[i] }

// Bytes lends the i-th value of a column that cells hold as bytes.
func (v *Vector) Bytes(i int) []byte { return v.Data[v.Offsets[i]:v.Offsets[i+1]:v.Offsets[i+1]] }

// Cell lends the i-th value.
func (v *Vector) Cell(i int) Cell {
	switch {
	case v.Null(i):
		return Cell{Null: true}
	case v.Offsets != nil:
		return Cell{Bytes: v.Bytes(i)}
	default:
		return Cell{Int: v.Ints[i]}
	}
}

// Slice lends the values from one position up to another. Its offsets need not start at 0.
func (v *Vector) Slice(from, to int) Vector {
	var part Vector
	if len(v.Nulls) > 0 {
		part.Nulls = v.Nulls[from:to]
	}
	if v.Offsets == nil {
		part.Ints = v.Ints[from:to]
	} else {
		part.Offsets = v.Offsets[from : to+1]
		part.Data = v.Data
	}
	return part
}

// CountSame returns for how many values, up to most, the vector from one position on is the same as another of its type
// from another. Values are the same if both are null, or if they are stored alike.
func (v *Vector) CountSame(from int, other *Vector, otherFrom, most int) (same int) {
	if v.Offsets == nil {
		ours, theirs := v.Ints[from:][:most], other.Ints[otherFrom:][:most]
		for same < most && ours[same] == theirs[same] {
			same++
		}
	} else {
		for same < most && bytes.Equal(v.Bytes(from+same), other.Bytes(otherFrom+same)) {
			same++
		}
	}
	if len(v.Nulls) == 0 && len(other.Nulls) == 0 {
		return same
	}
	for i := range same {
		if v.Null(from+i) != other.Null(otherFrom+i) {
			return i
		}
	}
	return same
}

// Truncate drops all but the first values, and keeps their memory.
func (v *Vector) Truncate(rows int) {
	v.Nulls = v.Nulls[:min(rows, len(v.Nulls))]
	if v.Offsets == nil {
		v.Ints = v.Ints[:rows]
	} else {
		v.Offsets = v.Offsets[:rows+1]
		v.Data = v.Data[:v.Offsets[rows]]
	}
}

// PadNulls gives Nulls an element for each of so many rows. Those that it adds are false.
func (v *Vector) PadNulls(rows int) { v.Nulls = append(v.Nulls, make([]bool, rows-len(v.Nulls))...) }

// AppendCell copies a value. A null must have no integer and no bytes.
func (v *Vector) AppendCell(c *Cell) {
	if c.Null || len(v.Nulls) > 0 {
		v.PadNulls(v.Len())
		v.Nulls = append(v.Nulls, c.Null)
	}
	if v.Offsets == nil {
		v.Ints = append(v.Ints, c.Int)
		return
	}
	v.Data = append(v.Data, c.Bytes...)
	v.Offsets = append(v.Offsets, int32(len(v.Data)))
}

// AppendRange copies another vector's values from one position up to another.
func (v *Vector) AppendRange(src *Vector, from, to int) {
	if len(src.Nulls) > 0 {
		v.PadNulls(v.Len())
		v.Nulls = append(v.Nulls, src.Nulls[from:to]...)
	} else if len(v.Nulls) > 0 {
		v.PadNulls(v.Len() + to - from)
	}
	if v.Offsets == nil {
		v.Ints = append(v.Ints, src.Ints[from:to]...)
		return
	}
	shift := int32(len(v.Data)) - src.Offsets[from]
	v.Offsets = append(v.Offsets, src.Offsets[from+1:to+1]...)
	added := v.Offsets[len(v.Offsets)-(to-from):]
	for i := range added {
		added[i] += shift
	}
	v.Data = append(v.Data, src.Data[src.Offsets[from]:src.Offsets[to]]...)
}

// AppendZeros adds values that are not null, and are 0 or have no bytes.
func (v *Vector) AppendZeros(count int) {
	if len(v.Nulls) > 0 {
		v.PadNulls(v.Len() + count)
	}
	if v.Offsets == nil {
		v.Ints = append(v.Ints, make([]int64, count)...)
		return
	}
	for range count {
		v.Offsets = append(v.Offsets, int32(len(v.Data)))
	}
}

// Gather copies another vector's values at some positions.
func (v *Vector) Gather(src *Vector, rows []uint32) {
	if len(src.Nulls) > 0 {
		v.PadNulls(v.Len())
		v.Nulls = gather(v.Nulls, src.Nulls, rows)
	} else if len(v.Nulls) > 0 {
		v.PadNulls(v.Len() + len(rows))
	}
	if v.Offsets == nil {
		v.Ints = gather(v.Ints, src.Ints, rows)
	} else {
		v.gatherBytes(src.Offsets, src.Data, rows)
	}
}

func gather[T any](dst, src []T, rows []uint32) []T {
	dst, added := Extend(dst, len(rows))
	added = added[:len(rows)]
	for i, row := range rows {
		added[i] = src[row]
	}
	return dst
}

// A short value is copied as two halves, with whatever follows it, which is much faster than a call to copy.
const (
	halfBytes  = 16
	shortBytes = 2 * halfBytes
)

func (v *Vector) gatherBytes(offsets []int32, src []byte, rows []uint32) {
	var ends []int32
	v.Offsets, ends = Extend(v.Offsets, len(rows))
	ends = ends[:len(rows)]
	at := len(v.Data)
	end := int32(at)
	for i, row := range rows {
		end += offsets[row+1] - offsets[row]
		ends[i] = end
	}
	data, _ := Extend(v.Data, int(end)-at)
	for i, row := range rows {
		from, to := src[offsets[row]:], data[at:]
		length := int(ends[i]) - at
		if length <= shortBytes && len(from) >= shortBytes && len(to) >= shortBytes {
			*(*[halfBytes]byte)(to) = [halfBytes]byte(from)
			*(*[halfBytes]byte)(to[halfBytes:]) = [halfBytes]byte(from[halfBytes:])
		} else {
			copy(to, from[:length])
		}
		at += length
	}
	v.Data = data
}

// Bounds returns the least and the greatest of one or more values.
func Bounds(values []int64) (least, greatest int64) {
	least = values[0]
	greatest = values[0]
	for ; len(values) >= 4; values = values[4:] { // pairs first, so that each step need not wait for the last
		a, b, c, d := values[0], values[1], values[2], values[3]
		least = min(least, min(min(a, b), min(c, d)))
		greatest = max(greatest, max(max(a, b), max(c, d)))
	}
	for _, v := range values {
		least = min(least, v)
		greatest = max(greatest, v)
	}
	return least, greatest
}

// Extend lengthens a slice by n elements, which it also returns. They hold anything until the caller sets them.
func Extend[T any](s []T, n int) (whole, added []T) {
	whole = slices.Grow(s, n)[:len(s)+n]
	return whole, whole[len(s):]
}
