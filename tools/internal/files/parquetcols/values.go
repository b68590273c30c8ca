package parquetcols

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/parquet"
	parquetschema "github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/cistern/cistern/internal/arrowconv"
	"github.com/cistern/cistern/internal/cell"
)

var (
	errTooFewValues = errors.New("a page has fewer values than its header says")
	errIndex        = errors.New("a page refers to a value that its dictionary lacks")
)

const (
	// numbersAtOnce is how many indexes or bools are unpacked at a time.
	numbersAtOnce = 512
	// shortBytes are copied in one move. Most strings are no longer.
	shortBytes = 32
)

// values decodes the values of a chunk's pages as they are stored. Numbers and bools become integers, as cells hold
// them, and the other physical types byte strings.
type values struct {
	column     *parquetschema.Column
	dictionary *cell.Vector
	library    *libraryDecoder

	decode arrowconv.Reader // for the current page
	data   []byte           // what is left of one that is PLAIN
	runs   runs
}

// read is an arrowconv.Reader of the current page.
func (v *values) read(dst *cell.Vector, count, limit int) error { return v.decode(dst, count, limit) }

func (v *values) isBytes() bool {
	physical := v.column.PhysicalType()
	return physical == parquet.Types.ByteArray || physical == parquet.Types.FixedLenByteArray || physical == parquet.Types.Int96
}

var (
	spareIntegers = sync.Pool{New: func() any { return new(cell.Vector) }}
	spareStrings  = sync.Pool{New: func() any { return &cell.Vector{Offsets: []int32{0}} }}
)

func (v *values) spareDictionaries() *sync.Pool {
	if v.isBytes() {
		return &spareStrings
	}
	return &spareIntegers
}

// close lets another chunk have the dictionary's memory.
func (v *values) close() {
	if v.dictionary != nil {
		v.spareDictionaries().Put(v.dictionary)
		v.dictionary = nil
	}
}

func (v *values) setDictionary(p *page) error {
	switch {
	case v.dictionary != nil:
		return errors.New("it has more than one dictionary")
	case p.encoding != parquet.Encodings.Plain && p.encoding != parquet.Encodings.PlainDict,
		v.column.PhysicalType() == parquet.Types.Boolean:
		return errors.New("its dictionary has an impossible encoding")
	case int(p.entries) > len(p.body):
		return errTooFewValues
	}
	v.dictionary = v.spareDictionaries().Get().(*cell.Vector)
	v.dictionary.Truncate(0)
	if v.isBytes() {
		v.dictionary.Data = slices.Grow(v.dictionary.Data, len(p.body)+shortBytes)
	}
	v.data = p.body
	return v.plain(v.dictionary, int(p.entries), math.MaxInt32)
}

// start takes the values of a page, which has so many entries. They are lent until the next call.
func (v *values) start(encoding parquet.Encoding, data []byte, entries int) (err error) {
	isBool := v.column.PhysicalType() == parquet.Types.Boolean
	switch {
	case encoding == parquet.Encodings.Plain && isBool:
		v.runs = packedRun(data, 1)
		v.decode = v.bools
	case encoding == parquet.Encodings.Plain:
		v.data = data
		v.decode = v.plain
	case encoding == parquet.Encodings.RLE && isBool:
		data, _, _ = cutCounted(data) // a page of nulls may have nothing
		v.runs = runs{data: data, width: 1}
		v.decode = v.bools
	case encoding == parquet.Encodings.RLEDict, encoding == parquet.Encodings.PlainDict:
		return v.startIndexes(data)
	default:
		if v.library == nil {
			v.library = &libraryDecoder{column: v.column}
		}
		v.decode, err = v.library.start(encoding, data, entries)
	}
	return err
}

// cutCounted takes bytes that follow their length.
func cutCounted(data []byte) (counted, rest []byte, ok bool) {
	if len(data) < 4 {
		return nil, nil, false
	}
	length := int64(binary.LittleEndian.Uint32(data))
	if length > int64(len(data)-4) {
		return nil, nil, false
	}
	return data[4 : 4+length], data[4+length:], true
}

func (v *values) startIndexes(data []byte) error {
	if v.dictionary == nil {
		return errors.New("a page comes before its dictionary")
	}
	v.runs = runs{}
	if len(data) > 0 {
		v.runs = runs{data: data[1:], width: int(data[0])}
	}
	if v.runs.width > 32 {
		return errIndex
	}
	v.decode = v.indexedInts
	if v.isBytes() {
		v.decode = v.indexedBytes
	}
	return nil
}

func shortfall(got, wanted int) error {
	if got < wanted {
		return errTooFewValues
	}
	return nil
}

func (v *values) bools(dst *cell.Vector, count, _ int) error {
	var unpacked [numbersAtOnce]byte
	for count > 0 {
		wanted := min(count, len(unpacked))
		var added []int64
		dst.Ints, added = cell.Extend(dst.Ints, v.runs.levels(unpacked[:wanted]))
		for i, bit := range unpacked[:len(added)] {
			added[i] = int64(bit)
		}
		if len(added) < wanted {
			return errTooFewValues
		}
		count -= wanted
	}
	return nil
}

