package tiers

import (
	"math/bits"

	"github.com/cespare/xxhash/v2"

	"github.com/cistern/cistern/internal/key"
)

// regionBlocks is a few leaves' worth, so that few leaves and fewer blocks are in two regions.
const regionBlocks = 1024

// landmark is what Region needs of a file.
type landmark struct {
	nameHash uint64
	// Its first and last keys agree on shared bytes. The words after those are first and first+width.
	shared       int
	first, width uint64
}

func newLandmark(f *File) landmark {
	m := landmark{nameHash: xxhash.Sum64String(f.Name)}
	m.shared = key.CommonPrefix(f.FirstKey, f.LastKey)
	m.first = key.Word(f.FirstKey[m.shared:])
	m.width = key.Word(f.LastKey[m.shared:]) - m.first
	return m
}

// Region names the stretch of the file that an encoded key, which is not past its last, is about in.
func (f *File) Region(encoded []byte) uint64 {
	var offset uint64
	if string(encoded) > string(f.FirstKey) && f.width > 0 {
		high, low := bits.Mul64(key.Word(encoded[f.shared:])-f.first, uint64(f.Size-1))
		offset, _ = bits.Div64(high, low, f.width)
	}
	return f.nameHash + offset/uint64(regionBlocks*f.Layer.Index.BlockSize)
}
