package arrowconv

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/schema"
)

// cursor is where in an array a reader is.
type cursor struct{ position int }

// validity says which values of an array are null.
type validity struct {
	hasNulls bool
	bits     []byte
	offset   int
}

func validityOf(values arrow.Array) validity {
	return validity{hasNulls: values.NullN() > 0, bits: values.NullBitmapBytes(), offset: values.Data().Offset()}
}

func (v *validity) isNull(i int) bool { return v.hasNulls && bitutil.BitIsNotSet(v.bits, v.offset+i) }

// mark completes the nulls of dst, whose last values are those of the array from a position. It returns their marks,
// or none if dst needs none.
func (v *validity) mark(dst *cell.Vector, from, count int) (nulls []bool) {
	if !v.hasNulls && len(dst.Nulls) == 0 {
		return nil
	}
	dst.PadNulls(dst.Len())
	nulls = dst.Nulls[len(dst.Nulls)-count:]
	for i := range nulls {
		nulls[i] = v.isNull(from + i)
	}
	return nulls
}

// bulkReader returns a reader that makes no cell for a value, or nil if the array is not of a common type.
func (d Decoder) bulkReader(values arrow.Array, t *schema.Type, at *cursor) Reader {
	data := values.Data()
	switch values := values.(type) {
	case array.ExtensionArray:
		return d.bulkReader(values.Storage(), t, at)
	case *array.Boolean:
		return at.integers(values, func(dst []int64, from int) {
			for i := range dst {
				dst[i] = cell.OfBool(values.Value(from + i)).Int
			}
		})
	case *array.Int8:
		return at.integers(values, widening[int8](data))
	case *array.Int16:
		return at.integers(values, widening[int16](data))
	case *array.Int32, *array.Date32:
		return at.integers(values, widening[int32](data))
	case *array.Uint8:
		return at.integers(values, widening[uint8](data))
	case *array.Uint16:
		return at.integers(values, widening[uint16](data))
	case *array.Uint32, *array.Float32:
		return at.integers(values, widening[uint32](data))
	case *array.Int64, *array.Float64:
		return at.integers(values, copying(data))
	case *array.Uint64:
		return at.integers(values, func(dst []int64, from int) {
			for i, value := range values.Values()[from:][:len(dst)] {
				dst[i] = cell.OfUint64(value).Int
			}
		})
	case *array.Timestamp, *array.Time64, *array.Duration:
		return at.integers(values, copying(data)).Counts(values.DataType().(arrow.TemporalWithUnit), t, d.DropNanos)
	case *array.Decimal32:
		return at.integers(values, widening[int32](data)).Decimals(t)
	case *array.Decimal64:
		return at.integers(values, copying(data)).Decimals(t)
	case *array.Decimal128:
		return at.narrowDecimals(values, t)
	case *array.String, *array.Binary:
		return adjacentBytes[int32](values, at).Bytes(values.DataType(), t)
	case *array.LargeString, *array.LargeBinary:
		return adjacentBytes[int64](values, at).Bytes(values.DataType(), t)
	case *array.Dictionary:
		return at.dictionaryBytes(values, t)
	}
	if value := bytesOf(values); value != nil {
		return at.scatteredBytes(values, value).Bytes(values.DataType(), t)
	}
	return nil
}

// filler sets dst to an array's values from a position.
type filler func(dst []int64, from int)

func widening[T int8 | int16 | int32 | uint8 | uint16 | uint32](data arrow.ArrayData) filler {
	values := arrow.GetValues[T](data, 1)
	return func(dst []int64, from int) {
		for i, value := range values[from:len(values):len(values)][:len(dst)] {
			dst[i] = int64(value)
		}
	}
}

func copying(data arrow.ArrayData) filler {
	values := arrow.GetValues[int64](data, 1)
	return func(dst []int64, from int) { copy(dst, values[from:len(values):len(values)][:len(dst)]) }
}

func (at *cursor) integers(values arrow.Array, fill filler) Reader {
	valid := validityOf(values)
	return func(dst *cell.Vector, count, _ int) error {
		var added []int64
		dst.Ints, added = cell.Extend(dst.Ints, count)
		fill(added, at.position)
		for i, null := range valid.mark(dst, at.position, count) {
			added[i] &= int64(PresenceMask(null))
		}
		at.position += count
		return nil
	}
}

// PresenceMask returns 0 for a null, and otherwise all ones. It has no branch, since nulls may fall anywhere.
func PresenceMask(null bool) int {
	var one int
	if null {
		one = 1
	}
	return one - 1
}

// narrowDecimals returns nil unless cells hold the type as integers.
func (at *cursor) narrowDecimals(values *array.Decimal128, t *schema.Type) Reader {
	if cell.IsBytes(t) {
		return nil
	}
	return at.integers(values, func(dst []int64, from int) {
		for i, value := range values.Values()[from:][:len(dst)] {
			dst[i] = int64(value.LowBits())
			if dst[i]>>63 != value.HighBits() {
				dst[i] = math.MaxInt64 // which also has too many digits
			}
		}
	}).Decimals(t)
}

// adjacentBytes copies many values at once from an array that has them end to end.
func adjacentBytes[O int32 | int64](values arrow.Array, at *cursor) Reader {
	oneByOne := at.scatteredBytes(values, bytesOf(values))
	if values.Len() == 0 || values.Data().Buffers()[2] == nil {
		return oneByOne
	}
	valid := validityOf(values)
	offsets := arrow.GetOffsets[O](values.Data(), 1)
	data := values.Data().Buffers()[2].Bytes()
	return func(dst *cell.Vector, count, limit int) error {
		start := int(offsets[at.position])
		shift := len(dst.Data) - start
		most := min(len(data), limit-shift)
		grown, ends := cell.Extend(dst.Offsets, count)
		end := start
		taken := 0
		for _, next := range offsets[at.position+1:][:count] {
			if int(next) < end || int(next) > most || valid.hasNulls && int(next) > end && valid.isNull(at.position+taken) {
				break
			}
			end = int(next)
			ends[taken] = int32(end + shift)
			taken++
		}
		dst.Data = append(dst.Data, data[start:end]...)
		dst.Offsets = grown[:len(dst.Offsets)+taken]
		valid.mark(dst, at.position, taken)
		at.position += taken
		return oneByOne(dst, count-taken, limit) // from a value that passes the limit, or a null that has bytes
	}
}

// dictionaryBytes returns nil unless the dictionary is of strings or binary, and has no nulls.
func (at *cursor) dictionaryBytes(values *array.Dictionary, t *schema.Type) Reader {
	dictionary := values.Dictionary()
	value := bytesOf(dictionary)
	if value == nil || dictionary.NullN() > 0 {
		return nil
	}
	return at.scatteredBytes(values, func(i int) []byte { return value(values.GetValueIndex(i)) }).Bytes(dictionary.DataType(), t)
}

func (at *cursor) scatteredBytes(values arrow.Array, value func(i int) []byte) Reader {
	valid := validityOf(values)
	return func(dst *cell.Vector, count, limit int) (err error) {
		data := dst.Data
		offsets := dst.Offsets
		taken := 0
		for ; taken < count && (taken == 0 || len(data) < limit); taken++ {
			if !valid.isNull(at.position + taken) {
				bytes := value(at.position + taken)
				if len(bytes) > mostValueBytes {
					err = &ValueError{Err: errValueTooLarge}
					break
				}
				data = append(data, bytes...)
			}
			offsets = append(offsets, int32(len(data)))
		}
		dst.Data = data
		dst.Offsets = offsets
		valid.mark(dst, at.position, taken)
		at.position += taken
		return err
	}
}
