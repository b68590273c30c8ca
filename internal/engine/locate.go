package engine

import (
	"math/bits"

	"github.com/cespare/xxhash/v2"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/key"
)

// regionBlocks is a few leaves' worth, so that few leaves and fewer blocks are in two regions.
const regionBlocks = 1024

// Location is about where a key is in a version's largest layer, going by the range index alone.
type Location struct {
	// Region names a stretch of one file. It is the same in every process, and in every version with that layer.
	Region uint64
	// Position is from 0 to 1 along the layer's bytes: in key order or, if it is hashed, partition by partition.
	Position float64
}

// landmark is what Locate needs of a file.
type landmark struct {
	nameHash uint64
	start    int64 // among the layer's bytes
	// Its first and last keys agree on shared bytes. The words after those are first and first+width.
	shared       int
	first, width uint64
}

func newLandmark(f *file, start int64) landmark {
	m := landmark{nameHash: xxhash.Sum64String(f.Name), start: start}
	for m.shared < min(len(f.FirstKey), len(f.LastKey)) && f.FirstKey[m.shared] == f.LastKey[m.shared] {
		m.shared++
	}
	m.first = key.Word(f.FirstKey[m.shared:])
	m.width = key.Word(f.LastKey[m.shared:]) - m.first
	return m
}

// Locate places a key, or its leading columns, which are given both as cells and encoded.
func (v *Version) Locate(prefix cell.Row, encoded []byte) Location {
	l := v.largest
	r := &l.runs[0]
	if len(prefix) >= len(v.Schema.PartitionKey) {
		r = &l.runs[l.runOf(prefix)]
	}
	if len(r.files) == 0 { // only newer layers can have it
		return Location{}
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
	return Location{
		Region:   f.nameHash + offset/uint64(regionBlocks*l.index.BlockSize),
		Position: float64(f.start+int64(offset)) / float64(l.bytes),
	}
}
