// Package key orders keys and places them in partitions, exactly as Spark does.
package key

import (
	"bytes"
	"encoding/binary"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/schema"
)

// A string ends with terminator, which sorts below any content, and its own zero bytes are escaped.
var (
	zero        = []byte{0}
	escapedZero = []byte{0, 0xff}
	terminator  = []byte{0, 1}
)

// Append adds the encoding of a key, or of its leading columns, to dst. Encodings compare bytewise as the
// keys do, and a prefix of a key encodes to a prefix of its encoding. columns may be longer than key.
func Append(dst []byte, key cell.Row, columns []schema.Column) []byte {
	for i := range key {
		if isBytes(columns[i].Type.Kind) {
			dst = appendString(dst, key[i].Bytes)
		} else {
			dst = appendInteger(dst, key[i].Int)
		}
	}
	return dst
}

// AppendAt is Append for one row of some key columns.
func AppendAt(dst []byte, key cell.Columns, row int) []byte {
	for i := range key {
		if column := &key[i]; column.Offsets != nil {
			dst = appendString(dst, column.Bytes(row))
		} else {
			dst = appendInteger(dst, column.Ints[row])
		}
	}
	return dst
}

func appendInteger(dst []byte, v int64) []byte {
	// Flipping the sign bit makes the bytes sort in signed order.
	//fault:encode-integer
	return binary.BigEndian.AppendUint64(dst, IntWord(v))
}

func appendString(dst, rest []byte) []byte {
	for at := bytes.IndexByte(rest, 0); at >= 0; at = bytes.IndexByte(rest, 0) {
		dst = append(append(dst, rest[:at]...), escapedZero...)
		rest = rest[at+1:]
	}
	return append(append(dst, rest...), 0, 1)
}

// Decode fills key from exactly one encoding of len(key) columns, and reports whether src was one.
// The cells' bytes may be lent from src.
func Decode(key cell.Row, src []byte, columns []schema.Column) bool {
	for i := range key {
		if !isBytes(columns[i].Type.Kind) {
			if len(src) < 8 {
				return false
			}
			key[i] = cell.Cell{Int: int64(binary.BigEndian.Uint64(src) ^ 1<<63)}
			src = src[8:]
			continue
		}
		value, rest, found := bytes.Cut(src, terminator)
		if !found {
			return false
		}
		if zeros := bytes.Count(value, zero); zeros > 0 {
			if bytes.Count(value, escapedZero) != zeros {
				return false
			}
			value = bytes.ReplaceAll(value, escapedZero, zero)
		}
		key[i] = cell.Cell{Bytes: value}
		src = rest
	}
	return len(src) == 0
}

func isBytes(kind schema.Kind) bool { return kind == schema.String || kind == schema.Binary }

// Word returns the first eight bytes, padded with zeros, as a number that sorts the same way.
func Word(encoded []byte) uint64 {
	if len(encoded) >= 8 {
		return binary.BigEndian.Uint64(encoded)
	}
	var padded [8]byte
	copy(padded[:], encoded)
	return binary.BigEndian.Uint64(padded[:])
}

// IntWord returns the Word of an integer's encoding.
func IntWord(v int64) uint64 { return uint64(v) ^ 1<<63 }
