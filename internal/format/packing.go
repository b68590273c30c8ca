package format

import "math/bits"

// packing is how an array of integers is stored: value = base + step*code, in width bits a code.
type packing struct {
	base  int64
	step  uint64
	width int
}

// intStats tracks values as they are added, so that their packing is known at any moment.
type intStats struct {
	count           int
	least, greatest int64
	previous        int64
	divisor         uint64 // the greatest common divisor of the differences between values
	uneven          bool   // false while each value is the last plus divisor, which needs no codes at all
	width           int
}

func (s *intStats) add(v int64) {
	s.count++
	if s.count == 1 {
		s.least = v
		s.greatest = v
		s.previous = v
		return
	}
	changed := v < s.least || v > s.greatest
	if s.divisor != 1 || !s.uneven {
		distance := uint64(max(v, s.previous) - min(v, s.previous))
		if distance != s.divisor || v < s.previous {
			s.uneven = s.uneven || s.count > 2 || v < s.previous
			if s.divisor == 0 || distance%s.divisor != 0 {
				s.divisor = gcd(s.divisor, distance)
			}
			changed = true
		}
		s.previous = v
	}
	if changed {
		s.least = min(s.least, v)
		s.greatest = max(s.greatest, v)
		s.measure()
	}
}

// skip passes over a null, which breaks a series.
func (s *intStats) skip() {
	s.uneven = true
	s.measure()
}

func (s *intStats) measure() {
	if !s.uneven || s.divisor == 0 {
		return
	}
	span := uint64(s.greatest - s.least)
	if s.divisor > 1 {
		span /= s.divisor
	}
	s.width = bits.Len64(span)
	if s.width > maxShiftedWidth {
		s.width = 64
	}
}

func (s *intStats) packing() packing { return packing{s.least, s.divisor, s.width} }

func gcd(a, b uint64) uint64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

func packingOf(values []int64) packing {
	var stats intStats
	for _, v := range values {
		stats.add(v)
	}
	return stats.packing()
}

// appendCodes packs values, least significant bit first.
func (p packing) appendCodes(dst []byte, values []int64) []byte {
	if p.width == 0 {
		return dst
	}
	end := len(dst) + bitmapBytes(len(values)*p.width)
	var word uint64
	filled := 0
	for _, v := range values {
		c := uint64(v - p.base)
		if p.step > 1 {
			c /= p.step
		}
		word |= c << (filled & 63)
		filled += p.width
		if filled >= 64 {
			dst = le.AppendUint64(dst, word)
			filled -= 64
			word = c >> uint(p.width-filled)
		}
	}
	return le.AppendUint64(dst, word)[:end]
}
