package format

import (
	"math"
	"math/bits"
	"slices"

	"github.com/cistern/cistern/internal/cell"
)

// packing is how an array of integers is stored: value = base + step*code, in width bits a code.
type packing struct {
	base  int64
	step  uint64
	width int
}

// packingOf returns the smallest packing of one or more values.
func packingOf(values []int64) packing {
	if len(values) < 2 || values[0] > values[1] {
		return codedPacking(values)
	}
	step := values[1] - values[0]
	for i := 2; i < len(values); i++ {
		if values[i]-values[i-1] != step || values[i] < values[i-1] {
			return codedPacking(values)
		}
	}
	return packing{base: values[0], step: uint64(step)} // an even series needs no codes
}

// codedPacking is packingOf for values that may not be stored as a series.
func codedPacking(values []int64) packing {
	least, greatest := cell.Bounds(values)
	p := packing{base: least}
	if least == greatest {
		return p
	}
	span := uint64(greatest - least)
	p.step = commonDivisor(values, least, span)
	p.width = bits.Len64(divisorOf(p.step).divide(span))
	if p.width > maxShiftedWidth {
		p.width = 64
	}
	return p
}

// commonDivisor returns the greatest that divides span, which is not 0, and each value's distance from the least.
func commonDivisor(values []int64, least int64, span uint64) uint64 {
	common := span
	for len(values) > 0 {
		common = gcd(common, uint64(values[0]-least))
		values = values[1:]
		if common == 1 {
			break
		}
		d := divisorOf(common)
		greatestQuotient := math.MaxUint64 / common
		for len(values) > 0 && d.divide(uint64(values[0]-least)) <= greatestQuotient {
			values = values[1:]
		}
	}
	return common
}

// gcd is Stein's algorithm, which needs no division. a is not 0.
func gcd(a, b uint64) uint64 {
	twos := bits.TrailingZeros64(a | b)
	a >>= bits.TrailingZeros64(a)
	for b != 0 {
		b >>= bits.TrailingZeros64(b) & 63
		a, b = min(a, b), max(a, b)-min(a, b)
	}
	return a << twos
}

// divisor divides by multiplying, which is several times as fast.
type divisor struct {
	inverse uint64 // of its odd part, modulo 2^64
	twos    int
}

func divisorOf(d uint64) divisor {
	twos := bits.TrailingZeros64(d)
	odd := d >> twos
	inverse := odd
	for odd*inverse != 1 { // Newton's method: each step doubles the bits that are right
		inverse *= 2 - odd*inverse
	}
	return divisor{inverse, twos}
}

// divide is exact for a multiple of the divisor. For any other number it returns more than any multiple gives.
func (d divisor) divide(n uint64) uint64 { return bits.RotateLeft64(n*d.inverse, -d.twos) }

// size returns the bytes that so many codes take.
func (p packing) size(codes int) int { return bitmapBytes(codes * p.width) }

// appendCodes packs values, least significant bit first.
func (p packing) appendCodes(dst []byte, values []int64) []byte {
	if p.width == 0 {
		return dst
	}
	size := p.size(len(values))
	dst = slices.Grow(dst, size+slackBytes)
	codes := dst[len(dst) : len(dst)+size+slackBytes]
	if p.width == 64 {
		packWords(codes, values, p.base, divisorOf(p.step))
	} else {
		packBits(codes, values, p.base, divisorOf(p.step), uint(p.width))
	}
	return dst[:len(dst)+size]
}

func packWords(codes []byte, values []int64, base int64, step divisor) {
	for i, v := range values {
		le.PutUint64(codes[8*i:8*i+8:8*i+8], step.divide(uint64(v-base)))
	}
}

// packBits writes a whole word for each code, so it has no branch to mispredict.
func packBits(codes []byte, values []int64, base int64, step divisor, width uint) {
	var word uint64
	var bit uint
	for _, v := range values {
		word |= step.divide(uint64(v-base)) << (bit & 7)
		at := bit >> 3
		le.PutUint64(codes[at:at+8:at+8], word)
		word >>= (bit&7 + width) & 56
		bit += width
	}
}
