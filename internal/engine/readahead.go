package engine

import (
	"context"
	"slices"
)

// Lookups that miss close to one another are taken to be moving through the file, and read further each time.
const (
	nearBlocks     = 3
	maxAroundBytes = 256 << 10
)

// appendAround adds the blocks that are worth reading along with a leaf's i-th.
func (p *piece) appendAround(wants []want, i int) []want {
	f := p.file
	offset, blockSize := int64(p.Offset(i)), int64(f.layer.index.BlockSize)
	last := f.lastMiss.Load()
	moved, reach := offset-int64(uint32(last))+1, int64(last>>32)
	if last == 0 || moved == 0 || max(moved, -moved) > reach+nearBlocks*blockSize {
		reach = 0
	} else {
		reach = min(max(2*reach, 2*blockSize), maxAroundBytes, f.layer.source.Cache.budget/32)
	}
	f.lastMiss.Store(uint64(reach<<32 | (offset + 1)))
	step := 1
	if moved < 0 {
		step = -1
	}
	for i += step; i >= 0 && i < p.Len() && p.children[i].Load() == nil; i += step {
		if reach -= p.child(i).footprint(); reach < 0 {
			break
		}
		wants = append(wants, want{place: p.child(i)})
	}
	return wants
}

// A walk moves in no one direction, so its blocks come in patches that tile the leaf.
const patchBytes = 128 << 10

// appendPatch adds the other blocks of the patch that has a leaf's i-th.
func (p *piece) appendPatch(wants []want, i int) []want {
	layer := p.file.layer
	blocks := max(int(min(patchBytes, layer.source.Cache.budget/64)/max(p.child(i).footprint(), int64(layer.index.BlockSize))), 1)
	for j := i - i%blocks; j < min(i-i%blocks+blocks, p.Len()); j++ {
		if j != i && p.children[j].Load() == nil && p.child(j).footprint() <= int64(layer.index.BlockSize) {
			wants = append(wants, want{place: p.child(j)})
		}
	}
	return wants
}

// A scan first reads spans of blocks through the caches: a large one if the range ends within the leaf, and else a
// small one, as the caller may stop early. Each span is larger than the last. Past tieredBytes it is streamed.
const (
	openSpanBytes    = 64 << 10
	boundedSpanBytes = 1 << 20
	spanGrowth       = 4
	tieredBytes      = 4 << 20
)

// firstSpanBytes returns how much a scan should read at first from a leaf in which its last block is the given one.
func (p *piece) firstSpanBytes(last int) int64 {
	if last < p.Len() {
		return boundedSpanBytes
	}
	return openSpanBytes
}

// spanEnd returns the end and the footprint of the run of blocks from the i-th that is within a limit, or else one
// block, and does not pass the last.
func (p *piece) spanEnd(i, last int, limit int64) (end int, bytes int64) {
	bytes = p.child(i).footprint()
	for end = i + 1; end <= min(last, p.Len()-1) && bytes+p.child(end).footprint() <= limit; end++ {
		bytes += p.child(end).footprint()
	}
	return end, bytes
}

// fetchSpan waits for a run of a leaf's blocks. They go in the cache while keep lasts.
func (p *piece) fetchSpan(ctx context.Context, from, end int, keep *quota, reads *Reads, dst []*piece) ([]*piece, error) {
	arrivals, wants := make(chan arrival, end-from), make([]want, end-from)
	for i := range wants {
		wants[i] = want{place: p.child(from + i), quota: keep, arrivals: arrivals, id: i}
	}
	if err := p.file.layer.request(ctx, wants); err != nil {
		return nil, err
	}
	dst = slices.Grow(dst[:0], len(wants))[:len(wants)]
	failure := arrival{id: len(wants)}
	for range wants {
		a, err := reads.await(ctx, arrivals)
		if err != nil && a.err == nil {
			return nil, err
		}
		if dst[a.id] = a.piece; err != nil && a.id < failure.id {
			failure = a
		}
	}
	return dst[:failure.id], failure.err
}
