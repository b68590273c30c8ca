package output

import (
	"encoding/base64"
	"math/bits"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/schema"
)

const (
	// mostScalarBytes is the longest JSON of a number or a time, which is a decimal's, with a separator or two.
	// It also covers null, and the brackets or quotes around any other value.
	mostScalarBytes = len(`"-0.",}`) + schema.MaxPrecision
	longestEscape   = len(`\u0000`)
)

// growth returns the most JSON that one stored byte of a value's content can become.
func (m *member) growth() int {
	most := longestEscape
	for i := range m.fields {
		field := &m.fields[i]
		most = max(most, len(field.label)+mostScalarBytes, field.growth()) // an item takes at least a byte
	}
	return most
}

// contentBytes bounds the JSON of a value that cells hold as bytes, beyond mostScalarBytes.
func (m *member) contentBytes(value []byte) (bytes int) {
	switch m.Type.Kind {
	case schema.String:
		for _, b := range value {
			bytes += int(escapedBytes[b])
		}
		return bytes
	case schema.Binary:
		return base64.StdEncoding.EncodedLen(len(value))
	case schema.Decimal:
		return 0
	}
	var item cell.Cell
	for len(value) > 0 {
		for i := range m.fields {
			field := &m.fields[i]
			value, _ = cell.Next(value, field.Column, &item)
			bytes += field.itemBytes(item.Int)
			if m.Type.Kind != schema.List {
				bytes += len(field.label)
			}
			if len(item.Bytes) > 0 {
				bytes += field.contentBytes(item.Bytes)
			}
		}
	}
	return bytes
}

// itemBytes is mostScalarBytes for one value, with the integer that its cell has. It matters in a list of millions.
func (m *member) itemBytes(stored int64) int {
	switch kind := m.Type.Kind; {
	case kind == schema.Bool || kind == schema.Int8 || kind == schema.Int16 || kind == schema.String || kind == schema.Binary || kind.Nested():
		return len(`-32768,}`)
	case kind == schema.Int32 || kind == schema.Int64:
		digits := bits.Len64(uint64(max(stored, ^stored)))/3 + 1
		if m.quoted {
			digits += len(`""`)
		}
		return max(len(`null,}`), len(`-,}`)+digits)
	case kind == schema.Decimal:
		return mostScalarBytes
	default:
		return len(`"+294247-01-10T04:00:54.775807Z",}`)
	}
}

// escapedBytes has the length of each byte within a JSON string.
var escapedBytes = func() (lengths [256]uint8) {
	for b := range lengths {
		lengths[b] = 1
	}
	for control := range ' ' {
		lengths[control] = uint8(longestEscape)
	}
	for _, short := range "\"\\\b\f\n\r\t" {
		lengths[short] = 2
	}
	return lengths
}()
