package query

import (
	"bytes"
	"math"
	"math/bits"
	"slices"

	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
)

// Filter applies conditions to batches, a column at a time. It is for one goroutine.
type Filter struct {
	kept [batch.MaxRows]uint16
}

// Apply drops the rows of a batch that fail any condition. Each condition sees only the rows that the others have
// left, and those on strings, which cost most, come last.
func (f *Filter) Apply(b *batch.Batch, where []Condition) error {
	for _, onBytes := range [...]bool{false, true} {
		for i := range where {
			c := &where[i]
			if cell.IsBytes(c.Type) != onBytes || b.Len() == 0 {
				continue
			}
			kept, err := f.test(b, c)
			if err != nil {
				return err
			}
			if kept < b.Len() {
				b.Keep(f.kept[:kept])
			}
		}
	}
	return nil
}

// test puts the positions of the rows that meet a condition in kept, and returns how many there are.
func (f *Filter) test(b *batch.Batch, c *Condition) (int, error) {
	nulls := b.Nulls(c.Slot)
	switch {
	case len(c.Values) == 0:
		return f.testEach(c, b.Len(), nulls, func(int) bool { return c.Accept&Below != 0 }), nil
	case cell.IsBytes(c.Type):
		return f.testBytes(c, b.Bytes(c.Slot), nulls)
	}
	values := b.Ints(c.Slot)
	if len(c.Values) == 1 && c.Accept&Null == 0 {
		return f.testRange(c, values, nulls), nil
	}
	return f.testEach(c, len(values), nulls, func(i int) bool { return c.accepts(&cell.Cell{Int: values[i]}) }), nil
}

// testEach calls accepts for each row that is not null.
func (f *Filter) testEach(c *Condition, rows int, nulls []bool, accepts func(i int) bool) (kept int) {
	for i := range rows {
		meets := c.Accept&Null != 0
		if nulls == nil || !nulls[i] {
			meets = accepts(i)
		}
		f.kept[kept] = uint16(i)
		if meets {
			kept++
		}
	}
	return kept
}

func (f *Filter) testBytes(c *Condition, values [][]byte, nulls []bool) (int, error) {
	if c.Type.Kind == schema.Decimal {
		for i, value := range values {
			if len(value) != cell.WideDecimalBytes && (nulls == nil || !nulls[i]) {
				return 0, errs.Corrupt("a value is not of its type, %s", c.Type)
			}
		}
	}
	if len(c.Values) == 1 && c.Accept == Equal {
		wanted := c.Values[0].Bytes
		return f.testEach(c, len(values), nulls, func(i int) bool { return bytes.Equal(values[i], wanted) }), nil
	}
	return f.testEach(c, len(values), nulls, func(i int) bool { return c.accepts(&cell.Cell{Bytes: values[i]}) }), nil
}

// testRange compares with one value. Whatever the operator, the values that meet it are one range of integers, which
// may wrap around. So the test is a subtraction and a comparison, with no branch to mispredict. It overwrites values.
func (f *Filter) testRange(c *Condition, values []int64, nulls []bool) (kept int) {
	operand := [1]int64{c.Values[0].Int}
	orderAsInts(c.Type, operand[:])
	orderAsInts(c.Type, values)
	first, last, ok := acceptedRange(c.Accept, operand[0])
	if !ok {
		return 0
	}
	kept = positionsWithin(&f.kept, values, first, uint64(last-first))
	if nulls == nil {
		return kept
	}
	return len(slices.DeleteFunc(f.kept[:kept], func(i uint16) bool { return nulls[i] }))
}

func positionsWithin(dst *[batch.MaxRows]uint16, values []int64, first int64, width uint64) int {
	var count uint64
	for i, value := range values {
		dst[count%batch.MaxRows] = uint16(i)
		_, isPast := bits.Sub64(width, uint64(value-first), 0)
		count += 1 - isPast
	}
	return int(count)
}

// acceptedRange returns the first and the last integer that some outcomes accept, unless there is none.
func acceptedRange(accept Outcomes, operand int64) (first, last int64, ok bool) {
	switch accept & (Below | Equal | Above) {
	case Below:
		return math.MinInt64, operand - 1, operand != math.MinInt64
	case Below | Equal:
		return math.MinInt64, operand, true
	case Equal:
		return operand, operand, true
	case Equal | Above:
		return operand, math.MaxInt64, true
	case Above:
		return operand + 1, math.MaxInt64, operand != math.MaxInt64
	case Below | Above:
		return operand + 1, operand - 1, true
	case Below | Equal | Above:
		return math.MinInt64, math.MaxInt64, true
	default:
		return 0, 0, false
	}
}

// orderAsInts replaces the cells of floats with integers that compare as cell.CompareAs has the floats do.
func orderAsInts(t *schema.Type, values []int64) {
	var signBit uint
	var infinity int64
	switch t.Kind {
	case schema.Float32:
		signBit = 31
		infinity = cell.OfFloat32(float32(math.Inf(1))).Int
	case schema.Float64:
		signBit = 63
		infinity = cell.OfFloat64(math.Inf(1)).Int
	default:
		return
	}
	for i, stored := range values {
		magnitude := stored & (1<<(signBit&63) - 1)
		sign := -(stored >> (signBit & 63) & 1) // 0 or -1
		ordered := (magnitude ^ sign) - sign
		if magnitude > infinity { // NaN
			ordered = math.MaxInt64
		}
		values[i] = ordered
	}
}