func (v *values) plain(dst *cell.Vector, count, limit int) error {
	physical := v.column.PhysicalType()
	switch physical {
	case parquet.Types.ByteArray:
		return v.plainCounted(dst, count, limit)
	case parquet.Types.FixedLenByteArray:
		return v.plainFixed(dst, count, limit, v.column.TypeLength())
	case parquet.Types.Int96:
		return v.plainFixed(dst, count, limit, parquet.Int96SizeBytes)
	}
	width := physical.ByteSize()
	data := v.data
	var added []int64
	dst.Ints, added = cell.Extend(dst.Ints, min(count, len(data)/width))
	v.data = data[width*len(added):]
	switch physical {
	case parquet.Types.Int32:
		for i := range added {
			added[i] = int64(int32(binary.LittleEndian.Uint32(data[4*i : 4*i+4])))
		}
	case parquet.Types.Float:
		for i := range added {
			added[i] = int64(binary.LittleEndian.Uint32(data[4*i : 4*i+4]))
		}
	default:
		for i := range added {
			added[i] = int64(binary.LittleEndian.Uint64(data[8*i : 8*i+8]))
		}
	}
	return shortfall(len(added), count)
}

func (v *values) plainFixed(dst *cell.Vector, count, limit, width int) error {
	count = min(count, 1+max(0, limit-len(dst.Data))/width)
	var ends []int32
	dst.Offsets, ends = cell.Extend(dst.Offsets, min(count, len(v.data)/width))
	for i := range ends {
		ends[i] = int32(len(dst.Data) + (i+1)*width)
	}
	dst.Data = append(dst.Data, v.data[:width*len(ends)]...)
	v.data = v.data[width*len(ends):]
	return shortfall(len(ends), count)
}

func (v *values) plainCounted(dst *cell.Vector, count, limit int) (err error) {
	src := v.data
	data := dst.Data
	offsets, ends := cell.Extend(dst.Offsets, count)
	taken := 0
	for from := 0; ; {
		if taken == len(ends) || taken > 0 && len(data) >= limit {
			v.data = src[from:]
			break
		}
		length := math.MaxInt
		if from+4 <= len(src) {
			length = int(binary.LittleEndian.Uint32(src[from : from+4]))
		}
		from += 4
		if length > len(src)-from {
			err = errTooFewValues
			break
		}
		if at := len(data); length <= shortBytes && from+shortBytes <= len(src) && at+shortBytes <= cap(data) {
			*(*[shortBytes]byte)(data[at : at+shortBytes]) = [shortBytes]byte(src[from : from+shortBytes])
			data = data[:at+length]
		} else {
			data = append(data, src[from:from+length]...)
		}
		from += length
		ends[taken] = int32(len(data))
		taken++
	}
	dst.Data = data
	dst.Offsets = offsets[:len(dst.Offsets)+taken]
	return err
}

func (v *values) indexedInts(dst *cell.Vector, count, _ int) error {
	var indexes [numbersAtOnce]uint32
	dictionary := v.dictionary.Ints
	for count > 0 {
		wanted := min(count, len(indexes))
		ints, added := cell.Extend(dst.Ints, v.runs.indexes(indexes[:wanted]))
		for i, index := range indexes[:len(added)] {
			if int(index) >= len(dictionary) {
				dst.Ints = ints[:len(dst.Ints)+i]
				return errIndex
			}
			added[i] = dictionary[index]
		}
		dst.Ints = ints
		if len(added) < wanted {
			return errTooFewValues
		}
		count -= wanted
	}
	return nil
}

func (v *values) indexedBytes(dst *cell.Vector, count, limit int) error {
	var indexes [numbersAtOnce]uint32
	for count > 0 {
		wanted := min(count, len(indexes))
		before := v.runs
		got := v.runs.indexes(indexes[:wanted])
		taken, err := gather(dst, v.dictionary, indexes[:got], limit)
		switch {
		case err != nil:
			return err
		case taken < got:
			v.runs = before
			v.runs.indexes(indexes[:taken])
			return nil
		case got < wanted:
			return errTooFewValues
		case len(dst.Data) >= limit:
			return nil
		}
		count -= wanted
	}
	return nil
}

// gather adds a dictionary's values until dst has limit bytes, and at least one.
func gather(dst, dictionary *cell.Vector, indexes []uint32, limit int) (taken int, err error) {
	src := dictionary.Data[:cap(dictionary.Data)]
	starts := dictionary.Offsets
	data := dst.Data
	offsets, ends := cell.Extend(dst.Offsets, len(indexes))
	for _, index := range indexes {
		if int(index)+1 >= len(starts) {
			err = errIndex
			break
		}
		from := int(starts[index])
		length := int(starts[index+1]) - from
		if at := len(data); length <= shortBytes && from+shortBytes <= len(src) && at+shortBytes <= cap(data) {
			*(*[shortBytes]byte)(data[at : at+shortBytes]) = [shortBytes]byte(src[from : from+shortBytes])
			data = data[:at+length]
		} else {
			data = append(data, src[from:from+length]...)
		}
		ends[taken] = int32(len(data))
		taken++
		if len(data) >= limit {
			break
		}
	}
	dst.Data = data
	dst.Offsets = offsets[:len(dst.Offsets)+taken]
	return taken, err
}
