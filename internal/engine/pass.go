package engine

import (
	"context"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/tiers"
	"github.com/cistern/cistern/store"
)

// passCacheBytes sets how far a pass reads ahead, and how many layers it opens at once.
const passCacheBytes = 128 << 20

// Pass reads versions for work that makes another, or compares two. It maps no files, so its memory is bounded,
// and its versions need no pins and no guard. Those may be read from many goroutines, but it is for one, and must be closed.
type Pass struct {
	source   *tiers.Source
	versions []*Version
}

// NewPass returns a Pass over a table.
func NewPass(st store.Store) *Pass {
	type unmapped struct{ store.Store }
	return &Pass{source: tiers.NewSource(tiers.Config{Store: unmapped{st}, Cache: tiers.NewCache(passCacheBytes)})}
}

// Open opens a version, of one or more layers, until the Pass is closed.
func (p *Pass) Open(ctx context.Context, manifest catalog.Version) (*Version, error) {
	v, err := Open(ctx, p.source, manifest, nil)
	if err == nil {
		p.versions = append(p.versions, v)
	}
	return v, err
}

// Close ends all fetches.
func (p *Pass) Close() {
	p.source.Close(nil)
	for _, v := range p.versions {
		v.Close()
	}
}
