package cell

import (
	"bytes"
	"cmp"
	"sort"

	"github.com/cistern/cistern/schema"
)

// Columns are some rows, as one Vector for each column. There is at least one column.
type Columns []Vector

// NewColumns returns Columns of no rows.
func NewColumns(columns []schema.Column) Columns {
	c := make(Columns, len(columns))
	for i := range columns {
		if IsBytes(&columns[i].Type) {
			c[i].Offsets = []int32{0}
		}
	}
	return c
}

// Len returns how many rows there are.
func (c Columns) Len() int { return c[0].Len() }

// Size returns about how much memory the rows take.
func (c Columns) Size() int { return c.SizeOf(0, c.Len()) }

// SizeOf is Size for the rows from one position up to another.
func (c Columns) SizeOf(from, to int) (size int) {
	for i := range c {
		if v := &c[i]; v.Offsets == nil {
			size += 8 * (to - from)
		} else {
			size += 4*(to-from) + int(v.Offsets[to]-v.Offsets[from])
		}
	}
	return size
}

// EndWithin returns where the rows from a position on must end, to take at most size bytes. It takes at least one.
func (c Columns) EndWithin(from, size int) int {
	if c.SizeOf(from, c.Len()) <= size {
		return c.Len()
	}
	fitting := sort.Search(c.Len()-from, func(more int) bool { return c.SizeOf(from, from+more+1) > size })
	return from + max(fitting, 1)
}

// Empty returns Columns of the same kinds and no rows.
func (c Columns) Empty() Columns {
	empty := make(Columns, len(c))
	for i := range c {
		if c[i].Offsets != nil {
			empty[i].Offsets = []int32{0}
		}
	}
	return empty
}

// Reserve makes room for the rows to grow to about size bytes, if the rest are like them.
func (c Columns) Reserve(size int) {
	scale := float64(size) / float64(c.Size())
	for i := range c {
		v := &c[i]
		v.Ints = reserve(v.Ints, scale)
		v.Offsets = reserve(v.Offsets, scale)
		v.Data = reserve(v.Data, scale)
	}
}

func reserve[T any](s []T, scale float64) []T {
	expected := int(scale * float64(len(s)))
	if expected <= cap(s) {
		return s
	}
	return append(make([]T, 0, expected+expected/8), s...)
}

// Truncate drops all but the first rows.
func (c Columns) Truncate(rows int) {
	for i := range c {
		c[i].Truncate(rows)
	}
}

// Reset drops the rows. It keeps their memory unless that is far more than both they and the usual size need, as it is
// some time after a huge row, or once each column has had its turn at being the longest.
func (c Columns) Reset(usualSize int) {
	held := 0
	for i := range c {
		held += 8*cap(c[i].Ints) + 4*cap(c[i].Offsets) + cap(c[i].Data)
	}
	if held > 2*usualSize && held > 4*c.Size() {
		copy(c, c.Empty())
	}
	c.Truncate(0)
}

// AppendRange copies the rows of src from one position up to another.
func (c Columns) AppendRange(src Columns, from, to int) {
	for i := range src {
		c[i].AppendRange(&src[i], from, to)
	}
}

// Gather copies the rows of src at some positions.
func (c Columns) Gather(src Columns, rows []uint32) {
	for i := range src {
		c[i].Gather(&src[i], rows)
	}
}

// Row lends the leading cells of the i-th row, in dst.
func (c Columns) Row(i int, dst Row) Row {
	for slot := range dst {
		dst[slot] = c[slot].Cell(i)
	}
	return dst
}

// Compare orders the i-th row and the j-th of other, by the key columns at some positions.
func (c Columns) Compare(by []int, i int, other Columns, j int) (order int) {
	for _, at := range by {
		if a, b := &c[at], &other[at]; a.Offsets == nil {
			order = cmp.Compare(a.Ints[i], b.Ints[j])
		} else {
			order = bytes.Compare(a.Bytes(i), b.Bytes(j))
		}
		if order != 0 {
			break
		}
	}
	return order
}

// AscendingUntil returns the first row after from that is not above the one before it, or Len.
func (c Columns) AscendingUntil(by []int, from int) int {
	leading := c[by[0]].Ints
	rows := c.Len()
	for row := from + 1; row < rows; row++ {
		if row < len(leading) && leading[row-1] < leading[row] {
			continue
		}
		if c.Compare(by, row-1, c, row) >= 0 {
			return row
		}
	}
	return rows
}
