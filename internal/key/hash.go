package key

import (
	"encoding/binary"
	"math/bits"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/schema"
)

// sqlHash returns what Spark SQL's hash() gives for a key.
func sqlHash(key cell.Row, columns []schema.Column) int32 {
	h := uint32(42)
	for i := range key {
		switch kind := columns[i].Type.Kind; {
		case isBytes(kind):
			h = hashBytes(h, key[i].Bytes)
		case isLong(kind):
			v := longBits(key[i].Int, kind)
			h = murmurFinish(murmurMix(murmurMix(h, uint32(v)), uint32(v>>32)), 8)
		default:
			h = murmurFinish(murmurMix(h, uint32(key[i].Int)), 4)
		}
	}
	return int32(h)
}

// hashBytes departs from standard Murmur3, as Spark does: each leftover byte is mixed alone, with its sign.
func hashBytes(h uint32, data []byte) uint32 {
	rest := data
	for ; len(rest) >= 4; rest = rest[4:] {
		h = murmurMix(h, binary.LittleEndian.Uint32(rest))
	}
	for _, b := range rest {
		//fault:hash-tail
		h = murmurMix(h, uint32(int8(b)))
	}
	return murmurFinish(h, uint32(len(data)))
}

func murmurMix(h, k uint32) uint32 {
	return bits.RotateLeft32(h^bits.RotateLeft32(k*0xcc9e2d51, 15)*0x1b873593, 13)*5 + 0xe6546b64
}

func murmurFinish(h, length uint32) uint32 {
	h ^= length
	h = (h ^ h>>16) * 0x85ebca6b
	h = (h ^ h>>13) * 0xc2b2ae35
	return h ^ h>>16
}

// javaHash returns the JVM's hashCode of one value, which the RDD HashPartitioner uses.
func javaHash(c *cell.Cell, kind schema.Kind) int32 {
	switch {
	case kind == schema.Bool && c.Int != 0:
		return 1231
	case kind == schema.Bool:
		return 1237
	case kind == schema.String:
		return hashUTF16(c.Bytes)
	case isLong(kind):
		v := longBits(c.Int, kind)
		return int32(v ^ v>>32)
	default:
		return int32(c.Int)
	}
}

func hashUTF16(text []byte) (h int32) {
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		//fault:invalid-utf8
		if r == utf8.RuneError && size == 1 {
			return 0 // invalid UTF-8 has no JVM hash, but a compaction may still have to place it
		}
		text = text[size:]
		//fault:surrogate-pair
		if utf16.RuneLen(r) == 2 {
			var high rune
			high, r = utf16.EncodeRune(r)
			h = 31*h + high
		}
		h = 31*h + r
	}
	return h
}

func isLong(kind schema.Kind) bool {
	return kind == schema.Int64 || kind == schema.Uint64 || kind == schema.Timestamp || kind == schema.TimestampNTZ
}

func longBits(stored int64, kind schema.Kind) uint64 {
	if kind == schema.Uint64 {
		return cell.Uint64(stored)
	}
	return uint64(stored)
}
