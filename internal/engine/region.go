package engine

import (
	"math/bits"

	"github.com/cespare/xxhash/v2"

	"github.com/cistern/cistern/internal/cell"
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

func newLandmark(f *file) landmark {
	m := landmark{nameHash: xxhash.Sum64String(f.Name)}
	for m.shared < min(len(f.FirstKey), len(f.LastKey)) && f.FirstKey[m.shared] == f.LastKey[m.shared] {
		m.shared++
	}
	m.first = key.Word(f.FirstKey[m.shared:])
	m.width = key.Word(f.LastKey[m.shared:]) - m.first
	return m
}

// Region names the stretch of a file of the largest layer that a key is about in, going by the range index alone. It is
// the same in every process, and in every version with that layer. The key, or its leading columns, is given both as
// cells and encoded.
func (v *Version) Region(prefix cell.Row, encoded []byte) uint64 {
	l := v.largest
	r := &l.runs[0]
	if len(prefix) >= len(v.Schema.PartitionKey) {
		r = &l.runs[l.runOf(prefix)]
	}
	if len(r.files) == 0 { // only newer layers can have it
		return 0
	}
	files := r.from(encoded, key.Word(encoded))
	if len(files) == 0 {
		files, encoded = r.files[len(r.files)-1:], r.files[len(r.files)-1].LastKey
	}
	f := &files[0]
	var offset uint64
	if string(encoded) > string(f.FirstKey) && f.width > 0 {
		high, low := bits.Mul64(key.Word(encoded[f.shared:])-f.first, uint64(f.Size-1))
		offset, _ = bits.Div64(high, low, f.width)
	}
	return f.nameHash + offset/uint64(regionBlocks*l.index.BlockSize)
}
