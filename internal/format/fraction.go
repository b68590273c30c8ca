package format

import "math/bits"

// Fraction says how far through a block's rows a key probably is, from 0 to whole. It is only ever a hint.
type Fraction int

const (
	// NoFraction says that there is no telling.
	NoFraction Fraction = -1

	fractionBits          = 16
	whole        Fraction = 1 << fractionBits
)

func (f Fraction) of(n int) int { return int(int64(f) * int64(n) >> fractionBits) }

// fractionOf returns part/total, or NoFraction if part is not within it.
func fractionOf(part, total uint64) Fraction {
	if part >= total {
		return NoFraction
	}
	shift := max(bits.Len64(total)+fractionBits-64, 0) & 63
	return Fraction(part >> shift << fractionBits / (total >> shift))
}

// digits says how to read a word of text as a number, so that keys which are drawn evenly are evenly spread.
// As bytes they are not: "19" is next to "20".
type digits uint8

const (
	plainBytes digits = 0
	decimal    digits = 10
	hex        digits = 16
)

// digitsOf judges some words by their leading bytes, which weigh most.
func digitsOf(words []uint64) digits {
	const maxSampled, leadingBytes = 16, 3
	var sampled, letters, others int
	for i := 0; i < len(words); i += 1 + len(words)/maxSampled {
		for at := range leadingBytes {
			sampled++
			switch c := byte(words[i] >> (56 - 8*at)); {
			case c == 0 || c >= '0' && c <= '9':
			case c|0x20 >= 'a' && c|0x20 <= 'f':
				letters++
			default:
				others++
			}
		}
	}
	switch {
	case others > sampled/4:
		return plainBytes
	case letters > 0:
		return hex
	default:
		return decimal
	}
}

// number converts all eight digits at once. A byte that is no digit counts as some small value.
func (d digits) number(word uint64) uint64 {
	if d == plainBytes {
		return word
	}
	const everyByte, everyPair, everyQuad = 0x0101010101010101, 0x00ff00ff00ff00ff, 0x0000ffff0000ffff
	radix := uint64(d)
	word = word&(15*everyByte) + 9*(word>>6&everyByte)
	word = word>>8&everyPair*radix + word&everyPair
	radix *= radix
	word = word>>16&everyQuad*radix + word&everyQuad
	return word>>32*(radix*radix) + word&(1<<32-1)
}

// signed is number, halved to fit.
func (d digits) signed(word uint64) int64 { return int64(d.number(word) >> 1) }

// fraction places a word between words[next-1] and words[next]. Past either end, it
// takes the gap to be like the nearest one.
func (d digits) fraction(words []uint64, next int, word uint64) Fraction {
	if len(words) < 2 {
		return NoFraction
	}
	nearest := min(max(next, 1), len(words)-1)
	from := d.number(words[nearest-1])
	gap := d.number(words[nearest]) - from
	from += gap * uint64(next-nearest)
	return fractionOf(d.number(word)-from, gap)
}
