package text

import (
	"encoding/binary"
	"math/bits"
)

// These functions look at eight bytes of text at once, as a little-endian word. A mask has the top bit of each byte that
// matches. Only its lowest bit can be trusted, since a match carries into the bytes above it.

const (
	eachByte = 0x0101010101010101
	topBits  = 0x80 * eachByte
)

func firstMatch(mask uint64) int { return bits.TrailingZeros64(mask) / 8 }

// nonDigits returns the mask of the bytes that are not digits.
func nonDigits(word uint64) uint64 {
	return ((word + (0x7f-'9')*eachByte) | (word - '0'*eachByte)) & topBits
}

// eightDigits returns the number that a word of digits spells, by joining pairs, then fours, then all.
func eightDigits(word uint64) uint64 {
	word = (word & (0x0f * eachByte)) * (10<<8 + 1) >> 8
	word = (word & 0x00ff00ff00ff00ff) * (100<<16 + 1) >> 16
	return (word & 0x0000ffff0000ffff) * (10000<<32 + 1) >> 32
}

// skipDigits returns where the digits that start at s[at] end.
func skipDigits(s []byte, at int) int {
	for ; at+8 <= len(s); at += 8 {
		if mask := nonDigits(binary.LittleEndian.Uint64(s[at:])); mask != 0 {
			return at + firstMatch(mask)
		}
	}
	for at < len(s) && isDigit(s[at]) {
		at++
	}
	return at
}

// NextSpecial returns the position of the first byte from s[at] on that is a, b or a control character, or else len(s).
// Both a and b must be ASCII.
func NextSpecial(s []byte, at int, a, b byte) int {
	allA := uint64(a) * eachByte
	allB := uint64(b) * eachByte
	for ; at+8 <= len(s); at += 8 {
		word := binary.LittleEndian.Uint64(s[at:])
		if mask := (((word ^ allA) - eachByte) | ((word ^ allB) - eachByte) | (word - ' '*eachByte)) &^ word & topBits; mask != 0 {
			return at + firstMatch(mask)
		}
	}
	for at < len(s) && s[at] != a && s[at] != b && s[at] >= ' ' {
		at++
	}
	return at
}
