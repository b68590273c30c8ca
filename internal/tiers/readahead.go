package tiers

// Lookups that miss close to one another are taken to be moving through the file, and read further each time.
const (
	NearBlocks     = 3
	maxAroundBytes = 256 << 10
)

// appendAround adds the blocks that are worth reading along with a leaf's i-th.
func (p *Piece) appendAround(wants []Want, i int) []Want {
	f := p.File
	offset, blockSize := int64(p.Offset(i)), int64(f.Layer.Index.BlockSize)
	last := f.lastMiss.Load()
	moved := offset - int64(uint32(last)) + 1
	reach := int64(last >> 32)
	if last == 0 || moved == 0 || max(moved, -moved) > reach+NearBlocks*blockSize {
		reach = 0
	} else {
		reach = min(max(2*reach, 2*blockSize), maxAroundBytes, f.Layer.Source.Cache.budget/32)
	}
	f.lastMiss.Store(uint64(reach<<32 | (offset + 1)))
	step := 1
	if moved < 0 {
		step = -1
	}
	for i += step; i >= 0 && i < p.Len() && p.Children[i].Load() == nil; i += step {
		reach -= p.PlaceOf(i).Footprint()
		if reach < 0 {
			break
		}
		wants = append(wants, Want{Place: p.PlaceOf(i)})
	}
	return wants
}

// A walk moves in no one direction, so its blocks come in patches that tile the leaf.
const patchBytes = 128 << 10

// AppendPatch adds the other blocks of the patch that has a leaf's i-th.
func (p *Piece) AppendPatch(wants []Want, i int) []Want {
	layer := p.File.Layer
	blocks := max(int(min(patchBytes, layer.Source.Cache.budget/64)/max(p.PlaceOf(i).Footprint(), int64(layer.Index.BlockSize))), 1)
	for j := i - i%blocks; j < min(i-i%blocks+blocks, p.Len()); j++ {
		if j != i && p.Children[j].Load() == nil && p.PlaceOf(j).Footprint() <= int64(layer.Index.BlockSize) {
			wants = append(wants, Want{Place: p.PlaceOf(j)})
		}
	}
	return wants
}
