package digits

import (
	"bytes"
	"math"
	"math/bits"
	"strconv"
)

// Floats from leastPlain up to mostPlain are spelled with no exponent, as JavaScript spells them.
const (
	leastPlain = 1e-6
	mostPlain  = 1e21
)

// AppendFloat64 appends the fewest digits that read back as v. A whole number keeps a point, so that whoever infers its
// type finds a float, and -0 keeps its sign. The rest are NaN, Infinity and -Infinity.
func AppendFloat64(dst []byte, v float64) []byte {
	const fractionBits, bias = 52, 1023
	size := math.Abs(v)
	if !(size >= leastPlain && size < 1<<fractionBits) {
		return appendRare(dst, v, 64)
	}
	raw := math.Float64bits(size)
	mantissa := raw&(1<<fractionBits-1) | 1<<fractionBits
	return appendShortest(dst, v, mantissa, &scales[bias+fractionBits-raw>>fractionBits])
}

// AppendFloat32 is AppendFloat64 for a float32.
func AppendFloat32(dst []byte, v float32) []byte {
	const fractionBits, bias = 23, 127
	raw := math.Float32bits(v) &^ (1 << 31)
	size := math.Float32frombits(raw)
	mantissa := raw&(1<<fractionBits-1) | 1<<fractionBits
	// A small power of two has more digits than a float32 needs, and strconv has a rule of its own for rounding them.
	if !(size >= leastPlain && size < 1<<fractionBits) || mantissa == 1<<fractionBits && size < 0x1p-8 {
		return appendRare(dst, float64(v), 32)
	}
	return appendShortest(dst, float64(v), uint64(mantissa), &scales[bias+fractionBits-raw>>fractionBits])
}

// A scale serves the floats that are an integer mantissa over one power of two.
type scale struct {
	// places is the fewest decimal places at which neighbouring floats are at least one unit apart.
	places int
	// gap is how many units apart they then are, which is under ten. It is exact, with pointBits binary places.
	gap uint64
}

const pointBits = 60

// scales is indexed by the power of two. leastPlain needs the last.
var scales = func() (all [73]scale) {
	for twos := range all {
		places := int(math.Ceil(float64(twos) * math.Log10(2)))
		gap := uint64(1) << (pointBits - twos + places) // 10^places / 2^twos, but for the fives
		for range places {
			gap *= 5
		}
		all[twos] = scale{places, gap}
	}
	return all
}()

// powersOfTen wrap around past 1e19. Those are only ever multiplied by zero.
var powersOfTen = func() (powers [23]uint64) {
	powers[0] = 1
	for i := 1; i < len(powers); i++ {
		powers[i] = 10 * powers[i-1]
	}
	return powers
}()

// shortest returns, in the scale's units, the decimal with the fewest digits that reads back as a float.
//
// Any decimal within half a gap of the float reads back as it. A gap is under ten units, so at most one multiple of
// ten is that near, and it is the answer. If there is none, the nearest unit is. This is Giulietti's Schubfach method,
// kept to the range in which 128 bits make it exact. Below a power of two the gap is narrower, but those that
// come here are themselves a multiple of ten units.
func (s *scale) shortest(mantissa uint64) uint64 {
	const unit = 1 << pointBits
	high, low := bits.Mul64(mantissa, s.gap)
	units := high<<(64-pointBits) | low>>pointBits
	fraction := low % unit
	tenBelow := units / 10 * 10
	pastTen := (units-tenBelow)*unit + fraction

	nearest := units + (fraction+unit/2-1+units%2)/unit // a tie goes to the even one
	if pastTen < s.gap/2 {
		nearest = tenBelow
	}
	if 10*unit-pastTen < s.gap/2 {
		nearest = tenBelow + 10
	}
	return nearest
}

func appendShortest(dst []byte, v float64, mantissa uint64, s *scale) []byte {
	dst = append(dst, '-')[:len(dst)+int(math.Float64bits(v)>>63)] // no branch: signs are often random
	whole := uint64(int64(math.Abs(v)))
	if whole < 10 {
		dst = append(dst, '0'+byte(whole), '.')
	} else {
		dst = append(AppendUint(dst, whole), '.')
	}

	// The fraction is brought to 16 digits, which are two words.
	fraction := s.shortest(mantissa) - whole*powersOfTen[s.places]
	leastDigits := 1
	if extra := s.places - 16; extra > 0 {
		dst = appendFirst(dst, zeros, extra-1)
		dst = append(dst, '0'+byte(fraction/1e16))
		fraction %= 1e16
		leastDigits = 0
	} else {
		fraction *= powersOfTen[-extra]
	}
	first := eight(fraction / 1e8)
	second := eight(fraction % 1e8)
	kept := max(significant(first), leastDigits)
	keptWithSecond := 8 + significant(second)
	if second != 0 {
		kept = keptWithSecond
	}
	end := len(dst) + kept
	dst = appendFirst(dst, first+zeros, 8)
	return appendFirst(dst, second+zeros, 8)[:end]
}

func appendRare(dst []byte, v float64, bitSize int) []byte {
	switch {
	case math.IsNaN(v):
		return append(dst, "NaN"...)
	case math.IsInf(v, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(v, -1):
		return append(dst, "-Infinity"...)
	case math.Float64bits(v) == 0:
		return append(dst, "0.0"...)
	}
	size := math.Abs(v)
	tooLarge := size >= mostPlain || bitSize == 32 && float32(size) >= mostPlain
	if tooLarge || size != 0 && size < leastPlain {
		return trimExponent(strconv.AppendFloat(dst, v, 'e', -1, bitSize))
	}
	dst = strconv.AppendFloat(dst, v, 'f', -1, bitSize)
	if v == math.Trunc(v) {
		dst = append(dst, ".0"...)
	}
	return dst
}

// trimExponent turns 1e-07 into 1e-7.
func trimExponent(text []byte) []byte {
	last := len(text) - 1
	if !bytes.HasSuffix(text[:last], []byte("e-0")) {
		return text
	}
	return append(text[:last-1], text[last])
}
