package parquetcols

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// runs decodes Parquet's hybrid of repeated and bit-packed numbers: levels, bools, and indexes into a dictionary.
type runs struct {
	data  []byte // after the current run
	width int    // of a number, in bits: at most 32

	left     int // numbers in the current run
	repeated uint32
	packed   []byte // from the run's start to the end of the data, or nil if the run repeats a number
	bit      int    // of the next number in packed
}

// packedRun returns a decoder of numbers that are all bit-packed, with no header.
func packedRun(data []byte, width int) runs {
	return runs{width: width, left: 8 * len(data) / width, packed: data}
}

// lowBitsFirst repacks numbers of the old BIT_PACKED encoding, which starts each number and each byte at its highest bit.
func lowBitsFirst(data []byte, width int) []byte {
	repacked := make([]byte, len(data))
	for from := range 8 * len(data) / width * width {
		to := from/width*width + width - 1 - from%width
		repacked[to/8] |= data[from/8] >> (7 - from%8) & 1 << (to % 8)
	}
	return repacked
}

// hasNext starts the next run if need be. It reports false at the end, or at damage.
func (r *runs) hasNext() bool {
	for r.left == 0 {
		header, n := binary.Uvarint(r.data)
		if n <= 0 || header < 2 || header > math.MaxUint32 {
			return false
		}
		rest := r.data[n:]
		count := int(header >> 1)
		r.packed = nil
		r.repeated = 0
		size := (r.width + 7) / 8
		switch {
		case header&1 == 0:
			if size > len(rest) {
				return false
			}
			for i, b := range rest[:size] {
				r.repeated |= uint32(b) << (8 * i)
			}
			if bits.Len32(r.repeated) > r.width {
				return false
			}
			r.left = count
		case r.width == 0:
			r.left = 8 * count
		default:
			size = min(count*r.width, len(rest)) // some writers do not pad the last group of eight
			r.left = 8 * size / r.width
			r.packed = rest
			r.bit = 0
		}
		r.data = rest[size:]
	}
	return true
}

// indexes fills dst as far as it can, and returns how far.
func (r *runs) indexes(dst []uint32) (filled int) {
	for filled < len(dst) && r.hasNext() {
		part := dst[filled:min(len(dst), filled+r.left)]
		if r.packed == nil {
			fill(part, r.repeated)
		} else {
			unpack(r, part)
		}
		r.left -= len(part)
		filled += len(part)
	}
	return filled
}

// levels is indexes for numbers of up to 8 bits.
func (r *runs) levels(dst []byte) (filled int) {
	for filled < len(dst) && r.hasNext() {
		part := dst[filled:min(len(dst), filled+r.left)]
		switch {
		case r.packed == nil:
			fill(part, byte(r.repeated))
		case r.width == 1:
			r.unpackBits(part)
		default:
			unpack(r, part)
		}
		r.left -= len(part)
		filled += len(part)
	}
	return filled
}

func fill[T byte | uint32](dst []T, value T) {
	const first = 8
	for i := range dst[:min(first, len(dst))] {
		dst[i] = value
	}
	for filled := first; filled < len(dst); filled *= 2 {
		copy(dst[filled:], dst[:filled])
	}
}

func unpack[T byte | uint32](r *runs, dst []T) {
	packed := r.packed
	bit := uint(r.bit)
	width := uint(r.width)
	mask := uint64(1)<<width - 1
	for i := range dst {
		var word uint64
		if at := int(bit / 8); at+8 <= len(packed) {
			word = binary.LittleEndian.Uint64(packed[at : at+8])
		} else {
			var last [8]byte
			copy(last[:], packed[at:])
			word = binary.LittleEndian.Uint64(last[:])
		}
		dst[i] = T(word >> (bit % 8) & mask)
		bit += width
	}
	r.bit = int(bit)
}

// spreadBits has a byte for each bit of its index.
var spreadBits = func() (spread [256]uint64) {
	for b := range spread {
		for bit := range 8 {
			spread[b] |= uint64(b>>bit&1) << (8 * bit)
		}
	}
	return spread
}()

// unpackBits is unpack for a width of 1, eight at a time.
func (r *runs) unpackBits(dst []byte) {
	unaligned := min(len(dst), -r.bit&7)
	unpack(r, dst[:unaligned])
	dst = dst[unaligned:]
	whole := r.packed[r.bit/8:][:len(dst)/8]
	for i, b := range whole {
		binary.LittleEndian.PutUint64(dst[8*i:], spreadBits[b])
	}
	r.bit += 8 * len(whole)
	unpack(r, dst[8*len(whole):])
}

// leading counts the first levels that have some value.
func leading(levels []byte, value byte) (count int) {
	eight := uint64(value) * 0x0101010101010101
	for ; count+8 <= len(levels); count += 8 {
		if differ := binary.LittleEndian.Uint64(levels[count:]) ^ eight; differ != 0 {
			return count + bits.TrailingZeros64(differ)/8
		}
	}
	for count < len(levels) && levels[count] == value {
		count++
	}
	return count
}
