package objects

import (
	"math"
	"slices"

	"github.com/cistern/cistern/conformance/runner/internal/model"
)

// The encodings here are the plainest that the format allows, and unlike those that a real writer would pick:
// codes have 64 bits, and there are no runs, prefixes or dictionaries.
const (
	integersEncoding   = 0
	stringsEncoding    = 2
	keyStringsEncoding = 3
	hasNulls           = 128
	descriptorBytes    = 24
	slackBytes         = 8
)

// A dead row's values and a null's entry mean nothing, so they are these, which few types allow.
const (
	nonsenseInteger = math.MaxInt64
	nonsenseString  = "\xff"
)

// storedColumn is one column of a block (SPEC.md, section 8.2).
type storedColumn struct {
	base, step uint64
	encoding   byte
	// text is the strings' bytes, which base counts from. arrays is what ends where the codes start.
	text, arrays []byte
	codes        []uint64
}

func (p Plan) block(records []record) []byte {
	columns := p.keyColumns(records)
	for at, column := range p.Columns {
		if !slices.Contains(p.Key, column.Name) {
			columns = append(columns, p.valueColumn(at, records))
		}
	}
	block := blockOf(len(records), columns)
	if p.Compression == "zstd" {
		return compress(block)
	}
	return block
}

func blockOf(rows int, columns []storedColumn) []byte {
	header := le.AppendUint16(le.AppendUint16(nil, uint16(rows)), uint16(len(columns)))
	block := make([]byte, len(header)+descriptorBytes*len(columns))
	for _, c := range columns {
		if c.encoding&^hasNulls != integersEncoding {
			c.base += uint64(len(block))
		}
		block = slices.Concat(block, c.text, c.arrays)
		width := byte(64)
		if c.codes == nil {
			width = 0
		}
		header = le.AppendUint64(le.AppendUint64(header, c.base), c.step)
		header = le.AppendUint32(header, uint32(len(block)))
		header = le.AppendUint16(append(header, width, c.encoding), uint16(rows))
		for _, code := range c.codes {
			block = le.AppendUint64(block, code)
		}
	}
	copy(block, header)
	return append(block, make([]byte, slackBytes)...)
}

func (p Plan) keyColumns(records []record) (columns []storedColumn) {
	for at := range p.Key {
		var values []any
		for _, r := range records {
			values = append(values, r.key[at])
		}
		if keyType := p.KeyType(at); model.IsBytes(keyType) {
			columns = append(columns, keyStrings(stringsOf(keyType, values)))
		} else {
			columns = append(columns, plainIntegers(integersOf(keyType, values)))
		}
	}
	return columns
}

// valueColumn needs every live row to be null in a column whose type a key could not have.
func (p Plan) valueColumn(at int, records []record) (c storedColumn) {
	values := make([]any, len(records))
	nulls := make([]byte, (len(records)+7)/8)
	for i, r := range records {
		switch {
		case r.dead:
		case r.row[at] == nil:
			nulls[i/8] |= 1 << (i % 8)
		default:
			values[i] = r.row[at]
		}
	}
	column := p.Columns[at]
	switch {
	case model.IsBytes(column.Type) || column.Fields != nil || column.Precision > 18:
		c = plainStrings(stringsOf(column.Type, values))
	case p.Wrapping:
		c = wrappingIntegers(integersOf(column.Type, values))
	default:
		c = plainIntegers(integersOf(column.Type, values))
	}
	if slices.Max(nulls) > 0 {
		c.encoding |= hasNulls
		c.arrays = nulls
	}
	return c
}

func integersOf(typeName string, values []any) []uint64 {
	integers := slices.Repeat([]uint64{nonsenseInteger}, len(values))
	for i, value := range values {
		if value != nil {
			integers[i] = uint64(model.Integer(typeName, value))
		}
	}
	return integers
}

func stringsOf(typeName string, values []any) []string {
	texts := slices.Repeat([]string{nonsenseString}, len(values))
	for i, value := range values {
		if value != nil {
			texts[i] = model.Bytes(typeName, value)
		}
	}
	return texts
}

func plainIntegers(values []uint64) storedColumn {
	c := storedColumn{base: 1 << 63, step: 1}
	for _, value := range values {
		c.codes = append(c.codes, value-c.base)
	}
	return c
}

// wrappingIntegers takes two or more values. It stores them with no codes if they are a series, modulo 2^64.
func wrappingIntegers(values []uint64) storedColumn {
	const third = 0xaaaaaaaaaaaaaaab // times 3, it wraps to 1
	series := storedColumn{base: values[0], step: values[1] - values[0]}
	coded := storedColumn{base: math.MaxInt64, step: 3}
	isSeries := true
	for i, value := range values {
		isSeries = isSeries && value == series.base+series.step*uint64(i)
		coded.codes = append(coded.codes, (value-coded.base)*third)
	}
	if isSeries {
		return series
	}
	return coded
}

func plainStrings(values []string) storedColumn {
	c := storedColumn{encoding: stringsEncoding, codes: []uint64{0}}
	for _, value := range values {
		c.text = append(c.text, value...)
		c.codes = append(c.codes, uint64(len(c.text)))
	}
	return c
}

func keyStrings(values []string) storedColumn {
	c := plainStrings(values)
	c.encoding = keyStringsEncoding
	for _, value := range values {
		head := value + "\x00\x00\x00\x00"
		c.arrays = append(c.arrays, head[3], head[2], head[1], head[0])
	}
	c.arrays = le.AppendUint16(c.arrays, 0) // no prefix
	return c
}
