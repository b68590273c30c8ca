package tiers

import (
	"context"

	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/schema"
)

// A row that is larger than the block size has a block to itself, and no index says how large that is once inflated.
// So such a block is fetched and cached as it is stored, and inflated only by a reader that has come to its row.

// IsOversize reports whether a block of some length is past both the layer's block size and LargeBlockBytes.
func (l *Layer) IsOversize(bytes int64) bool {
	return bytes > max(int64(l.Index.BlockSize), LargeBlockBytes)
}

// MayBeOversize reports whether a leaf's i-th block is one row, which may be too large to keep before it is due.
func (p *Piece) MayBeOversize(i int) bool {
	if !p.MayHaveLarge || i >= p.Len() {
		return false
	}
	child := p.Child(i)
	layer := p.File.Layer
	return child.Count == 1 && (layer.Index.Compression != schema.None || layer.IsOversize(int64(child.Length)))
}

func (p *Piece) hasLargeChild() bool {
	for i := range p.Len() {
		if p.Child(i).Length > LargeBlockBytes {
			return true
		}
	}
	return false
}

// AdmitResident is AdmitBlock for what Resident has returned.
func (p *Piece) AdmitResident(ctx context.Context, i int, cached *Piece) error {
	if cached != nil {
		return AdmitBlock(ctx, int64(len(cached.Block)))
	}
	return AdmitBlock(ctx, int64(p.Child(i).Length))
}

// Inflated returns a fetched block, ready to read. It takes the stored form's place in the cache while keep lasts.
func (p *Piece) Inflated(ctx context.Context, keep *Quota) (*Piece, error) {
	if p.deflated == nil {
		return p, AdmitBlock(ctx, int64(len(p.Block)))
	}
	if err := AdmitBlock(ctx, format.RawLength(p.deflated)); err != nil {
		return nil, err
	}
	whole, err := p.parseBlock(p.deflated)
	if err != nil {
		return nil, err
	}
	if keep.Take(whole.Size) {
		p.File.Layer.Source.Cache.replace(p, whole)
	}
	return whole, nil
}
