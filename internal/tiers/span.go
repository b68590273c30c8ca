package tiers

import (
	"context"
	"slices"
)

// A scan first reads spans of blocks through the caches: a large one if it is known where it ends, and else a
// small one, as the caller may stop early. Each span is larger than the last. Past TieredBytes it is streamed.
const (
	OpenSpanBytes    = 64 << 10
	BoundedSpanBytes = 1 << 20
	SpanGrowth       = 4
	TieredBytes      = 4 << 20
)

// Span is neighbouring blocks of a leaf, in the order that they will be read.
type Span struct {
	Leaf *Piece
	// Step is 1, or -1 if each block is before the last in the file.
	First, Step, Blocks int
	// Bytes is about what they will take in memory.
	Bytes int64
}

// Span returns a leaf's blocks from one on, within a number and a size. It always has that one.
func (p *Piece) Span(first, step, blocks int, bytes int64) Span {
	s := Span{Leaf: p, First: first, Step: step, Blocks: 1, Bytes: p.PlaceOf(first).Footprint()}
	for s.Blocks < blocks && s.Bytes+s.Place(s.Blocks).Footprint() <= bytes {
		s.Bytes += s.Place(s.Blocks).Footprint()
		s.Blocks++
	}
	return s
}

// Place returns that of the span's i-th block.
func (s Span) Place(i int) Place { return s.Leaf.PlaceOf(s.First + i*s.Step) }

// FirstMissing returns the position in the leaf of the first block that is not in memory, or else of the first.
func (s Span) FirstMissing() int {
	for i := range s.Blocks {
		if at := s.Place(i); at.home().Load() == nil {
			return at.Position
		}
	}
	return s.First
}

// Fetch waits for the blocks, and returns in dst's memory those before the first that failed. They go in the cache while
// keep lasts.
func (s Span) Fetch(ctx context.Context, keep *Quota, reads *Reads, dst []*Piece) ([]*Piece, error) {
	arrivals := make(chan Arrival, s.Blocks)
	wants := make([]Want, s.Blocks)
	for i := range wants {
		wants[i] = Want{Place: s.Place(i), quota: keep, Arrivals: arrivals, ID: i, IsAwaited: reads.IsWarming}
	}
	if err := s.Leaf.File.Layer.Request(ctx, wants); err != nil {
		return nil, err
	}
	dst = slices.Grow(dst[:0], len(wants))[:len(wants)]
	failure := Arrival{ID: len(wants)}
	for range wants {
		a, err := reads.await(ctx, arrivals)
		if err != nil && a.err == nil {
			return nil, err
		}
		dst[a.ID] = a.Piece
		if err != nil && a.ID < failure.ID {
			failure = a
		}
	}
	return dst[:failure.ID], failure.err
}
