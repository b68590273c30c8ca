package format

import (
	"math/bits"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/raw"
	"github.com/cistern/cistern/schema"
)

// Record is one row's values outside its key, as caches keep them. Each is a tag and then some bytes:
//
//	0          null
//	1 to 9     an integer of 0 to 8 little-endian bytes
//	10 to 18   likewise, the complement of a negative integer
//	19 to 254  a string of 0 to 235 bytes
//	255        a string, after its length in 4 bytes
type Record []byte

const (
	tagNull       = 0
	tagInteger    = 1
	tagNegative   = 10
	tagString     = 19
	tagLongString = 255

	longLengthBytes = 4
)

// AppendRecord adds the Record of a row to dst. The block has that many key columns.
func (b Block) AppendRecord(dst []byte, keys, row int) []byte {
	for slot := keys; slot < int(le.Uint16(b[2:])); slot++ {
		switch d := b.descriptor(slot); {
		case b.null(d, row):
			dst = append(dst, tagNull)
		case d.encoding() == encodingInts:
			dst = appendTaggedInteger(dst, b.value(d, d.packed(), row))
		default:
			dst = appendTaggedString(dst, b.suffix(d, row))
		}
	}
	return dst
}

func appendTaggedInteger(dst []byte, value int64) []byte {
	tag := tagInteger
	if value < 0 {
		tag = tagNegative
		value = ^value
	}
	length := (bits.Len64(uint64(value)) + 7) / 8
	dst = append(dst, byte(tag+length))
	return le.AppendUint64(dst, uint64(value))[:len(dst)+length]
}

func appendTaggedString(dst, value []byte) []byte {
	if tagString+len(value) < tagLongString {
		dst = append(dst, byte(tagString+len(value)))
	} else {
		dst = le.AppendUint32(append(dst, tagLongString), uint32(len(value)))
	}
	return append(dst, value...)
}

// Suits reports whether the bytes are exactly one value for each of a schema's columns outside its key.
func (r Record) Suits(s *Schema) bool {
	for slot := len(s.Key); slot < len(s.Stored); slot++ {
		if len(r) == 0 || r[0] == tagLongString && len(r) <= longLengthBytes {
			return false
		}
		column := &s.Stored[slot]
		if r[0] == tagNull && !column.Nullable || r[0] != tagNull && cell.IsBytes(&column.Type) != (r[0] >= tagString) {
			return false
		}
		_, end := valueAt(r, 0)
		if end > uint64(len(r)) {
			return false
		}
		r = r[end:]
	}
	return len(r) == 0
}

// valueAt returns where the bytes of the value whose tag is at a position start and end.
func valueAt(b []byte, at uint64) (start, end uint64) {
	tag := uint64(b[at])
	start = at + 1
	switch {
	case tag == tagNull:
		return start, start
	case tag < tagNegative:
		return start, start + tag - tagInteger
	case tag < tagString:
		return start, start + tag - tagNegative
	case tag < tagLongString:
		return start, start + tag - tagString
	default:
		return start + longLengthBytes, start + longLengthBytes + uint64(le.Uint32(b[start:]))
	}
}

// Block returns, in buffer's memory, a block whose only row is a key and the record, which must suit the schema.
// The block can be read like any other, but not searched or stored.
func (r Record) Block(buffer []byte, key cell.Row, s *Schema) Block {
	// Every column is a constant. After the descriptors come a bitmap for those that are null, and then the bytes.
	codes := blockHeaderBytes + len(s.Stored)*descriptorBytes + 1
	b := buffer[:0]
	b = append(b, make([]byte, codes)...)
	le.PutUint16(b, 1)
	le.PutUint16(b[2:], uint16(len(s.Stored)))
	b[codes-1] = 1
	b = append(b, r...)
	for slot := range key {
		b = appendKeyConstant(b, slot, &key[slot], &s.Key[slot], codes)
	}
	b = append(b, make([]byte, slackBytes)...)

	at := uint64(codes)
	for slot := len(key); slot < len(s.Stored); slot++ {
		d := Block(b).descriptor(slot)
		tag := b[at]
		start, end := valueAt(b, at)
		at = end
		switch {
		case tag >= tagString:
			d.setString(codes, start, end)
		case tag >= tagNegative:
			d.setConstant(codes, ^(raw.Load64(b, uint(start)) & masks[uint8(8*(end-start))]), 0, encodingInts)
		case tag >= tagInteger:
			d.setConstant(codes, raw.Load64(b, uint(start))&masks[uint8(8*(end-start))], 0, encodingInts)
		default:
			d.setConstant(codes, 0, 0, plainEncoding(&s.Stored[slot], false)|hasNullsFlag)
		}
	}
	return b
}

func appendKeyConstant(b Block, slot int, value *cell.Cell, column *schema.Column, codes int) Block {
	if !cell.IsBytes(&column.Type) {
		b.descriptor(slot).setConstant(codes, uint64(value.Int), 0, encodingInts)
		return b
	}
	b.descriptor(slot).setString(codes, uint64(len(b)), uint64(len(b)+len(value.Bytes)))
	return append(b, value.Bytes...)
}

func (d *descriptor) setString(codes int, start, end uint64) {
	d.setConstant(codes, start, (end-start)<<slopeShift, encodingStrings)
}

// setConstant describes a column of one entry, which needs no code.
func (d *descriptor) setConstant(codes int, base, step uint64, form encoding) {
	le.PutUint64(d[0:], base)
	le.PutUint64(d[8:], step)
	le.PutUint64(d[16:], uint64(codes)|uint64(form)<<40|1<<48)
}
