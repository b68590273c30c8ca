package engine

import (
	"context"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/tiers"
	"github.com/cistern/cistern/store"
)

const (
	// passCacheBytes also sets how many layers a pass opens at once.
	passCacheBytes  = 64 << 20
	passStreamBytes = 16 << 20
)

// Pass reads versions for work that makes another, or compares two. It maps no files, so its memory is bounded,
// and its versions need no pins and no guard. Those may be read from many goroutines, but it is for one, and must be closed.
type Pass struct {
	source   *tiers.Source
	versions []*Version
}

// NewPass returns a Pass over a table.
func NewPass(st store.Store) *Pass {
	type unmapped struct{ store.Store }
	config := tiers.Config{Store: unmapped{st}, Cache: tiers.NewCache(passCacheBytes), StreamBytes: passStreamBytes}
	return &Pass{source: tiers.NewSource(config)}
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
