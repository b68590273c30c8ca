package key

import (
	"encoding/binary"
	"math/bits"
)

// SeekWord returns the first of some sorted words that is not below word, or their count. It has no branch to mispredict.
func SeekWord(words []uint64, word uint64) int {
	at := 0
	for n := len(words); n > 0; n >>= 1 {
		_, below := bits.Sub64(words[at+n>>1], word, 0)
		at += (n - n>>1) & -int(below)
	}
	return at
}

// CommonPrefix returns how many bytes a and b start with alike.
func CommonPrefix(a, b []byte) (n int) {
	for ; n+8 <= min(len(a), len(b)); n += 8 {
		if differ := binary.LittleEndian.Uint64(a[n:]) ^ binary.LittleEndian.Uint64(b[n:]); differ != 0 {
			return n + bits.TrailingZeros64(differ)/8
		}
	}
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}
