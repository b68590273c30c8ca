// Package digits spells numbers and times in decimal, two to four times as fast as strconv and time, which is most of
// what an export to text costs. Rare values are left to those packages, and tests hold the rest to their results.
//
// Every function may overwrite dst's spare capacity past what it appends.
package digits

import (
	"encoding/binary"
	"math/bits"
)

// zeros is "00000000". Added to the result of eight, it makes text.
const zeros = 0x3030303030303030

// eight returns the digits of a number under 1e8, each in a byte, with the first in the lowest.
func eight(v uint64) uint64 {
	// Each step splits every lane in two. The multiplications and shifts divide all lanes at once, by 100 and by 10.
	high := uint64(uint32(v) / 1e4)
	fours := high | (v-high*1e4)<<32
	high = (fours * 10486 >> 20) & 0x0000007f0000007f
	twos := high | (fours-high*100)<<16
	high = (twos * 103 >> 10) & 0x000f000f000f000f
	return high | (twos-high*10)<<8
}

// appendFirst appends the first n bytes of a word. Storing all eight is quicker than a loop.
func appendFirst(dst []byte, word uint64, n int) []byte {
	return binary.LittleEndian.AppendUint64(dst, word)[:len(dst)+n]
}

// significant returns how many of eight digits are left without the trailing zeros.
func significant(digits uint64) int { return (bits.Len64(digits) + 7) / 8 }

// AppendInt appends an integer.
func AppendInt(dst []byte, v int64) []byte {
	if v < 0 {
		return AppendUint(append(dst, '-'), -uint64(v))
	}
	return AppendUint(dst, uint64(v))
}

// AppendUint appends an unsigned integer.
func AppendUint(dst []byte, v uint64) []byte {
	if v >= 1e8 {
		dst = AppendUint(dst, v/1e8)
		return appendFirst(dst, eight(v%1e8)+zeros, 8)
	}
	digits := eight(v)
	leading := bits.TrailingZeros64(digits|1<<56) / 8 // the last digit stays, even if it is 0
	return appendFirst(dst, (digits+zeros)>>(8*leading&63), 8-leading)
}
