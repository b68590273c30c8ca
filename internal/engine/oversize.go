package engine

import (
	"context"

	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/schema"
)

// A row that is larger than the block size has a block to itself, and no index says how large that is once inflated.
// So such a block is fetched and cached as it is stored, and inflated only by a reader that has come to its row.

// isOversize reports whether a block of some length is past both the layer's block size and largeBlockBytes.
func (l *layer) isOversize(bytes int64) bool {
	return bytes > max(int64(l.index.BlockSize), largeBlockBytes)
}

// mayBeOversize reports whether a leaf's i-th block is one row, which may be too large to keep before it is due.
func (p *piece) mayBeOversize(i int) bool {
	if !p.mayHaveLarge || i >= p.Len() {
		return false
	}
	child, layer := p.Child(i), p.file.layer
	return child.Count == 1 && (layer.index.Compression != schema.None || layer.isOversize(int64(child.Length)))
}

func (p *piece) hasLargeChild() bool {
	for i := range p.Len() {
		if p.Child(i).Length > largeBlockBytes {
			return true
		}
	}
	return false
}

// admitResident is admitBlock for what resident has returned.
func (p *piece) admitResident(ctx context.Context, i int, cached *piece) error {
	if cached != nil {
		return admitBlock(ctx, int64(len(cached.block)))
	}
	return admitBlock(ctx, int64(p.Child(i).Length))
}

// inflated returns a fetched block, ready to read. It takes the stored form's place in the cache while keep lasts.
func (p *piece) inflated(ctx context.Context, keep *quota) (*piece, error) {
	if p.deflated == nil {
		return p, admitBlock(ctx, int64(len(p.block)))
	}
	if err := admitBlock(ctx, format.RawLength(p.deflated)); err != nil {
		return nil, err
	}
	whole, err := p.parseBlock(p.deflated)
	if err != nil {
		return nil, err
	}
	if keep.take(whole.size) {
		p.file.layer.source.Cache.replace(p, whole)
	}
	return whole, nil
}
