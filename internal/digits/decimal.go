package digits

import "math/bits"

// AppendDecimal appends the 128-bit integer high:low over 10^scale, with all the digits of its scale.
func AppendDecimal(dst []byte, high int64, low uint64, scale int) []byte {
	if high < 0 {
		dst = append(dst, '-')
		var borrow uint64
		low, borrow = bits.Sub64(0, low, 0)
		high = -high - int64(borrow)
	}
	var room [64]byte
	digits := appendUint128(room[:0], uint64(high), low)
	whole := max(len(digits)-scale, 0)
	if whole == 0 {
		dst = append(dst, '0')
	}
	dst = append(dst, digits[:whole]...)
	if scale == 0 {
		return dst
	}
	dst = append(dst, '.')
	for range scale - len(digits) {
		dst = append(dst, '0')
	}
	return append(dst, digits[whole:]...)
}

func appendUint128(dst []byte, high, low uint64) []byte {
	if high == 0 {
		return AppendUint(dst, low)
	}
	low, last := bits.Div64(high%1e8, low, 1e8)
	dst = appendUint128(dst, high/1e8, low)
	return appendFirst(dst, eight(last)+zeros, 8)
}
